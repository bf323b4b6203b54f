"""Gives a table's columns their types: numbers where that loses nothing, and otherwise text."""

import re
from typing import Literal

import polars as pl

from veilmine.data.cells import NUMBER, is_missing
from veilmine.errors import InputError
from veilmine.labels import LOOKALIKES, MISSING

Points = Literal["decimal", "usually", "doubtful"]
"""What the point in 1.234 is: always decimal in a workbook, and doubtful among semicolons."""

_HEAD = 200
_POINTED = r"^[+-]?[0-9]*\.[0-9]+([eE][+-]?[0-9]+)?$"
_MEASURE = r"^[+-]?[0-9][0-9.,]* ?(%|°?\pL{1,4})$"
_is_date = re.compile(r"[0-9]{1,4}([-/])[0-9]{1,2}\1[0-9]").match
_CURRENCIES = "$€£¥₹"
_SPACE = "[ '’\u00a0\u202f]"
_GROUPING = {".": f",|{_SPACE}", ",": rf"\.|{_SPACE}"}
_WRITTEN = {
    mark: rf"^[+-]?(([0-9]+|[1-9][0-9]{{0,2}}(({grouping})[0-9]{{3}})+)([{mark}][0-9]+)?"
    rf"|[{mark}][0-9]+)([eE][+-]?[0-9]+)?$"
    for mark, grouping in _GROUPING.items()
}
"""A number with each decimal mark, and perhaps the other mark between its thousands."""


def holds_cells(column: pl.Series) -> bool:
    kind = column.dtype
    return not (kind.is_nested() or kind.is_extension() or kind in (pl.Object, pl.Binary))


def drops_digits(column: pl.Series) -> bool:
    """Beyond 2^53 a float drops digits, and a long code would meet its neighbours."""
    return column.dtype.is_float() and (column.fill_nan(None).abs() >= 2**53).any()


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
    if not holds_cells(column):
        raise InputError(
            f"Column {column.name!r} is of type {kind}, but a cell is text, a number or a date. "
            "Leave the column out."
        )
    return column.cast(pl.String)


def with_numbers(
    frame: pl.DataFrame, decimal: str | None, points: Points = "usually"
) -> pl.DataFrame:
    """Understands the numbers in columns of text, whichever decimal mark they have."""
    columns = {column.name: plain(column) for column in frame}
    texts = [c for c in columns.values() if c.dtype == pl.String and _starts_with_numbers(c)]
    if texts:
        easy = _cast(texts)
        hard = [_narrow(text.str.strip_chars()) for text in texts if text.name not in easy]
        hard = list(map(_signed, hard))
        reals = [columns[name] for name, cast in easy.items() if cast.dtype.is_float()]
        typed = [c.head(_HEAD).cast(pl.String) for c in columns.values() if c.dtype.is_float()]
        mark = decimal or _decimal_mark(hard, reals + typed, points)
        if mark == ",":  # so 1.234 may be over a thousand
            hard += [text for text in reals if _points_group(text, points)]
        hard = [_respelled(text, mark, points) for text in hard]
        columns |= easy | {text.name: text for text in hard} | _cast(hard)
    return pl.DataFrame(list(columns.values()))


def remark(written: pl.Series, read: pl.Series) -> str | None:
    """What became of a column's numbers, where that may come as a surprise."""
    if written.dtype != pl.String or not _starts_with_numbers(written):
        return None
    if read.dtype.is_numeric():
        for at, cell in enumerate(written.head(_HEAD)):
            if cell and re.search(_POINTED, cell) and read[at] != float(cell):
                return f"reads {cell!r} as {read[at]}"
        return None
    cells = read.filter(~is_missing(read))
    words = cells.filter(~cells.str.contains(NUMBER))
    if 0 < 2 * len(words) < len(cells):
        return f"has text among its numbers: {words[0][:40]!r}"
    if len(words) and words.str.contains(_MEASURE).all():
        return f"is text, as its numbers have a unit: {words[0]!r}"
    return None


def _starts_with_numbers(column: pl.Series) -> bool:
    cells = set(column.drop_nulls().head(_HEAD).to_list())
    cells = {cell.strip().lower() for cell in cells} - MISSING
    if all(map(_is_date, cells)):  # searching a million dates for numbers is slow
        return False
    signs = f"+-−(., {_CURRENCIES}"
    return sum(cell.lstrip(signs)[:1].isdigit() for cell in cells) * 2 >= max(len(cells), 1)


