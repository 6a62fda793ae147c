from pathlib import Path

import pytest

from mrsclass import Protocol, io, simulation

TABLE = Path(__file__).parents[1] / "io" / "data" / "version1.csv"


def test_a_scan_and_its_folder(cli, tmp_path):
    fid = simulation.make_scan({"NAA": 10, "Cr": 7})
    io.write_rda(fid, tmp_path / "a.rda")
    io.write_rda(fid.water, tmp_path / "a_ref.rda")
    io.write_sdat(fid, tmp_path / "b" / "b.SDAT")
    status, out, _ = cli("info", tmp_path / "a.rda")
    assert status == 0
    for text in ("simulated scan in Siemens RDA", "63.87", "1024 points", "30 ms", "a_ref.rda"):
        assert text in out
    assert "2 scans" in cli("info", tmp_path)[1]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (TABLE, ["3 rows", "1 ok, 1 review, 1 failed", "GBM 1", "remove_water"]),
        (TABLE.with_suffix(".json"), ["mrsclass 0.1.0"]),
        ("interpret", ['name = "klose"']),
    ],
)
def test_tables_and_protocols(cli, path, expected):
    out = cli("info", path)[1]
    assert [text for text in expected if text not in out] == []


def test_a_labels_file_and_a_saved_protocol(cli, tmp_path):
    (tmp_path / "labels.csv").write_text("case_id,label\na,GBM\nb,GBM\n")
    assert "GBM (2)" in cli("info", tmp_path / "labels.csv")[1]
    Protocol().save(tmp_path / "p.toml")
    assert Protocol.from_toml(cli("info", tmp_path / "p.toml")[1]) == Protocol()


@pytest.mark.parametrize("name", ["gone.rda", "picture.png"])
def test_anything_else_is_one_line(cli, tmp_path, name):
    (tmp_path / "picture.png").write_bytes(b"\x89PNG")
    status, _, err = cli("info", tmp_path / name)
    assert (status, err.count("\n"), name in err) == (1, 1, True)
