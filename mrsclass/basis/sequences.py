"""Density-matrix simulation of coupled protons under crushers and instantaneous pulses.

PRESS's refocusing pulses may select a slice. Each proton's slice is then displaced by its chemical
shift, so that near the edges a proton is refocused while its partners are not, or only partly.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from mrsclass.core import InputError
from mrsclass.core.arrays import Array
from mrsclass.core.axis import ppm_to_hz

SEQUENCES = ("PRESS", "STEAM", "sLASER")

# Headers seldom give these two, so they are TARQUIN's defaults.
FIRST_ECHO_MS = 12.6
MIXING_MS = 12.0
# Nor do they give the bandwidth of PRESS's refocusing pulses. This is an assumed, clinical one.
BANDWIDTH_HZ = 1250.0

# Places across a slice, in bandwidths from its centre, and the steepness of its edges.
_PLACES = np.arange(-15, 16) / 16
_EDGE_ORDER = 8


@dataclass(frozen=True)
class Timing:
    """A sequence of `SEQUENCES`, with PRESS's first echo time and STEAM's mixing time.

    `bandwidth_hz` is that of PRESS's refocusing pulses. STEAM's and semi-LASER's are far wider.
    """

    sequence: str
    te_ms: float
    first_echo_ms: float
    mixing_ms: float
    bandwidth_hz: float = np.inf


def known_sequence(name: object) -> str | None:
    """The member of `SEQUENCES` that has this name in any letter case, if there is one."""
    return next((s for s in SEQUENCES if s.casefold() == str(name).casefold()), None)


def standard_sequence(sequence: str) -> str:
    """As `known_sequence`, but others are refused."""
    if known := known_sequence(sequence):
        return known
    raise InputError(f"sequence is {sequence!r}; use {', '.join(SEQUENCES)}")


def resonances(
    group: Mapping[str, Any], frequency_mhz: float, timing: Timing
) -> tuple[Array, Array]:
    """The frequencies in Hz and complex amplitudes of every transition of one group.

    `group` is an entry of ``spin_systems.toml``. An uncoupled proton gives an amplitude of 1.
    """
    shifts_hz = ppm_to_hz(np.array(group["ppm"]), frequency_mhz)
    protons = len(shifts_hz)
    if protons == 1:
        return shifts_hz, np.ones(1, complex)
    # Each state of the unpulsed nuclei only moves the protons' shifts: one system per state.
    offsets_hz = shifts_hz[None]
    for other in group.get("others", ()):
        splittings = np.outer(np.arange(-other["spin"], other["spin"] + 1), other["couplings_hz"])
        offsets_hz = (offsets_hz[:, None] + splittings).reshape(-1, protons)
    energies_hz, states = _eigenstates(_tuples(offsets_hz), _tuples(group["couplings_hz"]))
    gaps_hz = energies_hz[:, None, :] - energies_hz[:, :, None]
    raising = states.mT @ _raising(protons) @ states
    if timing.sequence == "STEAM":
        density = _stimulated_echo(raising, gaps_hz, states, timing)
    else:
        selective = timing.sequence == "PRESS" and timing.bandwidth_hz < np.inf
        refocus = (
            partial(_in_slice, states, _slice_pulses(shifts_hz / timing.bandwidth_hz))
            if selective
            else partial(_turned, pulse=states.mT @ states[:, ::-1])
        )
        density = _spin_echoes(raising, gaps_hz, refocus, timing)
    if "seen" in group:
        raising = states.mT @ _raising(protons, tuple(group["seen"])) @ states
    amplitudes = density * raising.mT / (2 ** (protons - 1) * len(offsets_hz))
    allowed = np.abs(amplitudes) > 1e-8
    return gaps_hz[allowed], amplitudes[allowed]


def _tuples(rows: Any) -> tuple[Any, ...]:
    return tuple(map(tuple, rows))


# A fit simulates each group under eight timings.
@lru_cache(maxsize=256)
def _eigenstates(offsets_hz: Sequence[Any], couplings: Sequence[Any]) -> tuple[Array, Array]:
    """Energies (systems, levels) and real eigenvectors, each at the place of a state of its Mz."""
    systems, protons = np.shape(offsets_hz)
    spins = _spins(protons)
    levels = np.arange(len(spins))
    hamiltonian = np.zeros((systems, len(levels), len(levels)))
    hamiltonian[:, levels, levels] = np.array(offsets_hz) @ spins.T
    for first, second, coupling_hz in couplings:
        hamiltonian[:, levels, levels] += coupling_hz * spins[:, first] * spins[:, second]
        opposed = levels[spins[:, first] != spins[:, second]]
        hamiltonian[:, opposed, opposed ^ (1 << first | 1 << second)] += coupling_hz / 2
    energies, states = np.empty(hamiltonian.shape[:2]), np.zeros_like(hamiltonian)
    for block in _by_mz(protons):
        square = (slice(None), block[:, None], block)
        energies[:, block], states[square] = np.linalg.eigh(hamiltonian[square])
    return energies, states


def _spin_echoes(
    raising: Array, gaps_hz: Array, refocus: Callable[[Array], Array], timing: Timing
) -> Array:
    """The density matrix after the two echoes of PRESS or the four of semi-LASER."""
    if timing.sequence == "PRESS":
        first_ms = min(timing.first_echo_ms, timing.te_ms / 2)
        echoes_ms = [first_ms, timing.te_ms - first_ms]
    else:
        echoes_ms = [timing.te_ms / 4] * 4
    delays_ms = [(before + after) / 2 for before, after in pairwise([0, *echoes_ms, 0])]
    density = raising.mT * _evolution(gaps_hz, delays_ms[0])
    for delay_ms in delays_ms[1:]:
        density = refocus(density) * _evolution(gaps_hz, delay_ms)
    return density


def _slice_pulses(offsets: Array) -> Array:
    """The refocusing pulse, (places, states, states), for protons so many bandwidths apart.

    Together they give a lone proton an echo of 1.
    """

    def refocused(places: Array) -> Array:
        return 1 / (1 + (2 * places) ** _EDGE_ORDER)

    shares = refocused(_PLACES[:, None] + offsets - offsets.mean())
    sin, cos = np.sqrt(shares), np.sqrt(1 - shares)
    pulses = np.full((len(_PLACES), 1, 1), refocused(_PLACES).sum() ** -0.5, np.float32)
    for turn in np.array([[cos, sin], [-sin, cos]], np.float32).transpose(3, 2, 0, 1):
        size = 2 * pulses.shape[-1]
        pulses = (turn[:, :, None, :, None] * pulses[:, None, :, None]).reshape(-1, size, size)
    return pulses


def _in_slice(states: Array, pulses: Array, density: Array) -> Array:
    """A crushed refocusing pulse, summed over the slice. It reverses the order of coherence."""
    levels = _by_mz(len(states[0]).bit_length() - 1)
    before = _turned(density, states).astype(np.complex64)
    after = np.zeros_like(before)
    # Only neighbouring levels of Mz hold coherence, so the products are taken block by block.
    rising = np.abs(before[:, levels[1], 0]).sum() > np.abs(before[:, 0, levels[1]]).sum()
    blocks = list(zip(levels[1:], levels, strict=False) if rising else pairwise(levels))
    half = np.zeros((len(before), *pulses.shape), np.complex64)
    for rows, columns in blocks:
        half[..., columns] = pulses[:, :, rows] @ before[:, None, rows[:, None], columns]
    for columns, rows in blocks:
        left = half[:, :, rows].transpose(0, 2, 1, 3).reshape(len(before), len(rows), -1)
        right = pulses[:, columns].mT.reshape(-1, len(columns))
        after[:, rows[:, None], columns] = left @ right
    return -_turned(after, states.mT)


def _stimulated_echo(raising: Array, gaps_hz: Array, states: Array, timing: Timing) -> Array:
    """The density matrix after STEAM, doubled because half of every signal is lost."""
    protons = states.shape[-1].bit_length() - 1
    quarter_turn = np.array([[1.0, -1.0], [1.0, 1.0]]) / np.sqrt(2)
    pulse = states.mT @ reduce(np.kron, [quarter_turn] * protons) @ states
    total = _spins(protons).sum(axis=1)
    half_echo = _evolution(gaps_hz, timing.te_ms / 2)
    stored = _turned(raising * half_echo, pulse) * (total[:, None] == total)
    return -2 * _turned(stored * _evolution(gaps_hz, timing.mixing_ms), pulse) * half_echo


def _evolution(gaps_hz: Array, delay_ms: float) -> Array:
    phases = np.exp(2e-3j * np.pi * delay_ms * gaps_hz[:, 0])
    return phases[:, None, :] * phases[:, :, None].conj()


def _turned(density: Array, pulse: Array) -> Array:
    return pulse @ density.real @ pulse.mT + 1j * (pulse @ density.imag @ pulse.mT)


@cache
def _spins(protons: int) -> Array:
    """Iz of each proton in each product state, (states, protons). A set bit means up."""
    return (np.arange(2**protons)[:, None] >> np.arange(protons) & 1) - 0.5


@cache
def _by_mz(protons: int) -> list[Array]:
    """The states of each total Iz, from the lowest up."""
    total = _spins(protons).sum(axis=1)
    return [np.flatnonzero(total == mz) for mz in sorted(set(total.tolist()))]


@cache
def _raising(protons: int, weights: tuple[float, ...] | None = None) -> Array:
    """The sum of the protons' raising operators, each with its weight."""
    operator = np.zeros((2**protons, 2**protons))
    down, proton = np.nonzero(_spins(protons) < 0)
    operator[down | 1 << proton, down] = 1 if weights is None else np.array(weights)[proton]
    return operator
