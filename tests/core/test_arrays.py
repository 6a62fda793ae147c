import numpy as np
import pytest

from mrsclass.core.arrays import all_finite, medians


@pytest.mark.parametrize("count", [1, 2, 7, 16])
def test_medians_are_numpys(count):
    values = np.random.default_rng(count).normal(size=(3, count))
    np.testing.assert_array_equal(medians(values), np.median(values, axis=1))


def test_values_whose_squares_overflow_are_still_finite():
    assert all_finite(np.array([1e200, -1e200j]))
    assert not all_finite(np.array([1, np.inf]))
    assert not all_finite(np.array([1, complex(0, np.nan)]))
