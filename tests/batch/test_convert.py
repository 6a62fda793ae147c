import csv
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import mrsclass as mc
from mrsclass.batch import Interrupted, spectra
from mrsclass.preprocess import Override


def column(cohort, name):
    return dict(zip(cohort.case_ids, getattr(cohort, name), strict=True))


def test_a_row_for_each_scan_and_a_bad_file_stops_nothing(add, clinic, cli, tmp_path):
    good = add("a/one.SDAT", water=True)
    cut = add("two.rda")
    cut.write_bytes(cut.read_bytes()[:-100])
    (clinic / "notes.docx").write_text("hello")
    status, out, err = cli("convert", clinic, "-o", tmp_path / "s.csv")
    cohort = mc.read_cohort(tmp_path / "s.csv")
    assert (status, err) == (3, "")
    assert column(cohort, "status") == {"a/one": "ok", "two": "failed"}
    assert cohort.sources.tolist() == ["a/one.SDAT", "two.rda"]
    np.testing.assert_allclose(cohort.X[0], mc.process(mc.read(good)).values, atol=1e-9)
    assert mc.Protocol.from_toml(cohort.protocol) == mc.Protocol()
    assert "1 ok, 0 review, 1 failed" in out
    assert "not scans: 1" in out
    assert {path.name for path in tmp_path.iterdir()} == {"clinic", "s.csv", "s.json", "s.html"}


