"""A metabolite that the dictionary lacks. It is no fault, and must not be taken for one."""

import numpy as np
from numpy.fft import fft, fftfreq

from mrsclass.core import Array, hz_to_ppm, ppm_to_hz
from mrsclass.preprocess.phasing.tissue import PARAMETERS, width_priors
from mrsclass.preprocess.repairs.cells import power_of
from mrsclass.preprocess.repairs.close.terms import tissue_model
from mrsclass.preprocess.repairs.rough.faults import WIDTH_PPM
from mrsclass.preprocess.repairs.suspect import Suspect

# In 1/ppm: the times that count. Bad first points and a late echo are to have no say.
_ONSET, _LAST = 1.0, 16.0
_RANGE_PPM, _NEAR_PPM, _FINER = (0.5, 4.0), 0.3, 8
# The tissue's fit may give way to a line as if it were uncertain by this share of its length.
_GIVE = 0.01
# A line has at least this share of the tissue's energy, and of what is left near it.
_LEAST, _MOST_OF_IT = 0.015, 0.85
# And it lowers the cost by this much.
_PRICE = 40.0
# What its place and width add, over the line itself. An echo, which grows, takes more.
_MOST_ASTRAY = 3.0


def missing_line(scan: Suspect, dry: Array, unknowns: Array) -> Array:
    """An upright singlet that an upright FID has beyond its fit, or zeros.

    It is shaped much as the other singlets are, and decays from the start, unlike an echo.
    """
    points, count = min(round(_LAST / scan.step_time), len(dry)), len(scan.dictionary.names)
    tissue, time = tissue_model(scan.dictionary, points), scan.time[:points]
    variance = scan.point_sd**2
    amplitudes, values = unknowns[:count], unknowns[None, count:]
    window, choline = -np.expm1(-((time / _ONSET) ** 2)), scan.dictionary.among("choline").argmax()
    rows = tissue.jacobian(values, amplitudes[None])[0, : count + PARAMETERS] * window
    model = amplitudes @ rows[:count]
    left, shape = dry[:points] * window - model, tissue.line_shapes(values)[0, choline] * window
    ppm = hz_to_ppm(fftfreq(_FINER * points, scan.step_time), 1.0)
    inside = (_RANGE_PPM[0] < ppm) & (ppm < _RANGE_PPM[1])
    overlaps = fft(left * shape.conj(), len(ppm)).real * inside
    whole, best = power_of(model).sum() + 1e-30, overlaps.argmax()
    if overlaps[best] ** 2 < _LEAST / 4 * whole * power_of(shape).sum():
        return np.zeros(len(dry), complex)

    # The line may be a little off in place and width. The fit has taken part of it for others.
    forms = np.array([np.ones(len(dry)), 0.1j * scan.time, -0.1 * scan.time])
    forms = forms * np.exp(2j * np.pi * ppm_to_hz(ppm[best], 1.0) * scan.time)
    lengths = np.sqrt(power_of(rows[:count]).sum(axis=1)) + 1e-30
    sds = np.append(
        0.2 * whole**0.5 / lengths, width_priors(tissue, np.array([WIDTH_PPM]))[1][0, :PARAMETERS]
    )
    size = 2 * overlaps[best] / power_of(shape).sum()
    flat = np.vstack([rows * sds[:, None], size * forms[:, :points] * shape]).view(float)
    gram = flat @ flat.T + (_GIVE**2 * whole + variance) * np.eye(len(flat))
    slope, near = flat @ left.view(float), np.abs(ppm - ppm[best]) < _NEAR_PPM
    without, with_it = np.linalg.solve(gram[:-3, :-3], slope[:-3]), np.linalg.solve(gram, slope)
    rests = left - np.array([without @ flat[:-3], with_it @ flat]).view(complex)
    noise = 2 * variance * (window @ window) * near.mean()
    before, after = power_of(fft(rests, len(ppm), norm="ortho")[:, near]).sum(axis=1) - noise
    if np.abs(with_it[-2:]).max() > _MOST_ASTRAY * with_it[-3]:
        return np.zeros(len(dry), complex)
    energy = power_of((with_it[-3:] @ flat[-3:]).view(complex)).sum()
    if energy < _LEAST * whole or before - after < max(_MOST_OF_IT * before, _PRICE * variance):
        return np.zeros(len(dry), complex)
    shape = tissue_model(scan.dictionary, len(dry)).line_shapes(values)[0, choline]
    return size * with_it[-3:] @ forms * shape
