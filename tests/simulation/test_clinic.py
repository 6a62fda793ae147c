from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mrsclass as mc
from mrsclass import simulation

SAMPLES = Path(__file__).parents[2] / "data_samples"


def test_written_scans_read_back_with_their_water(tmp_path):
    scans = simulation.adult(8)
    simulation.write_clinic(scans, tmp_path)
    assert {scan.extension for scan in scans} == {".SDAT", ".rda", ".nii.gz"}
    for scan in scans:
        fid = mc.read(tmp_path / f"{scan.case_id}{scan.extension}")
        assert (fid.simulated, fid.sequence) == (True, scan.fid.sequence)
        assert fid.data == pytest.approx(scan.fid.data, rel=1e-5)
        assert fid.water.data == pytest.approx(scan.fid.water.data, rel=1e-5)


def test_the_command_writes_the_ids_that_convert_gives(tmp_path, cli):
    for _ in range(2):
        status, out, _ = cli("simulate", "paediatric", "-o", tmp_path, "--cases", 6, "--seed", 4)
        assert (status, out[:23]) == (0, "Wrote 6 simulated scans")
    header, *rows = (tmp_path / "labels.csv").read_text(encoding="utf-8-sig").splitlines()
    assert header == "case_id,label,centre"
    assert sorted(mc.convert(tmp_path).case_ids) == sorted(row.split(",")[0] for row in rows)


def test_a_users_labels_are_kept(tmp_path, cli):
    (tmp_path / "labels.csv").write_text("mine")
    status, _, error = cli("simulate", "adult", "-o", tmp_path, "--cases", 2)
    assert (status, "labels.csv exists" in error) == (1, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("labels.csv", "mine")
    ]


def test_a_users_scan_is_kept(tmp_path):
    (scan,) = simulation.adult(1)
    path = tmp_path / f"{scan.case_id}.SDAT"
    mc.io.write_sdat(replace(scan.fid, simulated=False), path)
    with pytest.raises(mc.InputError, match="not a simulated scan"):
        simulation.write_clinic([scan], tmp_path)
    assert not mc.read(path).simulated


def test_the_sample_clinic_is_small_and_usable():
    assert sum(path.stat().st_size for path in SAMPLES.rglob("*") if path.is_file()) < 2_000_000
    cohort = mc.convert(SAMPLES / "clinic", labels=SAMPLES / "labels.csv")
    assert np.mean(cohort.status == "ok") > 0.95
    assert cohort.simulated.all()
    assert min(cohort.class_counts.values()) >= 10
