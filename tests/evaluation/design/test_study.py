import numpy as np
import pytest

import mrsclass as mc
from mrsclass.evaluation import STUDIES, LabelledCases, Recipe, Study, study_text
from mrsclass.evaluation.design.grid import recipes_of
from mrsclass.evaluation.explanations import freeviz, region_importance, synthetic_cases
from mrsclass.evaluation.statistics import summaries


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("name", STUDIES)
def test_a_copy_of_a_built_in_study_is_that_study(name, quick, tmp_path):
    copy = tmp_path / f"{name}.toml"
    copy.write_text(study_text(name), encoding="utf-8-sig")
    study = Study.load(copy, quick=quick)
    assert study == Study.load(name, quick=quick)
    study = study.changed(samplers=[s for s in study.samplers if s != "variants:*"])
    names = [f"{view}_original_{kind}_x" for view in "ab" for kind in ("glcm", "shape")]
    recipes, _ = recipes_of(study, mc.Cohort(np.ones((1, 4)), feature_names=names).blocks)
    sizes = {"interpret": 144, "paediatric": 25, "oversamplers": 189, "ensembles": 39}
    assert len(recipes) == sizes.get(name, 36)


@pytest.mark.parametrize(
    ("kinds", "settings", "bagged"),
    [
        (["glcm", "shape"], {}, {"texture"}),
        (["glcm", "shape"], {"bagged_subsets": []}, {"texture", "unfiltered"}),
        (["shape"], {}, {"unfiltered"}),
        (["ngtdm"], {}, {"all"}),
    ],
)
def test_texture_alone_is_bagged_where_the_table_has_it(kinds, settings, bagged):
    cohort = mc.Cohort(np.ones((1, len(kinds))), feature_names=[f"original_{k}_x" for k in kinds])
    recipes, notes = recipes_of(Study.load("ensembles").changed(**settings), cohort.blocks)
    assert {r.view.name for r in recipes if r.classifier.startswith("bag-")} == bagged
    assert any("bags no" in note for note in notes) == (bagged == {"texture"})


def test_quick_shrinks_repeats_and_ensembles():
    full, quick = (Study.load("ensembles", quick=quick) for quick in (False, True))
    assert (full.repeats, quick.repeats) == (100, 10)
    assert "bag-nb(bags=200)" in full.classifiers
    assert "bag-nb(bags=5)" in quick.classifiers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format_version = 2", "format_version is 2"),
        ("fold = 5", "no setting 'fold'"),
        ("folds = 1", "folds of the study is 1"),
        ("repeats = '3'", "repeats of the study is '3'"),
        ("tasks = 'pairs'", "tasks is 'pairs'"),
        ("classifiers = [1]", "classifiers holds 1"),
        ("classifiers = []", "classifiers is empty"),
        ("merge = ['A', 'B']", "merge is"),
        ("sections = ['plots']", "sections is"),
        ("quick = true", "write it as a table"),
        ("folds = ", "line 1"),
    ],
)
def test_a_faulty_study_names_its_file_and_fault(tmp_path, text, message):
    (path := tmp_path / "mine.toml").write_text(text + "\n")
    with pytest.raises(mc.ReadError, match=rf"mine\.toml.*{message}"):
        Study.load(path)


def test_a_mislabelled_case_leads_the_hard_cases(make_cohort):
    cohort = make_cohort(shift=6)
    wrong = mc.Cohort(cohort.X, ["B", *cohort.labels[1:]])
    cases = summaries.hard_cases(mc.evaluate(wrong, classifiers=["lda", "knn", "svm"], folds=3))
    assert cases[["case_id", "called", "wrong"]].to_numpy().tolist() == [["1", "A", 1.0]]


