"""What every reader gives: a site's baskets, or its table."""

from dataclasses import dataclass

import polars as pl

from veilmine.arrays import Array
from veilmine.data.parts import Parts


@dataclass(frozen=True)
class BasketBlock:
    """Some baskets. Basket `b` is `items[offsets[b]:offsets[b + 1]]`.

    No basket is empty, and none holds an item twice.
    """

    keys: list[str]
    """The distinct folded labels, which `items` index."""
    spellings: list[str]
    """Each label's commonest tidy spelling; among equals, the first in sorted order."""
    offsets: Array
    items: Array

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1


@dataclass(frozen=True, kw_only=True)
class Records:
    """What baskets and tables have in common."""

    rows: int
    ids: pl.Series | None = None
    """With an id column: each row's id as canonical text, none twice. There is then one part."""
    summary: str = ""
    """One line, for the site's own people, on how the source was read."""
    forbidden: frozenset[str] = frozenset()
    """The columns that the source has, and that were dropped because they may never be used."""


@dataclass(frozen=True, kw_only=True)
class Baskets(Records):
    parts: Parts[BasketBlock]
    onehot: bool = False
    """The source is a 0/1 matrix with a header, so it is a table too."""


@dataclass(frozen=True, kw_only=True)
class Table(Records):
    """Columns are strings or numbers, and `data.cells` says what their cells mean.

    Id and person columns are not among them. A site with no rows may have no columns either.
    """

    columns: list[str]
    """Tidy, and distinct when folded."""
    parts: Parts[pl.DataFrame]
    repeats_header: bool = False


Dataset = Baskets | Table
