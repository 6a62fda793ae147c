"""map.html: the maps of a grid over its MR image, and the spectrum of any voxel."""

import base64
import io
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
from PIL import Image

from mrsclass.core import Array, PathLike
from mrsclass.core.axis import MAIN_PEAKS_PPM
from mrsclass.fitting.profile import MAIN_RATIOS
from mrsclass.mapping.maps import STATUSES, Maps
from mrsclass.mapping.space import Space
from mrsclass.mapping.voxels import AMOUNTS, CURVES_PPM, HEALTHY, UNCERTAIN, ratio_name
from mrsclass.report.page import write_page

_CLASS_COLOURS = ("#d55e00", "#f0e442", "#cc79a7", "#e69f00", "#8b1a1a", "#7f3fbf")
_FIXED_COLOURS = {HEALTHY: "#009e73", UNCERTAIN: "#0072b2"}
_STATUS_COLOURS = ("#009e73", "#e69f00", "#d55e00")
# Matplotlib's, which would take a tenth of a small grid's time to import.
_VIRIDIS, _SHADES = "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725", 64
_TITLES = {"snr": "SNR", "linewidth_ppm": "Line width (ppm)"}
_OPPOSITE = dict(zip("RLAPSI", "LRPAIS", strict=True))
_SIDES = {"R": ("right", "left"), "A": ("front", "back"), "S": ("head", "feet")}
_CANVAS_PIXELS = 900


def write_map_page(maps: Maps, path: PathLike) -> None:
    """Write the page."""
    viewed, cells, directions = maps.space.as_viewed()
    across, down, along = list(directions)
    rows = np.full(cells.size, -1)
    rows[maps.cells] = np.arange(len(maps.cells))
    texts: dict[tuple[str, str], int] = {}
    verdicts = np.array([texts.setdefault(text, len(texts)) for text in _verdicts(maps, rows)])
    extent_mm = (viewed.size_mm * viewed.shape)[:0:-1]
    start = np.nan_to_num(maps["tCho_over_tNAA"] / maps["crlb_tCho_over_tNAA"]).flat[cells].argmax()
    data = {
        "shape": viewed.shape,
        "stored": maps.space.shape,
        "pixels": np.rint(_CANVAS_PIXELS * extent_mm / extent_mm.max()).tolist(),
        "start": list(map(int, np.unravel_index(start, viewed.shape))),
        "places": list(_places(viewed, across)),
        "cells": _packed(cells, "<i4"),
        "fitted": _packed(rows[cells], "<i4"),
        "verdicts": _packed(verdicts[cells], "<i4"),
        "texts": [{"status": status, "text": text} for status, text in texts],
        "layers": list(_layers(maps)),
        "ramp": _ramp(),
        "backgrounds": [] if maps.background is None else list(_pictures(maps.background)),
        "curves": _packed(maps.fitted.curves, "i1"),
        "axis": {"points": len(CURVES_PPM), "from": CURVES_PPM[0], "to": CURVES_PPM[-1]},
        "peaks": MAIN_PEAKS_PPM,
    }
    sides = {"left": _OPPOSITE[along], "right": along, "top": _OPPOSITE[down], "bottom": down}
    write_page(
        path,
        "map.html",
        title=f"Maps of {maps.voxels.sources[0]}",
        simulated=maps.simulated,
        summary=f"{maps.summary}.",
        notes=maps.notes,
        sides=sides if viewed.placed else {},
        data=data,
    )


def _verdicts(maps: Maps, rows: Array) -> Iterator[tuple[str, str]]:
    """The status of each voxel of the flattened grid, and what is to be said of it."""
    for row, doubt in zip(rows.tolist(), maps.doubts.flat, strict=True):
        if row < 0:
            yield STATUSES[0], str(doubt)
        elif (status := maps.voxels.status[row]) != "ok" or not maps.model:
            yield status, str(maps.voxels.reasons[row])
        else:
            name, plausible, reasons, _ = maps.fitted.verdicts[row]
            among = f" ({' or '.join(plausible)})" if len(plausible) > 1 else ""
            yield status, "; ".join((f"The model's answer is {name}{among}", *reasons))


def _layers(maps: Maps) -> Iterator[dict[str, Any]]:
    def layer(name: str, title: str, **scale: Any) -> dict[str, Any]:
        return {"title": title, "values": _packed(maps[name].flat[maps.cells], "<f4"), **scale}

    if maps.model:
        colours = cycle(_CLASS_COLOURS)
        keys = [{"name": n, "colour": _FIXED_COLOURS.get(n) or next(colours)} for n in maps.classes]
        yield layer("class", "Class", classes=keys)
        for name in maps.model.classes:
            yield layer(f"p_{name}", f"Probability of {name}", low=0, high=1)
    titles = {ratio_name(n): n for n in MAIN_RATIOS}
    titles |= {name: f"{name} ({maps.units})" for name in AMOUNTS} | _TITLES
    for name, title in titles.items():
        values = maps[name][np.isfinite(maps[name])]
        yield layer(
            name, title, low=0, high=float(np.quantile(values, 0.98)) if values.any() else 1
        )
    keys = [{"name": n, "colour": c} for n, c in zip(STATUSES[1:], _STATUS_COLOURS, strict=True)]
    yield layer("status", "Status", classes=keys)


def _places(viewed: Space, across: str) -> Iterator[str]:
    """Where the middle of each slice lies, as the end of its caption."""
    _, rows, columns = viewed.shape
    for index in range(viewed.shape[0]):
        centre = viewed.affine @ [index, (rows - 1) / 2, (columns - 1) / 2, 1]
        mm = float(centre["RAS".index(across)])
        side = _SIDES[across][int(mm < 0)]
        off_centre = viewed.placed and abs(mm) >= 1
        yield f", {abs(mm):.0f} mm towards the patient's {side}" if off_centre else ""


def _ramp() -> list[str]:
    stops = np.frombuffer(bytes.fromhex(_VIRIDIS), np.uint8).reshape(-1, 3)
    places = np.linspace(0, len(stops) - 1, _SHADES)
    channels = [np.interp(places, range(len(stops)), channel) for channel in stops.T]
    return [f"#{colour.tobytes().hex()}" for colour in np.rint(channels).astype(np.uint8).T]


def _pictures(slices: Array) -> Iterator[str]:
    low, high = np.nanquantile(slices, [0.005, 0.995])
    for values in slices:
        picture = io.BytesIO()
        grey = np.interp(np.nan_to_num(values, nan=low), [low, high], [0, 255])
        Image.fromarray(grey.astype(np.uint8)).save(picture, "jpeg")
        yield "data:image/jpeg;base64," + base64.b64encode(picture.getvalue()).decode()


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
