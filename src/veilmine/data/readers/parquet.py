"""A Parquet file, or a folder of them, which may be partitioned as `year=2024/`."""

from functools import partial
from pathlib import Path

import polars as pl

from veilmine.data.readers.source import Frames, Source
from veilmine.errors import InputError
from veilmine.options.reading import Reading

LARGE_CELLS = 40_000_000
"""A larger table is read a piece at a time."""
PIECE_CELLS = 11_000_000


def open_source(path: Path, reading: Reading) -> Source:
    path = path.resolve()
    files = _files(path) if path.is_dir() else [path]
    scan = partial(_scan, files, path.is_dir())
    rows = scan().select(pl.len()).collect().item()
    width = max(len(scan().collect_schema()), 1)
    large = rows * width > LARGE_CELLS or reading.dask
    step = max(PIECE_CELLS // max(width, 8) if large else rows, 1)
    return Frames([partial(_piece, scan, at, step) for at in range(0, max(rows, 1), step)])


def _files(folder: Path) -> list[Path]:
    """Spark and Hive keep their bookkeeping under names that start with `_` or `.`."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in (".parquet", ".pq")
        and file.is_file()
        and not any(name.startswith(("_", ".")) for name in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError("It is a folder with no .parquet file. Name each site's file instead.")
    return files


def _scan(files: list[Path], partitioned: bool) -> pl.LazyFrame:
    rows = pl.scan_parquet(files, glob=False, hive_partitioning=partitioned)
    return rows.drop("__index_level_0__", strict=False)  # pandas' row numbers


def _piece(scan: "partial[pl.LazyFrame]", start: int, rows: int) -> pl.DataFrame:
    return scan().slice(start, rows).collect()
