"""jMRUI's text and binary (.mrui) files. Neither states the echo time."""

import re
import struct
from pathlib import Path

import numpy as np

from mrsclass.core import ReadError
from mrsclass.io import record as rec
from mrsclass.io import text_samples

_SIGNAL = re.compile(r"\nSignal (?:number: ?)?\d+ out of \d+[^\n]*")
_COLUMNS = re.compile(r"sig\(real\)[^\n]*")
_BINARY_HEADER_BYTES = 512
_PROTON_MHZ_PER_TESLA = 42.577


def read_text(path: Path, given: rec.Given) -> rec.Record:
    """Read a text export; several signals are taken as transients."""
    text = rec.text_of(path)
    titles = _COLUMNS.search(text)
    if titles is None:
        raise ReadError("the file is truncated, or holds no sig(real) column; export it again")
    header = rec.fields(text[: titles.start()], ":")
    body = _SIGNAL.sub("", text[titles.end() :]).replace(",", ".")
    columns = len(body[:1000].strip().partition("\n")[0].split())
    data = text_samples.as_fids(
        text_samples.parse(body),
        rec.count(header, "DatasetsInFile", 1),
        rec.count(header, "PointsInDataset"),
        max(2, columns),
    )
    frequency_mhz = rec.number(header, "TransmitterFrequency", 1e-6)
    fid = rec.make_fid(
        data.conj(),
        given,
        frequency_mhz=frequency_mhz,
        dwell_s=rec.number(header, "SamplingInterval", 1e-3),
        nucleus=header.get("TypeOfNucleus", ""),
        reasons=_not_proton(frequency_mhz, rec.number(header, "MagneticField")),
    )
    patient = rec.digest(header.get("NameOfPatient"), header.get("DateOfExperiment"))
    return rec.Record(fid, rec.Origin(patient=patient))


def read_binary(path: Path, given: rec.Given) -> rec.Record:
    """Read a .mrui file. Text may follow its signals."""
    size = rec.size_of(path)
    rec.check_size(_BINARY_HEADER_BYTES, size)
    with path.open("rb") as file:
        values = struct.unpack_from(">7d", file.read(_BINARY_HEADER_BYTES))
        header = {"points": values[1], "dwell": values[2], "frequency": values[5]}
        points = rec.count(header, "points")
        rec.check_samples(points)
        rec.check_size(_BINARY_HEADER_BYTES + points * 16, size)
        rows = (size - _BINARY_HEADER_BYTES) // (points * 16)
        data = np.frombuffer(file.read(rows * points * 16), ">c16").reshape(rows, points)
    frequency_mhz = rec.number(header, "frequency", 1e-6)
    fid = rec.make_fid(
        data.conj(),
        given,
        frequency_mhz=frequency_mhz,
        dwell_s=rec.number(header, "dwell", 1e-3),
        reasons=_not_proton(frequency_mhz, values[6]),
    )
    return rec.Record(fid)


def _not_proton(frequency_mhz: float | None, field_t: float | None) -> list[str]:
    """The nucleus code is often left at its default, so frequency and field must tell."""
    if not (frequency_mhz and field_t and 0 < field_t < 30):
        return []
    ratio = frequency_mhz / field_t / _PROTON_MHZ_PER_TESLA
    if ratio > 0.45:
        return []
    likely = " (probably 31P)" if ratio > 0.37 else ""
    return [f"the nucleus is not 1H{likely}: {frequency_mhz:.1f} MHz at {field_t:.1f} T"]