def _cast(texts: list[pl.Series]) -> dict[str, pl.Series]:
    """Those of the columns that hold only plain numbers and missing cells, as numbers."""
    casts = []
    for at, text in enumerate(texts):
        head = [cell.lstrip("+-") for cell in text.drop_nulls().head(_HEAD).to_list()]
        if not any(cell[:1] == "0" and cell[1:2].isdigit() for cell in head):  # 007 is a code
            whole = not any("." in cell for cell in head)
            casts.append(pl.nth(at).cast(pl.Int64 if whole else pl.Float64, strict=False))
    frame, found = pl.DataFrame(texts), {}
    for numbers in frame.select(casts):
        text = frame[numbers.name]
        fits = _fits(text, numbers)
        if not fits and numbers.dtype == pl.Int64:
            numbers = text.cast(pl.Float64, strict=False)
            fits = _fits(text, numbers)
        if fits:
            found[numbers.name] = numbers
    return found


def _fits(text: pl.Series, numbers: pl.Series) -> bool:
    if drops_digits(numbers):
        return False
    if numbers.null_count() == text.null_count():
        return True
    others = text.filter(numbers.is_null()).drop_nulls()
    return all(is_missing(cells.unique()).all() for cells in (others.head(_HEAD), others))


def _narrow(text: pl.Series) -> pl.Series:
    """With ordinary digits for full-width ones."""
    return text.str.replace_many(LOOKALIKES) if text.str.contains("[０-９]").any() else text


def _signed(text: pl.Series) -> pl.Series:
    """With -5 for −5, (5) and 5-, and without the sign of its one currency, if that leaves only
    numbers. A grade of 2- among 2+ stays."""
    if not text.str.contains(rf"^[−(]|-$|[{_CURRENCIES}]").any():
        return text
    signed = text
    if text.str.extract(f"([{_CURRENCIES}])").drop_nulls().n_unique() == 1:
        signed = text.str.replace(rf"\s?[{_CURRENCIES}]\s?", "")
    signed = signed.str.replace(r"^(?:−(.*)|\((.*)\)|(.*)-)$", "-${1}${2}${3}")
    known = signed.str.contains("|".join(_WRITTEN.values()))
    return signed if (known | is_missing(signed)).all() else text


def _decimal_mark(hard: list[pl.Series], reals: list[pl.Series], points: Points) -> str:
    """A cell such as 1,5 or 1,234.5 settles it. By itself, 1,234 does not."""
    marked = [text.filter(text.str.contains(",", literal=True)) for text in hard]
    marked = [cells for cells in marked if cells.str.contains("|".join(_WRITTEN.values())).all()]
    marked = [cells for cells in marked if len(cells)]
    marks = _settled(marked)
    if not marks and (marked or points == "doubtful"):
        pointed = [text.filter(text.str.contains(".", literal=True)) for text in reals]
        marked += [cells for cells in pointed if len(cells)]
        marks = _settled(marked)
    if marked and len(marks) != 1:
        raise InputError(
            f"Column {marked[0].name!r} holds {marked[0][0]!r}, whose mark could stand before "
            "decimals or between thousands. Give the decimal mark: --decimal , or --decimal ."
        )
    return marks.pop() if marks else "."


def _pointed(text: pl.Series) -> pl.Series:
    return text.filter(text.str.contains(_POINTED))


def _points_group(text: pl.Series, points: Points) -> bool:
    """Beside decimal commas, is 1.234 over a thousand? Not in a column that also holds 3.5."""
    return points != "decimal" and _pointed(text).str.contains(_WRITTEN[","]).all()


def _settled(columns: list[pl.Series]) -> set[str]:
    """The decimal marks that some cell can have and the other mark cannot explain."""
    others = {".": _WRITTEN[","], ",": _WRITTEN["."]}
    return {m for m, other in others.items() for c in columns if not c.str.contains(other).all()}


def _respelled(text: pl.Series, mark: str, points: Points) -> pl.Series:
    """With its numbers written plainly. Other cells stay as they are."""
    cell = pl.first()
    number = cell.str.replace_all(_GROUPING[mark], "").str.replace(",", ".", literal=True)
    odd = text.filter(text.str.contains(f"{_GROUPING[mark]}|,")).unique()
    if mark == "," and not _points_group(text, points):
        doubtful = odd.filter(odd.str.contains(_POINTED) & odd.str.contains(_WRITTEN[","]))
        if points != "decimal" and len(doubtful) and odd.str.contains(",").any():
            raise InputError(
                f"Column {text.name!r} has both decimal commas and decimal points, so "
                f"{doubtful[0]!r} could be read two ways. Write its numbers with one mark."
            )
        odd = odd.filter(~odd.str.contains(_POINTED))
    plainly = pl.when(cell.str.contains(_WRITTEN[mark])).then(number).otherwise(cell)
    return text.replace(odd, odd.to_frame().select(plainly).to_series()) if len(odd) else text
