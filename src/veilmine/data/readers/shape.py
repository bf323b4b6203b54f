"""Applies a site's options to one partition, and gives it the form that the miners take."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from veilmine.data.cells import categories
from veilmine.data.readers.baskets import Lists
from veilmine.data.readers.codes import Grouping
from veilmine.data.readers.filters import passing, with_iso_dates
from veilmine.data.readers.header import distinct_names, find_columns
from veilmine.data.readers.layout import SEPARATORS, refuse_joined
from veilmine.data.readers.numerals import Points, plain, remark, with_numbers
from veilmine.data.readers.rows import blank, ends_with_totals, headers, identities, refuse_repeats
from veilmine.errors import InputError
from veilmine.labels import fold
from veilmine.options.reading import Layout, Reading

REPEATS = "repeating the header"


@dataclass
class Tally:
    """What became of a partition's rows."""

    rows: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """By reason."""
    codes: int = 0
    missed: int = 0
    numeric: dict[str, bool] = field(default_factory=dict)
    """A table's columns, and whether each holds only numbers."""
    remarks: dict[str, str] = field(default_factory=dict)
    """By column, what its reader may not expect."""
    forbidden: frozenset[str] = frozenset()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.rows + other.rows,
            self.left_out + other.left_out,
            self.codes + other.codes,
            self.missed + other.missed,
            {name: numeric and other.numeric[name] for name, numeric in self.numeric.items()},
            other.remarks | self.remarks,
            self.forbidden | other.forbidden,
        )


@dataclass(frozen=True)
class Shaped:
    part: Any
    """A block of baskets, or a frame."""
    tally: Tally
    ids: pl.Series | None = None


