"""Processes and a Dask cluster on loopback give a serial run's results."""

import multiprocessing
import os
import socket
import sys
import threading
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import mrsclass as mc
from mrsclass import parallel
from mrsclass.io.outputs import atomic_path
from mrsclass.parallel import Workers

SAMPLES = Path(__file__).parents[1] / "data_samples"

# One cluster serves them all, so they stay in one test process.
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def killed(monkeypatch, tmp_path):
    """Make the worker that takes the second task die in it. Gives the file that proves it."""
    started, died = tmp_path / "started", tmp_path / "died"
    real = parallel.workers._on_one_thread

    def fatal(function, item):
        for marker in (started, died):
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                continue
            if marker == died:
                os._exit(1)
            break
        return function(item)

    def on_cluster(task, items, address, send=parallel.workers.on_cluster):
        assert task.func is real
        return send(partial(fatal, task), items, address)

    monkeypatch.setattr(parallel.workers, "on_cluster", on_cluster)
    return died


def test_processes_keep_the_order():
    assert list(Workers(jobs=2).map(abs, range(0, -9, -1))) == list(range(9))


def meeting(folder, on_arrival=lambda: None):
    """Work that gives its item and process, and in which this process waits for another."""
    here, arrived = os.getpid(), folder / "arrived"

    def work(item):
        if os.getpid() != here:
            arrived.touch()
            on_arrival()
        deadline = time.monotonic() + 60
        while not arrived.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return item, os.getpid()

    return work


def test_long_work_is_joined_by_the_other_cores(monkeypatch, tmp_path):
    monkeypatch.setattr(parallel.sharing, "_IMPORT_S", 1e-5)
    monkeypatch.setattr(parallel.sharing, "cores", lambda: 2)
    monkeypatch.setattr(parallel.sharing, "room_in_memory", lambda: 2)
    items, processes = zip(*Workers(jobs=-1).map(meeting(tmp_path), range(6)), strict=True)
    assert items == tuple(range(6))
    assert len(set(processes)) == 2
    assert os.getpid() in processes


def test_work_that_does_not_repay_a_process_stays_here(monkeypatch):
    monkeypatch.setattr(parallel.sharing, "_IMPORT_S", 0.1)
    monkeypatch.setattr(parallel.sharing, "_processes", {})
    assert list(Workers(jobs=-1).map(time.sleep, [0.05] * 3)) == [None] * 3
    assert not parallel.sharing._processes


@pytest.mark.skipif(os.name != "posix", reason="Windows does not tell its memory")
def test_no_process_is_added_where_memory_is_short(monkeypatch):
    monkeypatch.setattr(parallel.sharing, "_IMPORT_S", 1e-7)
    monkeypatch.setattr(parallel.sharing, "cores", lambda: 2)
    monkeypatch.setattr(parallel.sharing, "_processes", {})
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 2**14, "SC_PAGE_SIZE": 2**12}.get)
    assert list(Workers(jobs=-1).map(time.sleep, [0.05] * 6)) == [None] * 6
    assert not parallel.sharing._processes


def test_the_item_of_a_process_that_dies_is_done_here(tmp_path):
    results = Workers(jobs=2).map(meeting(tmp_path, lambda: os._exit(1)), range(4))
    assert list(results) == [(item, os.getpid()) for item in range(4)]
    assert (tmp_path / "arrived").exists()


def test_the_first_error_is_raised_after_the_results_before_it():
    results = Workers(jobs=2).map(int, ["1", "first", "second"])
    assert next(results) == 1
    with pytest.raises(ValueError, match="first"):
        next(results)


def test_no_workers_is_refused():
    with pytest.raises(mc.InputError, match="jobs is 0"):
        Workers(jobs=0)


