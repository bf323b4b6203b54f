"""Readers and exports.

A reader's time runs to a site's table, checked and ready to count. Its peer only loads the file.
"""

import gzip
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.baskets import Shop
from benchmarks.measure import Measured, best, ours
from benchmarks.rules import CONFIDENCE
from benchmarks.settings import Settings
from benchmarks.table import Table

_QUERY = "SELECT * FROM records"
_ROWS = {".csv": 10**6, ".csv.gz": 10**6, ".parquet": 10**6}
_ROWS |= {".sqlite": 10**5, ".arff": 10**5, ".xlsx": 2 * 10**4}


def _records(rows: int) -> pl.DataFrame:
    from benchmarks.frames import categories

    return pl.from_pandas(categories(rows).round(3))


def _write(frame: pl.DataFrame, path: Path) -> None:
    match path.suffix:
        case ".csv":
            frame.write_csv(path)
        case ".gz":
            path.write_bytes(gzip.compress(frame.write_csv().encode(), 1))
        case ".parquet":
            frame.write_parquet(path)
        case ".xlsx":
            frame.write_excel(path)
        case ".sqlite":
            with closing(sqlite3.connect(path)) as database:
                frame.to_pandas().to_sql("records", database, index=False)
        case ".arff":
            kinds = {n: "numeric" if k.is_numeric() else "string" for n, k in frame.schema.items()}
            header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
            path.write_text(f"@relation r\n{header}@data\n{frame.write_csv(include_header=False)}")


def _load(path: Path) -> int:
    """The number of rows, by the library that one would reach for."""
    if path.suffix == ".arff":
        import arff

        return len(arff.loads(path.read_text())["data"])
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database:
            return len(pl.read_database(_QUERY, database))
    readers = {".parquet": pl.read_parquet, ".xlsx": pl.read_excel}
    return len(readers.get(path.suffix, pl.read_csv)(path))


def loading(path: Path) -> Measured:
    measured, measured.answer = best(partial(_load, path))
    return measured


def reading(path: Path) -> Measured:
    from veilmine.data.readers import read
    from veilmine.options import Reading

    options = Reading(query=_QUERY if path.suffix == ".sqlite" else None)
    measured, measured.answer = best(lambda: read(path, options, table=True).rows)
    return measured


def exporting(shop: Shop, folder: Path) -> tuple[int, Measured, dict[str, Measured]]:
    """One process makes the rules once, so no export has a peak memory of its own."""
    from veilmine import association_rules
    from veilmine.results.exports import MODULES

    rules = association_rules(shop.sites(), shop.support, CONFIDENCE)
    times = {
        suffix: Measured(best(partial(rules.save, folder / f"rules{suffix}"))[0].seconds)
        for suffix in MODULES
    }
    to_csv = partial(rules.to_pandas().to_csv, folder / "pandas.csv", index=False)
    return len(rules), best(to_csv)[0], times


def run(table: Table, settings: Settings) -> None:
    with TemporaryDirectory() as folder:
        for suffix, rows in _ROWS.items():
            rows = settings.rows(rows)
            if settings.wants(table, work := f"Reading {rows:,} rows of `{suffix}`"):
                _write(_records(rows), path := Path(folder, f"records{suffix}"))
                name = "liac-arff" if suffix == ".arff" else "Polars"
                target = 1 / 2 if suffix == ".csv" else None
                table.race(work, ours(reading, path), name, ours(loading, path), target)
        if settings.wants(table, work := "Exporting rules", public=True):
            shop = Shop("chess" if settings.quick else "T10I4D100K", settings.quick)
            if not table.failed(work, found := ours(exporting, shop, Path(folder))):
                count, theirs, times = found
                for suffix, mine in times.items():
                    work = f"Exporting {count:,} rules as `{suffix}`"
                    table.race(work, mine, "pandas' `to_csv`", theirs, 1 / 2)
