"""A field that rings, as eddy currents and a vibrating gradient coil make it do.

Its phase is a damped wave, which gives every line a sideband on each side, and the water too.
Misfit and other faults seldom come in such pairs. The noise is taken as independent between the
bins of the whole spectrum, with heavy tails, so that bins which should be empty count most.
"""

from functools import lru_cache

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from mrsclass.core import Array
from mrsclass.preprocess.fourier import fast_length, phasor
from mrsclass.preprocess.phasing.tissue import fid_model, synthesise, width_priors
from mrsclass.preprocess.regions import ramp
from mrsclass.preprocess.repairs.artefacts.timing import water_in
from mrsclass.preprocess.repairs.cells import power_of
from mrsclass.preprocess.repairs.phased import Phased
from mrsclass.preprocess.repairs.rough.faults import WIDTH_PPM
from mrsclass.preprocess.repairs.vector import distance

# In 1/ppm: how much of the FID is looked at, and how much of its start may be bad.
_SPAN, _ONSET, _SKIPPED = 14.0, 0.8, 0.35
# The lifetime that is tried first, the longest, and those of a drift beside the wave.
_LIFETIME, _LONGEST, _DECAYS = 4.0, 30.0, np.array([[0.8], [2.0], [5.0], [12.0]])
# A wave lasts a cycle and this long. A briefer or slower one is left to the close fit.
_BRIEFEST_S, _SLOWEST_PPM, _FASTEST_PPM = 0.016, 0.17, 8.0
# HLSVD takes all that lies this near the water.
_TAKEN_PPM = (0.25, 0.45)
# A sound scan leaves this share of the power within so many ppm, and that share of the greatest.
_MISFIT, _NEAR_PPM, _FLOOR = 0.02, 0.6, 3e-5
# The SDs of an amplitude over the model's length, of a drift or wave in radians, and of a step in
# the wave's rate over its decay.
_AMPLITUDE_SD, _PHASE_SD, _RATE_SD = 0.15, 0.7, 0.5
# Waves matter if they move the unit vector this far.
_LEAST = 0.1
# What it must gain at first sight, in a suspect scan and in any other, then beside the tissue's
# unknowns, and in the end.
_FAINT, _PLAIN, _LIKELY, _PRICE = 5.0, 35.0, 12.0, 110.0
_MOST_WAVES, _TRIED, _ROUNDS, _SETTLED = 6, 4, 6, 8.0