def test_contrasts_pair_recipes_that_differ_in_one_choice(make_cohort):
    subsets = {"signal": ["x1", "x2"], "noise": ["x5", "x6"]}
    classifiers = ["lda", "bag-lda(bags=3)"]
    results = mc.evaluate(make_cohort((40, 40), shift=3), subsets=subsets, classifiers=classifiers)
    means = results.comparisons.query("against == ''").set_index("contrast")
    assert means["difference"]["noise against signal"] < -0.3
    assert means["p"]["noise against signal"] < 0.01 < means["p"]["bagging"]


def test_importance_lies_where_the_classes_differ(make_cohort):
    cases = LabelledCases.of(
        make_cohort((40, 40), features=38, shift=3, ppm=np.linspace(4, 0.5, 38))
    )
    (moved,) = region_importance(Recipe(classifier="dlda"), cases, [np.arange(38)])
    assert moved[:2].min() > 3 * moved[2:].max()


@pytest.mark.parametrize(
    "recipe", ["pca | none | m1-lda(rounds=10)", "all | none | auto", "all | none | knn"]
)
def test_a_planted_peak_is_found_beside_a_larger_one_and_beside_mere_variance(recipe):
    random, ppm, y = np.random.default_rng(0), mc.core.GRID_PPM, np.arange(90) % 2
    centres = np.array([1.3, 3.21, 2.0])
    heights = np.c_[3 * y, 2 * y, 0 * y] + random.normal(size=(90, 3)) * [0.3, 0.2, 1]
    X = heights @ np.exp(-(((ppm - centres[:, None]) / 0.03) ** 2)) + random.normal(
        0, 0.03, (90, 190)
    )
    cases = LabelledCases.of(mc.Cohort(X, y, ppm))
    (added,) = region_importance(Recipe.from_row({"recipe": recipe}), cases, [np.arange(190)])
    lipid, choline, naa = (added[np.abs(ppm - centre) < 0.1].max() for centre in centres)
    elsewhere = added[(np.abs(ppm - centres[:, None]) > 0.2).all(axis=0)]
    assert min(lipid, choline) > 0.1 > 2 * max(abs(naa), np.abs(elsewhere).max())


def test_regions_that_a_recipe_only_memorised_earn_nothing(make_cohort):
    cases = LabelledCases.of(make_cohort((60, 60), features=38, shift=0, ppm=np.arange(38)))
    (added,) = region_importance(Recipe(classifier="knn(n_neighbors=1)"), cases, [np.arange(38)])
    assert abs(added.sum()) < 0.25  # On the cases that it had seen, the sum would be 1.


def test_synthetic_cases_come_back_in_the_units_of_the_table(make_cohort):
    cohort = make_cohort(shift=4)
    cases = LabelledCases.of(mc.Cohort(100 * cohort.X + 5, cohort.labels))
    X, y = synthetic_cases(Recipe(sampler="oversample(rate=100)"), cases)
    assert y.tolist() == [1] * 12
    assert np.abs(X[:, None] - cases.X[20:]).max(axis=2).min(axis=1).max() < 1e-8


def test_freeviz_gives_the_longest_anchors_to_the_telling_features(make_cohort):
    cases = LabelledCases.of(make_cohort((20, 20, 20), features=9, shift=5))
    points, anchors = freeviz(cases.X, cases.y)
    assert set(np.argsort(-np.hypot(*anchors.T))[:3]) == {0, 1, 2}
    centres = np.array([points[cases.y == k].mean(axis=0) for k in range(3)])
    assert (
        np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1) == cases.y
    ).mean() > 0.95


def test_a_quick_run_leaves_out_the_slow_variants_and_says_so(monkeypatch):
    monkeypatch.setattr("mrsclass.evaluation.design.grid.find_spec", lambda _: True)
    monkeypatch.setattr("mrsclass.evaluation.design.grid._check_names", lambda *_: None)
    (full, silence), (quick, notes) = (
        recipes_of(Study(samplers="variants:*", quick=quick), mc.Cohort([[1]]).blocks)
        for quick in (False, True)
    )
    assert len(full) > len(quick) >= 73
    assert not silence
    assert all(recipe.sampler in notes[0] for recipe in set(full) - set(quick))