def test_a_missing_scheduler_is_one_line(monkeypatch):
    pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr(parallel.cluster, "_CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        workers = Workers(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(mc.InputError, match="no Dask scheduler answers"):
            list(workers.map(abs, [1]))


def test_a_scheduler_without_workers_says_so(monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr(parallel.cluster, "_CONNECT_TIMEOUT_S", 1)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        workers = Workers(scheduler=cluster.scheduler_address)
        with pytest.raises(mc.InputError, match="has no workers"):
            list(workers.map(abs, [1]))


@pytest.mark.parametrize("verb", ["convert", "quantify"])
def test_scans_on_a_cluster_that_loses_a_worker(verb, scheduler, killed, cli, tmp_path):
    common = (verb, SAMPLES / "clinic", "--labels", SAMPLES / "labels.csv", "-o")
    assert cli(*common, tmp_path / "cluster.csv", "--scheduler", scheduler)[0] == 0
    assert killed.exists()
    assert cli(*common, tmp_path / "serial.csv")[0] == 0
    assert (tmp_path / "cluster.csv").read_text() == (tmp_path / "serial.csv").read_text()


def test_evaluation_on_a_cluster_that_loses_a_worker(scheduler, killed):
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], [25, 20, 10])
    cohort = mc.Cohort(rng.normal(size=(55, 8)) + classes[:, None] / 2, classes)
    design = {"samplers": ["none", "smote"], "classifiers": ["lda", "tree"], "folds": 5}
    on_cluster = mc.evaluate(cohort, **design, scheduler=scheduler)
    assert killed.exists()
    serial = mc.evaluate(cohort, **design)
    assert on_cluster.scores.equals(serial.scores)
    assert on_cluster.predictions.equals(serial.predictions)


def test_radiomics_on_a_cluster_that_loses_a_worker(scheduler, killed, tmp_path):
    pytest.importorskip("SimpleITK", reason="needs the imaging extra")
    import nibabel

    rng, rows = np.random.default_rng(0), ["case_id,image,mask"]
    mask = ((np.indices((12, 12, 12)) - 6) ** 2).sum(axis=0) < 16
    nibabel.save(nibabel.Nifti1Image(mask.astype(np.uint8), np.eye(4)), tmp_path / "mask.nii")
    for case in range(5):
        image = nibabel.Nifti1Image(rng.normal(500, 80, mask.shape), np.eye(4))
        nibabel.save(image, tmp_path / f"{case}.nii")
        rows.append(f"p{case},{case}.nii,mask.nii")
    (tmp_path / "cases.csv").write_text("\n".join(rows))
    on_cluster = mc.radiomics(tmp_path / "cases.csv", scheduler=scheduler)
    assert killed.exists()
    np.testing.assert_array_equal(on_cluster.X, mc.radiomics(tmp_path / "cases.csv").X)


@pytest.fixture
def forks(monkeypatch):
    """Workers that fork, whatever threads the tests have left."""
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    monkeypatch.setattr(parallel.workers, "can_fork", lambda: True)
    monkeypatch.setattr(parallel.sharing, "_processes", {})
    before = set(multiprocessing.active_children())
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        yield Workers(jobs=2, fork=True)
    assert set(multiprocessing.active_children()) <= before
    assert not parallel.sharing._processes


def test_a_fork_shares_the_work_and_keeps_its_order(forks, tmp_path):
    items, processes = zip(*forks.map(meeting(tmp_path), range(6)), strict=True)
    assert items == tuple(range(6))
    assert len(set(processes) - {os.getpid()}) == 1


@pytest.mark.parametrize("fault", [lambda: os._exit(1), lambda: 1 / 0])
def test_the_item_of_a_fork_that_fails_is_done_here(forks, tmp_path, fault):
    results = forks.map(meeting(tmp_path, fault), range(4))
    assert list(results) == [(item, os.getpid()) for item in range(4)]
    assert (tmp_path / "arrived").exists()


def test_a_fork_that_is_ended_leaves_no_half_written_file(forks, tmp_path):
    here, folder = os.getpid(), tmp_path / "outputs"

    def write():
        if os.getpid() == here:
            deadline = time.monotonic() + 60
            while not list(folder.glob(".*")) and time.monotonic() < deadline:
                time.sleep(0.01)
            raise KeyboardInterrupt
        with atomic_path(folder / "table.csv") as temporary:
            temporary.touch()
            time.sleep(60)

    with pytest.raises(KeyboardInterrupt):
        forks.together([write, write])
    assert not list(folder.iterdir())


def test_an_error_ends_the_forks(forks):
    with pytest.raises(ValueError, match="first"):
        list(forks.map(int, ["1", "first", "second"]))


def test_a_process_with_another_thread_does_not_fork():
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    allowed = parallel.workers.can_fork()
    done.set()
    assert not allowed
