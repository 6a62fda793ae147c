"""What a Gaussian cannot say: tissue often has more broad signal than its model, seldom less."""

import numpy as np

from mrsclass.core import Array
from mrsclass.preprocess.repairs.vector import SMOOTH_TIME, to_smooth

# A smoothed spectrum falls short of its model by at most this share, and so many SDs of its noise.
_SHORT, _NOISE_SDS = 0.3, 3.0
# That floor gives by this share of the model's RMS.
_GIVE = 0.15
_ROUNDS = 3


def lift(
    tissue: Array, model: Array, rows: Array, covariance: Array, step_time: float, noise_sd: float
) -> Array:
    """The likeliest sum of `rows` that raises a mended FID to the floor that its `model` sets.

    `covariance` is the doubt that is left in the rows' sizes.
    """
    points = min(round(SMOOTH_TIME / step_time), len(tissue))
    matrix, noise_gain = to_smooth(points, step_time)
    spectra = np.vstack([tissue[:points], model[:points], rows[:, :points]]).view(float) @ matrix
    (values, fitted), shown = spectra[:2], spectra[2:]
    missing = fitted - _SHORT * np.abs(fitted) - _NOISE_SDS * noise_gain * noise_sd - values
    spread, sizes = covariance @ shown, np.zeros(len(rows))
    for _ in range(_ROUNDS):
        low = missing > sizes @ shown
        kernel = shown[:, low].T @ spread[:, low] + _GIVE**2 * np.mean(fitted**2) * np.eye(
            low.sum()
        )
        sizes = spread[:, low] @ np.linalg.solve(kernel, missing[low])
    return sizes @ rows
