"""The mean and spread of each class of a cohort."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrsclass.core import LONG_TE_MS, Array, Block, Cohort, InputError
from mrsclass.report.figures.spectrum import (
    annotated,
    draw_curve,
    finish_spectra,
    new_axes,
    next_colour,
)

_MOST_NAMED = 48
_LINES, _MARKERS = ("-", "--", ":", "-."), "osD^"


class _Panel(NamedTuple):
    """The `rows` of a block that can be averaged with each other."""

    title: str
    block: Block
    rows: Array


def draw_cohort(
    cohort: Cohort,
    ax: Axes | Sequence[Axes] | None,
    label: str | None,
    color: Any,
    block: str | None,
) -> Figure:
    """See `Cohort.plot`."""
    rows, names = _classes(cohort)
    measured = [each for each in cohort.blocks if each.kind != "covariates"] or cohort.blocks
    blocks = measured if block is None else [cohort.block(block)]
    panels = [p for each in blocks for p in _panels(each, rows, named=len(blocks) > 1)]
    if not panels:
        raise InputError("no case has values to plot")
    axes = new_axes(len(panels)) if ax is None else list(np.ravel(cast(Any, ax)))
    if shared := len(axes) == 1 < len(panels):
        panels = [panel for panel in panels if panel.block.names == panels[0].block.names]
        axes *= len(panels)
    if len(axes) < len(panels):
        raise InputError(f"there are {len(panels)} panels and {len(axes)} axes; give one or all")
    classes = sorted(set(names[rows]))
    colours = dict(color) if isinstance(color, Mapping) else dict.fromkeys(classes, color)
    drawn: Counter[tuple[Axes, str]] = Counter()
    for panel, own in zip(panels, axes, strict=False):
        for name in classes:
            if not (members := panel.rows & (names == name)).any():
                continue
            if colours.get(name) is None:
                colours[name] = next_colour(*axes)
            named = name if len(classes) > 1 or not label else ""
            text = ", ".join(filter(None, (label, named, panel.title if shared else "")))
            text += "" if label else f" (n = {members.sum()})"
            # Curves of one colour on one axes are told apart by their style.
            style = drawn[own, str(colours[name])] % len(_LINES)
            drawn[own, str(colours[name])] += 1
            _draw_class(own, panel.block, members, text, colours[name], style)
        if panel.block.ppm is not None:
            finish_spectra(own)
        units = max(panel.block.units[panel.rows]) if panel.block.kind == "profile" else ""
        own.set_ylabel(f"Mean ± SD ({units})" if units else "Mean ± SD", parse_math=False)
        if panel.title and not shared:
            own.set_title(panel.title, fontsize=9, loc="right", parse_math=False)
        figure = annotated(own, simulated=bool(cohort.simulated[panel.rows].any()))
    return figure


def _classes(cohort: Cohort) -> tuple[Array, Array]:
    """The rows to draw and each row's class: those fit to learn from, as far as there are any."""
    rows = np.any([block.present for block in cohort.blocks], axis=0)
    for wanted in (cohort.status == "ok", ~cohort.is_reference, cohort.labels != ""):
        rows = rows & wanted if (rows & wanted).any() else rows
    return rows, np.where(cohort.labels == "", "unlabelled", cohort.labels)


def _panels(block: Block, rows: Array, *, named: bool) -> Iterator[_Panel]:
    """Short and long echo times are never averaged, nor are different units."""
    rows = rows & block.present
    if len(set(block.units[rows])) > 1:
        block = block.relative()
    te = np.select(
        [block.te_ms < LONG_TE_MS, block.te_ms >= LONG_TE_MS], ["short", "long"], "unknown"
    )
    units = block.units if block.kind == "profile" else np.full(len(block), "")
    kinds = sorted(set(zip(te[rows], units[rows], strict=True)), reverse=True)
    for own_te, own_units in kinds:
        parts = (block.name if named else "", f"{own_te} TE" if len(set(te[rows])) > 1 else "")
        yield _Panel(
            ", ".join(filter(None, parts)), block, rows & (te == own_te) & (units == own_units)
        )


def _draw_class(ax: Axes, block: Block, rows: Array, label: str, colour: Any, style: int) -> None:
    values = np.ma.masked_invalid(block.values[rows])
    mean = values.mean(axis=0).filled(np.nan)
    spread = values.std(axis=0, ddof=int(len(values) > 1)).filled(np.nan)
    if block.ppm is None and len(block.names) <= _MOST_NAMED:
        _draw_points(
            ax, block.names, mean, spread, color=colour, label=label, marker=_MARKERS[style]
        )
        return
    x = np.arange(1, len(mean) + 1) if block.ppm is None else block.ppm
    draw_curve(ax, x, mean, label, colour, linestyle=_LINES[style])
    ax.fill_between(x, mean - spread, mean + spread, color=colour, alpha=0.13, linewidth=0)
    ax.set_xlabel("Feature")


def _draw_points(ax: Axes, names: Sequence[str], mean: Array, spread: Array, **style: Any) -> None:
    """A point and a bar at each name, beside those of the classes that were drawn before."""
    earlier = [text.get_text() for text in ax.get_xticklabels()] if ax.containers else []
    ticks = list(dict.fromkeys([*earlier, *names]))
    beside = 0.14 * ((len(ax.containers) + 1) // 2 % 4) * (-1) ** len(ax.containers)
    x = np.array(list(map(ticks.index, names))) - beside
    ax.errorbar(x, mean, spread, linestyle="", markersize=3, elinewidth=0.8, **style)
    ax.set_xticks(range(len(ticks)), ticks, rotation=90, fontsize=8, parse_math=False)
