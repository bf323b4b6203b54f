"""A Parquet file, or a folder of them, which may be partitioned as `year=2024/`."""

from functools import partial
from pathlib import Path

import polars as pl

from veilmine.data.readers.source import Frames, Source
from veilmine.data.streaming import check_unchanged, stamp
from veilmine.errors import InputError
from veilmine.options.reading import Reading

LARGE_CELLS = 40_000_000
"""A larger table is read a piece at a time."""
PIECE_CELLS = 11_000_000

_Stamps = dict[Path, tuple[int, int]]


def open_source(path: Path, reading: Reading) -> Source:
    path = path.resolve()
    files = _files(path) if path.is_dir() else [path]
    stamps = {file: stamp(file) for file in files}
    scan = _scan(files, path.is_dir())
    rows = scan.select(pl.len()).collect().item()
    width = max(len(scan.collect_schema()), 8)
    large = rows * width > LARGE_CELLS or reading.dask
    step = max(PIECE_CELLS // width if large else rows, 1)
    starts = range(0, max(rows, 1), step)
    return Frames([partial(_piece, stamps, scan, start, step) for start in starts])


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
    """Whole numbers in one file are floats in another, where pandas had a cell missing."""
    empty = (pl.scan_parquet(file, glob=False, hive_partitioning=False).clear() for file in files)
    rows = pl.scan_parquet(
        files,
        glob=False,
        hive_partitioning=partitioned,
        schema=pl.concat(empty, how="diagonal_relaxed").collect_schema(),
        cast_options=pl.ScanCastOptions(integer_cast=["upcast", "allow-float"]),
    )
    return rows.drop("__index_level_0__", strict=False)  # pandas' row numbers


def _piece(stamps: _Stamps, scan: pl.LazyFrame, start: int, rows: int) -> pl.DataFrame:
    for file, stamped in stamps.items():
        check_unchanged(file, stamped)
    return scan.slice(start, rows).collect()
