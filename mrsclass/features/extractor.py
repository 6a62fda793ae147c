"""All that a fold does to the blocks of a cohort before a sampler or classifier sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from mrsclass.core import Array
from mrsclass.core.catalogue import parse_chain
from mrsclass.features.base import FeatureStep, Imputer, TransformerPredictor, standard_scale
from mrsclass.features.catalogue import FOR_SPECTRA, make_features
from mrsclass.predictors import Chain, Predictor, Select, SideBySide


@dataclass(frozen=True, eq=False)
class BlockColumns:
    """The `columns` of an array that one block of a cohort fills, with its `kind` and axis."""

    kind: str
    columns: Array
    ppm: Array | None = None

    @classmethod
    def of(cls, blocks: Sequence[Any]) -> tuple["BlockColumns", ...]:
        """Where a cohort's `blocks` lie when they stand side by side."""
        spans = _spans([len(block.names) for block in blocks])
        return tuple(cls(b.kind, span, b.ppm) for b, span in zip(blocks, spans, strict=True))


class BlockExtractor(FeatureStep):
    """Fills gaps, scales and applies `features`, block by block.

    The columns of a table may differ in units, so each is standardised. The points of a spectrum
    share one unit and get one common factor, which keeps noise from being blown up to the size
    of the peaks.

    Each spectrum gets `features` by itself, and the other measurements get them together, unless
    they are meant for the spectra beside them. Covariates pass by.

    Parameters
    ----------
    features
        Catalogue text or a transformer.
    blocks
        By default all columns are one table.

    Attributes
    ----------
    blocks_
        The blocks of the output.
    """

    _takes_gaps = True

    def __init__(
        self, features: Any = "all", *, blocks: Sequence[BlockColumns] = (), random_state: int = 0
    ) -> None:
        self.features = features
        self.blocks = blocks
        self.random_state = random_state

    def extract(self, X: Array, y: Any) -> Array:
        """Fit to the plain array `X`, and give its features, which fitting finds on the way."""
        self.n_features_in_ = X.shape[1]
        self.predictor_, found = self._learn_and_apply(X, y)
        return found[0] if len(found) == 1 else np.hstack(found)

    def _learn(self, X: Array, y: Any) -> Predictor:
        return self._learn_and_apply(X, y)[0]

    def _learn_and_apply(self, X: Array, y: Any) -> tuple[Predictor, list[Array]]:
        parts = self._parts(self.blocks or [BlockColumns("other", np.arange(X.shape[1]))])
        chains, found, self._steps = [], [], []
        for block, spec in parts:
            steps: list[Predictor] = [Select(block.columns)]
            values = steps[0](X)
            steps.append(Imputer().fit(values).predictor_)
            values = steps[-1](values)
            if block.kind != "spectrum":
                steps.append(standard_scale(values))
                values = steps[-1](values)
            step = (
                None
                if spec == "all"
                else make_features(spec, ppm=block.ppm, seed=self.random_state)
            )
            if step is not None:
                step.fit(values, y)
                ours = isinstance(step, FeatureStep)
                steps.append(step.predictor_ if ours else TransformerPredictor(step))
                values = steps[-1](values)
            steps.append(standard_scale(values, common=True))
            chains.append(Chain(tuple(steps)))
            found.append(steps[-1](values))
            self._steps.append((block.columns, step))
        self.blocks_ = tuple(
            BlockColumns(block.kind, span, block.ppm if spec == "all" else None)
            for (block, spec), span in zip(parts, _spans([f.shape[1] for f in found]), strict=True)
        )
        return chains[0] if len(chains) == 1 else SideBySide(tuple(chains)), found

    def _parts(self, blocks: Sequence[BlockColumns]) -> list[tuple[BlockColumns, Any]]:
        """The columns that are treated together, each with its features."""
        spec = self.features
        if spec == "all" or len(blocks) == 1:
            return [(block, spec) for block in blocks]
        spectra = [block for block in blocks if block.kind == "spectrum"]
        tables = [block for block in blocks if block.kind not in ("spectrum", "covariates")]
        if spectra and isinstance(spec, str) and FOR_SPECTRA & {s.name for s in parse_chain(spec)}:
            tables = []
        joined = [BlockColumns("other", np.hstack([b.columns for b in tables]))] if tables else []
        passing = [(block, "all") for block in blocks if block not in (*spectra, *tables)]
        return [(block, spec) for block in (*spectra, *joined)] + passing

    def _names_out(self, names: Array) -> Array:
        return np.hstack(
            [
                names[columns] if step is None else step.get_feature_names_out(names[columns])
                for columns, step in self._steps
            ]
        )


def _spans(sizes: Sequence[int]) -> list[Array]:
    return [np.arange(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
