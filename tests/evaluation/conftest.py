import numpy as np
import pytest

import mrsclass as mc


@pytest.fixture
def make_cohort():
    """Normal features, of which the k-th is raised by `shift` in the k-th class."""

    def make(sizes=(20, 12), *, features=6, shift=2.0, seed=0, **more):
        y = np.repeat(range(len(sizes)), sizes)
        X = np.random.default_rng(seed).normal(size=(len(y), features))
        X[np.arange(len(y)), y] += shift
        return mc.Cohort(X, np.array(list("ABCDEF"))[y], **more)

    return make
