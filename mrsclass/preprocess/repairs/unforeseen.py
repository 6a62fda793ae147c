"""A metabolite that the dictionary lacks. It is no fault, and must not be taken for one."""

import numpy as np
from numpy.fft import fft, fftfreq

from mrsclass.core import Array, hz_to_ppm, ppm_to_hz
from mrsclass.preprocess.fourier import phasor
from mrsclass.preprocess.phasing.compounds import SecondMatch
from mrsclass.preprocess.phasing.tissue import PARAMETERS, SHIFT, band_model, width_priors
from mrsclass.preprocess.repairs.cells import power_of
from mrsclass.preprocess.repairs.close.terms import tissue_model
from mrsclass.preprocess.repairs.rough.faults import WIDTH_PPM
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.signal_model import inverse_root
from mrsclass.signal_model.line_shapes import voigt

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
# After this time the scan still has this share of it, as it has not of an early echo.
_LASTS, _KEPT = 7.0, 0.4

# The echoes that rival a compound: their times and widths in 1/ppm.
_ECHO_AT = np.geomspace(3, 26, 12).repeat(3)[:, None]
_ECHO_WIDTH = _ECHO_AT * np.tile([0.12, 0.25, 0.4], 12)[:, None]
# The same for fat: its widths, its offsets from the compound, and where its methylene may lie.
_FAT_WIDTH_PPM, _FAT_OFF_PPM = np.reshape(
    np.meshgrid([0.06, 0.1, 0.16], [-0.04, 0, 0.04]), (2, -1, 1)
)
FAT_PPM = (0.9, 1.75)
# The prior odds against each as a cost, on the scale of a compound's price.
_ECHO_PRICE, _FAT_PRICE = 8.0, 20.0


def is_imitated(second: SecondMatch) -> bool:
    """Whether an echo or fat of any phase is likelier than the compound of a second match.

    Each is a shape and the ways in which it varies, integrated out with the linearised tissue.
    """
    fit, dictionary = second.matched.fit, second.matched.dictionary
    band, model, compound = dictionary.band, band_model(dictionary), fit.whole - fit.parts.sum(1)
    time, left, size = band.time, fit.residual + compound, np.linalg.norm(compound)

    def whitened(rows: Array) -> Array:
        return (rows * fit.weights).astype(complex).view(float)

    sds = np.append(fit.amplitudes, width_priors(model, np.array([2 * WIDTH_PPM]))[1])
    tissue = whitened(model.jacobian(fit.values, fit.amplitudes)[0] * sds[:, None])
    tissue = inverse_root(tissue @ tissue.T + np.eye(len(tissue))) @ tissue

    def cost(rows: Array) -> float:
        flat = whitened(np.concatenate([rows, np.broadcast_to(left, rows[:, :1].shape)], axis=1))
        taken = flat @ tissue.T
        root = inverse_root(flat @ flat.mT - taken @ taken.mT + np.eye(flat.shape[1]))
        pivots = np.einsum("sii->si", root)
        return float(np.min(pivots[:, -1] ** -2 - 2 * np.log(pivots[:, :-1]).sum(axis=1)))

    def rival(ppm: Array | float, shapes: Array, *ways: Array) -> float:
        shapes = (
            shapes
            * band.gain
            * phasor(2 * np.pi * (band.ppm[0] - ppm + fit.values[0, SHIFT]) * time)
        )
        shapes *= size / np.linalg.norm(shapes, axis=1, keepdims=True)
        rows = np.stack(np.broadcast_arrays(*ways), axis=1) * shapes[:, None]
        return cost(np.hstack([rows, 1j * rows]))

    own = cost(
        compound * np.array([[time**0, 0.1j * time**0, 0.05 * time, 3e-3 * time**2, 0.1j * time]])
    )
    age = ((time - _ECHO_AT) / _ECHO_WIDTH).clip(-6, 6)
    echo = rival(second.ppm, np.exp(-(age**2) / 2), age**0, 0.4 * age, 0.15 * (age**2 - 1))
    age, (methyl, allyl) = np.pi * _FAT_WIDTH_PPM * time, phasor(np.outer([2.5, -4.65], time))
    ways = (
        1 + 0.13 * methyl + 0.09 * allyl,
        0.3 * age,
        0.08 * age * (age - 2),
        0.04 * methyl,
        0.04 * allyl,
    )
    decays = voigt(time, lorentzian=0.75 * _FAT_WIDTH_PPM, gaussian=0.45 * _FAT_WIDTH_PPM)
    fat = rival(np.clip(second.ppm, *FAT_PPM) + _FAT_OFF_PPM, decays, *ways)
    return own + second.price / 2 > min(echo + _ECHO_PRICE, fat + _FAT_PRICE / 2)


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
    line = (with_it[-3:] @ flat[-3:]).view(complex)
    late = line * (time > _LASTS)
    lasts = np.vdot(late, left).real > _KEPT * power_of(late).sum()
    decays = np.abs(with_it[-2:]).max() < _MOST_ASTRAY * with_it[-3]
    explains = before - after > max(_MOST_OF_IT * before, _PRICE * variance)
    if not (lasts and decays and explains and power_of(line).sum() > _LEAST * whole):
        return np.zeros(len(dry), complex)
    shape = tissue_model(scan.dictionary, len(dry)).line_shapes(values)[0, choline]
    return size * with_it[-3:] @ forms * shape
