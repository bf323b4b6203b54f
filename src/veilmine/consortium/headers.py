"""Column names leave a site, so a file that lacks its header would give its first record away."""

import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from veilmine.data.dataset import BasketBlock, Baskets, Dataset, Table
from veilmine.data.readers.formats import BY_SUFFIX, suffix
from veilmine.errors import InputError
from veilmine.labels import MISSING, fold
from veilmine.options import Reading

_SAMPLE_ROWS = 1000
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*")


def check_first_line(source: str, reading: Reading, table: Table) -> None:
    """Stricter than the reader, which only guards a result: here one odd name is enough."""
    path = Path(source).expanduser()
    named = reading.columns or reading.rename or reading.id_column or reading.person_column
    if named or table.forbidden or reading.query or path.is_dir():
        return  # a name that the operator gave was found, or the source has a schema
    if BY_SUFFIX.get(suffix(path), "excel") != "excel":
        return
    mend = "Give all the columns' names with --columns A,B,..., whether or not it is a header."
    if table.repeats_header:
        raise InputError(f"The first line of {source} may be a record: it comes again. {mend}")
    for number, name in next(table.parts.each(_like_their_cells)):
        raise InputError(
            f"The first line of {source} may be a record: column {number} is called {name!r}, "
            f"which is like a cell. {mend}"
        )


def check_first_basket(source: str, dataset: Dataset, forbid: Collection[str]) -> None:
    """A table that is read as baskets has no columns, and so none could be forbidden."""
    if forbid and isinstance(dataset, Baskets):
        for name in set(map(fold, forbid)) & next(dataset.parts.each(_first_basket), set()):
            raise InputError(
                f"The first line of {source} names the forbidden column {name!r}, so it may be a "
                "table's header. Use --layout table; or, if it is a basket, move it down."
            )


def _first_basket(block: BasketBlock) -> set[str]:
    return {block.keys[item] for item in block.items[: block.offsets[min(block.rows, 1)]]}


def _like_their_cells(frame: pl.DataFrame) -> list[tuple[int, str]]:
    return [
        (number, cells.name)
        for number, cells in enumerate(frame.head(_SAMPLE_ROWS), 1)
        if fold(cells.name) in MISSING
        or _shape(cells.name) in map(_shape, cells.drop_nulls().unique().cast(pl.String))
    ]


def _shape(text: str) -> str:
    """The same for two numbers, two dates, or two ids such as P01 and P02."""
    return _NUMBER.sub("0", fold(text))


class Headers:
    """What each data set's columns were called, for as long as the site runs."""

    def __init__(self) -> None:
        self._names: dict[str, set[str]] = {}
        self._dropped: dict[str, set[str]] = {}

    def check(self, name: str, dataset: Dataset, forbid: Collection[str]) -> None:
        """Refuses a changed file that has lost its header, or renamed a forbidden column."""
        dropped = set(map(fold, dataset.forbidden))
        names = set(map(fold, dataset.columns)) | dropped if isinstance(dataset, Table) else set()
        old = self._names.get(name, names)
        if names and old.isdisjoint(names):
            raise InputError(
                f"Every column of {name} has a new name, so its first line may be a record. "
                "Put the header back; or, if the names are right, restart the site."
            )
        gone = self._dropped.get(name, set()).intersection(map(fold, forbid)) - dropped
        if gone and (names - old if names else dataset.rows):
            raise InputError(
                f"The forbidden column {min(gone)!r} is gone from {name}, and may have a new "
                "name. Put the name back; or forbid the new one, and restart the site."
            )
        self._dropped[name] = dropped | gone
        if names:
            self._names[name] = names
