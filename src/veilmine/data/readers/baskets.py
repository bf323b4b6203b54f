"""Builds blocks of baskets from lists, long tables and 0/1 matrices."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np
import polars as pl

from veilmine.arrays import Array, ranges
from veilmine.data.cells import Categories, categories, number_text, relabel
from veilmine.data.dataset import BasketBlock
from veilmine.errors import InputError
from veilmine.labels import MISSING

YES = frozenset({"1", "1.0", "1,0", "true"})
NO = frozenset({"0", "0.0", "0,0", "false"})
_ALSO_YES = frozenset({"t", "y", "yes", "x"})
_ALSO_NO = frozenset({"f", "n", "no"}) | MISSING
_NESTING = "Each site is a list of baskets, so two sites look like [[['a', 'b'], ['a']], [['b']]]."


@dataclass(frozen=True)
class Lists:
    """Items as they were written, with the row of each. Rows may be empty or repeat an item."""

    rows: int
    row: Array
    items: Categories

    @classmethod
    def of_column(cls, lists: pl.Series) -> "Lists":
        lengths = lists.list.len().fill_null(0).to_numpy()
        items = lists.explode(empty_as_null=False, keep_nulls=False)
        return cls._of_lengths(lengths, categories(items, items=True))

    @classmethod
    def of_frame(cls, frame: pl.DataFrame) -> "Lists":
        """From a column of lists, or from cells that each hold an item or nothing."""
        nested = [column for column in frame if column.dtype == pl.List]
        if len(nested) == 1:
            return cls.of_column(nested[0])
        if not frame.width:
            return cls.of_rows([])
        cells = pl.concat([_item_texts(column) for column in frame])
        row = np.tile(np.arange(frame.height), frame.width)
        return cls(frame.height, row, categories(cells, items=True))

    @classmethod
    def of_rows(cls, rows: Sequence[Any]) -> "Lists":
        for kind in set(map(type, rows)):
            if issubclass(kind, str | bytes | Mapping) or not issubclass(kind, Collection):
                raise InputError(f"A basket is a list, not of type {kind.__name__}. {_NESTING}")
        flat: list[Any] = []
        for row in rows:
            flat.extend(row)
        return cls._of_lengths(np.fromiter(map(len, rows), np.int64, len(rows)), _labels(flat))

    @classmethod
    def of_matrix(cls, frame: pl.DataFrame) -> "Lists":
        """From a column for each item, which says whether the row has it."""
        rows = [np.flatnonzero(_ticks(column)) for column in frame]
        codes = np.repeat(np.arange(frame.width, dtype=np.int32), list(map(len, rows)))
        row = np.concatenate([np.empty(0, np.int64), *rows])
        return cls(frame.height, row, relabel(frame.columns, codes, items=True))

    @classmethod
    def _of_lengths(cls, lengths: Array, items: Categories) -> "Lists":
        row = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        return cls(len(lengths), row, items)

    def split(self, separator: str) -> "Lists":
        """With each label parted into several."""
        pieces = [label.split(separator) for label in self.items.spellings]
        lengths = np.array([*map(len, pieces), 0])
        starts, each = np.cumsum(lengths) - lengths, lengths[self.items.codes]
        codes = ranges(starts[self.items.codes], each)
        labels = relabel(list(chain.from_iterable(pieces)), codes, items=True)
        return Lists(self.rows, np.repeat(self.row, each), labels)

    def block(self) -> tuple[BasketBlock, Array]:
        """The baskets, and the rows that they came from."""
        labels, row, codes = self.items, self.row, self.items.codes
        if len(codes) and codes.min() < 0:
            row, codes = row[codes >= 0], codes[codes >= 0]
        # Sorting (row, item) pairs as single integers groups the rows and exposes repeats.
        bits = len(labels.keys).bit_length()
        word: Any = np.uint32 if self.rows.bit_length() + bits <= 32 else np.uint64
        pairs = (row.astype(word) << word(bits)) | codes.astype(word)
        pairs.sort()
        if (repeated := pairs[1:] == pairs[:-1]).any():
            pairs = pairs[np.append(True, ~repeated)]
        lengths = np.bincount((pairs >> word(bits)).astype(np.intp), minlength=self.rows)
        kept = np.flatnonzero(lengths)
        offsets = np.append(0, np.cumsum(lengths[kept]))
        items = (pairs & word(2**bits - 1)).astype(np.int32)
        return used(BasketBlock(labels.keys, labels.spellings, offsets, items)), kept


def used(block: BasketBlock) -> BasketBlock:
    """Without the labels that are in no basket."""
    present = np.zeros(len(block.keys), bool)
    present[block.items] = True
    if present.all():
        return block
    kept = np.flatnonzero(present).tolist()
    return BasketBlock(
        [block.keys[code] for code in kept],
        [block.spellings[code] for code in kept],
        block.offsets,
        (np.cumsum(present, dtype=np.int32) - 1)[block.items],
    )


def item_text(value: Any) -> str | None:
    """A Python value as a label. None and NaN, which pad short rows, are no label."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else number_text(float(value))
    return str(value)


def _labels(items: list[Any]) -> Categories:
    kind = {str: pl.String, int: pl.Int64}.get(type(items[0]) if items else str)
    if kind:
        with suppress(TypeError, ValueError, OverflowError):  # the items are of mixed types
            return categories(pl.Series(items, dtype=kind), items=True)
    index: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(index.__getitem__, items), np.int32, len(items))
    except TypeError:
        raise InputError(f"An item is text or a number, not a collection. {_NESTING}") from None
    return relabel([item_text(item) or "" for item in index], codes, items=True)


def _item_texts(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():  # whole numbers in a padded frame
        return pl.Series(list(map(item_text, column)), dtype=pl.String)
    return column.cast(pl.String)


def _ticks(column: pl.Series) -> Array:
    if column.dtype == pl.Boolean:
        return column.fill_null(False).to_numpy()
    if column.dtype.is_numeric():
        values = column.fill_null(0).to_numpy()
        odd = values[(values != 0) & (values != 1) & (values == values)][:1].tolist()
        ticks = values == 1
    else:
        cells = categories(column, items=True)
        odd = sorted(set(cells.keys) - YES - NO - _ALSO_YES - _ALSO_NO)
        ticks = np.array([key in YES | _ALSO_YES for key in cells.keys] + [False])[cells.codes]
    if odd:
        raise InputError(
            f"Column {column.name!r} holds {odd[0]!r}, but a onehot cell is 0, 1, True or False. "
            "If the column names the rows, give it as --basket-column; or use --layout table."
        )
    return ticks
