"""The default classifier: unlike learners for each block, weighed on unseen patients."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import cast

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.utils.validation import check_is_fitted

from mrsclass.classify.base import Classifier, parameters
from mrsclass.classify.blending import Scorer, blend, weigh_blocks
from mrsclass.classify.cases import TrainingSet
from mrsclass.classify.classifiers.trees import feature_count
from mrsclass.classify.folds import deal_folds
from mrsclass.classify.solvers.forests import grow_forest, tree_seeds
from mrsclass.classify.solvers.ridge import RidgeFit
from mrsclass.classify.solvers.splits import RANDOM, TreeRule
from mrsclass.core.arrays import Array
from mrsclass.features import BlockColumns, Imputer, Pca, standard_scale
from mrsclass.predictors import (
    Affine,
    BlockSum,
    Chain,
    Curves,
    Distances,
    MaternMachine,
    Predictor,
    Select,
    SideBySide,
    Softmax,
)
from mrsclass.predictors.distances import squared_distances

_KNOTS = 33
_MOST_KERNEL_CASES = 2000
_LEAST_CASES_PER_TREE_AND_CLASS = 8
_MATERN_GAMMA = 1.5


@parameters
class Auto(Classifier):
    """A classifier for small, imbalanced cohorts that needs no tuning, scaling or sampler.

    For each block it blends extremely randomised trees on balanced subsamples, a linear ridge
    model, and a kernel ridge model on the features that the trees found useful. Covariates get
    the linear model alone. Blocks are weighed by what they earn on held-out patients, and a case
    is answered from those that it has. Every class counts the same, so its probabilities are for
    equally common classes.

    Attributes
    ----------
    block_shares_ : (blocks,)
        Each block's share of the evidence about the training cases.
    """

    takes_blocks = True

    n_estimators: int = 100
    random_state: int | None = 0

    @property
    def block_shares_(self) -> Array:
        check_is_fitted(self, "predictor_")
        return cast(BlockSum, cast(Softmax, self.predictor_).logits).shares

    def _learn(self, cases: TrainingSet, weights: Array, rng: np.random.Generator) -> Predictor:
        blocks = cases.blocks or (BlockColumns("other", np.arange(cases.X.shape[1])),)
        columns = np.zeros((len(blocks), cases.X.shape[1]), int)
        logits = np.zeros((len(blocks), len(cases), cases.n_classes))
        present = np.zeros(logits.shape[:2], bool)
        members: list[Predictor] = []
        judged = np.ones(len(cases), bool)
        if len(cases) > _MOST_KERNEL_CASES:
            per_class = max(1, _MOST_KERNEL_CASES // cases.n_classes)
            (judged,) = cases.undersample(rng, per_class, judged[None])
        for number, block in enumerate(blocks):
            X = cases.X[:, np.sort(block.columns)]
            has = ~np.isnan(X).all(axis=1)
            if not cases.members[:, has & judged].any(axis=1).all():
                # A block that a class never has could only tell who was scanned how.
                members.append(Affine(np.zeros((0, cases.n_classes)), np.zeros(cases.n_classes)))
                continue
            columns[number, block.columns], present[number] = 1, has
            fill = Imputer().fit(X[has]).predictor_
            own = replace(cases, X=fill(X), blocks=()).take(np.flatnonzero(has))
            scorer = self._learn_block(block, own, weights[has], judged[has], rng)
            members.append(Chain((fill, scorer.predictor)))
            logits[number, has & judged] = scorer.held_out
        cases, logits = cases.take(np.flatnonzero(judged)), logits[:, judged]
        found, shifts = weigh_blocks(
            logits, present[:, judged], cases, _even(cases, weights[judged])
        )
        evidence = found * np.square(logits).sum(axis=(1, 2)) + np.finfo(float).tiny
        return Softmax(BlockSum(tuple(members), columns, found, shifts, evidence / evidence.sum()))

    def _learn_block(
        self,
        block: BlockColumns,
        cases: TrainingSet,
        weights: Array,
        judged: Array,
        rng: np.random.Generator,
    ) -> Scorer:
        """The trees learn from all `cases`, and the ridge models from those that are `judged`."""
        some = cases.take(np.flatnonzero(judged))
        even = _even(some, weights[judged])
        if block.kind == "covariates":
            return blend([_scaled_linear(some, even, common=False)], some, even)
        steps: list[Predictor] = []
        if block.ppm is not None:
            steps.append(_peaks_and_baseline(tuple(block.ppm[np.argsort(block.columns)].tolist())))
            cases = replace(cases, X=steps[0](cases.X))
        curves, normalised = _normalising_curves(cases)
        prepare, cases = Chain((*steps, curves)), replace(cases, X=normalised)
        trees, importance = _trees(cases, weights, self.n_estimators, rng)
        mapped = cases.take(np.flatnonzero(judged))
        trees = replace(trees, held_out=trees.held_out[judged])
        members = [trees, _linear(mapped, even), _kernel(mapped, even, importance)]
        if block.ppm is None:
            return blend(members, some, even).after(prepare)
        # A second linear model reads the points as they are, which stand after the features.
        inputs, count = np.arange(normalised.shape[1] + len(block.ppm)), normalised.shape[1]
        members = [member.after(Select(inputs[:count])) for member in members]
        members.append(_scaled_linear(some, even, common=True).after(Select(inputs[count:])))
        points = Select(np.arange(len(block.ppm)))
        return blend(members, some, even).after(SideBySide((prepare, points)))


def _even(cases: TrainingSet, weights: Array) -> Array:
    """Weights of mean one by which every class counts the same."""
    return weights * (len(cases) / cases.n_classes / (cases.members @ weights))[cases.codes]


@lru_cache(maxsize=4)
def _peaks_and_baseline(axis: tuple[float, ...]) -> Affine:
    """A spectrum's narrow peaks above their surroundings, and its broad course.

    A tree looks at one feature at a time, and on a raw point it cannot tell a peak from a lipid
    or a baseline under it.
    """
    ppm = np.array(axis)

    def smoothing(width_ppm: float, step_ppm: float) -> Array:
        centres = ppm[np.unique(np.floor(ppm / step_ppm + 0.25), return_index=True)[1]]
        bells = np.exp(-0.5 * np.minimum(np.square((ppm[:, None] - centres) / width_ppm), 100))
        return bells / bells.sum(axis=0)

    weights = np.hstack([smoothing(0.02, 0.04) - smoothing(0.12, 0.04), smoothing(0.06, 0.12)])
    return Affine(weights, np.zeros(weights.shape[1]))


def _normalising_curves(cases: TrainingSet) -> tuple[Curves, Array]:
    """Curves to unit variance, halfway between normal scores of the ranks and z-scores.

    Ranks alone would lose the gaps between classes; z-scores alone are at the mercy of outliers.
    The second result is the cases' features on these curves.
    """
    count, ordered = len(cases), np.sort(cases.X, axis=0)
    extreme = ndtri(count / (count + 1))
    places = np.rint(ndtr(np.linspace(-extreme, extreme, _KNOTS)) * (count + 1)).astype(int) - 1
    places = np.unique(places)
    knots = ordered[places]
    # A knot's rank is midway between those of the first and the last value that equal it.
    place, rises = np.arange(count)[:, None], ordered[1:] > ordered[:-1]
    edge = np.ones((1, ordered.shape[1]), bool)
    first = np.maximum.accumulate(np.where(np.vstack([edge, rises]), place, 0))
    last = np.minimum.accumulate(np.where(np.vstack([rises, edge]), place, count)[::-1])[::-1]
    ranks = (first + last)[places] / 2 + 1
    values = ndtri(ranks / (count + 1)) + np.clip((knots - cases.centre) * cases.gain, -4, 4)
    mapped = replace(cases, X=Curves(knots, values)(cases.X))
    gain = mapped.gain * (cases.gain > 0)
    return Curves(knots, (values - mapped.centre) * gain), mapped.centred * gain


def _trees(
    cases: TrainingSet, weights: Array, count: int, rng: np.random.Generator
) -> tuple[Scorer, Array]:
    """Trees that each miss a fifth of the patients or more, and each feature's importance."""
    features = cases.X.shape[1]
    tried = feature_count(0.5 if features < 100 else "sqrt", features)
    seeds, size = tree_seeds(rng, count), int(0.8 * np.bincount(cases.codes).min())
    dealt = deal_folds(cases.codes, cases.patients, 5, rng, times=math.ceil(count / 5))
    allowed = (dealt[:, None] != np.arange(5)[:, None]).reshape(-1, len(cases))[:count]
    allowed[(allowed @ cases.members.T).min(axis=1) == 0] = True
    drawn = weights * cases.undersample(rng, max(size, _LEAST_CASES_PER_TREE_AND_CLASS), allowed)
    drawn /= (drawn @ cases.members.T)[:, cases.codes]
    grown = grow_forest(cases, drawn, TreeRule(thresholds=RANDOM, features=tried), seeds)
    seen = np.zeros((count, cases.patients.max() + 1), bool)
    tree, case = np.nonzero(drawn)
    seen[tree, cases.patients[case]] = True
    unseen = ~seen[:, cases.patients]
    votes = np.einsum("ti,tik->ik", unseen, grown.scores(cases.X)) + 1 / cases.n_classes
    held_out = votes / votes.sum(axis=1, keepdims=True)
    return Scorer(grown.mean(), held_out), grown.importance(features) + 1e-9


