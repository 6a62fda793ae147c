"""A command made of a function whose parameters are annotated with `Option` and `Argument`."""

import inspect
import math
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import click

from mrsclass.cli.wildcards import expanded

EXIT_INTERRUPTED = 130


class Option:
    """An option. Its type and default are the parameter's, and so is its name if none is given.

    `min` and `max` limit a number, and `settings` are those of `click.Option`.
    """

    def __init__(
        self, *names: str, min: float | None = None, max: float | None = None, **settings: Any
    ) -> None:
        self.names, self.limits, self.settings = names, (min, max), settings


class Argument:
    """A positional argument. Paths in it may hold ``*`` and ``?``."""

    def __init__(self, metavar: str, help: str) -> None:
        self.metavar, self.help = metavar, help


class Verb(click.Command):
    """The command `name`, which calls `run` and takes its help from the docstring."""

    def __init__(self, name: str, run: Callable[..., None]) -> None:
        parameters = inspect.signature(run).parameters.values()
        notes = {parameter.name: get_args(parameter.annotation)[1] for parameter in parameters}
        self._run = run
        self._arguments = {key: note for key, note in notes.items() if isinstance(note, Argument)}
        super().__init__(name, params=list(map(_declared, parameters)), help=inspect.getdoc(run))

    def invoke(self, ctx: click.Context) -> None:
        """Call the function, with a list or None for whatever can be given several times."""
        values = {key: _listed(value) for key, value in ctx.params.items()}
        values |= {key: expanded(values[key]) for key in self._arguments}
        try:
            ctx.invoke(self._run, **values)
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the arguments before the options."""
        if self._arguments:
            with formatter.section("Arguments"):
                formatter.write_dl([(note.metavar, note.help) for note in self._arguments.values()])
        super().format_options(ctx, formatter)


class _FloatRange(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """NaN lies in no range."""
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def _listed(value: Any) -> Any:
    return (list(value) or None) if isinstance(value, tuple) else value


def _declared(parameter: inspect.Parameter) -> click.Parameter:
    kind, note = get_args(parameter.annotation)
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    if several := get_origin(kind) is list:
        (kind,) = get_args(kind)
    settings: dict[str, Any] = {"required": parameter.default is parameter.empty}
    if not settings["required"] and parameter.default is not None:
        settings["default"] = parameter.default
    if isinstance(note, Argument):
        settings |= {"metavar": note.metavar, "nargs": -1 if several else 1}
        return click.Argument([parameter.name], type=_type(kind), **settings)
    word = parameter.name.replace("_", "-")
    names = note.names or [f"--{word}/--no-{word}" if kind is bool else f"--{word}"]
    settings |= {"is_flag": True} if kind is bool else {"type": _type(kind, *note.limits)}
    settings |= {"multiple": several, "show_default": True} | note.settings
    return click.Option([*names, parameter.name], **settings)


def _type(kind: Any, low: Any = None, high: Any = None) -> Any:
    if kind is Path:
        return click.Path(path_type=Path, readable=False)  # One locked file stops no batch.
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind), case_sensitive=False)
    if (low, high) == (None, None):
        return kind
    return click.IntRange(low, high) if kind is int else _FloatRange(low, high)
