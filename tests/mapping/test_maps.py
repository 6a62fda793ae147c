import json
from dataclasses import replace

import nibabel
import numpy as np
import pytest

import mrsclass as mc
from mrsclass import simulation
from mrsclass.batch import spectra_cohort
from mrsclass.core import Reason
from mrsclass.io.scanners.record import HeaderDefaults
from mrsclass.mapping.grid import Grid
from mrsclass.mapping.own_brain import compared_with_own_brain
from mrsclass.mapping.voxels import Verdict
from mrsclass.simulation.head import TISSUES

AFFINE = np.diag([10.0, 10, 15, 1])


@pytest.fixture(scope="module")
def model():
    scans = simulation.adult(80, seed=2)
    cohort = spectra_cohort(mc.process([scan.fid for scan in scans]), protocol="default")
    cohort = replace(cohort, labels=[scan.label for scan in scans])
    return mc.train(cohort, merge={"AGG": ["GBM", "MET"]}, features="pca", classifier="lda")


def test_the_lesion_is_found_and_the_scalp_is_not(model, tmp_path):
    head = simulation.grid((24, 24), seed=21)
    head.save(tmp_path)
    maps = mc.map(tmp_path / "grid.nii.gz", water=tmp_path / "water.nii.gz", model=model)
    found = np.isfinite(maps["class"]) & (maps["class"] != maps.classes.index("healthy brain") + 1)
    lesion = head.truth >= TISSUES.index("tumour")
    assert 2 * (found & lesion).sum() / (found.sum() + lesion.sum()) > 0.85
    assert not (maps["status"] == 1)[head.truth < TISSUES.index("brain")].any()
    assert (maps["status"] == 1)[head.truth == TISSUES.index("necrosis")].all()
    assert np.array_equal(np.isfinite(maps["tCho"]), maps["status"] == 1)
    assert 8 < np.nanmedian(maps["tNAA"]) < 14
    assert "simulated" in maps.summary


def test_lipid_is_necrosis_amid_brain_and_scalp_beside_it(marked, write_grid, tmp_path):
    lipid = simulation.make_scan({"Lip13a": 150, "Lip09": 30}, None, simulation.Distortions(snr=80))
    brain = marked[0][0, 0, 0]
    row = np.array([brain, brain, lipid.data, brain, brain, 3 * lipid.data])[:, None, None]
    status = mc.map(write_grid(tmp_path / "g.nii", row, AFFINE))["status"]
    assert status.ravel().tolist() == [1, 1, 1, 1, 1, 0]


def test_a_voxel_gives_what_it_gives_as_a_single_scan(marked, write_grid, tmp_path):
    data = marked[0].copy()
    data[1, 0, 0] = np.nan
    maps = mc.map(write_grid(tmp_path / "g.nii", data, AFFINE))
    alone = mc.quantify(mc.Fid(data[0, 1, 1], 1e-3, 63.87, te_ms=30, sequence="PRESS"))
    assert maps["tCho_over_tNAA"][0, 1, 1] == pytest.approx(alone.ratios["tCho/tNAA"], rel=0.01)
    assert np.bincount(maps["status"].ravel()).tolist() == [0, 11, 0, 1]


def test_coils_and_transients_are_combined(marked, write_grid, tmp_path):
    plain = marked[0][:2, :, 1:]
    noise = np.random.default_rng(0).normal(0, 0.5, (*plain.shape, 2, 3))
    data = plain[..., None, None] * np.array([[1], [-0.7j]]) + noise
    raw = write_grid(tmp_path / "raw.nii", data, AFFINE, dim_5="DIM_COIL", dim_6="DIM_DYN")
    expected = mc.map(write_grid(tmp_path / "g.nii", plain, AFFINE))["tCho_over_tCr"]
    assert mc.map(raw)["tCho_over_tCr"] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("tags", [(), ("DIM_DYN",), ("DIM_DYN", "DIM_COIL"), ("DIM_COIL",)])
def test_voxels_read_together_are_those_read_alone(tags, write_grid, tmp_path):
    data = np.random.default_rng(0).normal(size=(3, 2, 1, 64, *(4, 3)[: len(tags)], 2)) @ [1, 1j]
    data[1, 0, 0, 5] = np.nan
    meta = {f"dim_{n}": tag for n, tag in enumerate(tags, 5)} | {"RxOffset": -1.0}
    grid = Grid.read(write_grid(tmp_path / "g.nii", data, AFFINE, **meta), HeaderDefaults())
    alone = [np.array(grid.voxel(cell).data, ndmin=3).mean(axis=1) for cell in range(6)]
    assert grid.averaged(np.arange(6)) == pytest.approx(np.array(alone), abs=1e-5)


def test_a_second_run_keeps_edits_and_drops_stale_maps(marked, write_grid, model, tmp_path, cli):
    grid = write_grid(tmp_path / "g.nii", marked[0], AFFINE, PatientName="Testperson^Zyx")
    model.save(tmp_path / "m.mrsmodel")
    folder, table = tmp_path / "maps", tmp_path / "maps" / "voxels.csv"
    assert cli("map", grid, "-o", folder, "--model", tmp_path / "m.mrsmodel")[0] == 0
    assert json.loads((folder / "maps.json").read_text())["class"]["4"] == "healthy brain"
    assert np.isfinite(nibabel.load(folder / "class.nii.gz").get_fdata()).all()
    assert not any(b"Testperson" in path.read_bytes() for path in folder.iterdir())
    table.write_text(table.read_text().replace("/0_1_1,,", "/0_1_1,LGG,"))
    for _ in range(2):
        assert cli("map", grid, "-o", folder)[0] == 0
    voxels = mc.read_cohort(table)
    assert (voxels.class_counts, len(set(voxels.groups))) == ({"LGG": 1}, 1)
    assert not list(folder.glob("p_*"))


