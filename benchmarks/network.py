"""The hub and three sites as processes on loopback, against a rehearsal of the same job.

Both have read their data already, and have the same row bound. Our time is the analyst's, from
dialling to the checked result, and the peak memory is the largest site's. The delay is a relay
between each site and the hub.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.baskets import Shop
from benchmarks.frames import Study, dealt
from benchmarks.measure import Measured, best, peak_memory
from benchmarks.private import findings, with_traffic
from benchmarks.settings import Settings
from benchmarks.table import Table, show_time
from tests.consortium.harness import NAMES, Background, analyst
from tests.consortium.tunnel import Tunnel
from veilmine.consortium.local import Servers, local_servers
from veilmine.data.readers import read
from veilmine.options import ItemsetsJob, Reading, TreeJob, build
from veilmine.runs.rehearsal import rehearse

_DELAY = 0.04
"""Seconds, there and back."""
_TERMS = {"reveal": "exact", "min_rows": 20, "max_rows": 2**17 - 1}


def _files(folder: Path, data: Shop | Study) -> dict[str, Path]:
    if isinstance(data, Shop):
        suffix, texts = ".dat", ["\n".join(map(" ".join, site)) for site in data.sites()]
    else:
        suffix, texts = ".csv", [site.to_csv(index=False) for site in dealt(data.frames()[0])]
    files = {name: folder / f"{name}{suffix}" for name in NAMES}
    for path, text in zip(files.values(), texts, strict=True):
        path.write_text(text)
    return files


def _timed(mine) -> Measured:
    mine()  # the first job also reads the files, and imports the miners
    measured, result = best(mine, cap=0)  # an alarm would leave the servers running
    return with_traffic(Measured(measured.seconds, answer=findings(result)), result)


@contextmanager
def _relayed(servers: Servers) -> Iterator[Tunnel]:
    with closing(Background()) as background:
        tunnel = Tunnel(background, servers.port)
        servers.stop(*NAMES)
        servers.environments = dict.fromkeys(NAMES, tunnel.environment)
        servers.start(*NAMES)
        servers.wait(*NAMES)
        yield tunnel
        servers.stop()


def _compare(table: Table, work: str, folder: Path, files: dict[str, Path], job_type, options):
    datasets = {n: read(path, Reading(), table=job_type is TreeJob) for n, path in files.items()}
    rehearsal = _timed(partial(rehearse, datasets, build(job_type, options | _TERMS)))
    with local_servers(folder, files, **_TERMS) as servers:
        ask = partial(analyst(servers).run, job_type, options)
        direct = _timed(ask)
        direct.memory = max(peak_memory(servers.processes[name].pid) for name in NAMES)
        table.race(work, direct, "the rehearsal", rehearsal, 1 / 2)
        with _relayed(servers) as tunnel:
            near = _timed(ask)
            tunnel.delay = _DELAY / 2
            far, result = best(ask, cap=0)
            hub = peak_memory(servers.processes["hub"].pid)
    added, waits = far.seconds - near.seconds, result.run.rounds * _DELAY
    delayed = f"{work}: time added by {show_time(_DELAY)} of delay"
    if not table.failed(delayed, rehearsal, Measured(answer=findings(result))):
        table.race(delayed, Measured(added), "rounds × delay", Measured(waits), 1 / 1.3)
    table.memory(f"{work}: the hub's peak memory", hub, 3e8)


def run(table: Table, settings: Settings) -> None:
    shop = Shop("retail", settings.quick)
    study = Study("adult", max_depth=2 if settings.quick else 6, min_rows=_TERMS["min_rows"])
    for data, job_type, options in (
        (shop, ItemsetsJob, {"min_support": shop.support}),
        (study, TreeJob, study.options),
    ):
        if settings.wants(table, work := str(data), public=True):
            with TemporaryDirectory() as name:
                _compare(table, work, Path(name), _files(Path(name), data), job_type, options)
