"""Running a protocol on one scan or many."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from mrsclass.core import Array, Fid, InputError, Reason, Spectrum, Step
from mrsclass.parallel import keep_freed_memory, one_thread
from mrsclass.preprocess.findings import Unrepaired
from mrsclass.preprocess.protocol import Protocol, ProtocolLike
from mrsclass.preprocess.registry import STEPS, Stage
from mrsclass.preprocess.steps.adjustment import Override

_SCANS_AT_ONCE = 128

# Products of the data must stay within the range of floating point.
_SMALLEST, _LARGEST = 1e-45, 1e45


class Prepared(NamedTuple):
    """A spectrum, and its FID with every correction but no apodization; None if it failed."""

    spectrum: Spectrum
    fid: Fid | None

    @property
    def unrepaired(self) -> Spectrum | None:
        """The spectrum that a repaired scan would have given as it was; None if it is sound."""
        if self.fid is None or (before := self.fid.finding(Unrepaired)) is None:
            return None
        since = self.fid.history[len(before.fid.history) :]
        steps = [*filter(_shapes_unasked, since), *self.spectrum.history[len(self.fid.history) :]]
        (spectrum,) = _applied([step.having_found({}) for step in steps], [before.fid])
        return spectrum if isinstance(spectrum, Spectrum) else None


def _shapes_unasked(step: Step) -> bool:
    """Whether it is no repair, no assessment and no correction by hand."""
    kernel = STEPS[step.name]
    return not (kernel.spares_sound or kernel.stage is Stage.ASSESSMENT or step.name == "adjust")


@overload
def process(
    fid: Fid, protocol: ProtocolLike = None, *, overrides: Override | None = None
) -> Spectrum: ...
@overload
def process(
    fid: Iterable[Fid],
    protocol: ProtocolLike = None,
    *,
    overrides: Sequence[Override | None] | None = None,
) -> list[Spectrum]: ...
def process(fid: Any, protocol: ProtocolLike = None, *, overrides: Any = None) -> Any:
    """Turn a scan, or a list of scans, into 190 real points each, or those of `protocol`.

    A scan that cannot be processed gives a spectrum with the status ``failed``, not an error.

    Parameters
    ----------
    protocol
        A `Protocol`, the name ``"interpret"`` or a TOML file.
    overrides
        A person's `Override` of phase and shift; for a list, one or None for each scan.
    """
    if isinstance(fid, Fid):
        return prepare([fid], protocol, overrides=[overrides])[0].spectrum
    return [prepared.spectrum for prepared in prepare(fid, protocol, overrides=overrides)]


def prepare(
    fids: Iterable[Fid],
    protocol: ProtocolLike = None,
    *,
    overrides: Sequence[Override | None] | None = None,
) -> list[Prepared]:
    """As `process`, but keep each corrected FID too, which is where fitting starts."""
    protocol = Protocol.load(protocol)
    scans = list(fids) if isinstance(fids, Iterable) else [fids]
    for scan in scans:
        if not isinstance(scan, Fid):
            raise InputError(
                f"got a {type(scan).__name__} for a scan; give a Fid or a list of them, "
                "as made by mc.read(path) or mc.Fid(data, dwell_s, frequency_mhz)"
            )
    overrides = [None] * len(scans) if overrides is None else overrides
    if not (
        isinstance(overrides, Sequence)
        and len(overrides) == len(scans)
        and all(isinstance(override, Override | None) for override in overrides)
    ):
        raise InputError(f"overrides needs an Override or None for each of {len(scans)} scans")
    results = []
    keep_freed_memory()
    with one_thread():
        for start in range(0, len(scans), _SCANS_AT_ONCE):
            part = slice(start, start + _SCANS_AT_ONCE)
            results += _run(protocol, scans[part], overrides[part])
    return results


def _run(
    protocol: Protocol, fids: list[Fid], overrides: Sequence[Override | None]
) -> list[Prepared]:
    corrections, assessment, rest = protocol.parts
    scans = _applied(corrections, [_unusable(fid) or fid for fid in fids])
    for index, override in enumerate(overrides):
        if override and override.given() and isinstance(scans[index], Fid):
            scans[index] = override.applied(scans[index])
    corrected = _applied(assessment, scans)
    return [
        Prepared(_failed(fid, result, protocol.ppm), None)
        if isinstance(result, Reason)
        else Prepared(result, scan)
        for fid, scan, result in zip(fids, corrected, _applied(rest, corrected), strict=True)
    ]


def _applied(steps: Sequence[Step], scans: list[Any]) -> list[Any]:
    for step in steps:
        scans = STEPS[step.name].each(scans, step)
    return scans


def _unusable(fid: Fid) -> Reason | None:
    largest = np.abs(fid.data).max()
    if largest == 0:
        return Reason("steps.all_zeros")
    for water in fid.waters.values():
        largest = max(largest, np.abs(water.data).max())
    return (
        None if _SMALLEST < largest < _LARGEST else Reason("steps.corrupted", size=float(largest))
    )


def _failed(fid: Fid, reason: Reason, ppm: Array) -> Spectrum:
    return Spectrum.failed(
        *fid.reasons, reason, ppm=ppm, acquisition=fid.acquisition, simulated=fid.simulated
    )