@dataclass(frozen=True)
class Shaper:
    layout: Layout
    reading: Reading
    cohort: str | None
    grouping: Grouping | None
    points: Points = "usually"
    forbid: frozenset[str] = frozenset()
    """Folded names of the columns that may never be mined."""
    unused: frozenset[str] = frozenset()
    place: Callable[[int], str] = str
    """Needed only for ids, which are read in one partition."""

    def lists(
        self, lists: Lists, tally: Tally | None = None, ids: pl.Series | None = None
    ) -> Shaped:
        tally = tally or Tally()
        if separator := self.reading.item_separator:
            lists = lists.split(SEPARATORS.get(separator, separator))
        if self.grouping:
            items, tally.codes, tally.missed = self.grouping.items(lists.items)
            lists = replace(lists, items=items)
        block, kept = lists.block()
        if not separator and len(block.items) == block.rows:
            refuse_joined(block.spellings)
        tally.rows = block.rows
        tally.left_out["empty"] += lists.rows - block.rows
        return Shaped(block, tally, None if ids is None else ids.gather(kept))

    def frame(self, frame: pl.DataFrame) -> Shaped:
        reading = self.reading
        if not frame.width:  # a site with no rows need not have a header
            ids = pl.Series("id", [], pl.String) if reading.id_column else None
            if self.layout == "table":
                return Shaped(frame, Tally(), ids)
            return self.lists(Lists.of_rows([]), ids=ids)
        rows = _Rows(frame, self.place)
        if self.layout != "baskets" and (repeats := headers(frame)) is not None:
            rows.keep(~repeats, REPEATS)
        rows.frame = conformed(rows.frame, reading)
        rows.tally.forbidden = frozenset(n for n in rows.frame.columns if fold(n) in self.forbid)
        if (empty := blank(rows.frame)) is not None:
            rows.keep(~empty, "empty")
        if self.layout != "baskets" and ends_with_totals(rows.frame):
            rows.keep(
                pl.int_range(rows.frame.height, eager=True) < rows.frame.height - 1, "of totals"
            )
        for option, sql in (("--where", reading.where), ("the cohort", self.cohort)):
            if sql:
                rows.keep(passing(rows.frame, sql, option, reading, self.points), "by the filter")
        return self._long(rows) if self.layout == "long" else self._wide(rows)

    def _long(self, rows: "_Rows") -> Shaped:
        reading = self.reading
        item = rows.columns([reading.item_column or ""], "--item-column")[0]
        if item in rows.tally.forbidden:
            raise InputError(f"--item-column names {item!r}, which may never be used.")
        if reading.id_column:
            names, option = reading.id_column, "--id-column"
        else:
            names, option = reading.basket_column, "--basket-column"
        rows.columns(names, option)
        if (empty := blank(rows.frame[[item]])) is not None:
            rows.keep(~empty, "with no item")
        baskets = rows.identities(names, option)
        if reading.person_column:
            people = rows.identities([reading.person_column], "--person-column")
            pairs = pl.DataFrame({"basket": baskets, "person": people})
            first = pairs.select(pl.col("basket") == pl.col("basket").first().over("person"))
            rows.keep(first.to_series(), "of a person already seen")
            baskets = baskets.filter(first.to_series())
        ids = baskets.unique(maintain_order=True)
        row = baskets.cast(pl.Enum(ids)).to_physical().to_numpy()
        lists = Lists(len(ids), row, categories(plain(rows.frame[item]), items=True))
        return self.lists(lists, rows.tally, ids if reading.id_column else None)

    def _wide(self, rows: "_Rows") -> Shaped:
        reading, tally, ids = self.reading, rows.tally, None
        person = [reading.person_column] if reading.person_column else []
        if person:
            first = rows.identities(person, "--person-column").is_first_distinct()
            rows.keep(first, "of a person already seen")
        if reading.id_column:
            ids = rows.identities(reading.id_column, "--id-column")
            refuse_repeats(ids, rows.place)
        aside = rows.columns(
            [*person, *reading.id_column, *reading.basket_column], "--basket-column"
        )
        aside += tally.forbidden
        frame = rows.frame[[name for name in rows.frame.columns if name not in aside]]
        if self.layout != "table":
            make = Lists.of_matrix if self.layout == "onehot" else Lists.of_frame
            return self.lists(make(frame), tally, ids)
        unused = [name for name in frame.columns if fold(name) in self.unused]
        written = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in unused)
        frame = self.cells(written, tally)
        tally.rows = rows.frame.height
        tally.numeric = {column.name: column.dtype.is_numeric() for column in frame}
        said = zip(frame.columns, map(remark, written, frame), strict=True)
        tally.remarks = {name: words for name, words in said if words}
        return Shaped(frame, tally, ids)

    def cells(self, frame: pl.DataFrame, tally: Tally) -> pl.DataFrame:
        """With codes grouped and numbers understood."""
        if self.grouping:
            for name in self.grouping.columns(frame, self.reading.map_column):
                column, codes, missed = self.grouping.cells(frame[name])
                frame = frame.with_columns(column)
                tally.codes, tally.missed = tally.codes + codes, tally.missed + missed
        return with_numbers(frame, self.reading.decimal, self.points)


def conformed(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """With the names and dates that other sites use. Every other option sees these."""
    own = set(map(fold, frame.columns))  # a site may have the new name already
    wanted = [old for old, name in reading.rename.items() if fold(name) not in own]
    find_columns(wanted, frame.columns, "--rename")
    new = {fold(old): name for old, name in reading.rename.items()}
    if not all(map(str.strip, new.values())):
        raise InputError("--rename needs a new name, as in OLD=NEW.")
    frame = frame[[name for name in frame.columns if name.strip()]]
    frame.columns = distinct_names(new.get(fold(name), name) for name in frame.columns)
    return with_iso_dates(frame, reading.date_format)


class _Rows:
    """The rows that are still kept, and where each was in the source."""

    def __init__(self, frame: pl.DataFrame, place: Callable[[int], str]) -> None:
        self.frame = frame
        self.tally = Tally()
        self._place = place
        self._masks: list[pl.Series] = []

    def keep(self, mask: pl.Series, otherwise: str) -> None:
        self.frame = self.frame.filter(mask)
        self.tally.left_out[otherwise] += len(mask) - self.frame.height
        self._masks.append(mask)

    def place(self, row: int) -> str:
        for mask in reversed(self._masks):
            row = int(np.flatnonzero(mask.to_numpy())[row])
        return self._place(row)

    def columns(self, names: Sequence[str], option: str) -> list[str]:
        return find_columns(names, self.frame.columns, option)

    def identities(self, names: Sequence[str], option: str) -> pl.Series:
        return identities(self.frame[self.columns(names, option)], self.place)
