"""Finds a table's header among the first rows of a file, and its columns by name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from veilmine.data.readers.baskets import NO, YES
from veilmine.errors import InputError, did_you_mean
from veilmine.labels import MISSING, fold, tidy
from veilmine.options.reading import Layout

Rows = list[list[str]]

_numeral = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?").fullmatch
_comment = re.compile(r"[#%](\s|$)|@(converted_from|item=)").match
_numbered_item = re.compile(r"(item|product)[ _]?\d+").fullmatch
_TITLE_ROWS = 10


def trimmed(row: list[str]) -> list[str]:
    """Without the empty cells that pad its end."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def header_at(rows: Rows) -> int:
    """The first row that is not empty or a title, which fills few of the table's columns."""
    filled = [len(row) - row.count("") for row in rows]
    if rows and len(rows[0]) == 2 and rows[0][1]:  # as pandas saves an index and one column
        filled[0] = 2
    usual = Counter(filter(None, filled)).most_common(1)
    if not usual:
        return 0
    top = [at for at, count in enumerate(filled) if count][:_TITLE_ROWS]
    widest = max(filled[at] for at in top)
    # In a sparse matrix the header is much wider than the usual row.
    wide = next(at for at in top if filled[at] * 2 > widest)
    return wide if widest >= usual[0][0] else top[0]


def preamble(rows: Rows) -> int:
    """How many rows above baskets are comments, or a header such as `item 1, item 2`."""
    end = 0
    for at, row in enumerate(rows):
        cells = trimmed(row)
        numbered = len(cells) > 1 and all(map(_numbered_item, cells))
        if cells and (_comment(cells[0]) or (numbered and not _like_items(rows[at + 1 :]))):
            end = at + 1
        elif cells:
            break
    return end


def _like_items(rows: Rows) -> bool:
    return not rows or any(_numbered_item(cell) for row in rows for cell in row)


def title_at(rows: Rows) -> int | None:
    """Where a first basket is, if it stands apart as a title would."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    if len(filled) < 2:
        return None
    first, below = (
        trimmed(rows[filled[0]]),
        {cell for at in filled[1:] for cell in rows[at] if cell},
    )
    if not below.isdisjoint(first):
        return None
    spaced = filled[1] > filled[0] + 1 and filled[-1] - filled[1] < len(filled)
    words_above_codes = all(map(str.isdigit, below)) and not any(map(_numeral, first))
    phrase = len(first) == 1 and " " in first[0]
    return filled[0] if (spaced and phrase) or (words_above_codes and len(below) > 5) else None


def is_data(first: list[str], body: Rows, layout: Layout) -> bool:
    """Whether a supposed header is much like the rows below it. All cells are folded."""
    if layout == "onehot":  # items may well be called 1, 2, 3
        return len(first) > 2 and (YES | NO | {""}).issuperset(first)
    alike = unlike = 0
    others = _columns([row for row in body if row != first], len(first))  # a header may come again
    for cell, below, rest in zip(first, _columns(body, len(first)), others, strict=True):
        if cell and below:
            numeric = _numeric(rest)
            alike += cell in below or (numeric and bool(_numeral(cell)))
            unlike += numeric and cell not in MISSING and not _numeral(cell)
    return not unlike and alike * 2 >= len(trimmed(first)) and alike > 0


def is_header(first: list[str], body: Rows) -> bool:
    """Whether a supposed row of data has words above all the columns of numbers."""
    columns = zip(first, _columns(body, len(first)), strict=True)
    above = [cell for cell, below in columns if _numeric(below)]
    return bool(above) and not any(cell in MISSING or _numeral(cell) for cell in above)


def _columns(body: Rows, width: int) -> list[set[str]]:
    return [{row[at] for row in body[:200] if at < len(row)} - MISSING for at in range(width)]


def _numeric(cells: set[str]) -> bool:
    return bool(cells) and all(map(_numeral, cells))


def distinct_names(names: Iterable[str]) -> list[str]:
    """Tidy column names, which must differ by more than letter case."""
    tidied = list(map(tidy, names))
    seen = Counter(map(fold, tidied))
    for name in tidied:
        if seen[fold(name)] > 1:
            raise InputError(f"Two columns are called {name!r}. Give each a name of its own.")
        if name.startswith("^") and name.endswith("$"):  # Polars would take it for a pattern
            raise InputError(f"A column cannot be called {name!r}. Take off the ^ or the $.")
    return tidied


def find_columns(wanted: Iterable[str], columns: Sequence[str], option: str) -> list[str]:
    """The columns that an option names, whatever their letter case."""
    by_key = {fold(column): column for column in columns}
    for name in wanted:
        if fold(name) not in by_key:
            hint = did_you_mean(name, columns) or f" Its columns are: {', '.join(columns[:30])}."
            raise InputError(f"It has no column {name!r}, which {option} names.{hint}")
    return list(dict.fromkeys(by_key[fold(name)] for name in wanted))
