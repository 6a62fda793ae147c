"""Recognising a scanner file and handing it to its reader."""

import os
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from mrsclass.core import InputError, PathLike, Private, ReadError, Reason
from mrsclass.io.scanners import bruker, sdat
from mrsclass.io.scanners.origin import Origin
from mrsclass.io.scanners.record import HeaderDefaults, NotAScanError, Record, fault

SDAT = "Philips SDAT"
DICOM = "DICOM"
RDA = "Siemens RDA"
VARIAN = "Varian"
BRUKER = "Bruker"

# Each format's module and function, which is called as ``function(path, given) -> Record``.
# A module may also have ``origin_of(path) -> Origin``, if that is quicker than reading.
_READERS = {
    SDAT: ("sdat", "read"),
    DICOM: ("dicom.reader", "read"),
    RDA: ("siemens.rda", "read"),
    "Siemens twix": ("siemens.twix", "read"),
    "GE P-file": ("ge.pfile", "read"),
    "NIfTI-MRS": ("nifti", "read"),
    "jMRUI text": ("text.jmrui", "read_text"),
    "jMRUI binary": ("text.jmrui", "read_binary"),
    "LCModel RAW": ("text.lcmodel", "read"),
    "TARQUIN dpt": ("text.dpt", "read"),
    VARIAN: ("varian", "read"),
    BRUKER: ("bruker", "read"),
}

# These formats have no signature.
_BY_SUFFIX = {".sdat": SDAT, ".spar": SDAT, ".mrui": "jMRUI binary"}
_IN_FOLDERS = ("fid", "fid_proc.64", "rawdata.job0")

# The verb with which spec2nii makes NIfTI-MRS of a grid.
_SPEC2NII = {
    SDAT: "philips",
    DICOM: "dicom",
    RDA: "rda",
    "Siemens twix": "twix -e image",
    "GE P-file": "ge",
    BRUKER: "bruker -m 2DSEQ",
}
_SPEC2NII_DICOM = {b"Philips": "philips_dcm", b"UIH": "uih"}

# A file with such a name and no signature is a damaged scan, not something to pass over.
_IF_DAMAGED = {
    ".rda": RDA,
    ".twix": "Siemens twix",
    ".dpt": "TARQUIN dpt",
    ".h2o": "LCModel RAW",
}
_PFILE_NAME = re.compile(r"p\d+.*\.7")
_TWIX_NAME = re.compile(r"meas.*\.dat")

_SIGNATURES = {
    RDA: re.compile(rb">>> Begin of header <<<"),
    "jMRUI text": re.compile(rb"(\xef\xbb\xbf)?\s*jMRUI Data Textfile"),
    "TARQUIN dpt": re.compile(rb"(\xef\xbb\xbf)?\s*Dangerplot_version"),
    "GE P-file": re.compile(rb"(.{34}|.{110})(GE_MED_NMR|INVALIDNMR)", re.DOTALL),
}
_DICOM_CLASS = re.compile(
    rb"(1\.2\.840\.10008\.5\.1\.4\.1\.1\.4\.2|1\.3\.12\.2\.1107\.5\.9\.1"
    rb"|1\.3\.46\.670589\.11\.0\.0\.12\.1)(?![\d.])"
)
_NAMELIST = re.compile(rb"^\s*[$&](NMID|SEQPAR|BASIS1|LCMODL)\b", re.IGNORECASE | re.MULTILINE)
_HEAD_BYTES = 2048


def format_of(path: Path) -> str | None:
    """The format of a file, by its content wherever the format has a signature."""
    name = path.name.lower()
    if name.startswith("._"):
        return None
    if found := _BY_SUFFIX.get(name[name.rfind(".") :]):
        return found
    if name in _IN_FOLDERS and (found := _folder_format(path)):
        return found
    with path.open("rb", buffering=0) as file:
        head = file.read(_HEAD_BYTES)
    return _by_content(head, name) or _by_name(head, name)


def _folder_format(path: Path) -> str | None:
    if path.with_name("procpar").is_file():
        return VARIAN
    # Bruker's images are stored the same way.
    method = bruker.folder_of(path) / "method"
    if method.is_file():
        with method.open("rb") as file:
            return BRUKER if b"PVM_SpecSWH" in file.read(2**20) else None
    return None


def main_file(path: Path) -> Path:
    """The file that stands for a scan, from one that is read with it; else `path` itself."""
    name = path.name.lower()
    if name.endswith(".spar") and not name.startswith("._"):
        others = [sdat.other_half(path)]
    elif name in (*_IN_FOLDERS, "method"):
        others = [bruker.folder_of(path) / file for file in bruker.SAMPLE_FILES]
    else:
        return path
    return next(filter(os.path.isfile, others), path)


