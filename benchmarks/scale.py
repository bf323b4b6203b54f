"""A tree of depth 6 on ten numeric columns of Parquet. The hub and each site are processes.

The files take about 5 GB of the temporary folder, until the run ends.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.frames import TARGET, numbers
from benchmarks.measure import Measured, peak_memory
from benchmarks.private import with_traffic
from benchmarks.settings import Settings
from benchmarks.table import Table
from veilmine import DecisionTree, connect
from veilmine.consortium.local import local_servers

_FILES = 100


def run(table: Table, settings: Settings) -> None:
    rows = 3_000_000 if settings.quick else 100_000_000
    with TemporaryDirectory() as name:
        folder = Path(name)
        sites = {site: folder / site for site in ("north", "south", "west")}
        for number in range(_FILES):
            frame = pl.from_pandas(numbers(rows // _FILES, seed=2 + number))
            path = [*sites.values()][number % 3] / f"{number}.parquet"
            frame.cast({pl.Float64: pl.Float32}).write_parquet(path, compression="lz4", mkdir=True)
        start = time.perf_counter()
        with local_servers(folder / "consortium", sites, reveal="exact") as servers:
            table.time("Starting the hub and the sites", Measured(time.perf_counter() - start))
            consortium = connect(servers.folder / "consortium.toml", servers.folder / "analyst.key")
            start = time.perf_counter()
            tree = DecisionTree(max_depth=6).fit(consortium, TARGET).tree_
            measured = with_traffic(Measured(time.perf_counter() - start), tree)
            peaks = {name: peak_memory(each.pid) for name, each in servers.processes.items()}
    if (counted := sum(path.rows for path in tree.paths() if path.rows)) < 0.99 * rows:
        measured.error = f"the leaves hold only {counted:,} rows"
    table.time(f"{rows:,} rows over three sites", measured)
    table.line("Held-out accuracy", f"{tree.evaluate(numbers(100_000, seed=1)).accuracy:.1%}")
    for name, peak in peaks.items():
        table.memory(f"Peak memory: {name}", peak, 3e8 if name == "hub" else 2e9)
