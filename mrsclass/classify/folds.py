"""Dealing whole patients to stratified folds."""

import numpy as np

from mrsclass.core.arrays import Array


def patient_strata(strata: Array, patients: Array) -> tuple[Array, Array]:
    """Number the patients from zero, and give each the lowest of its cases' `strata`.

    Returns
    -------
    patient : (cases,)
    stratum : (patients,)
    """
    patient = np.unique(patients, return_inverse=True)[1]
    stratum = np.full(patient.max() + 1, strata.max())
    np.minimum.at(stratum, patient, strata)
    return patient, stratum


def deal_folds(
    strata: Array, patients: Array, folds: int, rng: np.random.Generator, *, times: int = 1
) -> Array:
    """Each case's fold, (times, cases). Patients are shuffled by stratum and dealt in turn."""
    patient, stratum = patient_strata(strata, patients)
    keys = np.broadcast_arrays(rng.random((times, len(stratum))), stratum)
    return (np.argsort(np.lexsort(keys)) % folds)[:, patient]
