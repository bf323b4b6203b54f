"""The hub, the sites and the analyst as separate programs."""

import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

from tests.consortium.harness import (
    ITEMS,
    NAMES,
    RULES,
    TREE,
    analyst,
    command,
    files_of,
    flags,
    rehearsed,
    same,
    spawn,
    until,
    write_data,
)
from tests.consortium.tunnel import Tunnel
from veilmine.consortium.local import local_servers
from veilmine.errors import InputError
from veilmine.options import ItemsetsJob, RulesJob, TreeJob
from veilmine.results import load

LIMITS = {"reveal": "exact", "min_rows": 5}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("consortium")
    files = write_data(folder)
    with local_servers(folder, files, protocols="shares,paillier,fdm", **LIMITS) as servers:
        yield servers, files


@pytest.mark.parametrize(
    ("job_type", "keywords"),
    [
        (RulesJob, RULES),
        (RulesJob, RULES | {"reveal": "patterns"}),
        (TreeJob, TREE),
        (TreeJob, TREE | {"reveal": "rounded"}),
        (RulesJob, RULES | {"protocol": "fdm", "key_bits": 2048}),
        (TreeJob, TREE | {"protocol": "paillier", "key_bits": 2048, "max_depth": 1}),
    ],
)
def test_the_result_is_the_rehearsals(running, job_type, keywords):
    servers, files = running
    steps = []
    result = analyst(servers).run(job_type, keywords, progress=steps.append)
    assert same(result, rehearsed(files, job_type, keywords, **LIMITS))
    assert list(result.run.signatures) == list(result.run.bytes_sent) == list(NAMES)
    assert result.run.consortium == analyst(servers).fingerprint
    assert not result.run.rehearsal
    assert "queued" in steps[0]


def test_from_the_command_line_to_the_audit(running, tmp_path):
    servers, files = running
    saved, north = tmp_path / "rules.json", files_of(servers, "north")
    asking = spawn("rules", *flags(RULES), *files_of(servers, "south"), "-o", saved)
    _, errors = asking.communicate()
    assert asking.returncode == 0, errors
    assert analyst(servers).fingerprint in errors
    assert same(load(saved), rehearsed(files, RulesJob, RULES, **LIMITS))

    job = load(saved).run.job_id
    assert f"result of job {job}" in command("audit", *north, "--result", saved)
    assert job in command("audit", *north, "--data", files["north"]["visits"]["source"])
    assert "no job" in command("audit", *north, "--data", files["west"]["visits"]["source"])
    log = command("audit", *north)
    assert f"Job {job} from south (rules " in log
    assert "--min-support 0.073" in log
    assert "entries hold" in log

    document = json.loads(saved.read_text())
    del document["rules"][0]
    saved.write_text(json.dumps(document))
    with pytest.raises(InputError, match="no result that site north signed"):
        command("audit", *north, "--result", saved)


def test_the_logs_hold_the_fingerprint_and_no_label(running):
    servers, _ = running
    analyst(servers).run(RulesJob, RULES | {"consequent": "insulin"})
    for name in ("hub", *NAMES):
        assert analyst(servers).fingerprint in servers.log(name)
        assert not any(word in servers.log(name) for word in (*ITEMS, "outcome", "Traceback"))


def test_a_refusal_has_status_3_and_writes_nothing(running, tmp_path):
    me = files_of(running[0], "analyst")
    asking = spawn("rules", *flags(RULES), "--min-rows=1", *me, "-o", tmp_path / "rules.json")
    assert "Site north refuses: it needs --min-rows 5" in asking.communicate()[1]
    assert (asking.returncode, list(tmp_path.iterdir())) == (3, [])


def test_a_second_site_with_one_key_is_refused(running):
    second = spawn(*running[0].arguments["north"])
    assert "north is running already" in second.communicate()[1]
    assert second.returncode == 2


@pytest.mark.skipif(not shutil.which("tinyproxy"), reason="needs tinyproxy")
def test_through_a_company_proxy(running, tmp_path):
    servers, _ = running
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log, config = tmp_path / "proxy.log", tmp_path / "proxy.conf"
    config.write_text(
        f"Port {port}\nListen 127.0.0.1\nConnectPort {servers.port}\nBasicAuth user hunter2\n"
    )
    environment = {
        "no_proxy": "",
        "NO_PROXY": "",
        "HTTPS_PROXY": f"http://user:hunter2@127.0.0.1:{port}",
    }
    with (
        log.open("w") as out,
        subprocess.Popen(["tinyproxy", "-d", "-c", config], stdout=out) as proxy,
    ):
        try:
            servers.stop("west")
            servers.environments["west"] = environment
            servers.start("west")
            asker = ("tree", *flags(TREE), *files_of(servers, "analyst"))
            asking = spawn(*asker, env=os.environ | environment)
            assert "systolic" in asking.communicate()[0]
            assert log.read_text().count(f"CONNECT 127.0.0.1:{servers.port}") == 2

            environment["HTTPS_PROXY"] = f"http://user:hunter3@127.0.0.1:{port}"
            asking = spawn(*asker, "--wait=0", env=os.environ | environment)
            errors = asking.communicate()[1]
            assert (asking.returncode, "HTTPS_PROXY" in errors, "hunter" in errors) == (
                4,
                True,
                False,
            )
        finally:
            proxy.terminate()
            servers.stop("west")
            del servers.environments["west"]
            servers.start("west")


