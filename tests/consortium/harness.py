"""Data, and ways to run a consortium's parties, for the tests in this folder."""

import asyncio
import random
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from threading import Thread

from typer.testing import CliRunner

from veilmine.cli.consortium import app
from veilmine.consortium import connect
from veilmine.consortium.holdings import gather
from veilmine.consortium.hub import run_hub
from veilmine.consortium.local import local_servers
from veilmine.consortium.seat import Settings
from veilmine.consortium.site import serve_site
from veilmine.data.readers import read
from veilmine.options import Reading, TreeJob, build
from veilmine.runs.rehearsal import rehearse

NAMES = ("north", "south", "west")
ITEMS = ("asthma", "inhaler", "diabetes", "insulin", "statin", "aspirin", "eczema", "migraine")
RULES = {"data": "visits", "min_support": "0.073", "min_confidence": "0.31"}
TREE = {"data": "patients", "target": "outcome", "max_depth": 3}


def write_data(folder, names=NAMES, rows=300):
    """Each site's baskets and table, as `local_servers` takes them."""
    rng, files = random.Random(1), {}
    for name in names:
        baskets, table = [], ["systolic,smoking,postcode,outcome"]
        for _ in range(rows // len(names)):
            basket = set(rng.sample(ITEMS, rng.randint(1, 3)))
            basket |= {"insulin"} if "diabetes" in basket else set()
            baskets.append(",".join(sorted(basket)))
            pressure, smoking = rng.randint(90, 180), rng.choice(["never", "daily"])
            ill = pressure + 30 * (smoking == "daily") + rng.gauss(0, 10) > 150
            outcome = "relapsed" if ill else "recovered"
            table.append(f"{pressure},{smoking},{rng.choice('ABC')}x,{outcome}")
        visits, patients = folder / f"{name}-visits.csv", folder / f"{name}-patients.csv"
        visits.write_text("\n".join(baskets) + "\n")
        patients.write_text("\n".join(table) + "\n")
        files[name] = {
            "visits": {"source": visits, "layout": "baskets"},
            "patients": {"source": patients, "layout": "table"},
        }
    return files


def rehearsed(files, job_type, keywords, **limits):
    """The answer that the network must give."""
    datasets = {}
    for name, sources in files.items():
        options = dict(sources[keywords["data"]])
        source = options.pop("source")
        datasets[name] = read(source, build(Reading, options), table=job_type is TreeJob)
    limits = {"reveal": "patterns", "min_rows": 5} | limits
    return rehearse(datasets, build(job_type, limits | keywords | {"data": None}))


def same(result, other):
    return len(result.to_polars()) > 0 and result.to_polars().equals(other.to_polars())


def analyst(servers, name="analyst"):
    return connect(servers.folder / "consortium.toml", servers.folder / f"{name}.key")


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


def files_of(servers, name):
    return [f"--consortium={servers.folder}/consortium.toml", f"--key={servers.folder / name}.key"]


def command(*arguments):
    """A consortium command's output, run in this process."""
    outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


def spawn(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "veilmine", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def flags(keywords):
    return [f"--{name.replace('_', '-')}={value}" for name, value in keywords.items()]


class Background:
    """An event loop on a thread, with tasks by name."""

    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self.tasks = {}
        self._thread = Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(120)

    def start(self, name, coroutine):
        async def start():
            self.tasks[name] = asyncio.create_task(coroutine)

        self.call(start())

    def stop(self, *names):
        async def stop():
            for name in names or reversed(list(self.tasks)):
                task = self.tasks.pop(name)
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task

        self.call(stop())

    def close(self):
        self.stop()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()


class Parties(Background):
    """The hub and the sites in this process, over real sockets, so that a test can change them."""

    def __init__(self, servers):
        super().__init__()
        self.folder = servers.folder
        self._hub_file = servers.arguments["hub"][1].partition("=")[2]

    def hub(self):
        self.start("hub", run_hub(self._hub_file, self.folder / "hub.key"))

    def site(self, name, **settings):
        if name in self.tasks:
            self.stop(name)
        holdings = gather(None, (), self.folder / f"{name}.toml", {})
        files = self.folder / "consortium.toml", self.folder / f"{name}.key"
        self.start(name, serve_site(Settings(*files, holdings, **settings)))


@contextmanager
def in_process(folder, files, settings=None, **agreement):
    with local_servers(folder, files, start=False, **agreement) as servers:
        parties = Parties(servers)
        try:
            parties.hub()
            for name in files:
                parties.site(name, **(settings or {}).get(name, {}))
            yield parties
        finally:
            parties.close()
