"""The page on which a person looks through a batch, corrects phases, and accepts or rejects.

It holds its cases as JSON, which the scripts in ``templates/review`` draw.
"""

import base64
import hashlib
import math
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mrsclass.batch.cases import Case, Result
from mrsclass.batch.rephasing import complex_ppm
from mrsclass.batch.runner import MeasuredCohort
from mrsclass.core import Array, Cohort, PathLike, Step, te_class
from mrsclass.core.axis import MAIN_PEAKS_PPM
from mrsclass.preprocess import Protocol, repairs_text
from mrsclass.preprocess.steps import offset
from mrsclass.preprocess.steps.adjustment import LIMITS
from mrsclass.report.page import write_page
from mrsclass.report.pages.spectra import quality_text, status_summary

MAX_CASES = 5000

_STATUS_ORDER = ("review", "failed", "ok")
# The figures to sort by, each with its sign that puts the worst first.
_SORTS = {
    "snr": ("Lowest SNR first", 1),
    "linewidth_ppm": ("Widest lines first", -1),
    "residual_water": ("Most residual water first", -1),
    "unexplained": ("Most unexplained first", -1),
    "misfit": ("Worst fit first", -1),
}
_UNITS = {"_deg_per_ppm": "° per ppm", "_deg": "°", "_ppm": " ppm", "_ms": " ms", "_hz": " Hz"}


def write_spectra_page(outcome: MeasuredCohort, path: PathLike) -> None:
    """Write the page for the outcome of `batch.spectra.spectra_batch`."""
    block = outcome.cohort.main_block

    def harmonised(row: int) -> dict[str, Any]:
        return {"harmonised": packed(block.values[row])} if block.provenance.reference else {}

    write_review_page(outcome, path, block.ppm, harmonised, title="Spectra", verb="convert")


def write_review_page(
    outcome: MeasuredCohort,
    path: PathLike,
    ppm: Array,
    more: Callable[[int], Mapping[str, Any]],
    *,
    template: str = "review/spectra.html",
    fits: Mapping[str, Any] | None = None,
    **context: Any,
) -> None:
    """Write a page of the cases, doubtful ones first, whose spectra are on the even axis `ppm`.

    `more` gives further entries for a row that was measured, and `fits` what all fits share.
    The template needs a `title` and the `verb` that applies the page's decisions.
    """
    cohort, plan = outcome.cohort, outcome.plan
    rows = np.concatenate([np.flatnonzero(cohort.status == s) for s in _STATUS_ORDER]).tolist()
    notes = list(cohort.notes)
    if len(rows) > MAX_CASES:
        notes.append(f"the first {MAX_CASES} cases are shown here; the table has them all")
    steps: dict[tuple[str, ...], int] = {}
    cases = []
    for row in rows[:MAX_CASES]:
        result = outcome.results[row]
        case = _described(cohort, row, plan.cases[row], result)
        case["history"] = [steps.setdefault(_step_text(s), len(steps)) for s in result.history]
        if result.values is not None:
            case |= _curves(result.spectrum or result) | dict(more(row))
        cases.append(case)
    unshown = [
        (c.shown_id, c.override, c.decision) for c in (plan.cases[r] for r in rows[MAX_CASES:])
    ]
    made_by = Protocol.from_toml(cohort.protocol).steps if cohort.protocol else ()
    options = {step.name: step.parameters for step in made_by}
    data = {
        "cases": cases,
        "otherRows": [
            {"id": case_id, "applied": _applied(override, decision)}
            for case_id, override, decision in (*unshown, *plan.unused_overrides)
        ],
        "steps": list(steps),
        "axis": axis_of(ppm),
        "complexAxis": axis_of(complex_ppm(ppm)),
        "offsetRules": _offset_rules(options.get("remove_offset")),
        "realigns": "align" in options,
        "peaks": MAIN_PEAKS_PPM,
        "fits": fits,
    }
    write_page(
        path,
        template,
        simulated=cohort.simulated.any(),
        summary=status_summary(cohort),
        statuses=[status for status in _STATUS_ORDER if status in cohort.status],
        sorts={name: text for name, (text, _) in _SORTS.items() if name in cohort.quality},
        limits=LIMITS,
        notes=notes,
        data=data,
        **context,
    )


