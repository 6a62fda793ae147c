"""Fitting prepared scans in stacks, each with the sequence and echo time that suit it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mrsclass.basis import FileBasis
from mrsclass.basis.sequences import known_sequence
from mrsclass.core import Array, Fid, InputError, Reason, Step, grouped
from mrsclass.core.block import RELATIVE
from mrsclass.fitting.figures import curves_of, misfit_of, shares_of
from mrsclass.fitting.options import FitOptions
from mrsclass.fitting.profile import FitCurves, Profile
from mrsclass.fitting.rivals import rivals_of, worth_fitting
from mrsclass.fitting.scaling.water import water_figures
from mrsclass.fitting.signals import Setup, signals_for
from mrsclass.fitting.solving.model import FIRST_ORDER, PHASE, SHIFT, SpectralModel, model_for
from mrsclass.fitting.solving.rounds import Solution, fit_spectra
from mrsclass.parallel import keep_freed_memory
from mrsclass.preprocess import Prepared
from mrsclass.preprocess.fourier import fast_length
from mrsclass.preprocess.noise import noise_sd
from mrsclass.preprocess.repairs.outcome import Examination

_ASSUMED_TE_MS = 30.0
_USUAL_WIDTH_PPM = 0.06
_LONGEST_S = 1.1
# With more of its signal under an echo, a metabolite is often a quarter off.
_MAX_COVERED = 0.2
_MAX_MISFIT = 0.2
# A line has faded after this many times 1/width. A shorter fit has too few points for its noise.
_LASTING_CYCLES, _SHORTEST_PER_PPM = 1.5, 24.0
_STACK = 16


class _Fitted(NamedTuple):
    setup: Setup
    model: SpectralModel
    spectrum: Array
    solution: Solution


class _Shown(NamedTuple):
    total: float
    figures: dict[str, Any]
    curves: FitCurves


def relative_profiles(prepared: Sequence[Prepared], options: FitOptions) -> list[Profile]:
    """The profile of each scan in ``% of total``."""
    profiles = [_unfitted(each, options) for each in prepared]
    keep_freed_memory()
    alike = defaultdict(list)
    for index, each in enumerate(prepared):
        if each.fid is not None:
            setup = _setup(each.fid, options)
            alike[setup, _lasting_points(each.fid, setup)].append((index, each.fid))
    for (setup, _), members in alike.items():
        for start in range(0, len(members), _STACK):
            indices, fids = zip(*members[start : start + _STACK], strict=True)
            fitted = _profiles([profiles[index] for index in indices], fids, setup, options)
            for index, profile in zip(indices, fitted, strict=True):
                profiles[index] = profile
    return profiles


def _unfitted(prepared: Prepared, options: FitOptions) -> Profile:
    spectrum, fid = prepared.spectrum, prepared.fid
    return Profile(
        {},
        {},
        spectrum=spectrum,
        reasons=spectrum.reasons,
        quality=spectrum.quality,
        history=spectrum.history if fid is None else fid.history,
        options=options.recorded(),
    )


def _setup(fid: Fid, options: FitOptions) -> Setup:
    """What the header says, and the commonest where it is silent."""
    te_ms = (options.basis and options.basis.te_ms) or _ASSUMED_TE_MS
    te_ms = te_ms if fid.te_ms is None else fid.te_ms
    sequence = known_sequence(fid.sequence) or "PRESS"
    mhz = round(fid.frequency_mhz, 2)
    return Setup(mhz, te_ms, sequence, fid.dwell_s, _useful_points(fid), options.bandwidth_hz)


def _useful_points(fid: Fid) -> int:
    """Leave out late noise, another program's zero-filling, and the filter's last few points."""
    recorded = int(np.flatnonzero(fid.data).max(initial=0)) + 1
    points = min(int(0.99 * recorded) + 1, int(_LONGEST_S / fid.dwell_s))
    return points - points % (64 if points > 512 else 16) or points  # A quick length for the FFT.


def _profiles(
    empties: Sequence[Profile], fids: Sequence[Fid], setup: Setup, options: FitOptions
) -> list[Profile]:
    """A stack that fails is fitted scan by scan, so that only the scan at fault fails."""
    try:
        if any(fid.nucleus != "1H" for fid in fids):
            raise InputError(Reason("fitting.other_nucleus"))
        firsts = _fit(fids, setup, options)
        fits = _preferred(fids, firsts, options) if options.basis is None else firsts
        # A fit that contradicts the header casts a doubt, but does not take the place of the first.
        doubts = [_contradiction(fid, fit.setup) for fid, fit in zip(fids, fits, strict=True)]
        fits = [a if doubt else b for a, b, doubt in zip(firsts, fits, doubts, strict=True)]
        each = zip(empties, fids, fits, _shown(fids, fits, options), doubts, strict=True)
        return [_profile(*scan, options) for scan in each]
    except InputError as error:
        reason = Reason.of(error)
    except np.linalg.LinAlgError:
        reason = Reason("fitting.no_solution")
    if len(fids) == 1:
        return [replace(empties[0], reasons=(*empties[0].reasons, reason))]
    return [_profiles([e], [fid], setup, options)[0] for e, fid in zip(empties, fids, strict=True)]


def _width_hz(fid: Fid) -> float:
    width_ppm = fid.quality.get("linewidth_ppm", math.nan)
    width_ppm = _USUAL_WIDTH_PPM if math.isnan(width_ppm) else min(max(width_ppm, 0.001), 0.2)
    return width_ppm * fid.frequency_mhz


def _lasting_points(fid: Fid, setup: Setup) -> int:
    """How many points hold signal. Fitting the rest, which is noise, would only cost time."""
    lasting_s = max(_LASTING_CYCLES / _width_hz(fid), _SHORTEST_PER_PPM / setup.frequency_mhz)
    return min(fast_length(int(lasting_s / setup.dwell_s)), setup.points)


def _fit(fids: Sequence[Fid], setup: Setup, options: FitOptions) -> list[_Fitted]:
    points = _lasting_points(fids[0], setup)
    model = model_for(signals_for(setup, options), replace(setup, points=points))
    spectra = model.transform(np.array([fid.data[:points] for fid in fids]))
    solutions = fit_spectra(model, spectra, np.array(list(map(_width_hz, fids))))
    return [_Fitted(setup, model, *pair) for pair in zip(spectra, solutions, strict=True)]


def _preferred(fids: Sequence[Fid], firsts: list[_Fitted], options: FitOptions) -> list[_Fitted]:
    """The fits by a rival of the header's sequence or echo time where one wins, else `firsts`."""
    best, lowest = list(firsts), [first.solution.cost for first in firsts]
    known = [(fid.te_ms is not None, bool(known_sequence(fid.sequence))) for fid in fids]
    for scans in grouped(range(len(fids)), known.__getitem__):
        (te_known, sequence_known), (setup, model, *_) = known[scans[0]], firsts[scans[0]]
        rivals = rivals_of(setup, te_known=te_known, sequence_known=sequence_known)
        spectra = np.array([firsts[scan].spectrum for scan in scans])
        solutions = [firsts[scan].solution for scan in scans]
        for rival, places in worth_fitting(model, spectra, solutions, setup, rivals):
            some = [scans[place] for place in places]
            for scan, fit in zip(some, _fit([fids[n] for n in some], rival, options), strict=True):
                if (cost := fit.solution.cost + rivals[rival]) < lowest[scan]:
                    best[scan], lowest[scan] = fit, cost
    return best


