"""Gives a table's columns their types: numbers where that loses nothing, and otherwise text."""

import polars as pl

from veilmine.errors import InputError
from veilmine.labels import MISSING

_HEAD = 200
_SPACE = "[ '’\u00a0\u202f]"
_WRITTEN = {
    ".": rf"^[+-]?(([0-9]+|[1-9][0-9]{{0,2}}((,|{_SPACE})[0-9]{{3}})+)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?$",
    ",": rf"^[+-]?(([0-9]+|[1-9][0-9]{{0,2}}((\.|{_SPACE})[0-9]{{3}})+)(,[0-9]+)?|,[0-9]+)([eE][+-]?[0-9]+)?$",
}
"""A number with each decimal mark, and perhaps the other mark between its thousands."""


def plain(column: pl.Series) -> pl.Series:
    """Any column as strings or numbers."""
    kind = column.dtype
    if kind == pl.String or kind.is_integer() or kind == pl.Float64:
        return column
    if kind.is_float() or kind.is_decimal():  # by way of text, so that 0.1 stays 0.1
        return column.cast(pl.String).cast(pl.Float64)
    if kind == pl.Boolean:
        return column.cast(pl.String).replace({"true": "True", "false": "False"})
    if kind == pl.Datetime:  # as a spreadsheet or a CSV file would have it
        return column.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    if kind == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if kind.is_nested() or kind in (pl.Object, pl.Binary):
        raise InputError(
            f"Column {column.name!r} is of type {kind}, but a cell is text, a number or a date. "
            "Leave the column out."
        )
    return column.cast(pl.String)


def with_numbers(frame: pl.DataFrame, decimal: str | None) -> pl.DataFrame:
    """Understands the numbers in columns of text, whichever decimal mark they have."""
    columns = {column.name: plain(column) for column in frame}
    texts = [c for c in columns.values() if c.dtype == pl.String and _starts_with_numbers(c)]
    easy = {} if decimal == "," else _cast(texts)
    hard = [column.str.strip_chars() for column in texts if column.name not in easy]
    mark = decimal or _decimal_mark(hard)
    if mark == "," and not decimal:  # so 1.234 may be over a thousand
        hard += [columns[name] for name, cast in easy.items() if _grouped(columns[name], cast)]
    hard = [_respelled(column, mark) for column in hard]
    columns |= easy | {column.name: column for column in hard} | _cast(hard)
    return pl.DataFrame(list(columns.values()))


def _starts_with_numbers(column: pl.Series) -> bool:
    cells = set(column.drop_nulls().head(_HEAD).to_list())
    cells = {cell.strip().lower() for cell in cells} - MISSING
    return sum(cell.lstrip("+-.,")[:1].isdigit() for cell in cells) * 2 >= len(cells)


def _cast(columns: list[pl.Series]) -> dict[str, pl.Series]:
    """Those of the columns that hold only plain numbers, as numbers."""
    kinds = {}
    for column in columns:
        head = [cell.lstrip("+-") for cell in column.drop_nulls().head(_HEAD).to_list()]
        if not any(cell[:1] == "0" and cell[1:2].isdigit() for cell in head):  # 007 is a code
            kinds[column.name] = pl.Int64 if all(map(str.isdigit, head)) else pl.Float64
    frame = pl.DataFrame(columns)
    cast = frame.select(
        pl.nth(frame.get_column_index(n)).cast(k, strict=False) for n, k in kinds.items()
    )
    found = {}
    for numbers in cast:
        text = frame[numbers.name]
        if numbers.null_count() > text.null_count() and numbers.dtype == pl.Int64:
            numbers = text.cast(pl.Float64, strict=False)
        # Beyond 2^53 a float drops digits, and a long code would meet its neighbours.
        exact = numbers.dtype == pl.Int64 or not (numbers.abs() >= 2**53).any()
        if exact and numbers.null_count() == text.null_count():
            found[numbers.name] = numbers
    return found


def _grouped(text: pl.Series, cast: pl.Series) -> bool:
    return cast.dtype.is_float() and text.str.contains(_WRITTEN[","]).all()


def _decimal_mark(columns: list[pl.Series]) -> str:
    """A cell such as 1,5 or 1,234.5 settles it. By itself, 1,234 does not."""
    unsettled, marks = None, set()
    for column in columns:
        cells = column.filter(column.str.contains(",", literal=True))
        if cells.is_empty():
            continue
        point, comma = (cells.str.contains(_WRITTEN[mark]) for mark in ".,")
        if not (point | comma).all():  # lists or codes
            continue
        marks |= {mark for mark, only in ((".", ~comma), (",", ~point)) if only.any()}
        unsettled = unsettled or (column.name, cells[0])
    if unsettled and len(marks) != 1:
        raise InputError(
            f"Column {unsettled[0]!r} holds {unsettled[1]!r}, and its comma could mark decimals "
            "or thousands. Give the decimal mark: --decimal , or --decimal ."
        )
    return marks.pop() if marks else "."


def _respelled(column: pl.Series, mark: str) -> pl.Series:
    """With plain numbers, and nulls for missing cells. Other cells stay as they are."""
    cell = pl.first()
    grouping = f"[{',' if mark == '.' else '.'}]|{_SPACE}"
    number = cell.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
    distinct = column.unique().drop_nulls()
    respelled = distinct.to_frame().select(
        pl.when(cell.str.contains(_WRITTEN[mark]))
        .then(number)
        .when(~cell.str.to_lowercase().is_in(MISSING))
        .then(cell)
    )
    return column.replace(distinct, respelled.to_series())
