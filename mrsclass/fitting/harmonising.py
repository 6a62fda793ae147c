"""Spectra as another scanner would have recorded them.

Each spectrum is fitted with the signals of its own acquisition, and the same amounts are put
together again with those of the reference. What the fit leaves over is kept, so that a
metabolite that is in no basis survives, and so does the noise.
"""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mrsclass.basis import BANDWIDTH_HZ, BROAD, METABOLITES, SEQUENCES
from mrsclass.basis.lines import sampled
from mrsclass.basis.names import CREATINE_CORRECTION, OTHER_MACROMOLECULES
from mrsclass.basis.sequences import known_sequence
from mrsclass.basis.water import LIPID_T2_MS, MACROMOLECULE_T2_MS, brain_relaxation
from mrsclass.core import (
    MHZ_PER_TESLA,
    Acquisition,
    Array,
    Block,
    Cohort,
    InputError,
    Reason,
    ppm_axis,
    rebin,
)
from mrsclass.signal_model import nonnegative
from mrsclass.signal_model.line_shapes import voigt

_NAMES = (*METABOLITES, *BROAD, CREATINE_CORRECTION, *OTHER_MACROMOLECULES, "PEth")
_WIDTHS_PPM = np.geomspace(0.02, 0.18, 14)
# In ppm, lines narrow with about this power of the field.
_NARROWING = 0.45
# Only the ratios between these show in a spectrum of a given length, so one field serves for all.
_T2_MS = np.select(
    [np.char.startswith(_NAMES, "MM"), np.isin(_NAMES, BROAD)],
    [MACROMOLECULE_T2_MS, LIPID_T2_MS],
    brain_relaxation(1.5 * MHZ_PER_TESLA["1H"]).metabolites.t2_ms,
)
_BASELINE_PPM, _BASELINE_VARIANCE, _RIDGE = 0.15, 10.0, 1e-3
_WINDOW_PPM, _POINTS, _SPECTRA_AT_ONCE = 12.0, 1024, 1024


class _Scanner(NamedTuple):
    """What decides the signals."""

    frequency_mhz: float
    te_ms: float
    sequence: str


def harmonised(cohort: Cohort, reference: Acquisition | str) -> Cohort:
    """The cohort with every spectrum as `reference` would have recorded it, at its own length.

    What `reference` leaves open stays as it was. Short and long echo times are never turned into
    each other. Other kinds of block are unchanged, and every scan keeps its own acquisition.
    A spectrum whose field is unknown cannot be changed, and its case is under review.
    """
    reference = parse_reference(reference) if isinstance(reference, str) else reference
    blocks, unknown = list(cohort.blocks), np.zeros(len(cohort), bool)
    for place, block in enumerate(cohort.blocks):
        if block.kind == "spectrum":
            blocks[place] = harmonised_block(block, reference)
            unknown |= block.present & np.isnan(block.frequency_mhz)
    doubt = Reason("harmonising.unknown_field")
    return replace(cohort, blocks=blocks).doubted([doubt if each else None for each in unknown])


def harmonised_block(block: Block, reference: Acquisition) -> Block:
    """One block of spectra, as in `harmonised`."""
    earlier, values = block.provenance.reference or Acquisition(), np.array(block.values)
    routes: dict[tuple[_Scanner, _Scanner], list[int]] = {}
    for row in np.flatnonzero(block.present & ~np.isnan(block.frequency_mhz)).tolist():
        scan = _completed(block.acquisitions[row], reference).expressed_as(earlier)
        source, target = _scanner(scan), _scanner(scan.expressed_as(reference))
        if target != source:
            routes.setdefault((source, target), []).append(row)
    for (source, target), rows in routes.items():
        for start in range(0, len(rows), _SPECTRA_AT_ONCE):
            part = rows[start : start + _SPECTRA_AT_ONCE]
            values[part] = _recorded_again(values[part], block.ppm, source, target)
    provenance = replace(block.provenance, reference=replace(earlier, **reference.known))
    return replace(block, values=values, provenance=provenance)


def parse_reference(text: str) -> Acquisition:
    """The acquisition in words such as ``1.5T``, ``3 T PRESS`` or ``1.5T,STEAM,TE20``."""
    number = r"(\d+(?:[.,]\d+)?)"
    match = re.fullmatch(
        rf"\s*{number}\s*(T|MHz)(?:[\s,]+({'|'.join(SEQUENCES)}))?(?:[\s,]+TE\s*{number})?\s*",
        text,
        re.IGNORECASE,
    )
    if match is None:
        raise InputError(f"the reference is {text!r}; give a field as in 1.5T or 3T,PRESS,TE30")
    field, unit, sequence, te_ms = match.groups()
    mhz = float(field.replace(",", ".")) * (MHZ_PER_TESLA["1H"] if unit in "tT" else 1)
    if not 20 <= mhz <= 500:
        raise InputError(f"the reference is {text!r}; give a field from 0.5 to 11.7 T")
    return Acquisition(
        frequency_mhz=round(mhz, 2),
        sequence=known_sequence(sequence),
        te_ms=float(te_ms.replace(",", ".")) if te_ms else None,
    )


