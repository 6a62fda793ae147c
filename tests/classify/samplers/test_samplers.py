import numpy as np
import pytest
from imblearn.over_sampling import BorderlineSMOTE
from imblearn.utils.estimator_checks import estimator_checks_generator

from mrsclass.classify.library import lent_generator
from mrsclass.classify.samplers import variants
from mrsclass.classify.samplers.catalogue import SAMPLERS, make_sampler
from mrsclass.core import InputError

NAMES = [name for name in SAMPLERS.makers if name != "none"]


def cohort(*sizes, features=4):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(1).normal(size=(len(y), features)) + 0.8 * y[:, None], y


@pytest.mark.parametrize("name", NAMES)
def test_estimator_checks(name):
    for sampler, check in estimator_checks_generator(make_sampler(name)):
        check(sampler)


@pytest.mark.parametrize("name", ["smote", "bsmote", "bsmote2", "adasyn", "oversample"])
def test_every_class_is_raised_and_a_rate_raises_the_rarest(name):
    X, y = cohort(42, 38, 10)
    sampler = make_sampler(name)
    cases, labels = sampler.fit_resample(X, y)
    assert np.bincount(labels).tolist() == [42, 42, 42]
    assert (sampler.synthetic_, sampler.notes_) == (36, ())
    assert np.array_equal(cases[:90], X)
    for rate, size in {0: 10, 50: 15, 200: 30}.items():
        labels = make_sampler(f"{name}(rate={rate})").fit_resample(X, y)[1]
        assert np.bincount(labels).tolist() == [42, 38, size]


def test_only_the_borderline_case_is_a_seed():
    # Three far-apart clusters of six, whose centres have 1, 3 and 5 majority neighbours.
    ring = np.eye(5)
    X = np.vstack([np.vstack([np.zeros(5), ring]) + 100 * k for k in range(3)])
    y = np.array([1, 1, 1, 1, 1, 0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0])
    X, y = np.vstack([X, np.full((9, 5), -500.0)]), np.append(y, [0] * 9)
    X += np.random.default_rng(0).normal(0, 0.02, X.shape)
    new = make_sampler("bsmote(rate=500)").fit_resample(X, y)[0][len(X) :]
    clusters = [{end // 6 for end in segment_of(case, X)} for case in new]
    assert len(new) == 45
    assert all(1 in ends for ends in clusters)


def test_borderline_seeds_agree_with_imbalanced_learn():
    X, y = cohort(60, 20)
    theirs = BorderlineSMOTE(m_neighbors=5, random_state=0)
    theirs.fit_resample(X, y)
    new = make_sampler("bsmote(rate=1000)").fit_resample(X, y)[0][80:]
    minority, seeds = X[y == 1], set(theirs.in_danger_indices[1] - 60)
    lines = [segment_of(case, minority) for case in new]
    assert all(line & seeds for line in lines)
    assert seeds <= set().union(*lines)


def segment_of(case, points):
    """The two points on whose joining line `case` lies."""
    to_case = np.linalg.norm(points - case, axis=1)
    detour = to_case[:, None] + to_case - np.linalg.norm(points[:, None] - points, axis=2)
    assert detour.min() < 1e-9
    return {int(index) for index in np.unravel_index(detour.argmin(), detour.shape)}


@pytest.mark.parametrize("name", ["smote", "bsmote", "adasyn", "svm-smote", "smote-tomek"])
def test_five_cases_get_fewer_neighbours(name):
    sampler = make_sampler(name)
    sampler.fit_resample(*cohort(20, 5))
    assert sampler.synthetic_ > 0
    assert "fewer were used" in sampler.notes_[0]


@pytest.mark.parametrize("name", ["bsmote", "bsmote2", "adasyn"])
def test_no_borderline_case_is_reported(name):
    X, y = cohort(20, 10)
    sampler = make_sampler(name)
    assert len(sampler.fit_resample(X + 50 * y[:, None], y)[0]) == 30
    assert sampler.synthetic_ == 0
    assert "no borderline case" in sampler.notes_[0]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("sizes", [(12, 1), (3, 2), (42, 38, 2)])
def test_tiny_classes_survive_and_the_seed_decides(name, sizes):
    X, y = cohort(*sizes, features=50)
    cases, labels = make_sampler(name, seed=3).fit_resample(X, y)
    assert set(labels) == set(y)
    assert np.array_equal(cases, make_sampler(name, seed=3).fit_resample(X, y)[0])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("smite", "use none, smote, .*variants:<Name>"),
        ("bsmote(k=3)", "use rate, neighbours"),
        ("bsmote(rate=-5)", "rate of the sampler is -5"),
        ("variants:Nothing", "use A_SUWO"),
        ("variants:deago", "TensorFlow"),
    ],
)
def test_errors_name_the_remedy(spec, message):
    with pytest.raises(InputError, match=message):
        make_sampler(spec)


