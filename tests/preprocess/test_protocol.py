import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mrsclass as mc
from mrsclass.preprocess.protocol import STEPS


@pytest.mark.parametrize("name", ["default", "interpret"])
def test_a_protocol_round_trips_through_toml(tmp_path, name):
    protocol = mc.Protocol.load(name).with_options("remove_water", window_ppm=[4.4, 5])
    protocol.save(tmp_path / "p.toml")
    assert mc.Protocol.load(tmp_path / "p.toml") == protocol != mc.Protocol.load(name)
    assert "components = 10" in protocol.to_toml()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 1", "format_version = 2", "upgrade mrsclass"),
        ('"apodize"', '"os.system"', "no step 'os.system'"),
        ("width_hz", "lb", "no option 'lb'; it has width_hz"),
        ("components = 10", "components = 1.5", "give a value like 10"),
        ("min_snr = 8.0", 'min_snr = "8"', "give a value like 8.0"),
        ("[4.33, 5.07]", "[4.33]", "give a value like"),
        ("width_hz = 1.0", "width_hz = 1,0", "not valid TOML"),
        ('"resample"', '"klose"', "must come before to_spectrum"),
    ],
)
def test_a_bad_protocol_names_its_fault(tmp_path, old, new, message):
    (tmp_path / "p.toml").write_text(mc.Protocol().to_toml().replace(old, new))
    with pytest.raises(mc.ReadError, match=message):
        mc.Protocol.load(tmp_path / "p.toml")


def test_a_bad_scan_fails_and_the_list_goes_on(make):
    good = make.lines(snr=50)
    bad = [mc.Fid(np.zeros(1024), 1e-3, 63.87), mc.Fid(good.data * 1e200, 1e-3, 63.87)]
    spectra = mc.process([bad[0], good, bad[1], mc.Fid(good.data[:16], 1e-5, 63.87), good])
    assert [s.status for s in spectra] == ["failed", "ok", "failed", "failed", "ok"]
    assert "all zeros" in spectra[0].reasons[0]
    np.testing.assert_allclose(spectra[1].values, mc.process(good).values, atol=1e-6)


def test_prepare_keeps_the_amplitude_and_does_not_apodize(make):
    clean = make.lines()
    turned = mc.preprocess.adjust(make.lines({**make.BRAIN, 4.7: 90}), phase_deg=70, shift_ppm=0.1)
    ((_, fid),) = mc.preprocess.prepare([turned])
    np.testing.assert_allclose(np.abs(fid.data), np.abs(clean.data), atol=1e-5)


@pytest.mark.filterwarnings("error")
@settings(max_examples=120)
@given(
    shape=st.sampled_from([(), (1,), (2,), (5,), (1, 1), (3, 2)]),
    water_shape=st.sampled_from([None, (), (2,), (3, 1), (2, 2)]),
    points=st.sampled_from([16, 33, 100, 256, 1023]),
    width_hz=st.sampled_from([60, 500, 2000, 2e4]),
    mhz=st.sampled_from([2.0, 63.87, 400]),
    kinds=st.tuples(*[st.sampled_from(["noise", "constant", "spike", "zero", "tiny"])] * 2),
    protocol=st.sampled_from(["default", "interpret"]),
)
def test_nonsense_is_never_ok_and_never_raises(
    make, shape, water_shape, points, width_hz, mhz, kinds, protocol
):
    def scan(shape, kind, **known):
        data = (
            make.noise((*shape, points), 1)
            if kind in ("noise", "tiny")
            else np.ones((*shape, points))
        )
        factor = {"spike": np.eye(points)[3], "zero": 0, "tiny": 1e-200}.get(kind, 1)
        return mc.Fid(data * factor, 1 / width_hz, mhz, **known)

    water = None if water_shape is None else scan(water_shape, kinds[1])
    assert mc.process(scan(shape, kinds[0], water=water), protocol).status != "ok"


def test_reading_and_processing_import_no_heavy_library():
    script = """
import sys, mrsclass as mc, pathlib
for pattern in ("*.rda", "*.SDAT", "*.nii.gz"):
    mc.process(mc.read(min(pathlib.Path(sys.argv[1]).rglob(pattern))))
print(*{"sklearn", "pandas", "matplotlib", "nmrglue"} & set(sys.modules))
"""
    samples = Path(__file__).parents[2] / "data_samples"
    assert subprocess.check_output([sys.executable, "-c", script, samples]).strip() == b""


@pytest.mark.parametrize("name", list(STEPS))
def test_a_step_given_the_wrong_thing_says_so(make, name):
    fid = make.lines()
    on_spectra = name in ("remove_offset", "normalise", "align", "resample", "assess_spectrum")
    with pytest.raises(mc.InputError, match="to_spectrum"):
        STEPS[name](fid if on_spectra else mc.preprocess.to_spectrum(fid))


def test_a_value_that_would_fail_every_scan_is_refused_at_once():
    with pytest.raises(mc.InputError, match="width_hz is -5"):
        mc.Protocol().with_options("apodize", width_hz=-5)


def test_a_list_gives_what_its_scans_give_alone(make):
    fids = [make.lines(points=(512, 300)[seed % 2], snr=40, seed=seed) for seed in range(40)]
    for fid, spectrum in zip(fids, mc.process(fids), strict=True):
        np.testing.assert_allclose(spectrum.values, mc.process(fid).values, atol=1e-5)


def test_scans_of_several_echo_times_and_water_scans_give_together_what_they_give_alone(make):
    fids = []
    for seed, te_ms in enumerate([30, 144, None, 30] * 2):
        water = make.lines({4.7: 1e4}, points=(1024, 512)[seed % 3 == 2], snr=30 * 4**seed)
        water = replace(water, data=water.data * np.exp(1j * np.exp(-water.time_s / 0.05)))
        fid = make.lines(snr=60, seed=seed, te_ms=te_ms)
        fids.append(replace(fid, water=water if seed else None, eddy_corrected=seed == 1))
    for fid, spectrum in zip(fids, mc.process(fids), strict=True):
        alone = mc.process(fid)
        np.testing.assert_allclose(spectrum.values, alone.values, atol=1e-5)
        assert spectrum.quality == pytest.approx(alone.quality, rel=1e-3, abs=1e-5, nan_ok=True)
