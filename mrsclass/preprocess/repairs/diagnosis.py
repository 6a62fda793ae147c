"""What a scan with symptoms needs: nothing, a repair, or a person's look."""

from dataclasses import replace

import numpy as np
from numpy.fft import fft

from mrsclass.core import Array, Fid, Reason
from mrsclass.preprocess.phasing.compounds import PRICES
from mrsclass.preprocess.phasing.dictionary import SHIFTS_PPM
from mrsclass.preprocess.phasing.match import Matched, TissueMatch, match
from mrsclass.preprocess.phasing.multiplets import KINDS
from mrsclass.preprocess.phasing.tissue import PARAMETERS, band_model
from mrsclass.preprocess.repairs.artefacts.echoes import towering_echo
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.screen import screen
from mrsclass.preprocess.repairs.artefacts.fat_and_motion.verdict import (
    Evidence,
    evidence,
    outweighs,
)
from mrsclass.preprocess.repairs.cells import power_of
from mrsclass.preprocess.repairs.mending import LEAST_COVERED, Mending
from mrsclass.preprocess.repairs.outcome import Examination, Repair
from mrsclass.preprocess.repairs.phased import Phased
from mrsclass.preprocess.repairs.rough.faults import FAT
from mrsclass.preprocess.repairs.rough.reading import Reading, likeliest_reading, plain_reading
from mrsclass.preprocess.repairs.suspect import Suspect
from mrsclass.preprocess.repairs.vector import distance
from mrsclass.preprocess.steps.adjustment import turned

# A scan is left alone if repairs would move its unit vector by less than this.
LEAST_CHANGE = 0.12
# The same for a first look, which understates a fault that has misled the phasing.
_LEAST_CHANGE_AT_FIRST = 0.06
# A repair is made up to this expected error, and trusted if its reading wins by this cost.
_MOST_ERROR, _LEAST_MARGIN = 0.19, 2.0
# That error is put down to echoes if they lay over this share of a metabolite's signal.
_MUCH_COVERED = 0.5
# No other reading can beat a fit of phasing that leaves less than this share, noise included.
_NEARLY_EXACT = 0.008
# Two fits agree within these.
_SAME_DEG, _SAME_PPM = 35.0, 0.06
# A scan with this much unexplained may be an abscess, which takes the full dictionary.
_FULL_FROM, _LEAST_IN_ABSCESS, _LEAST_NAA = 0.08, 0.03, 0.12
# The length of their signal over that of the macromolecules, in a scan that nulls them.
_FEW_METABOLITES = 0.4
# Their share of the energy in such a scan, and the share that a good fit leaves at most.
_ALL_BROAD, _GOOD_FIT = 0.75, 0.15
# From these sizes a fault is repaired anyway. The stand-in for the vector is blind to a late echo,
# and the fit understates a drift.
_MATTERS_FROM = {"echo": 0.07, "eddy_rad": 0.35, "shift_ppm": 0}
# With three faults of these sizes to choose, almost anything can be read as tissue.
_GRAVE_FROM = {"echo": 0.4, "eddy_rad": 1.0, "shift_ppm": 0, "start_deg_per_ppm": 30}
# The beat of split lines passes for an echo of up to this height. An echo gives up to this
# evidence of movement.
_TALLEST_BEAT, _BEAT_PRICE = 0.45, 10.0
# What undoing a drift or an echo gains by chance.
_REPAIR_PRICE = 4.0


def is_sound(scan: Phased) -> bool:
    """Whether a close look, straight from the fit of phasing, finds nothing that matters."""
    suspect = scan.suspect()
    mending = Mending(suspect, plain_reading(suspect, scan.matched, scan.row), looks=1)
    likely = mending.sizes.keys() - {"first_points"}
    # A new line has misled the figures of phasing, if not the phase.
    return not (likely or mending.line.any() or mending.last.moved > _LEAST_CHANGE_AT_FIRST)


def diagnose(scan: Phased, *, foreign: bool) -> tuple[Examination, Evidence | None]:
    """A repair stands if it matters, and if the mended scan then reads as a sound one does.

    The second result is the evidence of outside fat and split lines, if the best FID may hold any.
    With `foreign`, the scan as it is shows a sign of those.
    """
    suspect, plain = scan.suspect(), scan.match
    nulled = (Reason("quality.metabolite_nulled"),)
    # The rough reading passes over the first points, which are most of such a scan.
    if plain.macromolecules > _ALL_BROAD and plain.unexplained < _GOOD_FIT:
        return Examination(plain, doubts=nulled), None
    exact = (
        plain.unexplained + 2 * len(suspect.dictionary.band.time) * suspect.noise < _NEARLY_EXACT
    )
    reading = plain_reading(suspect, scan.matched, scan.row) if exact else _read(suspect)
    # A far shift has misled the phasing, and so the evidence.
    alike = reading.hypothesis[FAT] and abs(reading.shift_ppm) <= SHIFTS_PPM[-1]
    if foreign and alike and scan.evidence.explains:
        return Examination(plain), scan.evidence
    mending = Mending(suspect, reading)
    placed = replace(plain, phase_deg=0, shift_ppm=0).further(*mending.correction.placement())
    if _lacks_metabolites(suspect, mending.last.undone.unknowns):
        return Examination(placed, doubts=nulled), None
    if rival := _undone_by_mistake(scan, mending):
        return Examination(placed), rival
    known = replace(scan.fid, data=(mending.data - mending.line) * scan.scale)
    if (again := _matched_in_place(known)) is None:
        return Examination(placed, disputed=True), evidence(scan.fid, mending.data * scan.scale)

    found, upright = _decided(scan, reading, mending, again)
    # A new line may be a copy.
    hidden = reading.hypothesis[FAT] or mending.line.any()
    doubtful = found.doubts or found.uncertain or found.disputed or (foreign and not found.repair)
    if found.uncertain and "first_points" in mending.sizes and not reading.hypothesis[FAT]:
        return found, None  # What is left of a lost start would pass for either.
    if not (hidden or doubtful or screen(again)[0]):
        return found, None
    seen = scan.evidence if upright is None else evidence(scan.fid, upright)
    if seen.doubt() and mending.line.any():
        data, line = mending.data * scan.scale, mending.line * scan.scale
        if not outweighs(scan.fid, data, line, PRICES[KINDS.index("singlet")]):
            return found, None
    return found, seen


