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
    names, *body = rows[header_at(rows) :]
    first = 0 if names[0] else 1  # a frame's index is saved with no name
    ticks = body and all(_TICKS.issuperset(row[first:]) for row in body)
    if ticks and not _TICKS.issuperset(names) and {len(row) for row in body} == {len(names)}:
        return "onehot"
    if _could_be_table(names, body, titled=len(body) + 1 < len(rows), rows=rows):
        raise doubt()
    return "baskets"


def _could_be_table(names: list[str], body: Rows, titled: bool, rows: Rows) -> bool:
    below = {cell for row in body for cell in row if cell}
    if titled and any(cell in below for row in rows[: -len(body) - 1] for cell in row):
        return False  # what stood above was no title
    filled = Counter(len(trimmed(row)) for row in [names, *body])
    width = len(trimmed(names))
    if len(filled) == 1:
        return not titled or (len(body) > 1 and below.isdisjoint(names))
    mostly_full = filled[width] - 1 > len(body) / 2
    padded = len({len(row) for row in [names, *body]}) == 1
    if width == max(filled) and below.isdisjoint(names):  # the first row could be a header
        return padded or mostly_full or len(body) >= ENOUGH
    gaps = any("" in trimmed(row) for row in [names, *body])
    return (padded and gaps) or (len(body) >= ENOUGH and filled[max(filled)] > 0.9 * len(body))
