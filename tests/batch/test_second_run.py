import csv
import json
import re

import numpy as np
import pytest

import mrsclass as mc
from mrsclass.batch import Request
from mrsclass.batch.spectra import spectra_batch


def edit(path, **changes):
    """Change cells as a person would: ``a={"status": "ok"}``, or ``a=None`` to delete the row."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    kept = [row | changes.get(row["case_id"], {}) for row in rows if changes.get(row["case_id"], 1)]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(
            file, list(dict.fromkeys(n for row in kept for n in row)), delimiter=";"
        )
        writer.writeheader()
        writer.writerows(reversed(kept))


@pytest.fixture
def again(clinic, cli, tmp_path):
    def run(*options, verb="convert"):
        status, run.said, err = cli(verb, clinic, "-o", run.output, *options)
        assert (status, err) == (0, "")
        return mc.read_cohort(run.output)

    run.output = tmp_path / "out" / "s.csv"
    return run


@pytest.mark.parametrize("verb", ["convert", "quantify"])
def test_edits_outlast_any_number_of_runs(add, again, verb):
    add("a.rda", snr=2), add("b.rda"), add("c.rda"), add("d.rda")
    assert again(verb=verb).status.tolist() == ["review", "ok", "ok", "ok"]
    b = {"status": "Review", "label": "MEN", "seen by": "me"}
    edit(again.output, a={"status": "ok"}, b=b, c={"group": "b", "voxel": "contralateral"}, d=None)
    for _ in range(2):
        cohort = again(verb=verb)
        assert cohort.status.tolist() == ["ok", "review", "ok", "failed"]
        assert (cohort.labels[1], cohort.groups[2], cohort.voxels[2]) == ("MEN", "b", "reference")
        assert cohort.unused_columns["seen by"][1] == "me"
    edit(again.output, d={"status": "ok"})
    assert again(verb=verb).status[3] == "ok"


def test_an_edit_lapses_with_the_scan_or_label_that_it_was_made_on(add, again, table):
    add("a.rda", snr=2), add("b.rda")
    again("--labels", table("id,label", "a,A", "b,A"))
    edit(again.output, a={"status": "ok"}, b={"label": "B"})
    add("a.rda", snr=2)
    cohort = again("--labels", table("id,label", "a,A", "b,C"))
    assert (cohort.status[0], cohort.labels[1]) == ("review", "C")
    assert "have changed since: a, b" in again.said


def test_edits_follow_a_scan_into_an_anonymous_run(add, again):
    add("Quux.rda", snr=2)
    again()
    edit(again.output, Quux={"status": "ok", "group": "Quux A"})
    assert again("--anonymous-ids").status[0] == "ok"
    assert not any(
        "Quux" in again.output.with_suffix(s).read_text("utf-8") for s in (".csv", ".json", ".html")
    )


def test_a_status_is_kept_from_a_table_whose_json_remembers_no_cells(add, again):
    add("a.rda", snr=2), add("b.rda"), add("c.rda", snr=2)
    again()
    stored = json.loads((beside := again.output.with_suffix(".json")).read_text("utf-8"))
    del stored["metadata"]["written"]
    beside.write_text(json.dumps(stored))
    edit(again.output, a={"status": "ok"}, b={"status": "failed"}, c={"label": "B"})
    for cohort in (again(), again()):
        assert cohort.status.tolist() == ["ok", "failed", "review"]
        assert cohort.labels.tolist() == ["", "", "B"]


def test_a_label_that_may_have_been_edited_is_not_replaced_unseen(add, again, table):
    add("a.rda"), add("b.rda")
    options = ("--labels", table("id,label", "a,A", "b,B"))
    again(*options)
    stored = json.loads((beside := again.output.with_suffix(".json")).read_text("utf-8"))
    del stored["metadata"]["written"]
    beside.write_text(json.dumps(stored))
    edit(again.output, a={"label": "Z"})
    cohort = again(*options)
    assert (cohort.status.tolist(), "'Z'" in cohort.reasons[0]) == (["review", "ok"], True)
    assert again(*options).status.tolist() == ["ok", "ok"]


@pytest.mark.parametrize("verb", ["convert", "quantify"])
def test_decisions_are_applied_and_shown(add, again, table, verb):
    add("a.rda", snr=2), add("b.rda"), add("c.rda")
    overrides = table("case_id,phase_deg,decision", "a,,Accept", "b,,reject", "c,5,")
    for _ in range(2):
        cohort = again("--overrides", overrides, verb=verb)
        assert cohort.status.tolist() == ["ok", "failed", "ok"]
        assert cohort.decisions.tolist() == ["accept", "reject", ""]
        assert cohort.overrides.tolist() == ["", "", "phase_deg +5"]


def test_a_decision_that_is_neither_is_refused(add, table):
    with pytest.raises(mc.ReadError, match=r"line 2.*accept or reject"):
        mc.convert(add("a.rda"), overrides=table("case_id,decision", "a,maybe"))


def test_a_resumed_run_notices_a_changed_spar_and_a_new_water_scan(add, table, tmp_path):
    spar = add("a.SDAT").with_suffix(".SPAR")
    add("b.SDAT", seed=1), add("c.SDAT", seed=2, snr=2)
    manifest = table("path", "clinic/a.SDAT", "clinic/b.SDAT", "clinic/c.SDAT")
    spectra_batch(Request(manifest)).run(tmp_path / "journal")
    spar.write_text(re.sub(r"\necho_time : \S+", "\necho_time : 135", spar.read_text()))
    add("elsewhere/b.SDAT", seed=1, water=True)
    for file in spar.parent.glob("elsewhere/b_ref.*"):
        file.rename(spar.parent / file.name)
    resumed, new = (
        spectra_batch(Request(manifest)).run(tmp_path / "journal").cohort,
        mc.convert(manifest),
    )
    assert "1 cases were taken from an interrupted run" in resumed.notes
    np.testing.assert_allclose(resumed.X, new.X, atol=1e-6)
    assert resumed.acquisitions.tolist() == new.acquisitions.tolist()
    assert [r.code for r in resumed.reasons[2].each] == [r.code for r in new.reasons[2].each] != []


def test_an_anonymous_run_leaves_no_named_copy(add, again, cli, clinic, tmp_path):
    add("Quux/s.rda", water=True)
    again("--nifti", copies := tmp_path / "copies")
    for _ in range(2):
        name = again("--nifti", copies, "--anonymous-ids").case_ids[0]
        assert {p.name for p in copies.rglob("*")} == {f"{name}.nii.gz", f"{name}_ref.nii.gz"}
    mc.write_nifti(mc.read(clinic / "Quux/s.rda"), copies / "Zork.nii.gz")
    status, _, err = cli(
        "convert", clinic, "-o", again.output, "--nifti", copies, "--anonymous-ids"
    )
    assert (status, "Zork" in err) == (1, True)


def test_a_manifest_row_that_names_a_folder_leaks_nothing(add, table, cli, tmp_path):
    add("Zelda_Quux/Zelda_1947.SDAT").with_suffix(".SPAR").unlink(), add("ok.rda")
    manifest = table(
        "path,water,visit",
        "clinic/Zelda_Quux,,2019-05-06",
        "clinic/ok.rda,clinic/Zelda_Quux,2019-05-06",
    )
    out = tmp_path / "out"
    said = cli(
        "convert", manifest, "-o", out / "s.csv", "--anonymous-ids", "--key", tmp_path / "k.csv"
    )
    texts = [*said[1:], *(path.read_text("utf-8") for path in out.iterdir())]
    assert (said[0], re.findall("Zelda|2019-05", "".join(texts))) == (3, [])


@pytest.mark.parametrize(
    ("option", "name"), [("--xml", "exam.xml"), ("-o", "study.xlsx"), ("-o", "key.csv")]
)
def test_the_clinics_files_and_a_key_are_never_replaced(add, clinic, cli, again, option, name):
    add("a.rda")
    again("--anonymous-ids", "--key", clinic / "key.csv")
    (clinic / "exam.xml").write_text("<a/>"), (clinic / "study.xlsx").write_text("mine")
    before = (clinic / name).read_bytes()
    status, _, err = cli("convert", clinic, "-o", again.output, option, clinic / name)
    assert (status, "overwritten" in err, (clinic / name).read_bytes()) == (1, True, before)


def test_a_failed_write_changes_no_file(add, again, cli, clinic, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    add("a.rda")
    options = ("--anonymous-ids", "--nifti", again.output.parent / "copies")
    again(*options)
    before = {p: p.read_bytes() for p in again.output.parent.rglob("[!.]*.*")}
    add("b.rda")
    monkeypatch.setattr("mrsclass.io.write_nifti", full_disk)
    assert cli("convert", clinic, "-o", again.output, *options)[0] == 1
    assert {p: p.read_bytes() for p in again.output.parent.rglob("[!.]*.*")} == before