def _undone_by_mistake(scan: Phased, mending: Mending) -> Evidence | None:
    """Fat or split lines that were in part taken for an echo or for eddy currents."""
    bent = "eddy_rad" in mending.sizes
    beats = mending.sizes.get("echo", 0) < _TALLEST_BEAT and mending.covered > LEAST_COVERED
    if not (bent or beats):
        return None
    rival = evidence(scan.fid, mending.with_echoes() * scan.scale)
    if not (rival.explains or rival.motion > _BEAT_PRICE):
        return None
    mended = evidence(scan.fid, mending.data * scan.scale).likeliest
    return None if mended > rival.likeliest + _REPAIR_PRICE else rival


def _read(scan: Suspect) -> Reading:
    echo = towering_echo(scan.wet, scan.step_time, scan.point_sd)
    reading = likeliest_reading(replace(scan, wet=scan.wet - echo))
    return reading._replace(dry=reading.dry + echo)


def _decided(
    scan: Phased, reading: Reading, mending: Mending, again: Matched
) -> tuple[Examination, Array | None]:
    """The outcome and the mended upright FID, unless the scan stays as it is."""
    (final,), step_time = again.matches, again.dictionary.step_time
    phase_deg, shift_ppm = mending.correction.placement()
    mended = replace(scan.fid, data=mending.data * scan.scale)
    data, as_it_is = turned(mended, final.phase_deg, final.shift_ppm), scan.upright()
    sizes, plain = dict(mending.sizes), scan.match
    if abs(shift_ppm) > SHIFTS_PPM[-1] - _SAME_PPM / 2:
        sizes["shift_ppm"] = shift_ppm
    if sum(abs(sizes.get(name, 0)) > least for name, least in _GRAVE_FROM.items()) > 2:
        return Examination(plain, disputed=True), None
    matters = any(abs(sizes.get(name, 0)) > least for name, least in _MATTERS_FROM.items())
    if not matters and distance(data, as_it_is, step_time) < LEAST_CHANGE:
        if mending.line.any() or again.dictionary is not scan.matched.dictionary:
            plain = replace(final, phase_deg=plain.phase_deg, shift_ppm=plain.shift_ppm)
        return Examination(plain), None

    final, covered = final.further(phase_deg, shift_ppm), mending.covered
    if mending.last.error() > _MOST_ERROR:
        causes = {"quality.echo": covered > _MUCH_COVERED, "quality.eddy": [*sizes] == ["eddy_rad"]}
        doubts = tuple(Reason(code) for code, likely in causes.items() if likely)
        final = replace(final, unexplained=plain.unexplained)  # It is delivered as it is.
        return Examination(final, doubts=doubts, uncertain=True), data
    # With no fault to blame, the scan was phased wrongly or its water removed wrongly.
    bent = distance(data, turned(scan.fid, final.phase_deg, final.shift_ppm), step_time)
    sizes = sizes or ({"baseline": bent} if bent > LEAST_CHANGE else {})
    water_height = float(np.abs(fft(mending.water)).max() * scan.scale)
    repair = Repair(data, sizes, water_height) if sizes else None
    disputed = reading.margin < _LEAST_MARGIN
    return Examination(final, repair=repair, disputed=disputed, covered=covered), data


def _matched_in_place(mended: Fid) -> Matched | None:
    """The match of phasing, if it too finds the mended scan upright and in its place."""
    matches = [match([mended])]
    if not _in_place(usual := matches[0].matches[0]) or usual.unexplained > _FULL_FROM:
        (found,) = (full := match([mended], full=True)).matches
        # With no lactate, lipid or NAA beside it, a line at acetate's place is NAA out of its own.
        if found.doublets + found.lipid > _LEAST_IN_ABSCESS or found.naa > _LEAST_NAA:
            matches.insert(0, full)
    return next((matched for matched in matches if _in_place(matched.matches[0])), None)


def _in_place(found: TissueMatch) -> bool:
    return abs(found.phase_deg) < _SAME_DEG and abs(found.shift_ppm) < _SAME_PPM


def _lacks_metabolites(scan: Suspect, unknowns: Array) -> bool:
    dictionary, model = scan.dictionary, band_model(scan.dictionary)
    amplitudes, values = np.split(unknowns, [len(dictionary.names)])
    broad, lipid = dictionary.among("macromolecules"), dictionary.among("lipid")
    signals = model.signals * model.line_shapes(values[None, :PARAMETERS])[0]
    parts = np.array([broad, lipid, ~broad & ~lipid]) * amplitudes @ signals
    of_broad, of_lipid, of_rest = power_of(parts).sum(axis=1)
    return bool(of_rest < _FEW_METABOLITES**2 * of_broad and of_lipid < 0.4 * of_broad)