def _completed(scan: Any, reference: Acquisition) -> Acquisition:
    """What a scan does not state is taken to be the reference's, or else the commonest."""
    return Acquisition(
        frequency_mhz=scan.frequency_mhz,
        te_ms=scan.te_ms or reference.te_ms or 30,
        sequence=scan.sequence or reference.sequence,
    )


def _scanner(scan: Any) -> _Scanner:
    return _Scanner(round(scan.frequency_mhz), scan.te_ms, known_sequence(scan.sequence) or "PRESS")


def _recorded_again(values: Array, ppm: Array, source: _Scanner, target: _Scanner) -> Array:
    """Spectra (scans, points) of `source`, as `target` would have them."""
    spectra, widening = (
        np.nan_to_num(values),
        (source.frequency_mhz / target.frequency_mhz) ** _NARROWING,
    )
    own, other = _signals(source, 1.0, tuple(ppm)), _signals(target, widening, tuple(ppm))
    amounts, widths = _fit(spectra, own, ppm)
    amounts_there = amounts * np.exp((source.te_ms - target.te_ms) / _T2_MS)
    again = np.empty_like(spectra)
    for width in np.unique(widths):
        rows, blur_ppm = widths == width, _WIDTHS_PPM[width] * max(widening**2 - 1, 1e-6) ** 0.5
        left = _blurred(spectra[rows] - amounts[rows] @ own[width], ppm, blur_ppm)
        again[rows] = amounts_there[rows] @ other[width] + left
    lengths = [np.linalg.norm(rows, axis=1, keepdims=True) for rows in (spectra, again)]
    return np.where(np.isnan(values), np.nan, again * lengths[0] / lengths[1].clip(1e-300))


@lru_cache(maxsize=32)
def _signals(scanner: _Scanner, widening: float, ppm: tuple[float, ...]) -> Array:
    """The real spectrum of each signal at each line width, (widths, signals, points)."""
    dwell_s = 1 / (_WINDOW_PPM * scanner.frequency_mhz)
    fids = sampled(*scanner, _NAMES, dwell_s, _POINTS, bandwidth_hz=BANDWIDTH_HZ)
    widths = widening * _WIDTHS_PPM[:, None, None]
    fids = fids * voigt(
        np.arange(_POINTS) / _WINDOW_PPM, lorentzian=0.55 * widths, gaussian=0.65 * widths
    )
    fids[..., 0] /= 2
    spectra = np.fft.fftshift(np.fft.fft(fids, 2 * _POINTS).real, axes=-1)
    return rebin(ppm_axis(2 * _POINTS, dwell_s, scanner.frequency_mhz), spectra, np.array(ppm))


def _fit(spectra: Array, signals: Array, ppm: Array) -> tuple[Array, Array]:
    """Each spectrum's amounts (scans, signals) over a smooth baseline, and its line width."""
    baseline = _BASELINE_VARIANCE * np.exp(-0.5 * ((ppm[:, None] - ppm) / _BASELINE_PPM) ** 2)
    weighted = signals @ np.linalg.inv(np.eye(len(ppm)) + baseline)
    energies = np.sum(weighted * signals, axis=-1, keepdims=True)
    # A signal that lies off the axis must not be scaled up to fit what is on it.
    sizes = np.sqrt(energies + 1e-4 * np.median(energies))
    gram = (weighted / sizes) @ (signals / sizes).mT + _RIDGE * np.eye(len(_NAMES))
    turn = np.ones((len(signals), len(spectra)), complex)
    amounts, _, explained = nonnegative(gram, weighted / sizes @ spectra.T + 0j, turn, rounds=60)
    widths = explained.argmax(axis=0)
    return (amounts / sizes)[widths, :, np.arange(len(spectra))], widths


def _blurred(left: Array, ppm: Array, width_ppm: float) -> Array:
    """Broaden what stands out of the noise. A classifier was trained with the noise as it is."""
    noise = np.median(np.abs(np.diff(left)), axis=1, keepdims=True)
    peaks = left - left.clip(-2 * noise, 2 * noise)
    kernel = 0.5 ** ((2 * (ppm[:, None] - ppm) / width_ppm) ** 2)
    return left - peaks + peaks @ (kernel / kernel.sum(axis=0))
