"""Small files in every format, written from the formats' descriptions and not by mrsclass.

Each writer takes a folder, samples in the sign of NIfTI-MRS and header changes, and returns the
path to read. Every header that has room for them holds `SECRETS`.
"""

import ctypes
import json
import struct

import nibabel
import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian
from spec2nii.GE.ge_hdr_fields import get_pfile_hdr_fields

MHZ, WIDTH, POINTS, TE = 127.75, 2000, 512, 35
NAME, PATIENT_ID, BORN = "Müllerqx^Zyx", "ZYX4711", "19310207"
SECRETS = ("llerqx", "Zyx", PATIENT_ID, BORN)
TIME = np.arange(POINTS) / WIDTH


def line(ppm, height=1.0):
    return height * np.exp((2j * np.pi * (4.7 - ppm) * MHZ - 15) * TIME)


LINE = line(2.01)
BRAIN = LINE + line(3.03, 0.7) + line(4.7, 10)
WATER = LINE + line(4.7, 5000)


def peak_ppm(fid):
    """Where the tallest peak of the mean FID is."""
    spectrum = np.fft.fft(fid.data.reshape(-1, fid.points).mean(axis=0), 16384)
    return 4.7 - np.fft.fftfreq(16384, fid.dwell_s)[abs(spectrum).argmax()] / fid.frequency_mhz


def _save(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode("latin-1") if isinstance(contents, str) else contents)
    return path


def _lines(header, separator):
    return "".join(f"{k}{separator}{v}\r\n" for k, v in header.items() if v is not None)


def rda(folder, data=LINE, name="scan.rda", **changes):
    header = {
        "PatientName": NAME,
        "PatientID": PATIENT_ID,
        "PatientBirthDate": BORN,
        "StudyDate": "20200101",
        "SequenceName": "svs_se",
        "TE": f"{TE:.6f}",
        "DwellTime": 500,
        "MRFrequency": MHZ,
        "Nucleus": "1H",
        "VectorSize": len(data),
        "VOIPositionSag": 1.5,
        "VOIPositionCor": 2.5,
        "VOIPositionTra": 3.5,
    }
    text = f">>> Begin of header <<<\r\n{_lines(header | changes, ': ')}>>> End of header <<<\r\n"
    return _save(folder / name, text.encode("latin-1") + data.astype("<c16").tobytes())


def sdat(folder, data=LINE, name="scan.SDAT", **changes):
    header = {
        "scan_id": "SV_PRESS_35",
        "patient_name": NAME,
        "patient_birth_date": BORN,
        "samples": data.shape[-1],
        "rows": data.size // data.shape[-1],
        "synthesizer_frequency": round(MHZ * 1e6),
        "sample_frequency": WIDTH,
        "nucleus": "1H",
        "echo_time": TE,
        "ap_off_center": 1.5,
        "lr_off_center": 2.5,
        "cc_off_center": 3.5,
    }
    _save((folder / name).with_suffix(".SPAR"), "! A comment\r\n" + _lines(header | changes, " : "))
    halves = (data.conj() * 4).astype("<c8").view("<u2").reshape(-1, 2)
    return _save(folder / name, halves[:, ::-1].tobytes())


