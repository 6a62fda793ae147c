import csv
from dataclasses import replace

import pytest

import mrsclass as mc
from mrsclass import simulation


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_train_info_and_predict(cli, adults, tmp_path):
    mc.write_cohort(adults, "spectra.csv")
    status, out, _ = cli(
        "train", "spectra.csv", "-o", "t.mrsmodel", "--classifier", "lda", "--merge", "AGG=GBM,MET"
    )
    assert status == 0
    described = cli("info", "t.mrsmodel")[1]
    assert described.strip() in out
    for words in ("SIMULATED", "1.5 T", "20 to 32 ms", "balanced accuracy", "AGG "):
        assert words in described

    simulation.write_clinic(simulation.adult_test(3), "new")
    (tmp_path / "new/broken.rda").write_bytes(b">>> Begin of header <<<\r\n")
    status, out, err = cli("predict", "t.mrsmodel", "new", "-o", "p.csv")
    assert (status, err) == (3, "")
    assert "simulated data" in out
    rows = rows_of(tmp_path / "p.csv")
    assert list(rows[0]) == [
        *("case_id", "source", "status", "reasons", "prediction", "plausible"),
        *("p_AGG", "p_LGG", "p_MEN", "simulated"),
    ]
    assert [row["source"] for row in rows if row["status"] == "failed"] == ["broken.rda"]
    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    assert page.count('<section class="case"') == 4
    assert "trained on simulated data" in page
    assert "not a medical device" in page


def test_te_lifts_the_doubt(cli, model_file, fresh, tmp_path):
    mc.write_cohort(replace(fresh.select(range(20)), te_ms=None), "new.csv")
    for option, some_ok in {(): False, ("--te", 30): True, ("--te", 144): False}.items():
        assert cli("predict", model_file, "new.csv", *option)[0] == 0
        assert any(row["prediction"] for row in rows_of(tmp_path / "predictions.csv")) == some_ok


def test_a_feature_table_with_markup_in_its_text(cli, blobs, tmp_path):
    cohort = blobs(12, 12, feature_names=["<i>x", "b", "c", "d", "e"])
    ids = [f"<script>{n}" for n in range(24)]
    mc.write_cohort(replace(cohort, labels=["<u>"] * 12 + ["=1"] * 12, case_ids=ids), "t.csv")
    assert cli("train", "t.csv", "-o", "t.mrsmodel", "--classifier", "lda")[0] == 0
    assert cli("predict", "t.mrsmodel", "t.csv")[0] == 0
    page = (tmp_path / "predictions.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;x" in page
    assert not any(tag in page for tag in ("<script>", "<u>", "<i>", "trained on simulated"))


def test_errors_are_one_line_and_inputs_are_safe(cli, model_file, fresh, blobs, tmp_path):
    mc.write_cohort(fresh.select(range(3)), "new.csv")
    mc.write_cohort(blobs(3, 3), "other.csv")
    (tmp_path / "other.json").unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for words, arguments in {
        "overwritten": ("predict", model_file, "new.csv", "-o", "new.csv"),
        "is an input": ("predict", model_file, "other.csv", "-o", "other.csv"),
        "other.csv: 190 of the model's 190": ("predict", model_file, "other.csv"),
        "not a model": ("predict", "new.csv", "new.csv"),
        "ends in .mrsmodel": ("train", "new.csv", "-o", "new.csv"),
    }.items():
        status, _, err = cli(*arguments)
        assert (status, err.count("\n")) == (1, 1)
        assert words in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