def _linear(cases: TrainingSet, weights: Array) -> Scorer:
    X, features = cases.X, cases.X.shape[1]
    fit = RidgeFit.of(X @ X.T / features, cases, weights)
    return Scorer(Affine(X.T @ fit.weights / features, fit.offset), fit.held_out)


def _scaled_linear(cases: TrainingSet, weights: Array, *, common: bool) -> Scorer:
    scale = standard_scale(cases.X, common=common)
    return _linear(replace(cases, X=scale(cases.X)), weights).after(scale)


def _kernel(cases: TrainingSet, weights: Array, importance: Array) -> Scorer:
    """A Matérn kernel on features scaled by importance and then partly decorrelated."""
    scale = np.sqrt(importance / importance.sum())
    scaled = cases.X * scale
    rotate = cast(Affine, Pca(variance=1.0).fit(scaled).predictor_)
    variances = rotate(scaled).var(axis=0) + 1e-12
    gains = (variances + 0.1 * variances.mean()) ** -0.25
    gains /= np.sqrt(variances @ gains**2)
    project = Affine(scale[:, None] * rotate.weights * gains, rotate.offset * gains)

    vectors = project(cases.X)
    gamma = np.array(_MATERN_GAMMA)
    fit = RidgeFit.of(
        MaternMachine.kernel(gamma * squared_distances(vectors, vectors)), cases, weights
    )
    machine = MaternMachine(np.arange(len(cases)), gamma, fit.weights, fit.offset)
    return Scorer(
        Chain((project, Distances(np.zeros(len(gains)), vectors), machine)),
        fit.held_out,
        optimistic=True,
    )
