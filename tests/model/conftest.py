from dataclasses import replace

import numpy as np
import pytest

import mrsclass as mc
from mrsclass import batch, simulation


def spectra_of(scans):
    cohort = batch.spectra_cohort(mc.process([scan.fid for scan in scans]), protocol="default")
    ids = [scan.case_id for scan in scans]
    return replace(cohort, labels=[scan.label for scan in scans], case_ids=ids, sources=ids)


@pytest.fixture(scope="session")
def adults():
    return spectra_of(simulation.adult(140))


@pytest.fixture(scope="session")
def fresh():
    return spectra_of(simulation.adult(200, seed=1))


@pytest.fixture(scope="session")
def model(adults):
    return mc.train(adults, features="peaks", classifier="lda", merge={"AGG": ["GBM", "MET"]})


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tumours.mrsmodel"
    model.save(path)
    return path


@pytest.fixture
def blobs():
    """Makes a cohort of round Gaussian classes a, b, c…, each `apart` along an axis of its own."""

    def make(*sizes, apart=2.0, seed=0, features=5, **columns):
        y = np.repeat(np.arange(len(sizes)), sizes)
        X = np.random.default_rng(seed).normal(size=(len(y), features))
        return mc.Cohort(X + apart * np.eye(features)[y], np.array(list("abcde"))[y], **columns)

    return make
