"""What a profile shows of a solution: sizes, bounds, ratios and curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mrsclass.basis import BROAD, TOTALS
from mrsclass.core import Array, InputError, Reason
from mrsclass.fitting.profile import NOT_FOUND_PERCENT, FitCurves
from mrsclass.fitting.signals import Signals
from mrsclass.fitting.solving.model import SpectralModel
from mrsclass.fitting.solving.rounds import Solution, stacked

# How far the signals of any basis are from a scanner's own.
_BASIS_SD = 0.05


def shares_of(
    signals: Signals, solutions: Sequence[Solution]
) -> list[tuple[float, dict[str, Any]]]:
    """Each scan's total signal, and its profile's figures with the sizes in percent of that."""
    names, members = list(signals.reported), signals.members
    stack = stacked(solutions)
    outside = members @ [name in signals.outside for name in signals.names] > 0
    sizes = np.where(outside, np.nan, stack.amplitudes @ members.T)
    single = np.array([name not in TOTALS for name in names])
    totals = np.nansum(sizes[:, signals.in_total], axis=1)
    if not (totals > 0).all():
        raise InputError(Reason("fitting.no_signal"))
    covariance = members @ stack.covariance @ members.T
    unaided = single * (stack.unaided_variances @ members.T)
    variances = np.maximum(np.einsum("sii->si", covariance), unaided)
    assumed = np.vecdot(members @ stack.assumed_covariance, members) + (_BASIS_SD * sizes) ** 2
    bounds = _percent(variances, sizes)

    pairs = [(name, "tCr") for name in names if name not in (*BROAD, "tCr")] + [("tCho", "tNAA")]
    pairs = [pair for pair in pairs if set(pair) <= signals.reported.keys()]
    top, bottom = np.array([list(map(names.index, pair)) for pair in pairs], int).reshape(-1, 2).T
    found, divisors = bounds[:, bottom] < NOT_FOUND_PERCENT, sizes[:, bottom]
    with np.errstate(invalid="ignore", divide="ignore"):
        divisors = np.where(found, divisors, np.sqrt(variances[:, bottom]) + 0 * divisors)
        ratios = sizes[:, top] / divisors
        spread = variances[:, top] + ratios**2 * variances[:, bottom]
        spread -= 2 * ratios * covariance[:, top, bottom]
    keys = list(map("/".join, pairs))
    fields = {
        "concentrations": (names, 100 * sizes / totals[:, None]),
        "crlb_percent": (names, bounds),
        "uncertainty_percent": (names, _percent(assumed, sizes)),
        "ratios": (keys, ratios),
        "ratio_crlb_percent": (keys, _percent(spread, sizes[:, top] * found)),
    }
    return [
        (total, {f: dict(zip(k, v[scan].tolist(), strict=True)) for f, (k, v) in fields.items()})
        for scan, total in enumerate(totals.tolist())
    ]


def _percent(variances: Array, sizes: Array) -> Array:
    with np.errstate(invalid="ignore", divide="ignore"):
        percent = 100 * np.sqrt(np.maximum(variances, 0)) / sizes
    return np.where(sizes > 0, np.minimum(percent, NOT_FOUND_PERCENT), NOT_FOUND_PERCENT)


def curves_of(
    model: SpectralModel, data: Array, solutions: Sequence[Solution], fitted: int
) -> list[FitCurves]:
    """The spectra of FIDs and the parts of the fits of their first `fitted` points, upright."""
    values = np.array([solution.parameters for solution in solutions])
    points = data.shape[1]
    # An asymmetric line looks upright at the phase of its top, not of its first point.
    lines = np.fft.fft(model.shared_line_shape(values), 4 * points, norm="ortho")
    tops = np.take_along_axis(lines, np.abs(lines).argmax(axis=1, keepdims=True), axis=1)
    turn = np.exp(-1j * np.angle(tops)) * np.sqrt(points)
    sizes = (turn * [solution.amplitudes for solution in solutions])[:, :, None]
    components = np.empty((*sizes.shape[:2], len(model.ppm)), np.complex64)
    offsets = np.empty(sizes.shape, np.float32)
    for some in model.chunks(len(data)):
        fids = model.fids(values[some])
        # A broad signal has long gone by then, and one that was narrowed might grow again.
        fids[:, model.broad, fitted:] = 0
        # The FFT counts the first point twice over, which lifts every curve off zero.
        offsets[some] = (fids[:, :, :1] * sizes[some]).real / (2 * points**0.5)
        np.multiply(model.transform(fids), sizes[some].astype(np.complex64), out=components[some])
    upright = model.transform(data) * turn * model.first_order(values).conj()
    strengths = np.array([solution.strength for solution in solutions])
    baselines = model.baseline.estimate(upright - components.sum(axis=1), strengths).real
    curves = zip(
        upright.real - offsets.sum(axis=1), baselines, components.real - offsets, strict=True
    )
    return [
        FitCurves(model.ppm, spectrum, baseline, dict(zip(model.names, parts, strict=True)))
        for spectrum, baseline, parts in curves
    ]


def misfit_of(curves: FitCurves, noise: float) -> float:
    """The residual beyond what noise can account for, over the fitted signals, both as RMS."""
    signals = np.add.reduce(list(curves.components.values()), dtype=float)
    residual = curves.data - curves.baseline - signals
    excess = residual @ residual - 1.5 * noise**2 * len(residual)
    return float(np.sqrt(max(excess, 0) / (signals @ signals)))
