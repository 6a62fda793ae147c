"""The best split of one node of a tree, among features that were sorted once.

Features and thresholds are drawn from scikit-learn's random sequence and scored by its formulas,
so that a seed gives the tree that it gives there.
"""

from typing import Any, NamedTuple

import numpy as np

from mrsclass.classify.solvers import compiled, inlined
from mrsclass.core.arrays import Array

GINI, ENTROPY, SQUARES = range(3)
BEST, RANDOM, BINNED = range(3)
UNLIMITED = 2**31 - 1

# Single-precision values closer than this count as equal.
_GAP = 1e-7


class SortedFeatures(NamedTuple):
    """Each (features, cases): the `values`, the cases in their `order`, and each case's `place`."""

    values: Array
    order: Array
    place: Array

    @classmethod
    def of(cls, X: Array) -> "SortedFeatures":
        """Sort the columns of `X` (cases, features)."""
        order = np.argsort(X.T, axis=1).astype(np.uint32, order="C")
        place = np.empty_like(order)
        np.put_along_axis(place, order, np.arange(len(X), dtype=np.uint32), axis=1)
        return cls(np.array(X.T, float, order="C"), order, place)


class TreeRule(NamedTuple):
    """How a tree is grown. `thresholds` lie midway, at random, or at the edge of a bin.

    For `SQUARES`, `ridge` is a mass that each leaf has besides that of its cases.
    """

    criterion: int = GINI
    thresholds: int = BEST
    features: int = UNLIMITED
    depth: int = UNLIMITED
    leaves: int = UNLIMITED
    least_cases: int = 1
    least_mass: float = 1e-300
    ridge: float = 0.0


class Targets(NamedTuple):
    """What each case adds to a node: its `mass` to its class, and its `amount` to a sum.

    For `SQUARES` the tree fits amount / mass. Otherwise amount is the mass of the second class.
    """

    codes: Array
    amounts: Array
    masses: Array


class NodeSplit(NamedTuple):
    """`feature` is −1 for none. A rival's squared contrast must reach `bar` to be looked at."""

    feature: int
    threshold: float
    merit: float
    bar: float


class Workspace(NamedTuple):
    """Arrays that all nodes of a tree share. `left` and `total` hold masses by class.

    No split of the node on a feature has a squared contrast above that feature's `bounds`.
    """

    state: Array
    pool: Array
    constant: Array
    inside: Array
    ordered: Array
    places: Array
    running: Array
    left: Array
    total: Array
    bounds: Array


@compiled
def workspace(features: int, cases: int, classes: int, seed: int) -> Workspace:
    """A fresh workspace for one tree."""
    return Workspace(
        np.full(1, max(seed, 1), np.uint32),
        np.arange(features),
        np.empty(features, np.int64),
        np.zeros(cases, np.uint32),
        np.empty(cases + 1, np.uint32),
        np.empty(cases, np.uint32),
        np.empty((2, cases)),
        np.zeros(classes),
        np.zeros(classes),
        np.full(features, np.inf),
    )


@inlined
def draw(state: Array, below: int) -> Any:
    """Marsaglia's 32-bit xorshift, without its top bit, modulo `below`."""
    bits = np.int64(state[0])
    bits ^= (bits << 13) & 0xFFFFFFFF
    bits ^= bits >> 17
    bits ^= (bits << 5) & 0xFFFFFFFF
    state[0] = bits
    return np.int64(np.uint32(bits & 0x7FFFFFFF) % np.uint32(below))


@inlined
def _impurity(criterion: int, left: Array, total: Array, mass: float, right: bool) -> float:
    summed = 0.0
    for k in range(len(left)):
        part = total[k] - left[k] if right else left[k]
        if criterion == GINI:
            summed += part * part
        elif part > 0:
            summed -= part / mass * (np.log(part / mass) / np.log(2.0))
    return 1 - summed / (mass * mass) if criterion == GINI else summed


@inlined
def merit(criterion: int, left: Array, total: Array, mass: float, whole: float) -> float:
    """Minus the impurity that remains when `mass` of `whole` goes left, in classes `left`."""
    rest = whole - mass
    on_right = rest * _impurity(criterion, left, total, rest, True) if rest > 0 else 0.0
    return -on_right - mass * _impurity(criterion, left, total, mass, False)


@inlined
def _mark(inside: Array, rows: Array, mark: int) -> None:
    for at in range(len(rows)):
        inside[rows[at]] = mark


@inlined
def _sort_many(order: Array, feature: int, inside: Array, ordered: Array) -> None:
    """Pick the cases that are `inside` from the order of all."""
    filled = np.uint32(0)
    for at in range(len(inside)):
        ordered[filled] = case = order[feature, at]
        filled += inside[case]


@inlined
def _sort_few(place: Array, feature: int, rows: Array, places: Array, ordered: Array) -> None:
    """Put each of `rows` after as many as have a lower place, which needs no branches."""
    for at in range(len(rows)):
        places[at] = place[feature, rows[at]]
    for at in range(len(rows)):
        lower = np.uint32(0)
        for other in range(len(rows)):
            lower = np.uint32(lower + (places[other] < places[at]))
        ordered[lower] = rows[at]


@inlined
def _extremes(values: Array, feature: int, rows: Array) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for at in range(len(rows)):
        value = values[feature, rows[at]]
        low = low if low < value else value
        high = high if high > value else value
    return low, high


