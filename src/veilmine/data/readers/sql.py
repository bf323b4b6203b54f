"""The rows of a SQL query, from SQLite or PostgreSQL. The connection is read-only."""

import re
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from veilmine.data.readers.header import distinct_names
from veilmine.data.readers.memory import column_of
from veilmine.data.readers.source import Frames, Source, first_line
from veilmine.errors import InputError, missing_extra
from veilmine.options.reading import Reading

_NOT_HERE = "Take the password out of the URL, and put it in ~/.pgpass or in PGPASSWORD."


def open_source(source: str | Path, reading: Reading) -> Source:
    if not reading.query:
        raise InputError("Say what to read from it, as in --query 'SELECT * FROM visits'.")
    if isinstance(source, Path):
        return _sqlite(source, reading.query)
    scheme, _, rest = source.partition("://")
    kind = scheme.partition("+")[0].lower()  # SQLAlchemy's URLs name a driver too
    if kind == "sqlite":
        return _sqlite(Path(rest.removeprefix("/")), reading.query)
    if kind in ("postgresql", "postgres"):
        return _postgresql(f"postgresql://{rest}", reading.query, typed=source in sys.argv)
    raise InputError("A URL starts with postgresql:// or sqlite:///. Save other data as a file.")


def _sqlite(path: Path, query: str) -> Source:
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            return _rows(database.execute(query))
    except sqlite3.Error as error:
        raise InputError(f"SQLite says: {error}. Check the path and --query.") from None


def _postgresql(url: str, query: str, typed: bool) -> Source:
    try:
        import psycopg
    except ImportError:
        raise missing_extra("PostgreSQL", "postgres") from None
    try:
        # A bare @ or / would make part of a password into a host, which errors then quote.
        if not re.fullmatch(r"postgresql://([^@/]*@)?[^@]*", url):
            raise psycopg.ProgrammingError
        settings = psycopg.conninfo.conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        raise InputError(
            f"Its URL is not like postgresql://USER@HOST:PORT/DATABASE. {_NOT_HERE}"
        ) from None
    if typed and settings.keys() & {"password", "sslpassword"}:
        raise InputError(f"Every user of this machine can read a command line. {_NOT_HERE}")
    try:
        with psycopg.connect(url, connect_timeout=settings.get("connect_timeout", 15)) as database:
            database.read_only = True
            return _rows(database.execute(query.encode()))
    except psycopg.Error as error:
        raise InputError(
            f"PostgreSQL says: {first_line(error)}. Check the URL, --query, and the password in "
            "~/.pgpass or PGPASSWORD."
        ) from None


def _rows(cursor: Any) -> Source:
    if not cursor.description:
        raise InputError("--query gives no rows. It should start with SELECT.")
    names = distinct_names(column[0] for column in cursor.description)
    columns = list(zip(*cursor.fetchall(), strict=True)) or [()] * len(names)
    return Frames.of(pl.DataFrame(list(map(column_of, names, columns))))