class _View:
    """The weighted spectra of the start of FIDs with one sampling."""

    def __init__(self, points: int, step_time: float) -> None:
        self.time = time = np.arange(min(round(_SPAN / step_time), points)) * step_time
        self.window = -np.expm1(-((time / _ONSET) ** 2)) * np.cos(np.pi / 2 * time / _SPAN)
        self.ppm = ppm = fftfreq(fast_length(len(time) * 5 // 4), step_time)
        self.tried = np.flatnonzero((ppm > _SLOWEST_PPM) & (ppm < _FASTEST_PPM))
        self.decay, self.seen = np.exp(-time / _LIFETIME), ramp(np.abs(ppm), *_TAKEN_PPM) ** 2
        # Neighbouring bins share their noise.
        shares = (self.window @ self.window) ** 2 / (self.window**4).sum() / len(ppm)
        self.counts = 4 * shares * self.seen
        reach = max(round(_NEAR_PPM / 2 / ppm[1]), 1)
        self._around = np.arange(-reach, len(ppm) + reach)
        self._mean = np.full(2 * reach + 1, 1 / (2 * reach + 1))

    def spectra(self, series: Array) -> Array:
        return fft(series * self.window, len(self.ppm))

    def smooth_power(self, spectrum: Array) -> Array:
        return np.convolve(power_of(spectrum).take(self._around, mode="wrap"), self._mean, "valid")


_view = lru_cache(maxsize=32)(_View)


class _Left:
    """The `spectrum` that the fit of phasing leaves of a scan. `whole` is that fit with water."""

    def __init__(self, scan: Phased) -> None:
        self.scan, matched, row = scan, scan.matched, scan.row
        self.view = view = _view(len(scan.wet), matched.dictionary.step_time)
        unknowns = np.append(matched.fit.amplitudes[row], matched.fit.values[row])
        model = synthesise(matched.dictionary, unknowns[None], len(view.time))[0] * scan.scale
        left = scan.fid.data[: len(model)] - model
        self.whole = scan.wet[: len(model)] - left
        fitted, self.spectrum = view.spectra(np.array([model, left]))
        self.length, usual = np.linalg.norm(fitted), view.smooth_power(fitted)
        noise = 2 * matched.noise_sds[row] ** 2 * (view.window @ view.window) / len(scan.wet)
        self.variance = noise + _MISFIT * usual + _FLOOR * usual.max() + 1e-300
        self.power = view.smooth_power(self.spectrum)
        self.weights = view.counts / (self.variance + self.power)

    def cost(self, variance: Array) -> float:
        return float(self.view.counts @ np.log1p(self.power / variance))

    def likely_ppm(self, least: float) -> Array:
        """The frequencies of a few waves, if any gains the `least` more in phase than in size."""
        view, copy = self.view, self.whole * self.view.decay
        pull = ifft(self.weights * self.spectrum, norm="forward")[: len(copy)]
        pulls, shape = view.spectra(np.array([pull * copy.conj(), copy]))
        upper, lower = pulls[view.tried], pulls[-view.tried].conj()
        in_phase, in_size = np.abs([upper - lower, upper + lower]) / 2
        shape, *weights = fft([power_of(shape), self.weights, view.seen])
        curvature, energy = ifft((shape.conj() * weights).real).real[:, view.tried].clip(1e-300) / 2
        sizes = np.maximum(in_phase / curvature, _LEAST * self.length / energy**0.5)
        gains = sizes * (2 * in_phase - sizes * curvature) - in_size**2 / curvature
        if gains.max(initial=0) < least:
            return np.zeros(0)
        tops = gains * (gains >= np.roll(gains, 1)) * (gains > np.roll(gains, -1))
        return view.ppm[view.tried[tops.argsort()[-_TRIED:]]]

    def normal_equations(self, waves: Array) -> tuple[Array, Array]:
        """For each drift, then each wave's complex size, with the tissue's unknowns integrated out.

        All sizes are in units of `_PHASE_SD`.
        """
        matched, row, view = self.scan.matched, self.scan.row, self.view
        model, count = fid_model(matched.dictionary, len(view.time)), len(matched.dictionary.names)
        rows = model.jacobian(matched.fit.values[row, None], matched.fit.amplitudes[row, None])[0]
        parts = np.stack([waves.real, -waves.imag], axis=1).reshape(-1, len(view.time))
        phases = _PHASE_SD * np.vstack([np.exp(-view.time / _DECAYS), parts])
        spectra = view.spectra(np.vstack([rows, 1j * self.whole * phases]))
        sds = width_priors(model, np.array([WIDTH_PPM]))[1][0]
        sds *= self.scan.scale / len(matched.dictionary.band.time) ** 0.5
        lengths = np.linalg.norm(spectra[:count], axis=1) + 1e-30
        spectra[: len(rows)] *= np.append(_AMPLITUDE_SD * self.length / lengths, sds)[:, None]
        flat = (np.vstack([spectra, self.spectrum]) * self.weights**0.5).view(float)
        gram = flat @ flat.T + np.eye(len(flat))
        own, rest = slice(len(rows)), slice(len(rows), None)
        gram = gram[rest, rest] - gram[rest, own] @ np.linalg.solve(gram[own, own], gram[own, rest])
        return gram[:-1, :-1], gram[:-1, -1]


def steadied(scan: Phased, *, suspect: bool) -> tuple[Phased, float] | None:
    """The scan without its waves, and how far in radians they swung its phase."""
    steady = scan
    waves: list[Array] = []
    for least in [_FAINT if suspect else _PLAIN, *[_FAINT] * (_MOST_WAVES - 1)]:
        if (wave := _wave_in(steady, least)) is None:
            break
        steady, waves = _without(steady, wave), [*waves, wave]
    step_time = scan.matched.dictionary.step_time
    if not waves or distance(steady.upright(), scan.upright(), step_time) < _LEAST:
        return None
    return steady, float(np.ptp(np.sum(waves, axis=0)))


def _wave_in(scan: Phased, least: float) -> Array | None:
    """The phase of one that gains the `least` at first sight, and far more than a drift does."""
    first = _Left(scan)
    tried_ppm = first.likely_ppm(least)
    if not len(tried_ppm) or (rate := _likeliest(first, tried_ppm)) is None:
        return None
    wave, drift, last = _fitted(first, rate)
    needed = last.cost(last.variance) + _PRICE
    if first.cost(last.variance) < needed:
        return None
    return wave if _Left(_without(scan, drift)).cost(last.variance) > needed else None


def _likeliest(left: _Left, tried_ppm: Array) -> complex | None:
    """The complex rate of the wave that gains most beside a drift, if that is enough."""
    rates, drifts = 2j * np.pi * tried_ppm - 1 / _LIFETIME, range(len(_DECAYS))
    curvature, slope = left.normal_equations(np.exp(np.outer(rates, left.view.time)))
    places = np.array([[*drifts, n, n + 1] for n in range(len(drifts), len(slope), 2)])
    roots = np.linalg.cholesky(curvature[places[:, :, None], places[:, None]])
    gains = (np.linalg.solve(roots, slope[places, None])[:, -2:, 0] ** 2).sum(axis=1)
    return rates[gains.argmax()] if gains.max() > _LIKELY else None


def _fitted(left: _Left, rate: complex) -> tuple[Array, Array, _Left]:
    """The phases of the wave and of the drift, and what is left without both."""
    scan, seen = left.scan, left.view.time
    time, briefest = np.arange(len(scan.wet)) * seen[1], _BRIEFEST_S * scan.fid.frequency_mhz
    drifts, size = np.zeros(len(_DECAYS)), 0j
    for _ in range(_ROUNDS):
        shape = np.exp(rate * seen)
        by_rate = size * shape * (-_RATE_SD * rate.real * seen)
        curvature, slope = left.normal_equations(np.array([shape, by_rate]))
        step = np.linalg.solve(curvature, slope - [*drifts, size.real, size.imag, 0, 0])
        larger, faster = step[-4:].view(complex) * [1, _RATE_SD]
        drifts, size = drifts + step[:-4], size + larger
        rate -= rate.real * faster / max(abs(faster) / _RATE_SD, 1)
        fastest = min(1 / briefest, abs(rate.imag) / (2 * np.pi))
        rate = complex(min(max(rate.real, -fastest), -1 / _LONGEST), rate.imag)
        wave = _PHASE_SD * (size * np.exp(rate * time)).real
        drift = _PHASE_SD * drifts @ np.exp(-time / _DECAYS)
        left = _Left(_without(scan, wave + drift))
        if step @ curvature @ step < _SETTLED:
            break
    return wave, drift, left


def _without(scan: Phased, phase: Array) -> Phased:
    wet, step_time = scan.wet * phasor(-phase), scan.matched.dictionary.step_time
    return scan.anew(wet, water_in(wet, step_time, skip=round(_SKIPPED / step_time)))
