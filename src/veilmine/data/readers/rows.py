"""Chooses rows: by a filter, and by the columns that identify a record or a person."""

from collections.abc import Callable

import polars as pl

from veilmine.data.readers.header import find_columns
from veilmine.data.readers.numerals import plain, with_numbers
from veilmine.errors import InputError
from veilmine.labels import MISSING, fold
from veilmine.options.reading import Reading

_JOIN = "\x1f"
"""Parts the cells of an id that has several columns."""


def blank(frame: pl.DataFrame) -> pl.Series | None:
    """Which rows have nothing in them; or None, found quickly, if there is no such row."""
    rows = None
    for column in frame:
        column = column if rows is None else column.gather(rows)
        empty = column.is_null()
        if column.dtype == pl.String:
            empty |= column.str.strip_chars_start() == ""
        rows = empty.arg_true() if rows is None else rows.filter(empty)
        if rows.is_empty():
            return None
    return None if rows is None else pl.repeat(False, frame.height, eager=True).scatter(rows, True)


def passing(frame: pl.DataFrame, sql: str, option: str, reading: Reading) -> pl.Series:
    """Which rows pass a SQL expression. One whose answer is unknown does not."""
    try:
        test = pl.sql_expr(sql)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{option} is not a SQL expression: {first_line(error)}") from None
    names = list(dict.fromkeys(test.meta.root_names()))
    cells = [frame[find_columns([n], frame.columns, option)[0]].alias(n) for n in names]
    texts = [_trimmed(column) for column in cells]
    typed = [_typed(column, reading) for column in texts]
    problem = None
    # A code such as 250 looks like a number, but the filter may well treat it as text.
    for columns in (typed, texts):
        try:
            answer = pl.DataFrame(columns or frame[:, :1]).with_columns(test.alias("\0"))["\0"]
        except pl.exceptions.PolarsError as error:
            problem = problem or first_line(error)
            continue
        if answer.dtype != pl.Boolean:
            raise InputError(f"{option} must be true or false of a row, like age >= 18.")
        return answer.fill_null(False)
    raise InputError(
        f"{option} cannot be applied: {problem}. A column that it compares with a number must "
        "hold only numbers, and dates need --date-format unless they are like 2024-12-31."
    )


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def _trimmed(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    column = column.cast(pl.String).str.strip_chars()
    return column.set(column.str.to_lowercase().is_in(MISSING), None)


def _typed(column: pl.Series, reading: Reading) -> pl.Series:
    if column.dtype != pl.String or column.null_count() == len(column):
        return column
    for form in filter(None, [reading.date_format, "%Y-%m-%d", "%F %T%.f", "%FT%T%.f"]):
        try:
            dates = column.str.to_datetime(form, strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"--date-format cannot be {form!r}: {first_line(error)}.") from None
        if form != reading.date_format and not column.str.contains(r"^\d{4}-").any():
            break
        odd = column.filter(dates.is_null()).drop_nulls()
        if odd.is_empty():
            return dates if (dates.dt.truncate("1d") != dates).any() else dates.dt.date()
        if dates.null_count() < len(dates):
            raise InputError(
                f"Column {column.name!r} holds {odd[0]!r}, which is not a date like {form}. "
                "Mend the cell, or --date-format."
            )
    # As text, 31/01/2020 would sort after 01/01/2024, and a filter would go wrong unseen.
    if column.str.contains(r"^(\d{1,2}[/.-]\w{1,3}[/.-]\d{4}|\d{1,4}/\d\d?/\d\d?)\b").all():
        raise InputError(
            f"Column {column.name!r} holds dates such as {column.drop_nulls()[0]!r}. "
            "Say how they are written, as in --date-format %d/%m/%Y."
        )
    return with_numbers(column.to_frame(), reading.decimal).to_series()


def identities(frame: pl.DataFrame, place: Callable[[int], str]) -> pl.Series:
    """Each row's id as canonical text: 17850.0 is 17850, but 007 is not 7."""
    parts = []
    for column in frame:
        text = column.cast(pl.String) if column.dtype.is_decimal() else plain(column)
        if text.dtype.is_float() and (text.fill_nan(None).abs() >= 2**53).any():
            raise InputError(f"The ids in {column.name!r} are too long for floats. Use text.")
        text = text.cast(pl.String)
        if not column.dtype.is_integer():
            text = _folded(text).str.replace(r"^(-?[0-9]+)[.,]00?$", "${1}")
        empty = text.is_null() | text.is_in(MISSING)
        if empty.any():
            raise InputError(
                f"Column {column.name!r} is empty on {place(empty.arg_true()[0])}. "
                "Fill it in, or leave such rows out with --where."
            )
        parts.append(text)
    return pl.select(pl.concat_str(parts, separator=_JOIN).alias("id")).to_series()


def _folded(text: pl.Series) -> pl.Series:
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