def nifti(folder, data=LINE, name="scan.nii.gz", grid=(1, 1, 1), kind=nibabel.Nifti2Image, **meta):
    """`data` is (points, dimension 5, ...)."""
    image = kind(np.broadcast_to(data, grid + data.shape).astype(np.complex64), np.eye(4))
    image.header["pixdim"][4] = 1 / WIDTH
    image.header["intent_name"] = b"mrs_v0_9"
    meta = {
        "SpectrometerFrequency": [MHZ],
        "ResonantNucleus": ["1H"],
        "EchoTime": TE / 1000,
        "PatientName": NAME,
        "PatientID": PATIENT_ID,
        "PatientDoB": BORN,
    } | meta
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(44, json.dumps(meta).encode()))
    folder.mkdir(parents=True, exist_ok=True)
    nibabel.save(image, folder / name)
    return folder / name


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def dicom_file(path, dataset, sop_class, **changes):
    defaults = item(
        SpecificCharacterSet="ISO_IR 100",
        SOPClassUID=sop_class,
        SOPInstanceUID="1.2.3.1.1.1",
        PatientName=NAME,
        PatientID=PATIENT_ID,
        PatientBirthDate=BORN,
        StudyInstanceUID="1.2.3.1",
        SeriesInstanceUID=f"1.2.3.1.{changes.get('SeriesNumber', 5)}",
        SeriesNumber=5,
        InstanceNumber=1,
    )
    dataset.update(defaults)
    dataset.update(changes)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def dicom(folder, data=LINE, name="IM0001", water_frames=(), group=None, **changes):
    frames = np.atleast_2d(data)
    shared = item(MREchoSequence=[item(EffectiveEchoTime=float(TE))], **(group or {}))
    dataset = item(
        TransmitterFrequency=MHZ,
        SpectralWidth=float(WIDTH),
        ResonantNucleus="1H",
        DataPointColumns=frames.shape[1],
        NumberOfFrames=len(frames),
        VolumeLocalizationSequence=[item(MidSlabPosition=[1.5, 2.5, 3.5])],
        SharedFunctionalGroupsSequence=[shared],
        SpectroscopyData=frames.conj().astype("<c8").tobytes(),
    )
    if water_frames:
        marks = [Dataset() for _ in frames]
        for index, mark in enumerate(marks):
            mark.add_new(0x20051304, "SS", int(index in water_frames))
        dataset.add_new(0x2005140F, "SQ", marks)
    return dicom_file(folder / name, dataset, "1.2.840.10008.5.1.4.1.1.4.2", **changes)


def philips_private(folder, data=LINE, name="XX_0001"):
    dataset = Dataset()
    dataset.add_new(0x20011083, "DS", MHZ)
    dataset.add_new(0x20011087, "SH", "1H")
    dataset.add_new(0x20051270, "OW", data.conj().astype("<c8").tobytes())
    dataset.add_new(0x20051310, "FL", TE)
    dataset.add_new(0x20051357, "FL", WIDTH)
    dataset.add_new(0x2005140F, "SQ", [item(SpectroscopyAcquisitionDataColumns=len(data))])
    return dicom_file(folder / name, dataset, "1.3.46.670589.11.0.0.12.1")


def ima(folder, data=LINE, name="scan.IMA", csa=None, kind="SPEC NUM 4", program="svs_se"):
    values = {
        "ImagingFrequency": MHZ,
        "RealDwellTime": 500_000,
        "EchoTime": TE,
        "ImagedNucleus": "1H",
        "DataPointColumns": len(data),
    } | (csa or {})
    block = b"SV10\4\3\2\1" + struct.pack("<II", len(values), 77)
    for key, value in values.items():
        text = f"{value}\0".encode()
        block += struct.pack("<64si4s3i", key.encode(), 1, b"LO", 0, 1, 77)
        block += struct.pack("<4i", len(text), len(text), 77, len(text))
        block += text + bytes(-len(text) % 4)
    dataset = Dataset()
    dataset.add_new(0x00290010, "LO", "SIEMENS CSA NON-IMAGE")
    dataset.add_new(0x00290011, "LO", "SIEMENS CSA HEADER")
    dataset.add_new(0x00291008, "CS", kind)
    dataset.add_new(0x00291110, "OB", block)
    dataset.add_new(0x00291120, "OB", f'tSequenceFileName\t = \t""%Seq%\\{program}""'.encode())
    dataset.add_new(0x7FE11010, "OB", data.astype("<c8").tobytes())
    return dicom_file(folder / name, dataset, "1.3.12.2.1107.5.9.1")


