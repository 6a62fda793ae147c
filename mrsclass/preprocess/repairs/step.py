"""The step that makes the repairs, and their names for people."""

from collections.abc import Mapping
from dataclasses import replace

from mrsclass.core import Reason
from mrsclass.preprocess.findings import RemovedWater, Unrepaired
from mrsclass.preprocess.registry import Changes, step
from mrsclass.preprocess.repairs.outcome import Examination
from mrsclass.preprocess.stack import Change, FidStack

PREFIX = "repaired_"
_WORDS = {
    "spike": "a spike {0:.2f} times the tallest peak",
    "shift_ppm": "a frequency {size:.2f} ppm off",
    "start_deg_per_ppm": "a start {size:.0f}° per ppm {when}",
    "first_points": "bad first points",
    "baseline": "a bent baseline {0:.2f} times the spectrum's size",
    "eddy_rad": "eddy currents of {0:.2g} rad",
    "echo": "a spurious echo {0:.2f} times the tallest peak",
    "fat": "outside fat {0:.1f} times the tallest peak",
}


@step(combined=True, spares_sound=True)
def repair(stack: FidStack) -> Changes:
    """Undo the artefacts that `phase_and_reference`, the step before, has found.

    These are a late or early start, bad first points, eddy currents, spurious echoes, a far shift
    and outside fat over normal brain. Each is recorded with its size in `quality`. A sound scan
    is left exactly as it is.
    """
    changes: list[Change | Reason] = []
    for fid in stack.scans:
        examined = fid.finding(Examination)
        if examined is None:
            changes.append(Change(found={"skipped": "the step before is not phase_and_reference"}))
        elif (made := examined.repair) is None:
            changes.append(Change())
        else:
            sizes = {PREFIX + name: size for name, size in made.sizes.items()}
            findings = [replace(examined, repair=None), RemovedWater(made.water_height)]
            findings += [fid.finding(Unrepaired) or Unrepaired(replace(fid, findings=()))]
            # An earlier step may have undone part of a start or a shift.
            totals = {name: fid.quality.get(name, 0) + size for name, size in sizes.items()}
            quality = {**fid.quality, **totals}
            changes.append(Change(data=made.data, found=sizes, quality=quality, findings=findings))
    return changes


def repairs_text(quality: Mapping[str, float]) -> str:
    """The repairs among a scan's quality figures, in words; empty if it had none."""
    sizes = {name: quality.get(PREFIX + name, 0) for name in _WORDS}
    return ", ".join(
        _WORDS[name].format(size, size=abs(size), when="late" if size > 0 else "early")
        for name, size in sizes.items()
        if abs(size) > 0
    )
