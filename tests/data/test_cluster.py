"""Against a real Dask cluster on loopback, whose workers are processes."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from tests.data.canonical import baskets, cells, opened
from tests.data.jobs import JOBS, mined
from veilmine.data import cluster
from veilmine.data.cluster import Cluster
from veilmine.data.readers import chunks, parquet
from veilmine.errors import InputError, PartyError

distributed = pytest.importorskip("distributed")


@contextmanager
def started(workers):
    """A scheduler's address. No nanny replaces a worker that dies."""
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    ) as local:
        address = local.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard"]
        processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(workers)]
        try:
            if workers:
                local.wait_for_workers(workers, timeout=120)
            yield address
        finally:
            if client := cluster._clients.pop(address, None):
                client.close()
            for process in processes:
                process.kill()
                process.wait()


@pytest.fixture(scope="module")
def address():
    with started(2) as address:
        yield address


def test_files_are_read_by_the_workers(address, write, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 300)
    path = write("a,b\n" + "".join(f"{n},k{n % 3}\n" for n in range(200)))
    dataset = opened(path, table=True, where="a >= 5", dask=address)
    assert cells(dataset) == cells(opened(path, table=True, where="a >= 5"))
    assert os.getpid() not in set(dataset.parts.each(lambda _: os.getpid()))
    assert baskets(opened([["a", "b"], ["a"]], dask=address)) == [{"a", "b"}, {"a"}]
    with pytest.raises(InputError, match="line 102"):
        opened(write("a,b\n" + "x,y\n" * 100 + "x,y,z\n"), table=True, dask=address)


@pytest.mark.parametrize("job", JOBS)
def test_mining_on_the_cluster_gives_the_same_result(address, tmp_path, monkeypatch, job):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(parquet, "PIECE_CELLS", 2400)
    assert mined(job, tmp_path, dask=address) == mined(job, tmp_path)


def test_a_worker_killed_mid_job_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "PIECE_CELLS", 1600)
    with started(2) as address:
        sent = Cluster.of(address, [np.arange(n) for n in range(1, 9)]).map(lambda part: part * 2)
        victim = next(sent.each(lambda _: os.getpid()))
        steps = []

        def progress(step):
            steps.append(step)
            if step.startswith("depth 1"):
                steps.append(victim)
                os.kill(victim, signal.SIGKILL)

        assert mined("tree", tmp_path, dask=address, progress=progress) == mined("tree", tmp_path)
        assert victim in steps[:-1]
        assert victim not in set(sent.each(lambda _: os.getpid()))
        assert list(sent.each(np.sum)) == [n * (n - 1) for n in range(1, 9)]


def test_a_cluster_with_no_workers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.5)
    with started(0) as address, pytest.raises(PartyError, match="no workers"):
        Cluster.of(address, [[1]]).sum(len)


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(PartyError, match="No Dask scheduler"):
            Cluster.of(f"tcp://127.0.0.1:{unused.getsockname()[1]}", [[1]])
