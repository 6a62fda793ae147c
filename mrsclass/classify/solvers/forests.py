"""Growing many trees into one table of nodes."""

from typing import NamedTuple

import numpy as np

from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.library import derived_seeds, seed_from
from mrsclass.classify.solvers import compiled, inlined
from mrsclass.classify.solvers.screening import screen_features
from mrsclass.classify.solvers.splits import (
    RANDOM,
    SQUARES,
    UNLIMITED,
    SortedFeatures,
    Targets,
    TreeRule,
    find_split,
    has_one_sum,
    merit,
    workspace,
)
from mrsclass.core.arrays import Array
from mrsclass.predictors import Trees
from mrsclass.predictors.trees import single


class GrownTrees(NamedTuple):
    """The nodes of tree t run from ``starts[t]`` to ``starts[t + 1]``.

    A node's right child follows its `left` one, and a leaf is its own. `values` (nodes, outputs)
    start as class shares, and `gains` is the impurity that each split removed.
    """

    starts: Array
    feature: Array
    threshold: Array
    left: Array
    values: Array
    gains: Array

    @classmethod
    def room_for(cls, trees: int, cases: int, outputs: int, rule: TreeRule) -> "GrownTrees":
        """An empty table that is large enough."""
        size = 2 * trees * min(cases, rule.leaves, 2 ** min(rule.depth, 40))
        feature, left = np.empty(size, np.int64), np.empty(size, np.int64)
        starts = np.zeros(trees + 1, np.int64)
        return cls(starts, feature, np.empty(size), left, np.empty((size, outputs)), np.empty(size))

    def total(self, count: int, factor: float = 1.0, *, single_precision: bool = True) -> Trees:
        """`factor` times the sum of the first `count` trees."""
        used = slice(self.starts[count])
        left = self.left[used].copy()
        return Trees(
            roots=self.starts[:count],
            feature=self.feature[used].copy(),
            threshold=self.threshold[used].copy(),
            left=left,
            right=left + (left != np.arange(len(left))),
            values=factor * self.values[used],
            single_precision=single_precision,
        )

    def mean(self, count: int | None = None) -> Trees:
        """The mean of the first `count` trees, or of all."""
        count = count or len(self.starts) - 1
        return self.total(count, 1 / count)

    def scores(self, X: Array) -> Array:
        """Each tree's values for each case, (trees, cases, outputs)."""
        columns = np.array(single(X).T, float, order="C")
        return self.values.take(find_leaves(self, self.starts[:-1], columns), axis=0)

    def importance(self, features: int) -> Array:
        """Each feature's share of the impurity that a tree removed, summed over the trees."""
        used = slice(self.starts[-1])
        totals = np.add.reduceat(self.gains[used], self.starts[:-1]) + np.finfo(float).tiny
        shares = self.gains[used] / np.repeat(totals, np.diff(self.starts))
        return np.bincount(self.feature[used], shares, features)


def tree_seeds(rng: np.random.Generator, count: int) -> Array:
    """The seeds that scikit-learn would give to `count` trees that share a random state."""
    return derived_seeds(seed_from(rng), count)


def grow_forest(cases: TrainingSet, weights: Array, rule: TreeRule, seeds: Array) -> GrownTrees:
    """A tree for each row of `weights` (trees, cases), in which zero leaves a case out."""
    trees = GrownTrees.room_for(len(seeds), len(cases), cases.n_classes, rule)
    data, weights = SortedFeatures.of(single(cases.X)), np.ascontiguousarray(weights, float)
    _grow_all(trees, data, cases.codes, weights, rule, seeds)
    return trees


@compiled
def _grow_all(
    trees: GrownTrees,
    data: SortedFeatures,
    codes: Array,
    weights: Array,
    rule: TreeRule,
    seeds: Array,
) -> None:
    for number in range(len(seeds)):
        masses = weights[number]
        grow_tree(trees, number, data, Targets(codes, masses * codes, masses), rule, seeds[number])


