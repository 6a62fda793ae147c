"""The last check, on the very points that are delivered."""

from collections.abc import Iterator

import numpy as np

from mrsclass.core import Array, Reason, Spectrum
from mrsclass.preprocess.regions import within
from mrsclass.preprocess.registry import Changes, Stage, step
from mrsclass.preprocess.repairs.outcome import Examination
from mrsclass.preprocess.stack import Change, SpectrumStack

_SMOOTH_PPM, _LEAST_COMPOUND = 0.17, 0.05
# From this echo time on, coupled signals can be inverted: most of all lactate and amino acids.
_INVERTING_TE_MS = 45.0
_DOUBLETS_PPM = ((0.75, 1.7),)
_EMPTY_PPM = ((0.45, 0.62),)


@step(Stage.SPECTRUM, spares_sound=True)
def assess_spectrum(
    stack: SpectrumStack, *, max_negative: float = 0.06, max_baseline: float = 0.5
) -> Changes:
    """Add a reason if the finished spectrum has a negative lobe or stands on a raised baseline.

    Both limits are shares of the spectrum's length. `max_negative` is for what lies below zero
    beyond the noise, apart from doublets that the echo time inverts. `max_baseline` is for an
    offset as high as the spectrum is at 0.5–0.6 ppm, where tissue has no signal.
    """
    ppm, values = stack.ppm, stack.values.real
    shown = within(ppm, ((0.45, 4.15),))
    ppm, values = ppm[shown], values.compress(shown, axis=1)
    if len(ppm) < 2:
        return [Change()] * len(values)
    values = values / (np.sqrt(np.vecdot(values, values))[:, None] + 1e-300)
    width = min(max(round(_SMOOTH_PPM / float(ppm[0] - ppm[1])), 1), len(ppm))
    return [
        Change(reasons=[*_doubts(spectrum, ppm, row, width, max_negative, max_baseline)])
        for spectrum, row in zip(stack.scans, values, strict=True)
    ]


def _doubts(
    spectrum: Spectrum, ppm: Array, values: Array, width: int, negative: float, baseline: float
) -> Iterator[Reason]:
    """A scan that is in doubt already has its cause named."""
    if spectrum.reasons:
        return
    smooth = np.convolve(values, np.full(width, 1 / width), "same")
    noise = 0.22 * np.abs(values).max() / spectrum.quality.get("snr", np.inf)
    below = np.maximum(-smooth - 2 * noise, 0)
    examined, te_ms = spectrum.finding(Examination), spectrum.te_ms
    doublets = examined is None or examined.match.doublets > 0.01
    # A compound can lie anywhere, and be inverted too. Its fit has answered for the baseline.
    compound = examined is not None and examined.match.unforeseen > _LEAST_COMPOUND
    if (te_ms is None and doublets) or (te_ms or 0) > _INVERTING_TE_MS:
        below *= np.where(compound | within(ppm, _DOUBLETS_PPM) & doublets, 0, 0.3)
    empty = values[within(ppm, () if compound else _EMPTY_PPM)].tolist()
    if below.dot(below) ** 0.5 > negative:
        at_ppm = float(ppm[below.argmax()])
        yield Reason(
            "quality.fat_lobe" if 0.8 < at_ppm < 1.7 else "quality.negative_lobe", ppm=at_ppm
        )
    elif len(empty) and (sum(empty) / len(empty) - 2 * noise) * len(values) ** 0.5 > baseline:
        yield Reason("quality.raised_baseline")