def packed(values: Array) -> tuple[float, str]:
    """Values as a unit and little-endian 16-bit multiples of it in base 64; -32768 is a gap.

    Imaginary parts follow the real ones.
    """
    if values.dtype.kind == "c":
        values = np.concatenate([values.real, values.imag])
    unit = float(np.fmax.reduce(np.abs(values), None, initial=0)) / 32767 or 1.0
    whole = np.fmax(np.rint(values / unit), -32768).astype("<i2")
    return unit, base64.b64encode(whole.tobytes()).decode()


def _described(cohort: Cohort, row: int, case: Case, result: Result) -> dict[str, Any]:
    def cell(column: Any) -> str:
        return "" if column is None else str(column[row])

    label, voxel, reasons = cell(cohort.labels), cell(cohort.voxels), cohort.reasons[row]
    mhz, te_ms = result.acquisition.frequency_mhz, result.acquisition.te_ms
    about = [label, cell(cohort.centres), "reference voxel" if voxel == "reference" else ""]
    about += [f"{mhz:.1f} MHz" if mhz else "", f"TE {te_ms:.0f} ms" if te_ms else ""]
    echo = "unknown" if te_ms is None else te_class(te_ms)
    figures = (
        (name, sign * result.quality.get(name, math.nan)) for name, (_, sign) in _SORTS.items()
    )
    return {
        "id": cell(cohort.case_ids),
        "source": cell(cohort.sources),
        "group": cell(cohort.groups),
        "status": cell(cohort.status),
        "about": " · ".join(filter(None, about)),
        "kind": f"{label} at {echo} TE" if label and voxel != "reference" else "",
        "reasons": reasons.each,
        "causes": sorted({reason.cause for reason in reasons.each}),
        "repairs": repairs_text(result.quality),
        "quality": quality_text(result.quality),
        "ranks": {name: round(float(rank), 4) for name, rank in figures if math.isfinite(rank)},
        "applied": _applied(case.override, case.decision),
        "digest": _digest(result, cohort.protocol),
    }


def _applied(override: Mapping[str, float], decision: str) -> dict[str, float | str]:
    """A row of the overrides file."""
    return {**{name: override.get(name, 0) for name in LIMITS}, "decision": decision}


def _digest(result: Result, protocol: str | None) -> str:
    """The same in two runs if a correction that was chosen in one holds in the other."""
    return hashlib.blake2s(f"{result.fingerprint} {protocol}".encode(), digest_size=8).hexdigest()


def _curves(spectrum: Result) -> dict[str, Any]:
    named = {
        "spectrum": spectrum.values,
        "unrepaired": spectrum.unrepaired,
        "complex": spectrum.complex_spectrum,
    }
    curves: dict[str, Any] = {name: packed(v) for name, v in named.items() if v is not None}
    if start := spectrum.fid_start:
        curves["start"] = {**start, "points": packed(start["points"])}
    return curves


def _offset_rules(options: Mapping[str, Any] | None) -> dict[str, Any] | None:
    if options is None:
        return None
    return {
        "regions": options["regions_ppm"],
        "edgeShare": offset.EDGE_SHARE,
        "leastPpm": offset.LEAST_PPM,
        "signal": offset.SIGNAL_PPM,
    }


def axis_of(ppm: Array) -> dict[str, float]:
    """An even, falling axis as the scripts take it."""
    return {"high": float(ppm[0]), "low": float(ppm[-1]), "points": len(ppm)}


def _step_text(step: Step) -> tuple[str, ...]:
    """What was done, with which options, and what it found."""
    found = ", ".join(map(_entry_text, step.found.items()))
    return step.name.replace("_", " "), _options_text(*step.parameters.items()), found


@lru_cache
def _options_text(*options: tuple[str, Any]) -> str:
    return ", ".join(map(_entry_text, options))


def _entry_text(entry: tuple[str, Any]) -> str:
    name, value = entry
    words, unit = _name_and_unit(name)
    if isinstance(value, float):
        value = f"{round(float(value), 4):z.4g}"
    return f"{words}: {value}{unit}"


@cache
def _name_and_unit(name: str) -> tuple[str, str]:
    suffix = next((suffix for suffix in _UNITS if name.endswith(suffix)), "")
    return name.removesuffix(suffix).replace("_", " "), _UNITS.get(suffix, "")
