"""The coordinator, the box and the owners as separate processes."""

import shutil
import socket
import subprocess
import sys
import time

import pytest

import veilmine
from tests.vault.world import CLINIC_JOB, CLINICS, assert_same, box_key, leaked, pooled
from veilmine.consortium.audit import AuditLog
from veilmine.consortium.budget import Budget
from veilmine.consortium.founding import draft
from veilmine.consortium.identity import generate, save_identity
from veilmine.consortium.local import Servers
from veilmine.consortium.officer import Office
from veilmine.consortium.roster import save_consortium
from veilmine.errors import PartyError, RefusedError
from veilmine.vault import commands, requests
from veilmine.vault.service import Party, as_owner

STORES = ["--store=one", "--store=two"]


@pytest.fixture
def servers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        servers = Servers(tmp_path, probe.getsockname()[1])
    for identity in (box_key(), *map(generate, ("cloud", *CLINICS))):
        save_identity(identity)
    consortium = draft(
        vault_url=f"wss://127.0.0.1:{servers.port}",
        coordinator="cloud.pub",
        box="box.pub",
        site=[f"{name}.pub" for name in CLINICS],
        protocols="vault",
        reveal="exact",
        min_rows=2,
        timeout=30,
    )
    save_consortium(consortium, "consortium.toml")
    servers.arguments["cloud"] = ["vault", "serve", "--key=cloud.key", *STORES]
    servers.arguments["box"] = ["vault", "box", "--key=box.key"]
    yield servers
    if servers.processes:
        servers.stop()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(servers, *names):
    servers.start(*names)
    until(lambda: "listening" in servers.log("cloud"))


def kill(servers, name):
    process = servers.processes.pop(name)
    process.kill()
    process.wait()


def command(member, *arguments, status=0):
    line = [sys.executable, "-m", "veilmine", "vault", *arguments, f"--key={member}.key"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def party(name):
    return Party("consortium.toml", f"{name}.key", "site")


def test_the_life_cycle_with_one_owner_online_at_a_time(servers, clinics, tmp_path):
    def restart(*names):
        servers.stop()
        start(servers, *names)

    two = {name: clinics[name] for name in ("north", "south")}
    start(servers, "cloud")
    for name in two:
        CLINICS[name].write_csv(f"{name}.csv")
        assert "60 rows" in command(name, "upload", f"{name}.csv", "--id-column=patient")

    restart("cloud")
    listed = command("north", "list")
    assert "60 rows with ids: symptom, dosage, postcode" in listed and "south/main" in listed
    job = command("north", "propose", *two, "--target=outcome", "--merge=dosage=sum").strip()

    restart("cloud")
    shown = command("south", "show", job)
    for words in ("predicts the column 'outcome'", "dosage takes the sum", "The vault trusts"):
        assert words in shown
    assert "The box is offline" in command("south", "grant", job)

    restart("cloud", "box")
    assert "Still to come: south." in command("north", "open", job, "-o", "no.json", status=4)
    assert not (tmp_path / "no.json").exists()

    restart("cloud")
    for name in reversed(two):
        command(name, "open", job, "-o", f"{name}.json")
    tree = veilmine.load("north.json")
    assert tree == veilmine.load("south.json") and not tree.run.rehearsal
    assert_same(tree, pooled(two, min_rows=2, **CLINIC_JOB))
    assert "well formed on your 60 rows" in command("south", "check", "south.json")

    shutil.rmtree("one")
    assert command("north", "download") == CLINICS["north"].write_csv()
    assert "north/main: 10 pieces, 10 copies restored" in command("cloud", "repair", *STORES)
    assert "running already" in command("cloud", "serve", *STORES, status=2)

    cloud = [
        p for n in ("one", "two", "cloud.state", "box.state") for p in (tmp_path / n).rglob("*")
    ]
    cloud += tmp_path.glob("*.log")
    assert leaked(b"".join(path.read_bytes() for path in cloud if path.is_file())) == []
    south = party("south")
    assert Budget(south.state, "south").balance().used == 1
    office = Office("south.key")
    assert job in office.check_result("south.json") and job in office.check_data("south.csv")
    assert "no job" in office.check_data("north.csv")
    events = [entry.event for entry in AuditLog(south.state, south.me).entries()]
    assert events == [
        *("vault table uploaded", "vault job granted", "vault tree opened", "vault tree read")
    ]


def test_slips_lose_no_table_and_cost_no_run(servers):
    start(servers, "cloud")
    CLINICS["south"].write_csv("all.csv")
    CLINICS["south"].clear().write_csv("none.csv")
    ids, where = "--id-column=patient", "--where=dosage > 2002"
    command("south", "upload", "all.csv", ids, where)
    for words, why in (
        (("none.csv", ids, where), "this file has none"),
        (("all.csv", where), "--id-column again"),
        (("all.csv", ids), "--where again"),
    ):
        assert why in command("south", "replace", *words, status=2)
    assert "36 rows" in command("south", "list")
    command("south", "upload", "all.csv", "--name=plain")
    assert "'outcome'?" in command("south", "propose", "south/plain", "--target=outcom", status=2)
    assert Budget(party("south").state, "south").balance().used == 0


def test_crashes_and_a_full_disk_lose_nothing(servers, clinics, tmp_path):
    def upload(name, **options):
        as_owner(party(name), lambda owner: owner.upload(clinics[name], **options))

    def killing_upload(owner):
        send, pieces = owner._send, []

        def ask(request):
            if isinstance(request, requests.Piece) and len(pieces) == 3:
                kill(servers, "cloud")
            pieces.extend([request] * isinstance(request, requests.Piece))
            return send(request)

        owner._send = ask
        owner.upload(clinics["west"], replace=True)

    def stored():
        return {path.name for path in (tmp_path / "one").iterdir()}

    start(servers, "cloud", "box")
    for name in clinics:
        upload(name)
    acknowledged = stored()
    with pytest.raises(PartyError, match="run this command again"):
        as_owner(party("north"), killing_upload)
    assert len(stored() - acknowledged) == 3

    # No scheduler answers on this port of ours, so the job halts after the box's last step.
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        servers.arguments["cloud"].append(f"--dask=tcp://127.0.0.1:{silent.getsockname()[1]}")
        start(servers, "cloud")
        until(lambda: stored() == acknowledged)
        job = as_owner(party("north"), lambda owner: commands.propose(owner, (), CLINIC_JOB, 1)).id
        for name in ("south", "west"):
            as_owner(party(name), lambda owner: owner.grant(owner.job(job)))
        ledger = tmp_path / f"box.state/jobs/{job}.record"
        until(lambda: ledger.exists() and ledger.read_bytes().count(b"column") == 4)
        kill(servers, "cloud")
        kill(servers, "box")
    servers.arguments["cloud"].pop()
    start(servers, "cloud", "box")
    trees = [
        as_owner(party(name), lambda owner: commands.release(owner, job, 120, print))
        for name in clinics
    ]
    assert_same(trees[-1], pooled(clinics, min_rows=2, **CLINIC_JOB))

    Budget(party("north").state, "north").set(runs=1)
    with pytest.raises(RefusedError, match="budget"):
        as_owner(party("north"), lambda owner: commands.propose(owner, (), CLINIC_JOB, 1))
    if sys.platform == "linux":  # the kernel refuses our own server's writes, as on a full disk
        import resource

        resource.prlimit(servers.processes["cloud"].pid, resource.RLIMIT_FSIZE, (100, 100))
        with pytest.raises(PartyError, match=r"cannot save its state.*room"):
            upload("north", replace=True)
        assert as_owner(party("north"), lambda owner: owner.read().frame()).height == 60