def test_at_least_73_variants_are_listed_with_principles():
    assert len(variants.working()) >= 73
    assert variants.PRINCIPLES["variants:Borderline_SMOTE1"] == ("Borderline", "Ordinary sampling")


@pytest.mark.filterwarnings("error")
def test_every_listed_variant_runs_seeded_and_quietly(capfd):
    pytest.importorskip("smote_variants")
    X, y = cohort(18, 7)
    adding = 0
    for name in variants.working():
        if name not in variants.SLOW:
            first, second = make_sampler(name, seed=2), make_sampler(name, seed=2)
            cases, labels = first.fit_resample(X, y)
            assert set(labels) == {0, 1}, name
            assert np.array_equal(cases, second.fit_resample(X, y)[0]), name
            adding += first.synthetic_ > 0
    assert adding >= 73
    assert capfd.readouterr() == ("", "")


def test_a_variant_raises_the_rarest_of_three_classes_too():
    pytest.importorskip("smote_variants")
    X, y = cohort(30, 20, 6)
    names = np.array(["PA", "MB", "EP"])[y]
    cases, labels = make_sampler("variants:prowsyn").fit_resample(X, names)
    assert np.unique(labels, return_counts=True)[1].tolist() == [30, 30, 30]
    assert np.array_equal(cases[:56], X)
    assert (make_sampler("variants:SMOTE(rate=50)").fit_resample(X, y)[1] == 2).sum() == 9
    with pytest.raises(InputError, match="no parameter 'nn_params'"):
        make_sampler("variants:SMOTE(nn_params=1)")


@pytest.mark.parametrize("name", [n for n in variants.SLOW if n != "variants:DSRBF"])
def test_a_search_with_our_solvers_finds_the_packages_own_sample(name, monkeypatch):
    pytest.importorskip("smote_variants")
    X, y = cohort(31, 14)
    X = X + np.random.default_rng(1).normal(scale=2, size=X.shape)  # So that candidates differ.
    sampler = make_sampler(variants.SHORTER[name][0], seed=4)
    ours = sampler.fit_resample(X, y)
    assert sampler.synthetic_ > 0
    monkeypatch.setattr("mrsclass.classify.samplers.searches.QUICKER", {})
    for found, expected in zip(ours, sampler.fit_resample(X, y), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_dsrbf_follows_its_seed():
    pytest.importorskip("smote_variants")
    X, y = cohort(18, 7)
    spec = "variants:DSRBF(n_pop=10, n_init_pop=20, n_iter=5)"
    one, same, other = (make_sampler(spec, seed=seed).fit_resample(X, y)[0] for seed in (1, 1, 2))
    assert one.shape == other.shape == (36, X.shape[1])
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


def test_a_lent_generator_starts_afresh_and_is_not_lent_twice():
    for _ in range(2):
        with lent_generator(5) as outer:
            first = outer.normal()
            with lent_generator(6) as inner:
                inner.normal()
            drawn = [first, *outer.normal(size=2)]  # An odd count leaves one in store.
        assert drawn == list(np.random.RandomState(5).normal(size=3))
