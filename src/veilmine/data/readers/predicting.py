"""Reads the rows that a tree is to predict, all of them and in order."""

from collections.abc import Sequence

import polars as pl
from msgspec.structs import replace

from veilmine.data.readers.formats import open_source, shown_name
from veilmine.data.readers.numerals import Points, holds_cells
from veilmine.data.readers.read import blaming, grouping_of, whole
from veilmine.data.readers.rows import blank, headers
from veilmine.data.readers.shape import Shaper, Tally, conformed
from veilmine.errors import InputError
from veilmine.labels import fold
from veilmine.options.reading import Reading


def read_frame(source: object, reading: Reading) -> pl.DataFrame:
    """A table with its cells as they were written."""
    return _written(source, reading)[0]


def understand(
    source: object, reading: Reading, needed: Sequence[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table as written; and as a tree saw it, with names, groups, dates and numbers."""
    written, points = _written(source, reading)
    frame = written.drop(column.name for column in written if not holds_cells(column))
    # Options may name columns that only training had, such as the target.
    own = set(map(fold, frame.columns))
    rename = {old: new for old, new in reading.rename.items() if fold(old) in own}
    frame = conformed(frame, replace(reading, rename=rename))
    try:  # any column may show the decimal mark
        return written, _cells(frame, reading, points)
    except InputError:
        others = (name for name in frame.columns if fold(name) not in map(fold, needed))
        return written, _cells(frame.drop(others), reading, points)


def _written(source: object, reading: Reading) -> tuple[pl.DataFrame, Points]:
    with blaming(shown_name(source)):
        opened = open_source(source, reading)
        frame = whole(opened.frames("table"))
        for find in (blank, headers) if opened.has_blank_rows else ():
            if (rows := find(frame)) is not None:
                frame = frame.filter(~rows)
        return frame, opened.points


def _cells(frame: pl.DataFrame, reading: Reading, points: Points) -> pl.DataFrame:
    mapped = tuple(name for name in reading.map_column if fold(name) in map(fold, frame.columns))
    grouping = None if reading.map_column and not mapped else grouping_of(reading, None)
    shaper = Shaper("table", replace(reading, map_column=mapped), None, grouping, points)
    return shaper.cells(frame, Tally())