@inlined
def _merit_at(
    threshold: float,
    values: Array,
    feature: int,
    rows: Array,
    targets: Targets,
    rule: TreeRule,
    work: Workspace,
    whole: float,
) -> float:
    left, below, part, mass = work.left, 0, 0.0, 0.0
    left[:] = 0
    for at in range(len(rows)):
        case = rows[at]
        goes = values[feature, case] <= threshold
        below += goes
        part += goes * targets.amounts[case]
        mass += goes * targets.masses[case]
        if len(left) > 2:
            left[targets.codes[case]] += goes * targets.masses[case]
    if len(left) == 2:
        left[0], left[1] = mass - part, part
    score = merit(rule.criterion, left, work.total, mass, whole)
    return score if min(below, len(rows) - below) >= rule.least_cases else -np.inf


@inlined
def has_one_sum(rule: TreeRule, classes: int) -> bool:
    """Whether splits rank as their contrast does, so that most are dismissed without a score."""
    return rule.criterion == SQUARES or (rule.criterion == GINI and classes == 2)


@inlined
def _scan(
    values: Array,
    feature: int,
    count: int,
    targets: Targets,
    rule: TreeRule,
    work: Workspace,
    sums: tuple[float, float],
    best: NodeSplit,
) -> NodeSplit:
    """`best`, or a better split between two of the ordered cases."""
    (amount, whole), left, binned = sums, work.left, rule.thresholds == BINNED
    gap, least_mass = 0.0 if binned else _GAP, rule.least_mass + rule.ridge
    one_sum = has_one_sum(rule, len(left))
    part, mass, whole = 0.0, rule.ridge, whole + 2 * rule.ridge
    for at in range(count):
        part += targets.amounts[work.ordered[at]]
        mass += targets.masses[work.ordered[at]]
        work.running[0, at], work.running[1, at] = part, mass
    left[:] = 0
    for at in range(count - rule.least_cases):
        part, mass = work.running[0, at], work.running[1, at]
        if one_sum and (part * whole - amount * mass) ** 2 < best.bar * mass * (whole - mass):
            continue
        case = work.ordered[at]
        left[targets.codes[case]] += targets.masses[case]
        low, high = values[feature, case], values[feature, work.ordered[at + 1]]
        if high <= low + gap or at + 1 < rule.least_cases or min(mass, whole - mass) < least_mass:
            continue
        if rule.criterion == SQUARES:
            score = part * part / mass + (amount - part) ** 2 / (whole - mass)
        else:
            if one_sum:
                left[0], left[1] = mass - part, part
            score = merit(rule.criterion, left, work.total, mass, whole)
        if score > best.merit:
            threshold = low if binned else low / 2 + high / 2
            bar = (part * whole - amount * mass) ** 2 / (mass * (whole - mass))
            best = NodeSplit(feature, threshold, score, bar * (1 - 1e-9))
    return best


@compiled
def find_split(
    data: SortedFeatures,
    targets: Targets,
    rule: TreeRule,
    work: Workspace,
    rows: Array,
    sums: tuple[float, float],
    known: int,
) -> tuple[NodeSplit, int]:
    """The best split of the cases `rows`, whose amounts and masses add up to `sums`.

    The first `known` features of the pool are constant among them. The second result is how
    many are known to be so afterwards.
    """
    values, order, place = data
    state, pool, constant, inside, ordered, places, _, _, _, bounds = work
    count = len(rows)
    best = NodeSplit(-1, 0.0, -np.inf, 0.0)
    _mark(inside, rows, 1)
    # The pool holds known constants, constants found here, untried features and tried ones.
    passed, flat, untried, drawn = 0, known, len(pool), 0
    while untried > flat and (drawn < rule.features or untried == len(pool)):
        feature = at = drawn
        drawn += 1
        if rule.thresholds != BINNED:
            at = passed + draw(state, untried - flat + known - passed)
            if at < known:
                pool[passed], pool[at] = pool[at], pool[passed]
                passed += 1
                continue
            at += flat - known
            feature = pool[at]
        # The draws depend on which features are constant, so one that may be is never passed over.
        first, last = values[feature, rows[0]], values[feature, rows[count - 1]]
        low, high = min(first, last), max(first, last)
        varies = (high > low + _GAP) | (rule.thresholds == BINNED)
        hopeless = varies & (bounds[feature] < best.bar)
        if rule.thresholds == RANDOM:
            low, high = _extremes(values, feature, rows)
        elif not hopeless:
            if count * count > 6 * len(inside):
                _sort_many(order, feature, inside, ordered)
            else:
                _sort_few(place, feature, rows, places, ordered)
            low, high = values[feature, ordered[0]], values[feature, ordered[count - 1]]
        if high <= low + _GAP and rule.thresholds != BINNED:
            pool[flat], pool[at] = pool[at], pool[flat]
            flat += 1
            continue
        untried -= 1
        pool[untried], pool[at] = pool[at], pool[untried]
        if rule.thresholds != RANDOM:
            best = (
                best if hopeless else _scan(values, feature, count, targets, rule, work, sums, best)
            )
            continue
        threshold = (high - low) * draw(state, 2**31) / UNLIMITED + low
        threshold = low if threshold == high else threshold
        score = _merit_at(threshold, values, feature, rows, targets, rule, work, sums[1])
        if score > best.merit:
            best = NodeSplit(feature, threshold, score, 0.0)
    _mark(inside, rows, 0)
    for at in range(flat):
        constant[at] = pool[at] = constant[at] if at < known else pool[at]
    return best, flat
