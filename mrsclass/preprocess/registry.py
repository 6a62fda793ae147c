"""The one list of steps. `step` enters a kernel in it and makes the kernel's public function."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeAlias

import numpy as np

from mrsclass.core import Array, Fid, InputError, Reason, Spectrum, Step
from mrsclass.core.scans.finding import PhaseFinding
from mrsclass.parallel import one_thread
from mrsclass.preprocess.stack import Change, FidStack, SpectrumStack

Changes: TypeAlias = Sequence[Change | Reason]
"""One for each scan of a stack. A `Reason` fails that scan."""

_Options = ParamSpec("_Options")


class Stage(IntEnum):
    """Where a step belongs. Overrides follow the corrections, and fitting the assessment."""

    CORRECTION = 1
    ASSESSMENT = 2
    WINDOW = 3
    TRANSFORM = 4
    SPECTRUM = 5


@dataclass(frozen=True)
class Kernel:
    """A registered step. See `step` for the attributes."""

    function: Callable[..., Changes]
    stage: Stage
    combined: bool
    spares_sound: bool
    limits: Mapping[str, tuple[float, float]]
    axis: Callable[..., Array] | None
    stack_size: int
    shared: Callable[[Fid], object] | None

    @property
    def name(self) -> str:
        """As in protocols and histories."""
        return self.function.__name__

    @cached_property
    def on_spectra(self) -> bool:
        """Whether it takes spectra rather than FIDs."""
        return self.stage is Stage.SPECTRUM

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Every option with its default."""
        _, *options = inspect.signature(self.function).parameters.values()
        return {option.name: option.default for option in options}

    def completed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """`options` with the defaults filled in; refused if no scan could take them."""
        for key, value in options.items():
            if key not in self.defaults:
                allowed = ", ".join(self.defaults) or "none"
                raise InputError(f"the step {self.name} has no option {key!r}; it has {allowed}")
            if key in self.limits and not self.limits[key][0] <= value <= self.limits[key][1]:
                low, high = self.limits[key]
                raise InputError(f"{key} is {value}; {low:g} to {high:g} is allowed")
        return {**self.defaults, **options}

    def __call__(self, scan: Any, **options: Any) -> Any:
        """Apply the step to one scan, and raise if that fails."""
        kind, place = (Spectrum, "after") if self.on_spectra else (Fid, "before")
        if not isinstance(scan, kind):
            raise InputError(
                f"this step takes one {kind.__name__}, not a {type(scan).__name__}; "
                f"apply it to each scan {place} to_spectrum"
            )
        with one_thread():
            (result,) = self.each([scan], Step(self.name, **self.completed(options)))
        if isinstance(result, Reason):
            raise InputError(result)
        return result

    def each(self, scans: Sequence[Any], plain: Step) -> list[Any]:
        """Every scan after the step, or the `Reason` for which it failed, or had failed before."""
        stack: Any = SpectrumStack if self.on_spectra else FidStack
        if len(scans) == 1 and not isinstance(scans[0], Reason):
            return self._run(stack(scans), plain)
        alike = defaultdict(list)
        for index, scan in enumerate(scans):
            if not isinstance(scan, Reason):
                alike[stack.key(scan), self.shared and self.shared(scan)].append(index)
        results = list(scans)
        for indices in alike.values():
            for start in range(0, len(indices), self.stack_size):
                part = indices[start : start + self.stack_size]
                done = self._run(stack([scans[index] for index in part]), plain)
                for index, result in zip(part, done, strict=True):
                    results[index] = result
        return results

    def _run(self, stack: Any, plain: Step) -> list[Any]:
        scans = stack.scans
        try:
            if self.combined:
                require_combined(scans[0])
            changes = self.function(stack, **plain.parameters)
            return [self._changed(*pair, plain) for pair in zip(scans, changes, strict=True)]
        except (InputError, np.linalg.LinAlgError) as error:
            if len(scans) > 1:  # Only the scan at fault is to fail.
                return [self._run(type(stack)([scan]), plain)[0] for scan in scans]
            if isinstance(error, InputError):
                return [Reason.of(error)]
            return [Reason("steps.no_solution", step=self.name)]

    def _changed(self, scan: Any, change: Change | Reason, plain: Step) -> Any:
        if isinstance(change, Reason):
            return change
        entry = plain.having_found(change.found) if change.found else plain
        fields = change.fields.copy()
        if change.reasons:
            fields["reasons"] = (*scan.reasons, *change.reasons)
        if change.findings or change.moved:
            lapsed = (*map(type, change.findings), *[PhaseFinding] * change.moved)
            kept = [finding for finding in scan.findings if not isinstance(finding, lapsed)]
            fields["findings"] = (*kept, *change.findings)
        if self.stage is Stage.TRANSFORM:
            return Spectrum.of(scan, entry, **fields)
        return scan.after(entry, **fields)


STEPS: dict[str, Kernel] = {}


def step(
    stage: Stage = Stage.CORRECTION,
    *,
    combined: bool = False,
    spares_sound: bool = False,
    limits: Mapping[str, tuple[float, float]] | None = None,
    axis: Callable[..., Array] | None = None,
    stack_size: int = 32,
    shared: Callable[[Fid], object] | None = None,
) -> Callable[
    [Callable[Concatenate[Any, _Options], Changes]], Callable[Concatenate[Any, _Options], Any]
]:
    """Register ``kernel(stack, *, option=default) -> Changes`` as a step of its own name.

    The decorated name is the public function, which takes one scan and records its history.

    Parameters
    ----------
    combined
        Whether coils and transients must have been combined.
    spares_sound
        Whether it only repairs or judges, and leaves a sound scan's values as they are.
    limits
        The lowest and highest value of options.
    axis
        Gives, from the options, the ppm of the features, if the step makes those.
    stack_size
        The most scans that the kernel is given at once.
    shared
        Gives what else must be equal for the scans of a stack.
    """

    def register(function: Any) -> Any:
        kernel = Kernel(
            function, stage, combined, spares_sound, limits or {}, axis, stack_size, shared
        )
        STEPS[kernel.name] = kernel

        @wraps(function)
        def public(scan: Any, /, **options: Any) -> Any:
            return kernel(scan, **options)

        first, *options = inspect.signature(function).parameters.values()
        taken = Spectrum if kernel.on_spectra else Fid
        public.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [first.replace(name=taken.__name__.lower(), annotation=taken), *options],
            return_annotation=Spectrum if stage >= Stage.TRANSFORM else Fid,
        )
        return public

    return register


def require_combined(fid: Fid) -> None:
    """Refuse a scan whose coils or transients are still apart."""
    if fid.data.ndim > 1:
        raise InputError(Reason("steps.not_combined", shape=fid.data.shape))