def _by_content(head: bytes, name: str) -> str | None:
    for found, signature in _SIGNATURES.items():
        if signature.match(head):
            return found
    if head[128:132] == b"DICM" or head[:2] in (b"\x08\x00", b"\x02\x00"):
        # A DICOMDIR names the classes of the files that it lists, but only after its own.
        own = head[:1024].partition(b"1.2.840.10008.1.3.10")[0]
        if _DICOM_CLASS.search(own):
            return DICOM
    if _is_nifti_mrs(head):
        return "NIfTI-MRS"
    if _is_twix(head):
        return "Siemens twix"
    lists = {found.upper() for found in _NAMELIST.findall(head)}
    if lists and lists <= {b"NMID", b"SEQPAR"} and not name.endswith(".basis"):
        return "LCModel RAW"
    return None


def _by_name(head: bytes, name: str) -> str | None:
    if _PFILE_NAME.fullmatch(name):
        return "GE P-file"
    if _TWIX_NAME.fullmatch(name) and b"\0" in head:
        return "Siemens twix"
    if name.endswith(".rda") and head.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"RD")):
        return None  # R's data files share the extension.
    return _IF_DAMAGED.get(Path(name).suffix)


def _is_nifti_mrs(head: bytes) -> bool:
    if head.startswith(b"\x1f\x8b"):
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, 540)
        except zlib.error:
            return False
    if head[4:7] == b"n+2":
        return head[508:511] == b"mrs"
    return head[344:347] == b"n+1" and head[328:331] == b"mrs"


def _is_twix(head: bytes) -> bool:
    if len(head) < 32:
        return False
    zero, measurements, _, _, offset = struct.unpack_from("<4IQ", head)
    return head[8:15] == b"Config\0" or (zero == 0 and 1 <= measurements <= 64 and offset == 10240)


def identify(path: PathLike) -> str | None:
    """The name of the scanner format of a file, or None if it is not a scan.

    A folder has a format if all the scanner files directly in it share one.
    """
    path = Path(path)
    files = path.iterdir() if path.is_dir() else [path]
    found = {format_of(main_file(file)) for file in files if file.is_file()} - {None}
    return found.pop() if len(found) == 1 else None


@cache
def _module(format_name: str) -> ModuleType:
    return import_module(f"mrsclass.io.scanners.{_READERS[format_name][0]}")


def read_record(path: Path, format_name: str, given: HeaderDefaults) -> Record:
    """Read one file. Whatever is wrong with it becomes a ReadError, without the path."""
    reader = getattr(_module(format_name), _READERS[format_name][1])
    with reading(path, format_name):
        record: Record = reader(path, given)
    if not (record.fid.data.flat[0] or record.fid.data.any()):
        raise fault("all_zeros")
    return record


@contextmanager
def reading(path: Path, format_name: str) -> Iterator[None]:
    """Turn whatever a parser raises into a ReadError that quotes nothing from the file."""
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    except (NotAScanError, ImportError):
        raise
    except InputError as error:
        raise ReadError(_with_remedy(Reason.of(error), path, format_name)) from None
    except EOFError:
        raise fault("truncated") from None
    except Exception as error:
        if why := getattr(error, "strerror", None):
            raise fault("closed", why=why) from None
        # Parsers fail on damaged files in every way, and their messages may quote the header.
        raise fault("damaged", format=format_name, error=type(error).__name__) from None


def _with_remedy(reason: Reason, path: Path, format_name: str) -> Reason:
    """A refusal in a reader's terms; for a grid, with the commands that lead to its maps."""
    if reason.code == "general.stated":
        return Reason("reading.implausible", problem=reason)
    if reason.code != "reading.grid":
        return reason
    paths = [bruker.folder_of(path) if format_name == BRUKER else path]
    paths += [sdat.other_half(path)] if format_name == SDAT else []
    files = Private(" ".join(f'"{file}"' for file in paths))
    if format_name == "NIfTI-MRS":
        return Reason("reading.nifti_grid", **reason.values, files=files)
    command = _SPEC2NII.get(format_name)
    if format_name == DICOM:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        command = next((verb for maker, verb in _SPEC2NII_DICOM.items() if maker in head), command)
    values = {**reason.values, "command": command, "files": files}
    return Reason("reading.vendor_grid", **values) if command else reason


def origin_of(path: Path, format_name: str, given: HeaderDefaults) -> Origin:
    """At least whose a file is and of which exam. Nothing is known of one that cannot be read."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        if format_of(path) == format_name:
            quick = getattr(_module(format_name), "origin_of", None)
            return quick(path) if quick else read_record(path, format_name, given).origin
    return Origin()