def test_ctrl_c_cancels_and_a_killed_analyst_fetches_later(files, tmp_path):
    two = {name: files[name] for name in NAMES[:2]}
    with local_servers(tmp_path, two, site_options={"south": ["--ask"]}, budget=1) as servers:
        me, south = files_of(servers, "analyst"), files_of(servers, "south")

        def waiting():
            return [job.job for job in analyst(servers).jobs() if job.stage == "waiting"]

        asking = spawn("rules", *flags(RULES), *me)
        (job,) = until(waiting)
        asking.send_signal(signal.SIGINT)
        assert "Traceback" not in asking.communicate()[1]
        assert asking.returncode == 130
        for name in two:
            assert f"{job} was cancelled" in command("audit", *files_of(servers, name))

        asking = spawn("rules", *flags(RULES), *me)
        (job,) = until(waiting)
        asking.kill()
        asking.communicate()
        stopped = list(servers.processes.values())
        servers.stop()
        assert [process.returncode for process in stopped] == [0, 0, 0]
        servers.start("hub", *two)
        command("approve", job, *south)
        servers.wait(*two)
        for _ in range(2):
            command("jobs", job, *me, "-o", tmp_path / "later.json")
            assert same(load(tmp_path / "later.json"), rehearsed(two, RulesJob, RULES))
        assert f"{job}" in command("jobs", *me)
        assert "0 of 1 runs left" in command("budget", *south)


@pytest.mark.slow
def test_twenty_sites_send_no_more_each_than_three(tmp_path):
    sent = {}
    for count in (3, 20):
        folder = tmp_path / str(count)
        folder.mkdir()
        files = write_data(folder, [f"site{number}" for number in range(count)], rows=3000)
        with local_servers(folder, files, timeout=60) as servers:
            for job_type, keywords in [(RulesJob, RULES), (TreeJob, TREE)]:
                result = analyst(servers).run(job_type, keywords)
                assert same(result, rehearsed(files, job_type, keywords))
            sent[count] = max(result.run.bytes_sent.values())
    print(sent)
    assert sent[20] <= 1.5 * sent[3]


@pytest.mark.parametrize("jobs", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_the_hubs_memory_is_flat(running, jobs):
    servers, _ = running
    psutil = pytest.importorskip("psutil")
    hub, sizes = psutil.Process(servers.processes["hub"].pid), []
    for number in range(jobs):
        job_type, keywords = (TreeJob, TREE) if number % 5 == 0 else (RulesJob, RULES)
        analyst(servers).run(job_type, keywords)
        sizes.append(hub.memory_info().rss / 2**20)
    print(sizes[:: jobs // 10])
    assert max(sizes) < min(300, max(sizes[: jobs // 5]) + 15)
    assert hub.num_threads() < 12


def test_a_changed_file_is_read_again(running):
    servers, files = running
    keywords, path = {"data": "visits", "min_count": 30}, files["west"]["visits"]["source"]
    before = path.read_text()
    assert "gout" not in str(analyst(servers).run(ItemsetsJob, keywords).found.labels)
    path.write_text(before + "gout\n" * 30)
    try:
        assert "gout" in analyst(servers).run(ItemsetsJob, keywords).found.labels
    finally:
        path.write_text(before)


@pytest.mark.slow
def test_a_result_of_many_pieces_travels_once(tmp_path, background):
    files = {}
    for name in NAMES:
        (tmp_path / f"{name}.csv").write_text((",".join(f"item{n}" for n in range(19)) + "\n") * 2)
        files[name] = {"wide": {"source": tmp_path / f"{name}.csv", "layout": "baskets"}}
    with local_servers(tmp_path, files, start=False, reveal="exact") as servers:
        tunnel = Tunnel(background, servers.port)
        asking = ("itemsets", "--min-count=5", "-q", "--format=json", *files_of(servers, "analyst"))
        servers.start("hub", *NAMES)
        printed = spawn(*asking, env=os.environ | tunnel.environment).communicate()[0]
    assert len(json.loads(printed)["itemsets"]) == 2**19 - 1
    assert tunnel.carried < 1.1 * len(printed)
