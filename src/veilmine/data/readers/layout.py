"""Recognises a layout where it is beyond doubt, and otherwise asks."""

import re
from collections import Counter

import polars as pl

from veilmine.data.readers.baskets import NO, YES
from veilmine.data.readers.header import Rows, header_at, trimmed
from veilmine.errors import InputError
from veilmine.labels import fold
from veilmine.options.reading import Layout

ENOUGH = 20
"""Rows after which a pattern is no longer put down to chance."""

SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
"""Names for characters that are awkward to type."""

_TICKS = YES | NO | {""}
_about_items = re.compile(r"(item|product|sku)s?[ _.]?(\d+|name|id|code|description)?").fullmatch


def doubt() -> InputError:
    return InputError(
        "It could be a table or baskets. Say which: --layout table (a header, then items such as "
        "column=value), --layout baskets (one a line), --layout onehot (a 0/1 matrix), or "
        "--basket-column and --item-column (one item a line)."
    )


def refuse_joined(labels: list[str]) -> None:
    """For baskets that have one item each, which may really be a list in a cell."""
    for mark in ",;|":
        joined = [label for label in labels if mark in label]
        if len(joined) > max(len(labels) / 2, 3):
            raise InputError(
                f"Every basket is a single item, such as {joined[0][:60]!r}. If that is a list "
                f"of items, add --item-separator '{mark}'."
            )


def frame_layout(frame: pl.DataFrame, aside: list[str]) -> Layout:
    """For columns that are known to have names."""
    frame = frame.drop(name for name in frame.columns if fold(name) in aside or not name.strip())
    if not frame.width or pl.List in frame.dtypes:
        return "baskets"
    if all(map(_holds_ticks, frame.head(100))) and all(map(_holds_ticks, frame)):
        return "onehot"
    numbered = all(re.fullmatch(r"(column_)?\d+", name) for name in frame.columns)
    if numbered or any(_about_items(fold(name)) for name in frame.columns):
        raise doubt()
    return "table"


def _holds_ticks(column: pl.Series) -> bool:
    if column.dtype == pl.Boolean:
        return True
    cells = column.unique().drop_nulls().head(20).cast(pl.String)
    return all(fold(cell) in _TICKS or cell == "NaN" for cell in cells)


def text_layout(head: Rows) -> Layout:
    """For the first rows of a file, folded, which may or may not start with a header."""
    rows = [row for row in head if any(row)]
    if all(len(trimmed(row)) == 1 for row in rows):
        if sum(" " in row[0] and "," not in row[0] for row in rows) * 2 > len(rows):
            raise InputError(
                "Each line is a single cell. If spaces part the items, add --separator space; "
                "if each line is one item, add --layout baskets."
            )
        return "baskets"
    at = header_at(rows)
    names, *body = rows[at:]
    first = 0 if names[0] else 1  # a frame's index is saved with no name
    ticks = body and all(_TICKS.issuperset(row[first:]) for row in body)
    named = not _TICKS.issuperset(names) and (len(body) >= ENOUGH or not "".join(names).isdigit())
    if ticks and named and len(trimmed(names)) <= min(map(len, body)):
        return "onehot"
    if _could_be_table(rows[:at], names, body):
        raise doubt()
    return "baskets"


def _could_be_table(title: Rows, names: list[str], body: Rows) -> bool:
    """Baskets differ in length, fill from the left, and share items with the first of them."""
    rows, many = [names, *body], len(body) >= ENOUGH
    below = {cell for row in body for cell in row if cell}
    width, recurring = len(trimmed(names)), sum(name in below for name in names)
    lengths = Counter(len(trimmed(row)) for row in rows)
    padded = len({len(row) for row in rows}) == 1
    if len(lengths) == 1 and not title:
        return True
    if padded and len(lengths) > 1 and any("" in trimmed(row) for row in rows):
        return True
    if recurring == width:
        return False
    headed = width == max(lengths) and recurring * 2 < width
    if many:
        return headed or lengths[max(lengths)] > 0.9 * len(body)
    # So few rows say little, unless nothing at the top comes again.
    if recurring or not headed or not all(map(below.isdisjoint, title)):
        return False
    return len(body) >= (2 if title else 1) and (padded or lengths[width] - 1 > len(body) / 2)
