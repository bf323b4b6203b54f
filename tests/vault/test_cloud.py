"""A real Dask cluster and a real S3 server, both on loopback."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial

import pytest

from tests.vault.world import CLINIC_JOB, CLINICS, World, assert_same, leaked
from veilmine.data import cluster
from veilmine.vault.mine import on_dask
from veilmine.vault.stores import ObjectStore, open_stores


def test_workers_get_only_tokens_and_one_may_die(clinics, clinic_tree):
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:
        local = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
            )
        )
        address, workers = local.scheduler_address, []
        line = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        line += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard"]
        for number in range(2):
            workers.append(subprocess.Popen([*line, f"--name={number}"], stderr=subprocess.DEVNULL))
            stack.callback(workers[-1].wait)
            stack.callback(workers[-1].kill)
        local.wait_for_workers(2, timeout=120)
        client = stack.enter_context(cluster._client(address))
        stack.callback(cluster._clients.pop, address)
        held = {}

        def progress(step):
            if step.startswith("depth 2"):
                held.update(
                    client.run(lambda dask_worker: (dask_worker.name, dict(dask_worker.data)))
                )
                name, _ = max(held.values(), key=lambda worker: len(worker[1]))
                workers[int(name)].kill()

        world = World(clinics, workers=partial(on_dask, address))
        job = world.granted(ignore="symptom", **CLINIC_JOB)
        world.coordinator.run(job, world.ask_box, progress)
        assert any(worker.poll() is not None for worker in workers)

    assert_same(world.open(job), World(clinics).tree(ignore="symptom", **CLINIC_JOB))
    data = pickle.dumps(held)
    assert b"CodedRows" in data and leaked(data) == []


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """SeaweedFS. The client gets its keys and endpoint, and so looks for them nowhere else."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's weed is not on PATH")
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    for name in [name for name in os.environ if name.startswith("AWS_") or "proxy" in name.lower()]:
        monkeypatch.delenv(name)
    home = tmp_path / "weed"
    home.mkdir()
    keys = {"accessKey": "test", "secretKey": os.urandom(16).hex()}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
    (home / "s3.json").write_text(json.dumps({"identities": [identity]}))
    line = ["weed", "server", "-s3", "-s3.config=s3.json", "-dir=.", "-s3.port.iceberg=0"]
    line += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    line += ["-master.volumeSizeLimitMB=16", "-volume.minFreeSpace=0"]
    line += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    line += [f"-{name}={port}" for name, port in ports.items()]
    with (home / "log").open("wb") as log:
        server = subprocess.Popen(line, cwd=home, stdout=log, stderr=log)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", keys["accessKey"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", keys["secretKey"])
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    try:
        deadline = time.monotonic() + 120
        while True:
            with suppress(OSError):  # an administrator's first write makes the bucket
                ObjectStore("s3://vault").put("ready", bytes(2**16))
                break
            assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.2)
        yield server
    finally:
        server.kill()
        server.wait()


def test_a_bucket_beside_a_folder(s3, clinics, clinic_tree, tmp_path):
    from obstore.store import S3Store

    stores = open_stores(["s3://vault/tables", str(tmp_path / "folder")])
    world = World(clinics, stores=stores)
    bucket = S3Store("vault", prefix="tables", client_options={"allow_http": True})

    def listed():
        return sorted(entry["path"] for entry in bucket.list().collect())

    def in_folder():
        return sorted(path.name for path in (tmp_path / "folder").iterdir())

    def restored():
        return sum(report.restored for _, report in world.coordinator.catalogue.repair())

    names = listed()
    assert names == in_folder()
    assert leaked(b"".join(bytes(bucket.get(name).bytes()) for name in names)) == []
    shutil.rmtree(tmp_path / "folder")
    assert_same(world.tree(**CLINIC_JOB), clinic_tree)
    assert restored() == len(names)
    bucket.put(names[0], b"spoilt")
    bucket.delete(names[1])
    assert restored() == 2
    world.owners["south"].delete("main")
    assert listed() == in_folder() != names
    s3.kill()
    assert world.owners["west"].read().frame().equals(CLINICS["west"])