def twix(folder, data=LINE, name="meas_MID1.dat", vb=False, phases=None, cut_off=True, **changes):
    """`data` is (coils, transients, points) or less. A noise readout comes first."""
    data = data.reshape((1,) * (3 - data.ndim) + data.shape)
    protocol = {
        "tSequenceFileName": '"%SiemensSeq%\\svs_se"',
        "sTXSPEC.asNucleusInfo[0].tNucleus": '"1H"',
        "sTXSPEC.asNucleusInfo[0].lFrequency": round(MHZ * 1e6),
        "sRXSPEC.alDwellTime[0]": 500_000,
        "alTE[0]": TE * 1000,
        "sSpecPara.lVectorSize": POINTS // 2,
        "sSpecPara.lAutoRefScanMode": 8 if phases else 1,
    }
    lines = _lines(protocol | changes, " = ")
    buffers = {
        "Config": f'<ParamString."PatientID">  {{ "{PATIENT_ID}" }}\n{NAME} {BORN}',
        "MeasYaps": f"### ASCCONV BEGIN ###\n{lines}### ASCCONV END ###",
    }
    text = b"".join(
        key.encode() + b"\0" + struct.pack("<I", len(value)) + value.encode("latin-1")
        for key, value in buffers.items()
    )

    def readout(samples, flags, phase=0):
        padded = np.pad(samples.conj(), [(0, 0), (12, 20)], constant_values=7).astype("<c8")
        head = bytearray(128 if vb else 192)
        loops = [0] * 5 + [phase] + [0] * 8
        edges = (12, 20) if cut_off else (0, 0)
        struct.pack_into(
            "<Q18H", head, 20 if vb else 40, flags, *padded.shape[::-1], *loops, *edges
        )
        struct.pack_into("<H", head, 88 if vb else 136, 12)
        rows = [(bytes(head) if vb else bytes(32)) + row.tobytes() for row in padded]
        return (b"" if vb else bytes(head)) + b"".join(rows)

    body = struct.pack("<II", len(text) + 8, len(buffers)) + text
    body += readout(np.ones_like(data[:, 0]), 1 << 25)
    for index in range(data.shape[1]):
        body += readout(data[:, index], 8, phases[index] if phases else 0)
    body += readout(np.zeros((1, 0)), 1)
    if not vb:  # An adjustment, which is never opened, precedes the scan.
        table = struct.pack("<II", 0, 2) + struct.pack("<IIQQ128x", 1, 1, 10240, 512)
        table += struct.pack("<IIQQ128x", 2, 2, 10752, len(body))
        body = table.ljust(10752, b"\0") + body
    return _save(folder / name, body)


def pfile(folder, data=LINE, name="P12345.7", revision=9, order="<", **changes):
    """`data` is (coils, frames, points) or less."""
    data = data.reshape((1,) * (3 - data.ndim) + data.shape)
    base = ctypes.LittleEndianStructure if order == "<" else ctypes.BigEndianStructure

    class Header(base):
        _pack_ = 1
        _fields_ = get_pfile_hdr_fields(revision)

    frames = np.pad(data * 1e5, [(0, 0), (1, 0), (0, 0)], constant_values=12345)
    samples = frames.view(float).round().astype(f"{order}i4").tobytes()
    offset = 61464 if revision == 9 else 228020
    header = Header()
    values = {
        "rhr_rh_rdbm_rev": revision,
        "rhr_rh_logo": b"GE_MED_NMR",
        "rhr_rdb_hdr_off_data": offset,
        "rhr_rh_raw_pass_size": len(samples),
        "rhr_rh_frame_size": data.shape[-1],
        "rhr_rh_point_size": 4,
        "rhr_rh_dab[0]_stop_rcv": len(data) - 1,
        "rhr_spectral_width": WIDTH,
        "rhr_rh_ps_mps_freq": round(MHZ * 1e7),
        "rhe_magstrength": 30000,
        "rhe_patname": NAME.encode("latin-1"),
        "rhe_patid": PATIENT_ID.encode(),
        "rhi_te": TE * 1000,
        "rhi_numecho": 1,
        "rhi_psdname": b"probe-p",
    }
    for key, value in (values | changes).items():
        setattr(header, key, value)
    return _save(folder / name, bytes(header).ljust(offset, b"\0") + samples)


def _pairs(data, extra=""):
    return "".join(f"{z.real:15.6E}{z.imag:15.6E}{extra}\n" for z in data)


def jmrui_text(folder, data=LINE, name="scan.TXT", **changes):
    header = {
        "PointsInDataset": len(data),
        "DatasetsInFile": 1,
        "SamplingInterval": "5E-1",
        "TransmitterFrequency": f"{MHZ * 1e6:E}",
        "MagneticField": "3E0",
        "NameOfPatient": NAME,
    }
    titles = (
        "Signal and FFT\nsig(real)\tsig(imag)\tfft(real)\tfft(imag)\nSignal 1 out of 1 in file\n"
    )
    text = f"jMRUI Data Textfile\n\n{_lines(header | changes, ': ')}\n{titles}"
    return _save(folder / name, text + _pairs(data.conj(), "\t1\t2"))