@compiled
def find_leaves(trees: GrownTrees, roots: Array, values: Array) -> Array:
    """The leaf of each of `roots` for each case of `values` (features, cases)."""
    leaves = np.empty((len(roots), values.shape[1]), np.int64)
    for number in range(len(roots)):
        for case in range(values.shape[1]):
            node = roots[number]
            while trees.left[node] != node:
                node = trees.left[node] + (
                    values[trees.feature[node], case] > trees.threshold[node]
                )
            leaves[number, case] = node
    return leaves


@compiled
def grow_tree(
    trees: GrownTrees,
    number: int | np.int64,
    data: SortedFeatures,
    targets: Targets,
    rule: TreeRule,
    seed: int,
) -> None:
    """Grow tree `number`: depth first or, if its leaves are limited, by the greatest gain."""
    features, cases = data.order.shape
    work = workspace(features, cases, trees.values.shape[1], seed)
    rows = np.flatnonzero(targets.masses).astype(np.uint32)
    root, by_gain = trees.starts[number], rule.leaves < UNLIMITED
    total, screened = work.total, rule.features >= features and rule.thresholds != RANDOM
    screened &= has_one_sum(rule, len(total))
    # A node is its number, its stretch of `rows`, its depth and its known constant features.
    unexamined, splittable, count = [(root, 0, len(rows), 0, 0)], [(0, 0, 0, 0, 0)][:0], root + 1
    while unexamined or (splittable and count - root < 2 * rule.leaves - 1):
        if unexamined and (by_gain or not splittable):
            node, start, end, depth, known = unexamined.pop()
            own = rows[start:end]
            sums = _tally(targets, own, total)
            _make_leaf(trees, node, total, sums[1])
            to_beat = _merit_unsplit(rule, total, sums)
            if not _may_split(rule, to_beat, sums[1], end - start, depth):
                continue
            if screened:
                screen_features(data.order, targets, rule, own, sums, work.bounds)
            split, known = find_split(data, targets, rule, work, own, sums, known)
            gains = rule.criterion != SQUARES or split.merit > to_beat * (1 + 1e-13)
            if split.feature >= 0 and gains:
                trees.feature[node], trees.threshold[node] = split.feature, split.threshold
                trees.gains[node] = max(split.merit - to_beat, 0.0)
                splittable.append((node, start, end, depth, 0 if by_gain else known))
            continue
        chosen = 0
        for at in range(len(splittable)):
            if trees.gains[splittable[at][0]] > trees.gains[splittable[chosen][0]]:
                chosen = at
        node, start, end, depth, known = splittable.pop(chosen)
        middle = start
        for at in range(start, end):
            case = rows[at]
            rows[at], rows[middle] = rows[middle], case
            middle += data.values[trees.feature[node], case] <= trees.threshold[node]
        trees.left[node] = count
        unexamined.append((count + 1, middle, end, depth + 1, known))
        unexamined.append((count, start, middle, depth + 1, known))
        count += 2
    for node, _, _, _, _ in splittable:
        trees.feature[node], trees.threshold[node], trees.gains[node] = 0, 0.0, 0.0
    trees.starts[number + 1] = count


@inlined
def _tally(targets: Targets, rows: Array, total: Array) -> tuple[float, float]:
    amount = whole = 0.0
    total[:] = 0
    for at in range(len(rows)):
        total[targets.codes[rows[at]]] += targets.masses[rows[at]]
        amount += targets.amounts[rows[at]]
        whole += targets.masses[rows[at]]
    return amount, whole


@inlined
def _make_leaf(trees: GrownTrees, node: int, total: Array, whole: float) -> None:
    for k in range(len(total)):
        trees.values[node, k] = total[k] / whole
    trees.left[node], trees.feature[node], trees.threshold[node], trees.gains[node] = node, 0, 0, 0


@inlined
def _merit_unsplit(rule: TreeRule, total: Array, sums: tuple[float, float]) -> float:
    amount, whole = sums
    by_class = merit(rule.criterion, total, total, whole, whole)
    return amount * amount / (whole + rule.ridge) if rule.criterion == SQUARES else by_class


@inlined
def _may_split(rule: TreeRule, unsplit: float, whole: float, count: int, depth: int) -> bool:
    pure = rule.criterion != SQUARES and -unsplit <= np.finfo(np.float64).eps * whole
    small = count < 2 * rule.least_cases or whole < 2 * rule.least_mass
    return not (pure or small or depth >= rule.depth)
