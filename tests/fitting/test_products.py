import numpy as np
import pytest

from mrsclass.fitting.solving.baseline import baseline_for


@pytest.mark.parametrize(("rows", "points"), [(1, 32), (6, 45), (11, 131)])
def test_reduced_products_are_those_of_a_gaussian_process(rows, points):
    spectra = np.random.default_rng(rows).normal(size=(2, rows, points, 2)) @ [1, 1j]
    baseline, strengths = baseline_for(np.linspace(4.2, 0.2, points)), np.array([0.1, 300])
    found = baseline.discounted(*baseline.products(spectra), baseline.share(strengths))
    for some, strength, gram in zip(spectra, strengths, found, strict=True):
        variances = np.minimum(strength * baseline.variances, 1e8)
        covariance = np.eye(points) + baseline.shapes.T * variances @ baseline.shapes.conj()
        expected = (some.conj() @ np.linalg.solve(covariance, some.T)).real
        assert gram == pytest.approx(expected, abs=1e-4)
