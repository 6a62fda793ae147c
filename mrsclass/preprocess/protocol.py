"""A list of steps, stored as TOML."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeAlias

from mrsclass.core import Array, InputError, PathLike, ReadError, Step
from mrsclass.io.outputs import write_text
from mrsclass.preprocess.registry import STEPS, Stage

FORMAT_VERSION = 1
NAMED = ("default", "interpret")

_MAX_BYTES = 100_000
_MAX_STEPS = 100

ProtocolLike: TypeAlias = "Protocol | PathLike | None"


@dataclass(frozen=True, init=False)
class Protocol:
    """The steps from a FID to a spectrum, each with all of its options.

    ``Protocol()`` is the default one, and ``Protocol(spectrum.history)`` does again what was
    done to a spectrum. Options that are left out are filled in, so a stored protocol keeps its
    meaning if a default changes. `ppm` is the axis of the spectra that it makes.
    """

    steps: tuple[Step, ...]
    ppm: Array = field(compare=False, repr=False)

    def __init__(self, steps: Iterable[Step] | None = None) -> None:
        given = _named("default").steps if steps is None else tuple(steps)
        _check_order(list(map(_name, given)))
        complete = tuple(map(_completed, given))
        object.__setattr__(self, "steps", complete)
        object.__setattr__(self, "ppm", _axis(complete))

    @classmethod
    def load(cls, source: ProtocolLike = None) -> "Protocol":
        """A protocol by its name (``default`` or ``interpret``) or from a TOML file."""
        if isinstance(source, Protocol):
            return source
        if source is None or source in NAMED:
            return _named(source or "default")
        path = Path(source)
        if not path.is_file():
            raise ReadError(f"{path}: no such protocol; give a TOML file, {' or '.join(NAMED)}")
        if path.stat().st_size > _MAX_BYTES:
            raise ReadError(f"{path}: too large for a protocol (limit {_MAX_BYTES} bytes)")
        try:
            return cls.from_toml(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            raise ReadError(f"{path}: not UTF-8 text; save the protocol as UTF-8") from error
        except InputError as error:
            raise ReadError(f"{path}: {error}") from error

    @classmethod
    def from_toml(cls, text: str) -> "Protocol":
        """Read what `to_toml` writes."""
        try:
            document = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"the protocol is not valid TOML: {error}") from error
        version, tables = document.pop("format_version", 1), document.pop("step", None)
        if version != FORMAT_VERSION:
            raise InputError(
                f"the protocol has format_version {version!r} and this release reads "
                f"{FORMAT_VERSION}; upgrade mrsclass"
            )
        if not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
            raise InputError("the protocol has no steps; begin each with a [[step]] line")
        if document:
            raise InputError(f"{next(iter(document))!r} must stand under one of the [[step]] lines")
        if any("found" in table for table in tables):
            raise InputError("'found' is not an option of any step")
        return cls(Step(str(table.pop("name", "")), **table) for table in tables)

    def to_toml(self) -> str:
        """The protocol as text."""
        lines = [f"format_version = {FORMAT_VERSION}"]
        for step in self.steps:
            lines += ["", "[[step]]", f'name = "{step.name}"']
            lines += [f"{key} = {_toml(value)}" for key, value in step.parameters.items()]
        return "\n".join(lines) + "\n"

    def save(self, path: PathLike) -> None:
        """Write the protocol as a TOML file."""
        write_text(path, self.to_toml())

    @cached_property
    def parts(self) -> tuple[tuple[Step, ...], ...]:
        """The steps before a person's own corrections, those up to fitting, and the rest."""
        by_hand, fitting = (
            next(index for index, step in enumerate(self.steps) if STEPS[step.name].stage > stage)
            for stage in (Stage.CORRECTION, Stage.ASSESSMENT)
        )
        return self.steps[:by_hand], self.steps[by_hand:fitting], self.steps[fitting:]

    def agrees_with(self, other: "Protocol") -> bool:
        """Whether the two differ at most in steps that leave a sound scan's spectrum as it is."""
        return _shaping(self.steps) == _shaping(other.steps)

    def ends(self, history: Iterable[Step]) -> bool:
        """Whether the last steps of a spectrum's `history` agree with this protocol."""
        wanted = _shaping(self.steps)
        # A correction by hand is part of a history, and no other way of processing.
        done = _shaping(step for step in history if step.name != "adjust")
        return done[-len(wanted) :] == wanted

    def with_options(self, name: str, /, **options: Any) -> "Protocol":
        """A copy in which the step `name` has other options."""
        if name not in (names := [step.name for step in self.steps]):
            raise InputError(f"the protocol has no step {name!r}; it has {', '.join(names)}")
        return Protocol(
            Step(name, **{**step.parameters, **options}) if step.name == name else step
            for step in self.steps
        )


def _shaping(steps: Iterable[Step]) -> list[tuple[str, Mapping[str, Any]]]:
    """The name and options of each step that shapes a sound scan's spectrum."""
    sparing = {name for name, kernel in STEPS.items() if kernel.spares_sound}
    return [(step.name, step.parameters) for step in steps if step.name not in sparing]


@cache
def _named(name: str) -> Protocol:
    return Protocol.load(Path(__file__).with_name("protocols") / f"{name}.toml")


def _toml(value: Any) -> str:
    """Options are only booleans, numbers and lists of them."""
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, tuple) else repr(value).lower()


def _name(step: Step) -> str:
    if not isinstance(step, Step):
        raise InputError(f"{step!r} is not a step; give mc.Step(name, option=value)")
    if step.name not in STEPS:
        raise InputError(f"there is no step {step.name!r}; use {', '.join(STEPS)}")
    return step.name


def _completed(step: Step) -> Step:
    kernel, given = STEPS[step.name], dict(step.parameters)
    for key in given.keys() & kernel.defaults.keys():
        try:
            given[key] = _like(kernel.defaults[key], given[key])
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"{key} of the step {step.name} is {given[key]!r}; "
                f"give a value like {_toml(kernel.defaults[key])}"
            ) from error
    return Step(step.name, **kernel.completed(given))


def _like(default: Any, value: Any) -> Any:
    """`value` in the type and shape of `default`."""
    if isinstance(default, tuple):
        if not len(value) or (not isinstance(default[0], tuple) and len(value) != len(default)):
            raise ValueError
        return tuple(_like(default[0], item) for item in value)
    if isinstance(value, bool) != isinstance(default, bool) or type(default)(value) != value:
        raise ValueError
    return type(default)(value)


def _check_order(names: list[str]) -> None:
    if len(names) > _MAX_STEPS:
        raise InputError(f"the protocol has {len(names)} steps; at most {_MAX_STEPS} are allowed")
    (transform,) = (name for name, kernel in STEPS.items() if kernel.stage is Stage.TRANSFORM)
    if names.count(transform) != 1:
        raise InputError(f"a protocol needs the step {transform} exactly once")
    turn = names.index(transform)
    for index, name in enumerate(names):
        if STEPS[name].on_spectra != (index > turn):
            side = "after" if STEPS[name].on_spectra else "before"
            raise InputError(f"the step {name} must come {side} {transform}")


def _axis(steps: tuple[Step, ...]) -> Array:
    axes = [axis(**step.parameters) for step in steps if (axis := STEPS[step.name].axis)]
    if not axes:
        needed = " or ".join(name for name, kernel in STEPS.items() if kernel.axis)
        raise InputError(f"a protocol needs the step {needed}, which makes the features")
    return axes[-1]