def test_an_edit_lapses_with_a_new_doubt_or_another_grid(marked, write_grid, tmp_path, cli):
    grid, table = write_grid(tmp_path / "g.nii", marked[0], AFFINE), tmp_path / "m" / "voxels.csv"
    maps = mc.map(grid, patient="P")

    def saved_with(*doubts):
        voxels = maps.voxels
        for doubt in doubts:
            voxels = voxels.doubted([doubt, *[None] * 11])
        replace(maps, fitted=replace(maps.fitted, cohort=voxels)).save(table.parent)
        return mc.read_cohort(table).status[:2].tolist()

    old, new = Reason("fitting.assumed_te", te_ms=30), Reason("fitting.water_suppressed")
    assert saved_with(old) == ["review", "ok"]
    table.write_text(table.read_text().replace(",ok,", ",failed,", 1).replace(",review,", ",ok,"))
    assert saved_with(old) == saved_with(old) == ["ok", "failed"]
    assert saved_with(old, new) == ["review", "failed"]
    other = write_grid(tmp_path / "g.nii", 2 * marked[0], AFFINE)
    _, said, _ = cli("map", other, "--patient", "P", "-o", table.parent)
    assert "were not kept" in said
    assert set(mc.read_cohort(table).status) == {"ok"}


def test_the_voxels_of_several_grids_make_one_labelled_table(marked, write_grid, tmp_path):
    values = np.ones((3, 2, 2), np.uint8)
    values[0, 1, 1] = 2
    nibabel.Nifti1Image(values, AFFINE).to_filename(mask := tmp_path / "mask.nii")
    for seed, name in enumerate("ab"):
        noise = np.random.default_rng(seed).normal(0, 0.3, marked[0].shape)
        grid = write_grid(tmp_path / f"{name}.nii", marked[0] + noise, AFFINE)
        mc.map(grid, mask=mask, mask_labels={1: "normal", 2: "LGG"}).save(tmp_path / name)
    both = mc.convert([tmp_path / name / "voxels.csv" for name in "ab"])
    assert both.for_learning().class_counts == {"LGG": 2, "normal": 22}
    assert (len(set(both.groups)), bool(both.protocol)) == (2, True)


def test_a_users_file_is_not_replaced(marked, write_grid, tmp_path, cli):
    (tmp_path / "voxels.csv").write_text("mine\n1\n")
    status, _, error = cli("map", write_grid(tmp_path / "g.nii", marked[0], AFFINE), "-o", tmp_path)
    assert (status, "would be overwritten" in error) == (1, True)


def test_what_is_no_reconstructed_grid_is_refused(marked, write_grid, tmp_path):
    def refusal(data, **meta):
        with pytest.raises(mc.InputError) as error:
            mc.map(write_grid(tmp_path / "g.nii", data, AFFINE, **meta))
        return str(error.value)

    assert "k-space" in refusal(marked[0], kSpace=[True, True, False])
    assert "single voxel" in refusal(marked[0][:1, :1, :1])
    assert "water-suppressed" in refusal(np.random.default_rng(0).normal(size=(4, 4, 1, 1024)))
    assert "the limit is" in refusal(np.zeros((128, 128, 17, 1)))


def test_a_water_grid_gives_no_ok_voxel_and_says_why(marked, write_grid, tmp_path):
    maps = mc.map(write_grid(tmp_path / "w.nii", marked[1], AFFINE))
    assert np.isnan(maps["tCho"]).all()
    assert "water" in " ".join(maps.notes)


def test_a_vendors_grid_is_refused_with_the_command_that_converts_it(corpus):
    with pytest.raises(mc.ReadError, match="spec2nii rda"):
        mc.map(corpus / "scans/siemens-rda/mrsi/CSI_example.rda")


def test_the_simulated_grid_is_written_again_but_over_nothing_else(tmp_path, cli):
    for _ in range(2):
        assert cli("simulate", "grid", "-o", tmp_path, "--shape", "8x8x2")[0] == 0
    assert nibabel.load(tmp_path / "truth.nii.gz").shape == (8, 8, 2)
    (tmp_path / "image.nii.gz").write_text("mine")
    assert cli("simulate", "grid", "-o", tmp_path)[0] == 1


def test_a_voxel_like_the_patients_healthy_ones_gets_no_class(marked, write_grid, model, tmp_path):
    data = np.concatenate([marked[0], marked[0]])
    fitted = mc.map(write_grid(tmp_path / "g.nii", data, AFFINE), model=model).fitted
    ratio, verdicts = fitted.figures["tCho_over_tNAA"], list(fitted.verdicts)
    brain, lesion = ratio.argmin(), ratio.argmax()
    verdicts[brain] = verdicts[lesion] = Verdict("AGG")
    figures = fitted.figures | {"p_AGG": np.ones(24)}
    after = compared_with_own_brain(replace(fitted, verdicts=verdicts, figures=figures), model)
    assert [after.verdicts[row].name for row in (brain, lesion)] == ["uncertain", "AGG"]
    np.testing.assert_array_equal(after.figures["p_AGG"][[brain, lesion]], [np.nan, 1])
