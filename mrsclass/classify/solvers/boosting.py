"""The rounds of SAMME and of gradient boosting over trees."""

import numpy as np

from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.solvers import compiled
from mrsclass.classify.solvers.forests import GrownTrees, find_leaves, grow_tree
from mrsclass.classify.solvers.splits import BINNED, SortedFeatures, Targets, TreeRule
from mrsclass.core.arrays import Array
from mrsclass.predictors import Affine, Chain, Predictor, Softmax
from mrsclass.predictors.trees import single

LEAST_ERROR = 1e-10
"""A faultless learner votes as if it had this error."""


@compiled
def reweighted(weights: Array, wrong: Array, vote: float) -> Array:
    """Weights of mean one after those of the correct cases are multiplied by exp(−vote)."""
    weights = np.where(wrong, weights, weights * np.exp(-vote))
    return np.maximum(weights * (len(weights) / weights.sum()), 1e-12)


def boost_samme(
    cases: TrainingSet, weights: Array, seen: Array, rule: TreeRule, seeds: Array, rate: float
) -> Predictor:
    """Multiclass AdaBoost, whose trees see the cases `seen` (rounds, cases).

    A tree no better than chance is dropped, and the next one tried. Scores are shares of the vote.
    """
    trees = GrownTrees.room_for(len(seeds), len(cases), cases.n_classes, rule)
    data = SortedFeatures.of(single(cases.X))
    votes = _samme(trees, data, cases.codes, weights, seen, rule, seeds, float(rate))
    votes = votes if len(votes) else np.ones(1)
    values = trees.values[: trees.starts[len(votes)]]
    named = np.eye(cases.n_classes)[values.argmax(axis=1)]
    values[:] = named * np.repeat(votes, np.diff(trees.starts[: len(votes) + 1]))[:, None]
    return trees.total(len(votes), 1 / votes.sum())


@compiled
def _samme(
    trees: GrownTrees,
    data: SortedFeatures,
    codes: Array,
    weights: Array,
    seen: Array,
    rule: TreeRule,
    seeds: Array,
    rate: float,
) -> Array:
    votes, kept, others = np.empty(len(seeds)), np.int64(0), trees.values.shape[1] - 1
    wrong = np.empty(len(codes), np.bool_)
    for number in range(len(seeds)):
        masses = weights * seen[number]
        grow_tree(trees, kept, data, Targets(codes, masses * codes, masses), rule, seeds[number])
        leaves = find_leaves(trees, trees.starts[kept : kept + 1], data.values)[0]
        for case in range(len(codes)):
            wrong[case] = trees.values[leaves[case]].argmax() != codes[case]
        error = (weights * wrong).sum() / weights.sum()
        if error >= others / (others + 1) - 1e-9:
            continue
        votes[kept] = rate * np.log(others * (1 - error) / max(error, LEAST_ERROR))
        weights = reweighted(weights, wrong, votes[kept])
        kept += 1
        if error == 0:
            break
    return votes[:kept]


def boost_gradients(
    X: Array, cases: TrainingSet, weights: Array, rule: TreeRule, seeds: Array, rate: float
) -> Predictor:
    """Trees on `X` that descend the cross-entropy, one per round and column of logits.

    Each leaf takes a Newton step. Binned trees also weigh their splits by the curvature. Those
    with a ridge are XGBoost's, which doubles the curvature if there are more than two classes.
    """
    truth, priors = np.ascontiguousarray(cases.targets.T), np.log(cases.members @ weights)
    start = priors if len(truth) > 1 else np.diff(priors)
    trees = GrownTrees.room_for(len(seeds), len(cases), len(truth), rule)
    binned = rule.thresholds == BINNED
    rate *= 1 if binned or len(truth) == 1 else 1 - 1 / len(truth)
    logits = np.repeat(start[:, None], len(cases), axis=1)
    _descend(trees, SortedFeatures.of(X), truth, logits, weights, rule, seeds, float(rate))
    summed = trees.total(len(seeds), single_precision=X.dtype == np.float32)
    return Softmax(Chain((summed, Affine(np.eye(len(truth)), start))))


@compiled
def _descend(
    trees: GrownTrees,
    data: SortedFeatures,
    truth: Array,
    logits: Array,
    weights: Array,
    rule: TreeRule,
    seeds: Array,
    rate: float,
) -> None:
    outputs, cases, binned = len(truth), len(weights), rule.thresholds == BINNED
    codes, slopes, bends = np.zeros(cases, np.int64), np.empty_like(truth), np.empty_like(truth)
    ridge = rule.ridge + 1e-15
    for number in range(len(seeds)):
        k = number % outputs
        if k == 0:
            _derivatives(logits, truth, weights, binned, slopes, bends)
            bends *= 2 if rule.ridge and outputs > 1 else 1
        targets = Targets(codes, slopes[k], bends[k] if binned else weights)
        grow_tree(trees, number, data, targets, rule, seeds[number])
        root, end = trees.starts[number], trees.starts[number + 1]
        leaves = find_leaves(trees, trees.starts[number : number + 1], data.values)[0]
        slope, bend = np.zeros(end - root), np.zeros(end - root)
        for case in range(cases):
            slope[leaves[case] - root] += slopes[k, case]
            bend[leaves[case] - root] += bends[k, case]
        for node in range(end - root):
            trees.values[root + node, :] = 0
            if bend[node] >= rule.least_mass or node > 0:
                trees.values[root + node, k] = rate * slope[node] / (bend[node] + ridge)
        for case in range(cases):
            logits[k, case] += trees.values[leaves[case], k]


@compiled
def _derivatives(
    logits: Array, truth: Array, weights: Array, rounded: bool, slopes: Array, bends: Array
) -> None:
    """Fill in minus the gradient, and the curvature. Sums of `rounded` ones have no order."""
    outputs = len(logits)
    for case in range(len(weights)):
        top = max(logits[:, case].max(), 0.0 if outputs == 1 else -np.inf)
        total = np.exp(-top) if outputs == 1 else 0.0
        for k in range(outputs):
            bends[k, case] = np.exp(logits[k, case] - top)
            total += bends[k, case]
        for k in range(outputs):
            share = bends[k, case] / total
            slope = weights[case] * (truth[k, case] - share)
            bend = max(weights[case] * share * (1 - share), 1e-30)
            slopes[k, case] = np.float32(slope) if rounded else slope
            bends[k, case] = np.float32(bend) if rounded else bend
