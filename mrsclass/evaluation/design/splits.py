"""Splits of a cohort that never put one patient on both sides."""

from dataclasses import dataclass

import numpy as np

from mrsclass.classify.folds import deal_folds, patient_strata
from mrsclass.core import Array, Cohort, InputError, linked
from mrsclass.evaluation.design.copies import originals


@dataclass(frozen=True)
class Split:
    """Rows to fit on and rows to predict. Splits of one `repeat` are scored together."""

    train: Array
    test: Array
    repeat: int = 0
    fold: int = 0


def patients_of(cohort: Cohort) -> Array:
    """One integer per case, equal for cases that share a group, or a block's values."""
    measured = [block.values for block in cohort.blocks if block.kind != "covariates"]
    copies = map(originals, measured or [cohort.X])
    return np.unique(linked(cohort.patients, *copies), return_inverse=True)[1]


def rarity(y: Array) -> Array:
    """The rank of each case's class, 0 for the rarest. A patient counts in its rarest class."""
    _, code, counts = np.unique(y, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(counts, kind="stable"))[code]


def usable_folds(y: Array, patients: Array, folds: int) -> int:
    """`folds`, or the number of patients in the smallest class if that is lower.

    Raises
    ------
    InputError
        If a class has one patient only.
    """
    count, name = min((len(np.unique(patients[y == name])), str(name)) for name in np.unique(y))
    if count < 2:
        raise InputError(
            f"the class {name!r} has only one patient, who cannot be both learnt from and "
            "tested; add cases, merge it with another class or remove it"
        )
    return min(folds, count)


def fold_splits(
    y: Array, patients: Array, *, folds: int = 10, repeats: int = 1, seed: int = 0
) -> list[Split]:
    """Repeated stratified folds of whole patients; fewer folds if a class is too small."""
    folds = usable_folds(y, patients, folds)
    dealt = deal_folds(rarity(y), patients, folds, np.random.default_rng(seed), times=repeats)
    return [
        _holding_out(fold_of == fold, repeat, fold)
        for repeat, fold_of in enumerate(dealt)
        for fold in range(folds)
    ]


def holdout_splits(
    y: Array, patients: Array, *, test_share: float = 0.1, repeats: int = 100, seed: int = 0
) -> list[Split]:
    """Random stratified splits of whole patients, all scored together."""
    usable_folds(y, patients, 2)
    patient, stratum = patient_strata(rarity(y), patients)
    members = [np.flatnonzero(stratum == name) for name in np.unique(stratum)]
    sizes = [max(1, min(round(test_share * len(some)), len(some) - 1)) for some in members]
    random = np.random.default_rng(seed)
    splits = []
    for fold in range(repeats):
        held = [random.permutation(some)[:size] for some, size in zip(members, sizes, strict=True)]
        splits.append(_holding_out(np.isin(patient, np.concatenate(held)), 0, fold))
    return splits


def centre_splits(y: Array, patients: Array, centres: Array) -> list[Split]:
    """Leave each centre out in turn, and with it its patients' cases from other centres.

    A centre is passed over if the others lack a class. `fold` counts the sorted centres.
    """
    splits = []
    for fold, centre in enumerate(np.unique(centres)):
        test = np.flatnonzero(centres == centre)
        train = np.flatnonzero(~np.isin(patients, patients[test]))
        if len(np.unique(y[train])) == len(np.unique(y)):
            splits.append(Split(train, test, 0, fold))
    return splits


def _holding_out(held: Array, repeat: int, fold: int) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held), repeat, fold)
