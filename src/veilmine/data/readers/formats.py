"""Chooses the reader for a source.

A reader is a module with `open_source(source, reading) -> Source`, imported only when it is used.
"""

import os
import re
from importlib import import_module
from pathlib import Path

from veilmine.data.readers.source import Source
from veilmine.errors import InputError, did_you_mean
from veilmine.options.reading import Reading

BY_SUFFIX = {
    ".arff": "arff",
    ".db": "sql",
    ".ods": "excel",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".sqlite": "sql",
    ".sqlite3": "sql",
    ".xls": "excel",
    ".xlsb": "excel",
    ".xlsm": "excel",
    ".xlsx": "excel",
}
"""Any other file is delimited text."""

_url = re.compile(r"([a-z][a-z0-9+]+):/|\bpassword *=", re.IGNORECASE).search
"""Also finds a connection string that is no URL, so that it is not echoed as a file's name."""


def open_source(source: object, reading: Reading) -> Source:
    if not isinstance(source, str | os.PathLike):
        reader = "memory"
    elif _url(os.fspath(source)):
        reader, source = "sql", os.fspath(source)
    else:
        source = Path(source).expanduser()
        reader = _file_reader(source, reading)
    return import_module(f"{__package__}.{reader}").open_source(source, reading)


def _file_reader(path: Path, reading: Reading) -> str:
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")]
        raise InputError(f"There is no such file.{did_you_mean(path.name, beside)}")
    if path.is_dir():
        return "parquet"
    return BY_SUFFIX.get(suffix(path), "text")


def suffix(path: Path) -> str:
    """`.csv` for both `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def site_name(source: object, index: int) -> str:
    """A file's stem, or else `site 1` for index 0. No part of a server's URL is used."""
    if isinstance(source, str | os.PathLike):
        text = os.fspath(source)
        if not _url(text) or text.startswith("sqlite"):
            return Path(text.removesuffix(".gz")).stem or f"site {index + 1}"
    return f"site {index + 1}"


def shown_name(source: object) -> str:
    """What messages call a source. A URL may hold a password anywhere, so it is never shown."""
    if not isinstance(source, str | os.PathLike):
        return "The data"
    return "The database" if _url(os.fspath(source)) else os.fspath(source)
