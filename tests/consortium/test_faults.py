"""Killing, freezing or cutting off a party at a seeded point of a job."""

import os
import random
import signal
import time
from itertools import product

import pytest

from tests.consortium.harness import (
    NAMES,
    TREE,
    analyst,
    command,
    files_of,
    flags,
    rehearsed,
    same,
    spawn,
    until,
)
from tests.consortium.tunnel import Tunnel
from veilmine.consortium.local import local_servers
from veilmine.errors import PartyError
from veilmine.options import TreeJob
from veilmine.results import load

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGSTOP")
EVERY_FAULT = list(product(("kill", "freeze", "cut"), (*NAMES, "hub", "analyst")))


class Trial:
    def __init__(self, servers, files, background):
        self.servers = servers
        self.tunnels = {name: Tunnel(background, servers.port) for name in (*NAMES, "analyst")}
        servers.environments = {name: self.tunnels[name].environment for name in NAMES}
        servers.start("hub", *NAMES)
        self.expected = rehearsed(files, TreeJob, TREE)
        self.succeed()
        self.job_bytes = self.tunnels["south"].carried

    def succeed(self):
        assert all(process.poll() is None for process in self.servers.processes.values())
        until(lambda: "offline" not in analyst(self.servers).status(wait=60).values())
        assert same(analyst(self.servers).run(TreeJob, TREE), self.expected)

    def suffer(self, fault, victim, share):
        """Returns the seconds from the fault to the analyst's exit."""
        servers, output = self.servers, self.servers.folder / "tree.json"
        asking = spawn(
            *("tree", *flags(TREE), *files_of(servers, "analyst"), "-o", output),
            env=os.environ | self.tunnels["analyst"].environment,
        )
        process = servers.processes.get(victim, asking)
        cut = list(self.tunnels.values()) if victim == "hub" else [self.tunnels[victim]]
        struck = []

        def strike():
            struck.append(time.monotonic())
            if fault == "cut":
                for tunnel in cut:
                    tunnel.cut = True
            else:
                process.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGSTOP)

        south = self.tunnels["south"]
        south.alarm = (south.carried + share * self.job_bytes, strike)
        until(lambda: struck)
        if victim == "analyst":
            job = until(lambda: [j for j in analyst(servers).jobs()[-1:] if j.stage == "done"])[0]
            assert same(analyst(servers).result(job.job), self.expected)
            asking.send_signal(signal.SIGCONT)
        errors = asking.communicate(timeout=60)[1]
        seconds = time.monotonic() - struck[0]
        if asking.returncode == 0:  # the job had no more need of the victim
            assert same(load(output), self.expected)
            output.unlink()
        elif victim != "analyst":
            assert asking.returncode == 4, errors
            assert victim in errors.splitlines()[-1]
            for other in set(NAMES) - {victim}:
                until(lambda other=other: victim in self.last_entry(other))
        assert not list(servers.folder.glob("*tree.json*"))

        for tunnel in cut:
            tunnel.cut = False
        if fault == "freeze":
            process.send_signal(signal.SIGCONT)
        elif fault == "kill" and victim != "analyst":
            servers.stop(victim)
            servers.start(victim)
        self.succeed()
        for name in NAMES:
            assert "entries hold" in command("audit", *files_of(servers, name))
        return seconds, asking.returncode

    def last_entry(self, name):
        return command("audit", *files_of(self.servers, name)).splitlines()[-3]


def test_a_fault_of_each_kind(files, tmp_path, background):
    with local_servers(tmp_path, files, start=False, timeout=2) as servers:
        trial = Trial(servers, files, background)
        for fault, victim, share in [
            ("kill", "north", 0.2),
            ("freeze", "south", 0.5),
            ("cut", "west", 0.05),
            ("kill", "hub", 0.4),
        ]:
            assert trial.suffer(fault, victim, share)[1] == 4


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_fifty_faults(files, tmp_path, background):
    rng = random.Random(50)
    with local_servers(tmp_path, files, start=False) as servers:
        trial = Trial(servers, files, background)
        for fault, victim in rng.sample(EVERY_FAULT * 4, 50):
            share = 0.01 + 0.97 * rng.random() ** 2
            print(fault, victim, round(share, 2), trial.suffer(fault, victim, share), flush=True)


def test_a_site_that_never_starts_is_named(files, tmp_path):
    with local_servers(tmp_path, files, start=False) as servers:
        with pytest.raises(PartyError, match=r"The hub at .* cannot be reached"):
            analyst(servers).run(TreeJob, TREE, wait=0)
        servers.start("hub")
        servers.wait("hub")
        with pytest.raises(PartyError, match="sites north, south and west did not come online"):
            analyst(servers).run(TreeJob, TREE, wait=0.3)