def test_equal_names_get_distinct_ids(add, clinic):
    for name in ("a/x.rda", "a/x.SDAT", "a/y.rda", "b/y.rda"):
        add(name)
    cohort = mc.convert([clinic / "a", clinic / "b"])
    assert set(cohort.case_ids) == {"x.rda", "x.SDAT", "a/y", "b/y"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_utf8(add, clinic, cli, tmp_path):
    add("a.rda").rename(clinic / os.fsdecode(b"M\xfcller.rda"))
    assert cli("convert", clinic, "-o", tmp_path / "s.csv")[0] == 0
    assert mc.read_cohort(tmp_path / "s.csv").case_ids[0] == r"M\xfcller"
    add("b.SDAT").rename(clinic / os.fsdecode(b"Z\xfc.SDAT"))  # Its reason names its SPAR.
    assert cli("convert", clinic, "-o", tmp_path / "s.csv")[0] == 3


def test_labels_join_on_ids_folders_and_names(add, clinic, table):
    names = "007.rda 7.rda p1/a.rda p1/b.rda site/Müller/c.rda site/e_act.rda p2/7.rda u.rda"
    for name in names.split():
        add(name)
    rows = ["007,GBM", "7,MEN", "P1,gbm", "müller,MET", "e,LGG", "p2,LGG", "gone,GBM"]
    cohort = mc.convert(clinic, labels=table("Case ID,Tumour", *rows), label="tumour")
    assert column(cohort, "labels") == {
        **{"007": "gbm", "7": "MEN", "p1/a": "gbm", "p1/b": "gbm", "p2/7": "LGG"},
        **{"site/Müller/c": "MET", "site/e_act": "LGG", "u": ""},
    }
    patients = column(cohort, "patients")
    assert (patients["p1/a"], len(set(patients.values()))) == (patients["p1/b"], 7)
    assert set(cohort.status) == {"ok"}
    assert "rows of the labels table that match no case: gone" in cohort.notes
    assert "1 of 8 cases have no label: u" in cohort.notes


def test_a_name_that_two_sites_use_is_refused(add, clinic, table):
    for name in ("north/01/s.rda", "south/01/s.rda", "south/02/s.rda"):
        add(name)
    with pytest.raises(mc.ReadError, match="'01' fits north/01, south/01"):
        mc.convert(clinic, labels=table("case_id,label", "01,GBM", "02,MEN"))


def test_conflicting_labels_are_refused(add, table):
    with pytest.raises(mc.ReadError, match=r"line 3.*line 2"):
        mc.convert(add("a.rda"), labels=table("case_id,label", "a,GBM", "a,MEN"))


def test_copies_in_two_formats_share_a_group_with_their_patients(add, clinic, table):
    for name, seed in (("a/1.rda", 1), ("a/2.rda", 2), ("b/1.SDAT", 1), ("c/1.rda", 3)):
        add(name, seed=seed)
    cohort = mc.convert(clinic, labels=table("case_id,label", "a,GBM", "b,MEN", "c,MEN"))
    assert cohort.patients.tolist() == [0, 0, 0, 1]
    assert cohort.status.tolist() == ["review", "ok", "review", "ok"]
    assert "(a/1, b/1)" in cohort.notes[0]


def test_mixed_echo_times_convert_but_are_not_learnt(add, clinic, table):
    add("a.rda"), add("b.rda", te_ms=135.0)
    cohort = mc.convert(clinic, labels=table("case_id,label", "a,GBM", "b,MEN"))
    with pytest.raises(mc.InputError, match="echo time"):
        cohort.for_learning()


def test_a_manifest_replaces_discovery(add, clinic, table):
    add("a.rda", water=True), add("b.rda", water=True), add("unlisted.rda")
    (clinic / "a_ref.rda").rename(clinic / "other.rda")
    manifest = table(
        "Case ID;Path;Water;Label;Group",
        "first;clinic\\a.rda;clinic/other.rda;GBM;p",
        "second;clinic/b.rda;none;MEN;p",
        "third;clinic/gone.rda;;MEN;q",
    )
    cohort = mc.convert(manifest)
    assert column(cohort, "status") == {"first": "ok", "second": "ok", "third": "failed"}
    assert np.isfinite(cohort.quality["water_linewidth_ppm"]).tolist() == [True, False, False]
    assert cohort.groups.tolist() == ["p", "p", "q"]


def test_values_that_a_file_lacks_come_from_options_or_the_manifest(corpus, table):
    path = corpus / "fitting" / "dataset1.RAW"
    assert "frequency_mhz" in mc.convert(path).reasons[0]
    by_option = mc.convert(path, frequency_mhz=123.2, width_hz=4000, te_ms=30)
    by_row = mc.convert(
        manifest=table("path,frequency_mhz,te_ms", f"{path},123.2,30"), width_hz=4000
    )
    assert by_option.te_ms[0] == by_row.te_ms[0] == 30
    assert np.abs(by_option.X - by_row.X).max() < 1e-9


def test_overrides_are_applied_and_recorded(add, clinic, table):
    first, _ = add("a.rda"), add("b.rda")
    cohort = mc.convert(clinic, overrides=table("case_id;phase_deg;shift_ppm", "a;20;0,02", "b;;9"))
    expected = mc.process(mc.read(first), overrides=Override(phase_deg=20, shift_ppm=0.02))
    np.testing.assert_allclose(cohort.X[0], expected.values, atol=1e-9)
    assert cohort.metadata["overrides"]["a"] == {"phase_deg": 20, "shift_ppm": 0.02}
    assert "shift_ppm is 9" in cohort.reasons[1]
    with pytest.raises(mc.ReadError, match="column 'shift'"):
        mc.convert(clinic, overrides=table("case_id,phase_deg,shift", "a,20,0.1"))


def test_only_the_key_file_has_names(add, clinic, table, cli, tmp_path):
    add("Smith/Smith1.rda", water=True), add("Smith/Smith2.rda", seed=0)
    add("Jones/Jones.SDAT").with_suffix(".SPAR").unlink()
    labels = table("case_id,label", "Smith,GBM", "Jones,MEN", "Brown,MET")
    out = tmp_path / "out"
    command = ("convert", clinic, "--labels", labels, "-o", out / "s.csv", "--anonymous-ids")
    extras = ("--nifti", out / "nifti", "--xml", out / "s.xml")
    _, *texts = cli(
        *command, *extras, "--overrides", table("id,phase_deg", "Smith,1", name="o.csv")
    )
    for path in out.rglob("*.*"):
        texts += [path.name, *[path.read_text("latin-1")] * (path.name != "s.key.csv")]
    assert not re.search("Smith|Jones|Brown|clinic[/\\\\]", "".join(texts))
    cohort = mc.read_cohort(out / "s.csv")
    with (out / "s.key.csv").open() as file:
        key = {row["case_id"]: row["original_case_id"] for row in csv.DictReader(file)}
    assert [key[name] for name in cohort.case_ids] == [
        "Jones/Jones",
        "Smith/Smith1",
        "Smith/Smith2",
    ]
    assert cohort.patients.tolist() == [0, 1, 1]
    assert "SPAR" in cohort.reasons[0]
    cli(*command)
    assert mc.read_cohort(out / "s.csv").case_ids.tolist() == cohort.case_ids.tolist()


def test_nifti_copies_convert_to_the_same_spectra(add, clinic, table, tmp_path):
    add("a.rda", water=True)
    first = mc.convert(table("case_id,path", "../up,clinic/a.rda"), nifti=tmp_path / "copies")
    again = mc.convert(tmp_path / "copies")
    assert again.case_ids.tolist() == ["_/up"]
    np.testing.assert_allclose(again.X, first.X, atol=1e-4)


def test_no_input_is_overwritten(add, clinic, table, cli, tmp_path):
    add("a.rda")
    labels = table("case_id,label", "a,GBM")
    (tmp_path / "link.csv").symlink_to(labels)
    (tmp_path / "scan.json").write_text('{"EchoTime": 0.03}')
    for extra in (["-o", labels], ["-o", tmp_path / "link.csv"], ["-o", tmp_path / "scan.csv"]):
        status, _, err = cli("convert", clinic, "--labels", labels, *extra)
        assert (status, err.count("\n"), "overwritten" in err) == (1, 1, True)
    assert labels.read_text() == "case_id,label\na,GBM"
    with pytest.raises(mc.InputError, match="outside"):
        mc.convert(clinic, nifti=clinic / "copies")


def test_copies_never_replace_the_water_scan_that_a_manifest_row_finds(
    add, clinic, table, tmp_path
):
    fid = mc.read(add("made/a.rda", water=True))
    mc.write_nifti(fid, clinic / "a_act.nii.gz")
    mc.write_nifti(fid.water, water := clinic / "a_ref.nii.gz")
    manifest, before = table("case_id,path", "a,clinic/a_act.nii.gz", "b,gone.rda"), water.stat()
    with pytest.raises(mc.InputError, match=r"a_ref\.nii\.gz is an input"):
        mc.convert(manifest, nifti=clinic)
    assert water.stat().st_ino == before.st_ino
    for _ in range(2):  # An earlier run's copies may be replaced.
        assert mc.convert(manifest, nifti=tmp_path / "copies").status.tolist() == ["ok", "failed"]


def test_bad_usage_and_an_empty_folder(cli, tmp_path):
    assert cli("convert")[0] == 2
    status, _, err = cli("convert", tmp_path, "-o", tmp_path / "s.csv")
    assert (status, "no scans were found" in err) == (1, True)


def test_labels_given_the_wrong_way_are_pointed_to_the_option(add, table):
    with pytest.raises(mc.InputError, match="with --labels"):
        mc.convert([add("a.rda"), table("case_id,label", "a,GBM")])
    with pytest.raises(mc.InputError, match="with --labels"):
        mc.convert(add("a.rda"), label="labels.csv")


def test_an_interrupted_run_keeps_its_work_and_goes_on(add, clinic, cli, tmp_path, monkeypatch):
    for name in "abcde":
        add(f"{name}.rda")
    output = tmp_path / "s.csv"
    cli("convert", clinic, "-o", output)
    whole, measure, seen = output.read_bytes(), spectra._measure, []

    def stop_in_the_second_chunk(protocol, fids, overrides):
        seen.append(len(fids))
        if len(seen) == 2:
            raise KeyboardInterrupt
        return measure(protocol, fids, overrides)

    monkeypatch.setattr(spectra, "SCANS_IN_A_CHUNK", 2)
    monkeypatch.setattr(spectra, "_measure", stop_in_the_second_chunk)
    assert cli("convert", clinic, "-o", output)[0] == 130
    assert output.read_bytes() == whole
    assert mc.read_cohort(tmp_path / "s.partial.csv").case_ids.tolist() == ["a", "b"]

    add("b.rda", seed=9)  # A file that changed since is converted again.
    assert cli("convert", clinic, "-o", output)[0] == 0
    assert sum(seen[2:]) == 4
    np.testing.assert_allclose(mc.read_cohort(output).X, mc.convert(clinic).X, atol=1e-6)

    seen.clear()
    with pytest.raises(Interrupted) as stop:
        mc.convert(clinic)
    assert len(stop.value.cohort) == 2


def test_workers_give_the_serial_result(add, clinic, monkeypatch):
    for name in "abc":
        add(f"{name}.rda", water=True)
    monkeypatch.setattr(spectra, "SCANS_IN_A_CHUNK", 1)
    np.testing.assert_array_equal(mc.convert(clinic, jobs=2).X, mc.convert(clinic).X)


def test_converting_loads_no_heavy_library(add, tmp_path):
    script = (
        "import atexit, json, sys; from mrsclass.cli import main;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    )
    command = [sys.executable, "-c", script, "convert", add("a.rda"), "-o", tmp_path / "s.csv"]
    for _ in range(2):  # The first run after installing compiles.
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    heavy = {"sklearn", "pandas", "matplotlib", "nmrglue", "nibabel", "pydicom", "openpyxl"}
    heavy |= {"numba", "scipy.linalg"}
    assert not heavy & set(json.loads(printed.splitlines()[-1]))


@pytest.mark.parametrize(
    ("folders", "rows"),
    [
        # Row numbers fit the series folders by chance.
        ("Smith/2 Jones/1", ["ID,Name,label", "1,Smith,GBM", "2,Jones,MEN"]),
        ("Smith/2 Jones/1", ["Nr,Ordner,label", "1,Smith,GBM", "2,Jones,MEN"]),
        ("Smith/2 Jones/1", ["label,Name", "GBM,Smith", "MEN,Jones"]),
        # A spreadsheet took the zeros off.
        ("001/2 002/1", ["id,label", "1,GBM", "2,MEN"]),
        ("Smith/1 Jones/1", ["id,label", "Smith,GBM", "Smith,", "Jones,MEN", "x,GBM", "x,MEN"]),
        ("1/late 2/early", ["id,visit,label", "1,early,GBM", "2,late,MEN"]),
    ],
)
def test_labels_reach_the_patient_who_is_meant(add, clinic, table, folders, rows):
    first, second = folders.split()
    add(f"{first}/s.rda"), add(f"{second}/s.rda")
    cohort = mc.convert(clinic, labels=table(*rows))
    assert column(cohort, "labels") == {f"{first}/s": "GBM", f"{second}/s": "MEN"}
    assert set(cohort.status) == {"ok"}


def test_zeros_count_where_they_tell_cases_apart(add, clinic, table):
    add("007.rda"), add("7.rda"), add("008.rda")
    assert mc.convert(clinic, labels=table("id,label", "7,A", "8,B")).labels.tolist() == [
        "",
        "",
        "A",
    ]


def test_a_series_number_is_not_taken_for_a_patient(add, clinic, table):
    add("11/5/s.rda"), add("12/6/s.rda"), add("17/3/s.rda")
    cohort = mc.convert(clinic, labels=table("id,label", "3,GBM", "11,MEN", "12,MET"))
    assert cohort.status.tolist() == ["ok", "ok", "review"]


def test_absolute_paths_in_a_manifest_reach_no_output(add, clinic, table):
    paths = add("a/s.rda"), add("b/s.rda"), clinic / ("x" * 300)
    for name, top in (("m.csv", "clinic/"), ("clinic/a/m.csv", "")):
        cohort = mc.convert(table("path", *map(str, paths), name=name))
        assert cohort.status.tolist() == ["ok", "ok", "failed"]
        assert cohort.sources[1] == f"{top}b/s.rda"
        assert clinic.parent.name not in "".join([*cohort.case_ids, *cohort.reasons])


def test_the_clinics_own_files_and_the_key_are_no_outputs(add, clinic, table, cli, tmp_path):
    add("a.rda")
    labels, output = table("id,label", "a,GBM", name="clinic/labels.csv"), tmp_path / "s.csv"
    assert cli("convert", clinic, "-o", labels)[0] == 1
    assert labels.read_text() == "id,label\na,GBM"
    assert cli("convert", clinic, "-o", output, "--key", output)[0] == 1
    assert not output.exists()
    assert [cli("convert", clinic, "-o", clinic / "s.csv")[0] for _ in range(2)] == [0, 0]


def test_a_reference_field_is_applied_once_and_remembered(add, clinic, cli, tmp_path):
    add("a.rda")
    output = tmp_path / "s.csv"
    assert cli("convert", clinic, "--reference", "7T", "-o", output)[0] == 0
    cohort, again = mc.read_cohort(output), mc.convert(output, reference="7T")
    assert cohort.main_block.provenance.reference.frequency_mhz == pytest.approx(298, abs=0.1)
    assert np.abs(cohort.X - mc.convert(clinic).X).max() > 0.02
    np.testing.assert_allclose(again.X, cohort.X, atol=1e-12)
    with pytest.raises(mc.InputError, match="same --reference"):
        mc.convert([output, clinic])


def test_every_file_and_row_that_is_passed_over_is_named(add, clinic, table):
    add("a.rda")
    for name in (names := [f"letters/{number}.docx" for number in range(8)]):
        (clinic / name).parent.mkdir(exist_ok=True), (clinic / name).write_text("hello")
    cohort = mc.convert(clinic, labels=table("id,label", "a,A", "gone,B"))
    assert "letters/0.docx" in cohort.notes[0]
    assert list(cohort.metadata["passed_over"]) == [*names, "line 3 of the labels table"]


def test_outputs_written_side_by_side_are_those_written_in_turn(add, clinic, tmp_path):
    for name in "abc":
        add(f"{name}.rda")
    script = "from mrsclass import cli; from mrsclass.cli import batch_output as b; "
    script += "b._FEW_CASES = 0; cli.main()"
    for jobs in "12":
        output = ["-o", tmp_path / jobs / "s.csv", "--xml", tmp_path / jobs / "s.xml"]
        command = [sys.executable, "-c", script, "convert", clinic, "-j", jobs, *output]
        subprocess.run(command, capture_output=True, check=True)
    first, second = ({f.name: f.read_bytes() for f in (tmp_path / j).iterdir()} for j in "12")
    assert sorted(second) == ["s.csv", "s.html", "s.json", "s.xml"]
    assert first == second
