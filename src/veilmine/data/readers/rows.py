"""Which rows are records, and whose they are."""

import math
import re
from collections.abc import Callable

import polars as pl

from veilmine.data.readers.numerals import drops_digits, plain, with_numbers
from veilmine.errors import InputError
from veilmine.labels import MISSING, fold

_JOIN = "\x1f"
"""Parts the cells of an id that has several columns."""


def blank(frame: pl.DataFrame) -> pl.Series | None:
    """Which rows have nothing in them; or None, found quickly, if there is no such row."""
    rows = None
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):  # text is slower
        column = column if rows is None else column.gather(rows)
        empty = column.is_null()
        if column.dtype == pl.String:
            empty |= column.str.strip_chars_start() == ""
        rows = empty.arg_true() if rows is None else rows.filter(empty)
        if rows.is_empty():
            return None
    return None if rows is None else pl.repeat(False, frame.height, eager=True).scatter(rows, True)


def headers(frame: pl.DataFrame) -> pl.Series | None:
    """Which rows repeat the header, as where files were joined end to end; or None."""
    if frame.width < 2 or set(frame.dtypes) != {pl.String}:
        return None
    named = (column.str.strip_chars("\ufeff ").eq_missing(column.name) for column in frame)
    first = next(named)
    # Where a name is also a label of its column, such a row is a record.
    return first if first.any() and all(map(first.equals, named)) else None


def ends_with_totals(frame: pl.DataFrame) -> bool:
    """Whether the last row calls itself a total, and has the sum of some column."""
    if frame.height < 3:
        return False
    words = [
        cell for cell in frame.row(-1) if isinstance(cell, str) and re.search(r"[^\W\d]", cell)
    ]
    if len(words) != 1 or not re.fullmatch(r"(grand )?(totals?|sum):?", fold(words[0])):
        return False
    if any(c.dtype == pl.String and c[-1] == words[0] and words[0] in c[:-1] for c in frame):
        return False  # an ordinary label, as in a total knee replacement
    columns = [column for column in with_numbers(frame, None) if column.dtype.is_numeric()]
    return any(c[-1] and math.isclose(c[:-1].sum(), c[-1], rel_tol=1e-4) for c in columns)


def identities(frame: pl.DataFrame, place: Callable[[int], str]) -> pl.Series:
    """Each row's id as canonical text: 17850.0 is 17850, but 007 is not 7."""
    parts = []
    for column in frame:
        text = column.cast(pl.String) if column.dtype.is_decimal() else plain(column)
        if drops_digits(text):
            raise InputError(f"The ids in {column.name!r} are too long for floats. Use text.")
        text = text.cast(pl.String)
        if not column.dtype.is_integer():
            text = folded(text).str.replace(r"^(-?[0-9]+)[.,]00?$", "${1}")
        empty = text.is_null() | text.is_in(MISSING)
        if empty.any():
            raise InputError(
                f"Column {column.name!r} is empty on {place(empty.arg_true()[0])}, or says NA. "
                "Fill it in, or leave such rows out with --where."
            )
        parts.append(text)
    return pl.select(pl.concat_str(parts, separator=_JOIN).alias("id")).to_series()


def folded(text: pl.Series) -> pl.Series:
    """`labels.fold` of each cell. Only those that are not ASCII go through Python."""
    text = text.str.strip_chars()
    wide = text.filter(text.str.len_bytes() != text.str.len_chars()).unique()
    if len(wide):
        text = text.replace(wide, [fold(cell) for cell in wide])
    return text.str.to_lowercase()


def refuse_repeats(ids: pl.Series, place: Callable[[int], str]) -> None:
    if ids.n_unique() < len(ids):
        second = (~ids.is_first_distinct()).arg_true()[0]
        first = (ids == ids[second]).arg_true()[0]
        raise InputError(
            f"The same id is on {place(first)} and {place(second)}. Give each record one row, or "
            "keep the first of each by naming the id in --person-column too."
        )