def mrui(folder, data=LINE, name="scan.mrui"):
    header = struct.pack(">7d", 0, len(data), 1000 / WIDTH, 0, 0, MHZ * 1e6, 3).ljust(512, b"\0")
    return _save(folder / name, header + data.conj().astype(">c16").tobytes())


def raw(folder, data=LINE, name="scan.RAW", seqpar=True):
    parameters = (
        f" $SEQPAR\n echot={TE}., HZPPPM= {MHZ}\n NUNFIL={len(data)}\n DELTAT=5D-4\n $END\n"
    )
    text = f"{parameters * seqpar} $NMID ID='{NAME}', FMTDAT='(2E15.6)' $END\n"
    return _save(folder / name, text + _pairs(data))


def dpt(folder, data=LINE, name="scan.dpt"):
    header = {
        "Dangerplot_version": 2.0,
        "Number_of_points": len(data),
        "Sampling_frequency": WIDTH,
        "Transmitter_frequency": MHZ * 1e6,
        "Echo_time": TE / 1000,
        "Real_FID": "Imag_FID",
    }
    return _save(folder / name, _lines(header, "\t") + _pairs(data))


def varian(folder, data=LINE, name="scan.fid"):
    numbers = {"sfrq": MHZ, "sw": WIDTH, "te": TE / 1000, "np": 2 * len(data)}
    texts = {"tn": "H1", "seqfil": "press", "name": NAME}
    procpar = "".join(f"{k} 1 1 1e9 0 0 2 1 0 1 64\n1 {v} \n0 \n" for k, v in numbers.items())
    procpar += "".join(f'{k} 2 2 8 0 0 2 1 0 1 64\n1 "{v}"\n0 \n' for k, v in texts.items())
    _save(folder / name / "procpar", procpar)
    size = 8 * len(data)
    header = struct.pack(">6i2hi", 1, 1, 2 * len(data), 4, size, size + 28, 0, 0b1001, 1)
    return _save(folder / name / "fid", header + bytes(28) + data.astype(">c8").tobytes()).parent


def bruker(folder, data=LINE, name="5", water=None):
    method = (
        f"##OWNER={NAME}\n##$Method=<Bruker:PRESS>\n##$PVM_EchoTime={TE}\n"
        f"##$PVM_Nucleus1=( 8 )\n<1H>\n##$PVM_FrqRef=( 8 )\n{MHZ} 0 0\n##$PVM_DigShift=68\n"
        f"##$PVM_SpecMatrix=( 1 )\n{len(data) + 68}\n##$PVM_SpecSWH=( 1 )\n{WIDTH}\n##END=\n"
    )
    _save(folder / name / "method", method)
    for file, samples in {"fid": data, "fid.refscan": water}.items():
        if samples is not None:
            delayed = np.pad(samples.conj() * 1e5, (68, 0))
            _save(folder / name / file, delayed.view(float).round().astype("<i4").tobytes())
    return folder / name


WRITERS = {
    "Siemens RDA": rda,
    "Philips SDAT": sdat,
    "NIfTI-MRS": nifti,
    "NIfTI-MRS, version 1": lambda folder, data=LINE: nifti(
        folder, data, "scan.nii", kind=nibabel.Nifti1Image
    ),
    "DICOM": dicom,
    "DICOM, Siemens private": ima,
    "DICOM, Philips private": philips_private,
    "Siemens twix": twix,
    "Siemens twix, VB": lambda folder, data=LINE: twix(folder, data, vb=True),
    "GE P-file": pfile,
    "GE P-file, revision 28": lambda folder, data=LINE: pfile(folder, data, revision=28.003),
    "jMRUI text": jmrui_text,
    "jMRUI binary": mrui,
    "LCModel RAW": raw,
    "TARQUIN dpt": dpt,
    "Varian": varian,
    "Bruker": bruker,
}
