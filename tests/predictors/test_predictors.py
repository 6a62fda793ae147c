import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mrsclass.core.errors import InputError
from mrsclass.predictors import (
    Affine,
    Chain,
    Distances,
    KernelMachine,
    Neighbours,
    Network,
    Sum,
    Trees,
    Vote,
)

LINE = Affine(np.array([[1.0, -1.0]]), np.zeros(2))
STUMP = Trees(
    roots=np.array([0]),
    feature=np.zeros(3, int),
    threshold=np.array([0.1, 0, 0]),
    left=np.array([1, 1, 2]),
    right=np.array([2, 1, 2]),
    values=np.array([[0.0], [1], [5]]),
    single_precision=False,
)
NEAREST = Neighbours(np.arange(2), np.eye(2), 1, False)


def test_importing_needs_only_numpy():
    check = "import sys, mrsclass.predictors; assert not {'sklearn', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_trees_add_up_and_compare_in_the_precision_they_were_grown_in():
    X = np.array([[0.0], [0.1], [1e300]])
    assert Trees.joined([STUMP, STUMP])(X).ravel().tolist() == [2, 2, 10]
    assert replace(STUMP, single_precision=True)(X).ravel().tolist() == [1, 5, 5]


def test_equally_near_neighbours_do_not_depend_on_rounding():
    assert NEAREST(np.array([[1 + 1e-15, 1], [1, 1 + 1e-15]])).tolist() == [[1, 0], [1, 0]]


def test_arrays_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        LINE.weights[0] = 0


def test_kept_vectors_are_found_at_any_depth():
    inner = Chain((Distances(np.zeros(1), np.ones((2, 1))), NEAREST))
    assert Sum((LINE, inner), np.ones(2)).keeps_training_vectors
    assert not Sum((LINE, LINE), np.ones(2)).keeps_training_vectors


@pytest.mark.parametrize(
    ("good", "change"),
    [
        (STUMP, {"left": np.array([1, 0, 2])}),
        (STUMP, {"left": np.array([0, 1, 2])}),
        (STUMP, {"right": np.array([3, 1, 2])}),
        (STUMP, {"roots": np.array([-1])}),
        (STUMP, {"roots": np.array([], int)}),
        (STUMP, {"feature": np.zeros(3)}),
        (LINE, {"offset": np.zeros(3)}),
        (LINE, {"offset": np.array([0, np.nan])}),
        (LINE, {"offset": "text"}),
        (LINE, {"weights": np.zeros(2)}),
        (NEAREST, {"count": 3}),
        (KernelMachine(np.arange(1), np.array(1.0), np.ones((1, 1)), np.zeros(1)), {"gamma": -1}),
        (Network((LINE,), "tanh"), {"activation": "os.system"}),
        (Chain((LINE,)), {"steps": ()}),
        (Chain((LINE,)), {"steps": ("text",)}),
        (Vote((LINE,), np.ones(1), 2), {"weights": np.zeros(1)}),
        (Vote((LINE,), np.ones(1), 2), {"classes": 10**9}),
        (Sum((LINE,), np.ones(1)), {"weights": np.ones(2)}),
    ],
)
def test_damaged_arrays_are_refused(good, change):
    with pytest.raises(InputError, match=f"invalid {good.kind} predictor"):
        replace(good, **change)
