"""What the miners may ask of a site's records. Every answer is that site's part of a sum."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
import polars as pl

from veilmine.arrays import Array, slices
from veilmine.data.cells import categories, numbers
from veilmine.labels import commonest


@dataclass(frozen=True)
class Labels:
    """Distinct labels of one column, each with its rows."""

    keys: list[str]
    spellings: list[str]
    counts: Array

    def take(self, indexes: Array) -> "Labels":
        chosen = indexes.tolist()
        keys, spellings = [self.keys[i] for i in chosen], [self.spellings[i] for i in chosen]
        return Labels(keys, spellings, self.counts[indexes])

    def spell(self, others: "Labels") -> list[str]:
        """The others' spellings, replaced by these where the label is here too."""
        known = dict(zip(self.keys, self.spellings, strict=True))
        return list(map(known.get, others.keys, others.spellings))

    @staticmethod
    def of(keys: list[str], spellings: list[str], codes: Array) -> "Labels":
        """The labels that occur among `codes`, where -1 is none."""
        labels = Labels(keys, spellings, np.bincount(codes + 1, minlength=len(keys) + 1)[1:])
        return labels if labels.counts.all() else labels.take(np.flatnonzero(labels.counts))

    @staticmethod
    def combine(lists: "Sequence[Labels]") -> "Labels":
        """Adds the counts, and takes the commonest spelling."""
        if len(lists) == 1:
            return lists[0]
        votes: dict[str, list[str]] = defaultdict(list)
        totals: dict[str, int] = defaultdict(int)
        for labels in lists:
            for key, spelling, count in zip(
                labels.keys, labels.spellings, labels.counts.tolist(), strict=True
            ):
                votes[key].append(spelling)
                totals[key] += count
        counts = np.array(list(totals.values()), np.int64)
        return Labels(list(votes), list(map(commonest, votes.values())), counts)


def positions(keys: Sequence[str], among: Sequence[str], absent: int = -1) -> Array:
    """Where each key is in `among`."""
    index = {key: position for position, key in enumerate(among)}
    return np.array([index.get(key, absent) for key in keys], np.int64)


@dataclass(frozen=True)
class Coding:
    """The agreed slots of one column: its labels and "other", or its bins; and then "missing"."""

    column: int
    keys: list[str]
    spellings: list[str]
    edges: Array | None = None
    """A numeric column's bin i holds the values above edge i - 1 and up to edge i."""

    @property
    def size(self) -> int:
        return len(self.keys if self.edges is None else self.edges) + 2

    def encode(self, cells: pl.Series) -> Array:
        dtype = np.min_scalar_type(self.size)
        if self.edges is None:
            found = categories(cells)
            slots = np.append(positions(found.keys, self.keys, self.size - 2), self.size - 1)
            return slots.astype(dtype)[found.codes]
        values = numbers(cells)
        codes = np.empty(len(values), dtype)
        for piece in slices(len(values), 2**15):  # five times faster than a binary search
            above = (values[piece] > self.edges[:, None]).view(np.uint8)
            np.add.reduce(above, dtype=dtype, out=codes[piece])
        codes[np.isnan(values)] = self.size - 1
        return codes


class ItemCounter(ABC):
    @abstractmethod
    def count(self, prefixes: Array, prefix: Array, last: Array) -> Array:
        """The baskets with every item of `prefixes[prefix[i]]`, and the later item `last[i]`.

        `prefix` ascends. `prefixes` holds all frequent itemsets of one length, in ascending
        lengths from call to call.
        """


@dataclass(frozen=True)
class Descent:
    """A tree's next level: node i has the rows of `parents[i]` whose slot in `columns[i]` is from
    `lows[i]` up to `highs[i]`. Slots count from the start of the column."""

    parents: Array
    columns: Array
    lows: Array
    highs: Array


class TreeCounter(ABC):
    """Counts the nodes of one level, which is at first the root."""

    @abstractmethod
    def classes(self) -> Array:
        """The root's rows by class."""

    @abstractmethod
    def histograms(self, nodes: slice) -> Array:
        """`[node, slot, class]`, with the columns' slots end to end."""

    @abstractmethod
    def descend(self, descent: Descent) -> None: ...


class Census(ABC):
    """The counts that decide a vocabulary. Baskets have the one column "item"."""

    columns: list[str]
    additive = True
    """Whether this site's count of a label is never above the pooled one."""

    @abstractmethod
    def labels(self, columns: Sequence[int]) -> list[Labels]:
        """The labels that this site holds in each column."""

    def count_labels(
        self, columns: Sequence[int], labels: list[Labels], slots: list[Array], size: int
    ) -> Array:
        """Rows by slot, given the slot of each label, or -1 for one that is left out."""
        counts = np.zeros(size + 1, np.int64)
        for own, where in zip(labels, slots, strict=True):
            counts[where] = own.counts
        return counts[:-1]


class TableCensus(Census):
    """The counts that decide a table's classes, numeric columns and bins."""

    @abstractmethod
    def kinds(self, columns: Sequence[int]) -> Array:
        """`[column, kind]`: text cells; numbers that are not whole; numbers where no text is."""

    @abstractmethod
    def at_most(self, columns: Sequence[int], points: list[Array]) -> list[Array]:
        """For each column, the numbers up to each of its ascending points."""

    @abstractmethod
    def restricted(self, target: Coding) -> Self:
        """Only the rows that have one of these labels."""


class BasketRecords(Census):
    """Records that itemsets can be counted in."""

    @abstractmethod
    def rows(self) -> Array: ...

    @abstractmethod
    def item_counter(self, codings: list[Coding], items: list[Array]) -> ItemCounter:
        """`items` has, for each coding, the item that each slot is, or -1."""


class TableRecords(TableCensus, BasketRecords):
    """Records that trees can be grown on too."""

    @abstractmethod
    def filled_rows(self, numeric: Sequence[int], categorical: Sequence[int]) -> Array:
        """The rows with a number in a numeric column or a label in a categorical one."""

    @abstractmethod
    def held_out(self, fraction: Fraction) -> tuple[Self, Self]:
        """The rows to learn from, and the rows kept back."""

    @abstractmethod
    def tree_counter(self, features: list[Coding], target: Coding) -> TreeCounter:
        """Every row must have one of the target's labels."""
