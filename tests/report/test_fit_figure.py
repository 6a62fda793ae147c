from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot

import mrsclass as mc
from mrsclass.simulation import Distortions, draw_profile, make_scan

SCAN = make_scan(draw_profile("MB"), None, Distortions(snr=40, phase_deg=100))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_plot_shows_the_fit_and_its_parts():
    profile = mc.quantify(SCAN)
    whole, parts = profile.plot().axes
    lines = {line.get_label(): line.get_ydata() for line in whole.lines}
    assert {"data", "fit", "baseline", "residual"} <= set(lines)
    assert np.std(lines["data"] - lines["fit"]) < 1.3 * lines["data"].max() / 40
    assert any(f"tCho  {profile.concentrations['tCho']:.3g}" in t.get_text() for t in parts.texts)


def test_a_failed_scan_shows_why_as_plain_text():
    figure = mc.quantify(replace(SCAN, data=0 * SCAN.data, reasons=("$^$",))).plot()
    figure.canvas.draw()
    assert figure.texts[0].get_text().startswith("simulated, failed: $^$; the FID is all zeros")
