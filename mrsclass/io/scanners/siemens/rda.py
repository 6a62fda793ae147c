"""Siemens RDA: a text header, then complex128 samples."""

import os
from pathlib import Path

import numpy as np

from mrsclass.core import Fid, InputError, PathLike
from mrsclass.io.outputs import atomic_path
from mrsclass.io.scanners import geometry, origin
from mrsclass.io.scanners import record as rec
from mrsclass.io.scanners.sequences import INVERTED

_BEGIN = ">>> Begin of header <<<"
_END = b">>> End of header <<<"
_NAMES = ("SequenceName", "SequenceDescription", "ProtocolName", "SeriesDescription")
_AXES = ("Sag", "Cor", "Tra")
_SIZES = ("PixelSpacingCol", "PixelSpacingRow", "SliceThickness")
_GRID = tuple(f"CSIMatrixSize[{i}]" for i in range(3))
_HEADER_BYTES = 2**14


def read(path: Path, given: rec.HeaderDefaults) -> rec.Record:
    """Read one RDA file."""
    with path.open("rb", buffering=0) as file:
        header, start = _header(file.read(_HEADER_BYTES))
        rec.check_single_voxel(*[rec.count(header, key, 1) for key in _GRID])
        points = rec.count(header, "VectorSize")
        rec.check_samples(points)
        size = file.seek(0, os.SEEK_END)
        # Less than one sample to spare is padding; more is data that the header does not explain.
        rec.check_size(start + points * 16, size, exact=size >= start + (points + 1) * 16)
        file.seek(start)
        data = np.frombuffer(file.read(points * 16), "<c16")
    voxel = _voxel(header)
    fid = rec.make_fid(
        data,
        given,
        frequency_mhz=rec.number(header, "MRFrequency"),
        dwell_s=rec.number(header, "DwellTime", 1e-6),
        te_ms=rec.number(header, "TE"),
        tr_ms=rec.number(header, "TR"),
        manufacturer=rec.maker(header.get(rec.MAKER_KEY), "Siemens"),
        voxel=voxel,
        nucleus=header.get("Nucleus", ""),
        names=map(header.get, _NAMES),
        reasons=[INVERTED] if (rec.number(header, "TI") or 0) > 0 else [],
        simulated=header.get("StudyDescription") == rec.SIMULATED,
    )
    return rec.Record(fid, _origin(header, voxel))


def origin_of(path: Path) -> origin.Origin:
    """Where a file comes from, without its samples."""
    with path.open("rb", buffering=0) as file:
        header, _ = _header(file.read(_HEADER_BYTES))
    return _origin(header, _voxel(header))


def _header(head: bytes) -> tuple[dict[str, str], int]:
    """The values at the start of a file, and where the samples begin."""
    if (end := head.find(_END)) < 0:
        raise rec.fault("lacks", part="end of its RDA header")
    start = end + len(_END) + (1 if head.startswith(b"\n", end + len(_END)) else 2)
    return rec.fields(head[:end].decode("latin-1"), ":"), start


def _voxel(header: dict[str, str]) -> geometry.Geometry:
    def indexed(key: str) -> list[str | None]:
        return [header.get(key + "0]"), header.get(key + "1]"), header.get(key + "2]")]

    if header.get("VOIPositionSag"):
        centre = [header.get(f"VOIPosition{axis}") for axis in _AXES]
    else:  # XA. Before it, PositionVector is a corner.
        centre = indexed(
            "MidSlabPosition[0," if "MidSlabPosition[0,0]" in header else "PositionVector["
        )
    return geometry.in_lps(
        centre, map(header.get, _SIZES), map(indexed, ("RowVector[", "ColumnVector["))
    )


def _origin(header: dict[str, str], voxel: geometry.Geometry) -> origin.Origin:
    return origin.stated(
        patient_id=header.get("PatientID"),
        name=header.get("PatientName"),
        born=header.get("PatientBirthDate"),
        sex=header.get("PatientSex"),
        date=header.get("StudyDate"),
        clock=header.get("StudyTime"),
        series_number=origin.whole(header.get("SeriesNumber")),
        position_mm=voxel.position_mm,
    )


def write_rda(fid: Fid, path: PathLike) -> None:
    """Write a single FID, without its water scan, as an anonymous RDA."""
    if fid.data.ndim > 1:
        raise InputError(f"{path}: RDA holds one FID, not {fid.data.shape}; write NIfTI-MRS")
    blank = (
        "PatientName PatientID PatientSex PatientBirthDate PatientPosition InstitutionName "
        "ModelName DeviceSerialNumber SoftwareVersion[0] ProtocolName TransmitCoil"
    )
    header = {
        **dict.fromkeys(blank.split(), ""),
        "StudyDescription": rec.SIMULATED if fid.simulated else "",
        "SequenceName": fid.sequence or "",
        "TE": f"{fid.te_ms or 0:.10g}",
        "TR": f"{fid.tr_ms or 0:.10g}",
        rec.MAKER_KEY: fid.manufacturer or "unknown",
        **dict.fromkeys(("TM", "TI", "FlipAngle", "PatientWeight"), 0),
        "DwellTime": f"{fid.dwell_s * 1e6:.10g}",
        "MRFrequency": f"{fid.frequency_mhz:.6f}",
        "Nucleus": fid.nucleus,
        "VectorSize": fid.points,
        **{f"CSIMatrixSize[{i}]": 1 for i in range(3)},
        **{key: f"{value:.10f}" for key, value in _voxel_values(fid).items()},
    }
    lines = [_BEGIN, *(f"{key}: {value}" for key, value in header.items()), _END.decode(), ""]
    with atomic_path(path) as temporary:
        temporary.write_bytes("\r\n".join(lines).encode() + fid.data.astype("<c16").tobytes())


def _voxel_values(fid: Fid) -> dict[str, float]:
    centre = geometry.mirrored(fid.position_mm or (0, 0, 0))
    row, column, _ = map(geometry.mirrored, fid.orientation or np.eye(3))
    normal = geometry.cross(row, column)
    size = fid.size_mm or (geometry.UNLOCALISED_MM,) * 3
    corner = centre - np.dot(size[:2], (row, column)) / 2
    readout, phase, _ = geometry.siemens_axes(normal, 0)
    vectors = {
        "PositionVector[{i}]": corner,
        "RowVector[{i}]": row,
        "ColumnVector[{i}]": column,
        "VOIPosition{axis}": centre,
        "VOINormal{axis}": normal,
    }
    return {
        **{
            key.format(i=i, axis=axis): values[i]
            for key, values in vectors.items()
            for i, axis in enumerate(_AXES)
        },
        **dict(zip(_SIZES, size, strict=True)),
        **dict(zip(("VOIReadoutFOV", "VOIPhaseFOV", "VOIThickness"), size, strict=True)),
        "PixelSpacing3D": size[2],
        "VOIRotationInPlane": np.arctan2(-np.dot(column, readout), np.dot(column, phase)),
    }
