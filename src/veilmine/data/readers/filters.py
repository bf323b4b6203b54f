"""Chooses rows by a SQL expression, whatever way a site writes its numbers and dates."""

import re
from itertools import islice, product

import polars as pl

from veilmine.data.cells import is_missing
from veilmine.data.readers.header import find_columns
from veilmine.data.readers.numerals import Points, plain, with_numbers
from veilmine.data.readers.rows import folded
from veilmine.data.readers.source import first_line
from veilmine.errors import InputError
from veilmine.labels import fold
from veilmine.options.reading import Reading

_LITERAL = re.compile(r"(\b(?:date|timestamp)\s*)?'((?:[^']|'')*)'", re.IGNORECASE)
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n"), False)
_ISO = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
_ISO_FORMATS = ("%Y-%m-%d", "%F %T%.f", "%FT%T%.f", "%F %R")
_OTHER_DATE = r"^(\d{1,2}[/. -](\d\d?|[A-Za-z]{3})[/. -]\d{4}|\d{1,4}/\d\d?/\d\d?)\b"
_ATTEMPTS = 256
_HEAD = 200


def passing(
    frame: pl.DataFrame, sql: str, option: str, reading: Reading, points: Points
) -> pl.Series:
    """Which rows pass. One whose answer is unknown does not."""
    try:
        test = pl.sql_expr(_LITERAL.sub(_dated, sql))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{option} is not a SQL expression: {first_line(error)}.") from None
    literals = {fold(text): text for _, text in _LITERAL.findall(sql)}
    choices = []
    for name in dict.fromkeys(test.meta.root_names()):
        column = frame[find_columns([name], frame.columns, option)[0]]
        meanings = _meanings(column, literals, reading, points)
        if _meets_truth(name, sql):  # as text, TRUE would not equal true
            meanings.sort(key=lambda meaning: meaning.dtype != pl.Boolean)
        choices.append([meaning.alias(name) for meaning in meanings])
    problem, answered = None, False
    # Only the expression can tell whether 250 is a number or a code, so try each in turn.
    for columns in islice(product(*choices), _ATTEMPTS):
        rows = pl.DataFrame(list(columns) or [pl.int_range(frame.height, eager=True)])
        try:
            answer = rows.with_columns(test.alias(rows.columns[0])).to_series()
        except pl.exceptions.PolarsError as error:
            problem = problem or first_line(error)
            continue
        if answer.dtype == pl.Boolean:
            return answer.fill_null(False)
        answered = True
    if answered:
        raise InputError(f"{option} must be true or false of a row, like age >= 18.")
    raise InputError(
        f"{option} cannot be applied: {problem}. A column that it compares with a number must "
        "hold only numbers, and dates need --date-format unless they are like 2024-12-31."
    )


def _meets_truth(column: str, sql: str) -> bool:
    name, between = rf'"?(?<!\w){re.escape(column)}(?!\w)"?', r"(?:[\s=<>!()]|\b(?:is|not|in)\b)+"
    pattern = rf"{name}{between}(true|false)\b|\b(true|false){between}{name}"
    return bool(re.search(pattern, sql, re.IGNORECASE))


def columns_in(sql: str) -> set[str]:
    """The folded names of the columns that a filter reads; none, if it is not one."""
    try:
        return set(map(fold, pl.sql_expr(sql).meta.root_names()))
    except pl.exceptions.PolarsError:
        return set()


def with_iso_dates(frame: pl.DataFrame, form: str | None) -> pl.DataFrame:
    """Respells each column of dates in the stated form, so that it meets other sites' dates."""
    for column in frame if form else ():
        if column.dtype == pl.String or column.dtype.is_integer():
            if not _parsed(_present(column.drop_nulls().head(_HEAD)), form).count():
                continue
            dates = _parsed(text := _present(column), form)
            odd = text.filter(dates.is_null() | (dates.dt.year() < 100)).drop_nulls()
            if not len(odd):
                frame = frame.with_columns(plain(dates))
            elif column.dtype == pl.String and 2 * dates.count() > text.count():
                raise InputError(
                    f"Column {column.name!r} holds dates, and {odd[0]!r} is not like {form}. "
                    "Mend the cell, or --date-format; %y is a year of two digits."
                )
    return frame


def _present(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars().set(is_missing(column), None)


def _parsed(text: pl.Series, form: str | None) -> pl.Series:
    try:
        return text.str.to_datetime(form, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"--date-format cannot be {form!r}: {first_line(error)}.") from None


def _dated(literal: re.Match[str]) -> str:
    """Polars compares a date only with a literal that is marked as one."""
    iso = not literal[1] and _ISO.fullmatch(literal[2])
    return f"{'TIMESTAMP' if iso[1] else 'DATE'} {literal[0]}" if iso else literal[0]


def _meanings(
    column: pl.Series, literals: dict[str, str], reading: Reading, points: Points
) -> list[pl.Series]:
    """The column as each type that it could have, the likeliest first."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return [column, column.cast(pl.String)]
    text = _present(column)
    keys = folded(text)
    if text.null_count() == len(text):
        kinds = (pl.String, pl.Float64, pl.Date, pl.Boolean)
        return [pl.Series([None], dtype=kind).new_from_index(0, len(text)) for kind in kinds]
    if (dates := _dates(text, reading.date_format)) is not None:
        return [dates, dates.cast(pl.String)]
    truths = keys.replace_strict(_TRUTHS, default=None)
    # As everywhere else, `f` meets 'F'.
    met = keys.replace_strict(literals, default=text, return_dtype=pl.String) if literals else text
    meanings = [*_numbers(text, reading, points), met]
    return [*meanings, truths] if truths.count() == text.count() else meanings


def _numbers(text: pl.Series, reading: Reading, points: Points) -> list[pl.Series]:
    cells = with_numbers(text.to_frame(), reading.decimal, points).to_series()
    numbers = cells if cells.dtype.is_numeric() else cells.cast(pl.Float64, strict=False)
    return [numbers] if numbers.null_count() == text.null_count() else []


def _dates(text: pl.Series, stated: str | None) -> pl.Series | None:
    forms = [stated] if stated else []
    forms += _ISO_FORMATS if text.str.contains(r"^\d{4}-\d\d-").any() else ()
    dates = pl.select(pl.coalesce(_parsed(text, f) for f in forms)).to_series() if forms else None
    if dates is not None and dates.null_count() == text.null_count():
        return dates if (dates.dt.truncate("1d") != dates).any() else dates.dt.date()
    odd = (text if dates is None else text.filter(dates.is_null())).drop_nulls()
    # As text, 31/01/2020 would sort after 01/01/2024, and a filter would go wrong unseen.
    if odd.str.contains(_OTHER_DATE).any() or (dates is not None and dates.count() > len(odd)):
        raise InputError(
            f"Column {text.name!r} holds dates, and {odd[0]!r} is not like {stated or '%Y-%m-%d'}. "
            "Say how they are written, as in --date-format %d/%m/%Y, or mend the cell."
        )
    return None
