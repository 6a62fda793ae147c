import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mrsclass as mc
from mrsclass.classify.classifiers.catalogue import CLASSIFIERS
from mrsclass.evaluation import LabelledCases, Recipe
from mrsclass.features import FEATURES
from mrsclass.model import archive
from mrsclass.model.learning.cross_fitting import freeze
from mrsclass.predictors import KINDS

ENSEMBLES = [
    *(f"m1-{name}(rounds=3)" for name in ("lda", "nb", "svm", "tree", "kernel-nb")),
    *(f"bag-{name}(bags=3)" for name in ("knn", "qda", "lssvm", "logistic")),
]
RECIPES = [
    *(Recipe("peaks", "none", name) for name in [*CLASSIFIERS.makers, *ENSEMBLES]),
    *(Recipe(name, "bsmote", "lda") for name in [*FEATURES.makers, "snv+peaks+pca"]),
]


@pytest.mark.parametrize("classes", [("LGG", "MET"), ("GBM", "LGG", "MEN")], ids=len)
@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_a_stored_recipe_predicts_as_the_live_one(recipe, classes, adults, fresh, tmp_path):
    cases = LabelledCases.of(adults.select(np.flatnonzero(np.isin(adults.labels, classes))[:45]))
    fitted = recipe.fit(cases)
    archive.write_archive(tmp_path / "m", freeze(fitted, cases.X))
    loaded = archive.read_archive(tmp_path / "m", KINDS, repr)
    X = fresh.X[:40].copy()
    X[0, 50:60] = np.nan
    assert np.abs(loaded(X) - fitted.predict(X)[1]).max() < 1e-6


def test_a_loaded_model_answers_alike_and_saves_the_same_bytes(model, model_file, fresh, tmp_path):
    loaded = mc.load_model(model_file)
    assert repr(loaded) == repr(model)
    assert list(map(repr, loaded.predict(fresh))) == list(map(repr, model.predict(fresh)))
    loaded.save(tmp_path / "again.mrsmodel")
    assert (tmp_path / "again.mrsmodel").read_bytes() == model_file.read_bytes()


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rezip(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in contents.items():
            file.writestr(name, content)
    return path


def test_the_file_holds_no_id_path_code_or_training_case(model_file, adults):
    contents = members(model_file)
    assert sorted(contents) == ["floats.npy", "integers.npy", "model.json"]
    text = contents["model.json"].decode()
    assert not any(word in text for word in ("centre-", "adult0", "sklearn", "mrsclass."))
    # Medians, which fill gaps, are the only values that are also some case's own.
    assert sum(value.tobytes() in contents["floats.npy"] for value in adults.X[:, 100]) <= 1


@pytest.mark.parametrize("kept", [0, 10, 0.5, -1])
def test_a_truncated_file_is_refused(model_file, tmp_path, kept):
    content = model_file.read_bytes()
    (path := tmp_path / "m").write_bytes(content[: len(content) // 2 if kept == 0.5 else kept])
    with pytest.raises(mc.ReadError, match="cut short"):
        mc.load_model(path)


def test_a_flipped_bit_is_refused_or_changes_nothing(model_file, tmp_path):
    content = model_file.read_bytes()
    for place in [*range(60), *range(60, len(content), 997), *range(-200, 0)]:
        damaged = bytearray(content)
        damaged[place] ^= 0x10
        (tmp_path / "m").write_bytes(damaged)
        try:
            mc.load_model(tmp_path / "m").save(tmp_path / "again")
        except mc.ReadError:
            continue
        assert (tmp_path / "again").read_bytes() == content


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", lambda old: old.replace(b"LGG", b"XXX"), "altered"),
        ("floats.npy", lambda old: old[:-8] + bytes(8), "altered"),
        ("notes.txt", lambda old: b"more", "altered"),
        ("model.json", lambda old: b"[]", "damaged"),
        (
            "model.json",
            lambda old: json.dumps(json.loads(old) | {"format_version": 3}),
            "version 3 .* upgrade",
        ),
    ],
)
def test_an_edited_file_is_refused(model_file, tmp_path, name, change, message):
    contents = members(model_file)
    with pytest.raises(mc.ReadError, match=message):
        mc.load_model(rezip(tmp_path / "m", contents | {name: change(contents.get(name))}))


def test_an_oversized_file_is_neither_read_nor_written(model, model_file, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 2**20)
    packed = rezip(tmp_path / "packed", members(model_file) | {"floats.npy": bytes(2**21)})
    with pytest.raises(mc.ReadError, match="unpacks to 3 MB, over the limit of 1 MB"):
        mc.load_model(packed)
    (tmp_path / "plain").write_bytes(bytes(2**21))
    with pytest.raises(mc.ReadError, match="holds 2 MB"):
        mc.load_model(tmp_path / "plain")
    with pytest.raises(mc.InputError, match="would hold"):
        replace(model, means=np.arange(2.0**18)).save(tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_parts_that_do_not_fit_are_refused(model, tmp_path):
    replace(model, thresholds=np.zeros(7)).save(tmp_path / "m")
    with pytest.raises(mc.ReadError, match="damaged"):
        mc.load_model(tmp_path / "m")


def test_predicting_imports_no_scikit_learn(model_file, tmp_path):
    mc.io.write_sdat(mc.simulation.adult(1, seed=2)[0].fid, tmp_path / "scan.SDAT")
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "imblearn", "pandas", "matplotlib"]))
import mrsclass as mc, mrsclass.cli
print(mc.load_model(sys.argv[1]).predict(mc.read("scan.SDAT")).status)
mrsclass.cli.main(["predict", sys.argv[1], "scan.SDAT"])
"""
    done = subprocess.run(
        [sys.executable, "-c", script, model_file], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split()[0] in ("ok", "uncertain")
    assert Path(tmp_path, "predictions.html").exists()
