"""Soft constraints: ratios between amplitudes that hold only where the data cannot decide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mrsclass.basis import TOTALS
from mrsclass.basis.names import CREATINE_CORRECTION, OTHER_MACROMOLECULES
from mrsclass.core import Array


class Ratio(NamedTuple):
    """The amplitude `name` is `mean` ± `sd` times the sum of `reference`.

    In a tumour the spread grows by `tumour_sd` times the choline that NAA cannot account for.
    """

    name: str
    reference: tuple[str, ...]
    mean: float
    sd: float
    tumour_sd: float = 0.0


_LIP13, _MM09, _CREATINE = ("Lip13a", "Lip13b"), ("MM09",), TOTALS["tCr"]

# Nothing constrains Tau, Lac, Ala, mI, sI, or the size of tNAA, tCho, tCr and Glx.
RATIOS = (
    # LCModel's ratios, with twice its spreads: tumours stray further than brain.
    Ratio("Lip09", _LIP13, 0.267, 0.2),
    Ratio("Lip20", _LIP13, 0.15, 0.14),
    Ratio("MM12", _MM09, 0.3, 0.2),
    Ratio("MM14", _MM09, 0.75, 0.9),
    Ratio("MM17", _MM09, 0.375, 0.6),
    Ratio("MM20", _MM09, 1.5, 0.75),
    # Signals that are hard to tell from their neighbours in any tissue.
    *(Ratio(name, _MM09, 0.0, 0.25) for name in OTHER_MACROMOLECULES),
    Ratio(CREATINE_CORRECTION, _CREATINE, 0.0, 0.1),
    Ratio("PCr", _CREATINE, 0.5, 0.2),
    Ratio("PCh", ("GPC", "PCh"), 0.35, 0.25),
    # Normal brain, of which a tumour keeps little.
    Ratio("NAAG", TOTALS["tNAA"], 0.12, 0.04, 2.0),
    Ratio("Gln", TOTALS["Glx"], 0.22, 0.06, 2.0),
    Ratio("Gly", _CREATINE, 0.1, 0.03, 4.0),
    Ratio("Glc", _CREATINE, 0.15, 0.06, 2.0),
    Ratio("GSH", _CREATINE, 0.17, 0.05, 2.0),
    Ratio("Cit", _CREATINE, 0.0, 0.03, 2.0),
    Ratio("Asp", _CREATINE, 0.25, 0.06, 0.4),
    Ratio("GABA", _CREATINE, 0.15, 0.04, 0.4),
    Ratio("PEth", _CREATINE, 0.1, 0.07, 0.4),
    Ratio("Asc", _CREATINE, 0.12, 0.04, 0.4),
)

_NORMAL_CHOLINE_PER_NAA = 0.3
# Each ratio follows Student's t, so data that contradict it loosen it.
_DEGREES_OF_FREEDOM = 4
# A ratio sets an amplitude if it gives more than this share of what is known about it.
_DECISIVE_SHARE = 0.5


class Constraints:
    """Those of `RATIOS` that apply to the signals called `names`. Arrays hold a stack of scans."""

    def __init__(self, names: Sequence[str]) -> None:
        def chosen(*groups: Sequence[str]) -> Array:
            marks = [[name in group for name in names] for group in groups]
            return np.array(marks, float).reshape(len(groups), len(names))

        ratios = [r for r in RATIOS if r.name in names and set(r.reference) & set(names) - {r.name}]
        means, self._sds, self._tumour_sds = np.reshape([r[2:] for r in ratios], (-1, 3)).T
        self._references = chosen(*(ratio.reference for ratio in ratios))
        self._own = chosen(*([ratio.name] for ratio in ratios))
        self._rows = self._own - means[:, None] * self._references
        choline, naa = chosen(TOTALS["tCho"], TOTALS["tNAA"])
        self._excess_choline = choline - _NORMAL_CHOLINE_PER_NAA * naa

    def weigh(self, amplitudes: Array, covariance: Array) -> Array:
        """The rows R of the penalty |Ra|², given a first estimate of the amplitudes."""
        # A reference that is lost in the noise counts as large as that noise.
        errors = np.vecdot(self._references @ covariance, self._references)
        variances = self._sds**2 * ((amplitudes @ self._references.T) ** 2 + errors)
        excess = np.maximum(amplitudes @ self._excess_choline, 0)
        variances += (self._tumour_sds * excess[:, None]) ** 2
        strays = (amplitudes @ self._rows.T) ** 2
        variances = (_DEGREES_OF_FREEDOM * variances + strays) / (_DEGREES_OF_FREEDOM + 1)
        return self._rows / np.sqrt(variances)[:, :, None]

    def slackened(self, rows: Array, amplitudes: Array) -> Array:
        """`rows` as they resist a further small change: a strained ratio keeps giving way."""
        kept = 1 - 2 * np.vecdot(rows, amplitudes[:, None]) ** 2 / (_DEGREES_OF_FREEDOM + 1)
        return rows * np.sqrt(np.maximum(kept, 0.1))[:, :, None]

    def unaided_variances(self, rows: Array, covariance: Array) -> Array:
        """Of each signal that a ratio of normal brain has set, the variance without it; else 0."""
        pulls = rows @ covariance
        shares = np.minimum(np.vecdot(pulls, rows), 1 - 1e-9)
        variances = np.vecdot(self._own @ covariance, self._own)
        variances += np.vecdot(pulls, self._own) ** 2 / (1 - shares)
        return (variances * (shares > _DECISIVE_SHARE) * (self._tumour_sds > 0)) @ self._own
