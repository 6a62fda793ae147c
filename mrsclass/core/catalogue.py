"""Short names with literal parameters, such as ``svm(C=10)``, and the tables that resolve them.

The text is parsed and never evaluated, so a file cannot name code to run or import.
"""

import ast
import inspect
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from numbers import Integral, Real
from typing import Any, Generic, TypeVar

from mrsclass.core.errors import InputError

Made = TypeVar("Made")

MAX_LENGTH = 2000

_ENTRY = re.compile(r"([A-Za-z][\w:-]*)\s*(\(.*\))?", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class Spec:
    """A name and its parameters. ``str(spec)`` is text that parses to an equal one."""

    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> str:
        """The text between the parentheses."""
        return ", ".join(f"{key}={value!r}" for key, value in self.parameters.items())

    def __str__(self) -> str:
        return f"{self.name}({self.arguments})" if self.parameters else self.name


@lru_cache(maxsize=1024)
def parse(text: str) -> Spec:
    """Read ``name`` or ``name(key=literal, ...)``.

    A literal is a number, text, True, False, None or a list of these. A bare word is text, so
    that a shell needs no inner quotes: ``svm(kernel=linear)``. The name is put in lower case,
    up to any colon.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"{text[:40]!r}… is over {MAX_LENGTH} characters long; shorten it")
    problem = InputError(f"cannot read {text!r}; write name or name(key=value), as in svm(C=10)")
    if not (match := _ENTRY.fullmatch(text.strip())):
        raise problem
    head, colon, tail = match[1].partition(":")
    try:
        parameters = _keywords(ast.parse(f"f{match[2] or '()'}", mode="eval").body)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise problem from error
    return Spec(head.lower() + colon + tail, parameters)


def _keywords(call: ast.expr) -> dict[str, Any]:
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
        raise ValueError("only keywords are allowed")
    values = {keyword.arg: _literal(keyword.value) for keyword in call.keywords if keyword.arg}
    if len(values) < len(call.keywords):
        raise ValueError("a keyword is repeated or unpacked")
    return values


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)
    if isinstance(node, ast.List | ast.Tuple):
        return tuple(map(_literal, node.elts))
    value = ast.literal_eval(node) if isinstance(node, ast.Constant | ast.UnaryOp) else ...
    if not isinstance(value, int | float | str | None):
        raise ValueError("not a literal")
    return value


def split(text: str, separator: str) -> list[str]:
    """Cut `text` at each `separator` that is outside parentheses."""
    parts, depth, start = [], 0, 0
    for position, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if character == separator and depth == 0:
            parts.append(text[start:position].strip())
            start = position + 1
    return [*parts, text[start:].strip()]


def split_list(texts: str | Iterable[str]) -> list[str]:
    """The entries of one or several comma lists, such as ``"lda, svm(C=1, gamma=2)"``."""
    texts = [texts] if isinstance(texts, str) else texts
    return [entry for text in texts for entry in split(text, ",") if entry]


def parse_chain(text: str) -> list[Spec]:
    """The steps of a chain such as ``"peaks+pca(components=3)"``."""
    if not all(steps := split(text, "+")):
        raise InputError(f"{text!r} has an empty step; join names with +, as in peaks+snv")
    return [parse(step) for step in steps]


def check_parameters(spec: Spec, allowed: Collection[str]) -> None:
    """Raise `InputError`, listing what is `allowed`, if `spec` has any other parameter."""
    for key in spec.parameters:
        if key not in allowed:
            remedy = f"use {', '.join(allowed)}" if allowed else "it takes none"
            raise InputError(f"{spec.name} has no parameter {key!r}; {remedy}")


def check_number(
    owner: str, key: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False
) -> None:
    """Raise `InputError` unless the parameter `key` of `owner` is a number in the range."""
    number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (number and low <= value <= high and value < math.inf):
        span = f"from {low:g} to {high:g}" if high < math.inf else f"of {low:g} or more"
        kind = "whole number" if whole else "number"
        raise InputError(f"{key} of {owner} is {value!r}; give a {kind} {span}")


@dataclass(frozen=True)
class Catalogue(Generic[Made]):
    """The names of one layer.

    Attributes
    ----------
    kind
        What an entry is called in messages, such as ``"sampler"``.
    makers
        A class or function for each name. Its named arguments are the allowed parameters.
    others
        Patterns that the caller resolves itself, such as ``"m1-<any>"``; only for messages.
    """

    kind: str
    makers: Mapping[str, Callable[..., Made]]
    others: tuple[str, ...] = ()

    def make(self, spec: str | Spec, **context: Any) -> Made:
        """Call the maker that `spec` names.

        `context`, such as the seed, goes to a maker that has an argument of that name, and
        cannot be set from the text.
        """
        spec = parse(spec) if isinstance(spec, str) else spec
        if spec.name not in self.makers:
            names = ", ".join([*self.makers, *self.others])
            raise InputError(f"there is no {self.kind} {spec.name!r}; use {names}")
        maker = self.makers[spec.name]
        named = _named_arguments(maker)
        check_parameters(spec, [name for name in named if name not in context])
        return maker(**spec.parameters, **{k: v for k, v in context.items() if k in named})


@cache
def _named_arguments(maker: Any) -> tuple[str, ...]:
    arguments = inspect.signature(maker).parameters.values()
    return tuple(a.name for a in arguments if a.kind not in (a.VAR_KEYWORD, a.VAR_POSITIONAL))