def _shown(fids: Sequence[Fid], fits: Sequence[_Fitted], options: FitOptions) -> list[_Shown]:
    shown: dict[int, _Shown] = {}
    for scans in grouped(range(len(fits)), lambda scan: fits[scan].setup):
        (setup, model, *_), solutions = fits[scans[0]], [fits[scan].solution for scan in scans]
        signals = signals_for(setup, options)
        data = np.array([fids[scan].data[: setup.points] for scan in scans])
        shares = shares_of(signals, solutions)
        curves = curves_of(model_for(signals, setup), data, solutions, model.signals.shape[1])
        shown |= {n: _Shown(*pair, c) for n, pair, c in zip(scans, shares, curves, strict=True)}
    return [shown[scan] for scan in range(len(fits))]


def _profile(
    empty: Profile, fid: Fid, fit: _Fitted, shown: _Shown, doubt: Reason | None, options: FitOptions
) -> Profile:
    (total, figures, curves), setup, doubts = shown, fit.setup, [doubt] if doubt else []
    noise = noise_sd(fid) / fid.points**0.5
    misfit = misfit_of(curves, noise * setup.points**0.5)
    if misfit > _MAX_MISFIT:
        doubts.append(Reason("fitting.misfit", misfit=misfit, limit=_MAX_MISFIT))
    if (examined := fid.finding(Examination)) and examined.covered > _MAX_COVERED:
        doubts.append(Reason("fitting.under_echo", share=examined.covered))
    if options.basis is None:
        doubts += _assumptions(fid, setup)
    water, water_doubts = water_figures(fid, noise) if options.water_scaling else ({}, [])
    found = {"misfit": misfit, "total": 100.0, "signal": total, "fitted_te_ms": setup.te_ms}
    return replace(
        empty,
        **figures,
        units=RELATIVE,
        reasons=(*empty.reasons, *signals_for(setup, options).doubts, *doubts, *water_doubts),
        quality={**empty.quality, **found, **water},
        history=(*empty.history, _entry(fid, fit, options)),
        curves=curves,
    )


def _contradiction(fid: Fid, setup: Setup) -> Reason | None:
    if fid.te_ms not in (None, setup.te_ms):
        return Reason("fitting.other_te", stated_ms=fid.te_ms, likely_ms=setup.te_ms)
    if (named := known_sequence(fid.sequence)) not in (None, setup.sequence):
        return Reason("fitting.other_sequence", stated=named, likely=setup.sequence)
    return None


def _assumptions(fid: Fid, setup: Setup) -> Iterator[Reason]:
    if fid.te_ms is None:
        yield Reason("fitting.assumed_te", te_ms=setup.te_ms)
    if fid.sequence and not known_sequence(fid.sequence):
        yield Reason("fitting.assumed_sequence", stated=fid.sequence, used=setup.sequence)


def _entry(fid: Fid, fit: _Fitted, options: FitOptions) -> Step:
    setup, parameters = fit.setup, fit.solution.parameters
    found: dict[str, Any] = {
        "phase_deg": float(np.degrees(parameters[PHASE])),
        "first_order_deg_per_ppm": float(np.degrees(parameters[FIRST_ORDER])),
        "shift_ppm": float(-parameters[SHIFT] / fid.frequency_mhz),
    }
    if fid.te_ms is None:
        found["assumed_te_ms"] = setup.te_ms
    if not known_sequence(fid.sequence):
        found["assumed_sequence"] = setup.sequence
    if setup.sequence == "PRESS" and options.basis is None:
        found["first_echo_ms"] = setup.first_echo_ms
    source = options.basis.source if isinstance(options.basis, FileBasis) else "simulated"
    return Step("fit", found=found, basis=source, te_ms=setup.te_ms, sequence=setup.sequence)
