"""The folder of one grid's maps."""

import json
import re
from dataclasses import replace
from pathlib import Path

from mrsclass.batch.edits import EarlierTable
from mrsclass.core import PathLike
from mrsclass.io.outputs import Outputs, atomic_path, write_text
from mrsclass.io.tables.cohorts import cohort_files, write_cohort
from mrsclass.mapping.maps import STATUSES, Maps
from mrsclass.report.pages.map import write_map_page


def claim_maps(folder: PathLike, inputs: tuple[PathLike | None, ...]) -> Outputs:
    """Refuse a folder in which the maps would replace another file."""
    named = (Path(folder, name) for name in ("map.html", "maps.json", "status.nii.gz"))
    return Outputs("maps", *named, *cohort_files(Path(folder, "voxels.csv")), inputs=inputs)


def write_maps(maps: Maps, folder: PathLike) -> tuple[str, ...]:
    """Write every file, and remove the maps of an earlier run that this one does not make.

    Returns notes on what became of a person's edits in the earlier table.
    """
    outputs, folder = claim_maps(folder, maps.inputs), Path(folder)
    mark = outputs.stamp + ("; simulated" if maps.simulated else "")
    legend = {
        "origin": mark,
        "units": maps.units,
        "status": dict(enumerate(STATUSES)),
        "class": dict(enumerate(maps.classes, start=1)),
    }
    with outputs:
        outputs.remove(*(path for path in outputs.earlier(folder) if path.parent == folder))
        for name, values in maps.items():
            with atomic_path(folder / f"{_file_name(name)}.nii.gz") as temporary:
                maps.space.image(values, mark).to_filename(temporary)
        write_text(folder / "maps.json", json.dumps(legend, indent=1) + "\n")
        table = folder / "voxels.csv"
        voxels = replace(maps.voxels, metadata={"origin": mark}, notes=())
        voxels = EarlierTable.read(table).kept_in(voxels, maps.fingerprint)
        write_cohort(voxels, table, carry_from=table)
        write_map_page(maps, folder / "map.html")
    return voxels.notes


def _file_name(name: str) -> str:
    """A class may be called anything; what a file's name cannot hold is escaped as in a URL."""
    return re.sub(r'[<>:"/\\|?*%\x00-\x1f]', lambda found: f"%{ord(found[0]):02X}", name)
