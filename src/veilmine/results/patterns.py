"""Frequent itemsets and association rules."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from veilmine.arrays import Array
from veilmine.errors import InputError
from veilmine.mining.filters import lengths
from veilmine.mining.outcome import FoundItemsets, FoundRules
from veilmine.results import sets
from veilmine.results.base import Result, canonical, pandas
from veilmine.results.measures import all_measures, main_measures
from veilmine.results.run import Run

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Patterns(Result):
    """What itemsets and rules have in common: rows, each with one or two sides and measures."""

    sort: str | None = None
    """An order that overrides the job's. It is no part of what the sites sign."""

    @property
    @abstractmethod
    def itemsets(self) -> FoundItemsets:
        """The itemsets that `sides` number."""

    @abstractmethod
    def sides(self) -> dict[str, Array]:
        """The numbers of each row's itemsets, by the name of their column in a frame."""

    @abstractmethod
    def measures(self) -> dict[str, Array]:
        """Each row's count, support, confidence and lift, as far as they apply and are known."""

    @abstractmethod
    def _best_first(self) -> Array: ...

    def __len__(self) -> int:
        return len(next(iter(self.sides().values())))

    def order(self) -> Array:
        """The rows' numbers, in the order in which they are shown."""
        by = str(self.sort or self.run.job.get("sort") or "")
        order, sides = self._best_first(), list(self.sides().values())
        if not by or not len(order):
            return order
        if by == "items":
            places = sets.alphabetical(self.itemsets)
            return np.lexsort([places[side] for side in reversed(sides)])
        if by == "length":
            key = sum(lengths(self.itemsets)[side] for side in sides)
        elif by in (measures := self.measures()):
            key = -measures[by]
        else:
            mend = "Sort by support, length or items" if measures else "Mine with --reveal rounded"
            raise InputError(f"This result has no {by} to sort by. {mend}.")
        return order[np.argsort(np.asarray(key)[order], kind="stable")]

    def columns(self, spell: Callable[[FoundItemsets], Any], rows: Array) -> dict[str, Any]:
        """The sides of some rows. `spell` makes each itemset once, however many rows have it."""
        sides = {name: side[rows] for name, side in self.sides().items()}
        used, numbers = sets.only(self.itemsets, *sides.values())
        spelled = spell(used)
        return {name: spelled[numbers[side]] for name, side in sides.items()}

    def head(self, most: int) -> list[dict[str, Any]]:
        """The first rows: each side as a tuple of labels, and the main measures."""
        rows = self.order()[:most]
        columns = self.columns(sets.tuples, rows) | _take(self.measures(), rows)
        values = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in values]

    def _every_measure(self) -> dict[str, Array]:
        return self.measures()

    def to_polars(self) -> "pl.DataFrame":
        """Lists of labels, the count where it is known, and the measures of `to_pandas`."""
        import polars as pl

        rows = self.order()
        return pl.DataFrame(self.columns(sets.lists, rows) | _take(self._every_measure(), rows))

    def filter(self, **options: Any) -> Self:
        """A narrower or re-sorted copy. The options are those of `veilmine show`."""
        from veilmine.results.narrowing import narrow

        return narrow(self, options)


class Itemsets(Patterns):
    """Frequent itemsets, with the most frequent first."""

    found: FoundItemsets

    def __init__(self, found: FoundItemsets, run: Run) -> None:
        self.found, self.run = found, run

    @property
    def itemsets(self) -> FoundItemsets:
        return self.found

    def sides(self) -> dict[str, Array]:
        return {"itemsets": np.arange(sum(map(len, self.found.levels)))}

    def measures(self) -> dict[str, Array]:
        known = {"count": self.found.counts, "support": self.found.supports}
        return {name: values for name, values in known.items() if values is not None}

    def _best_first(self) -> Array:
        counts, supports = self.found.counts, self.found.supports
        if supports is None or not len(supports):
            return np.arange(len(self))
        if counts is None:
            return np.argsort(-supports, kind="stable")
        most = counts.max()  # NumPy sorts narrow integers by radix
        return np.argsort((most - counts).astype(np.min_scalar_type(most)), kind="stable")

    def to_pandas(self) -> "pd.DataFrame":
        """mlxtend's frame: `support`, unless it is withheld, and `itemsets` as frozensets."""
        supports = {} if self.found.supports is None else {"support": self.found.supports}
        columns = supports | {"itemsets": sets.frozensets(self.found)}
        return _pandas_frame(_take(columns, self.order()))

    def _content(self) -> Iterator[bytes]:
        yield b"itemsets"
        yield from _itemsets_content(self.found)


class Rules(Patterns):
    """Association rules, with the highest lift first."""

    found: FoundRules

    def __init__(self, found: FoundRules, run: Run) -> None:
        self.found, self.run = found, run

    @property
    def itemsets(self) -> FoundItemsets:
        return self.found.itemsets

    def sides(self) -> dict[str, Array]:
        return {"antecedents": self.found.antecedent, "consequents": self.found.consequent}

    def measures(self) -> dict[str, Array]:
        return main_measures(self.found)

    def _every_measure(self) -> dict[str, Array]:
        return self.measures() | all_measures(self.found)

    def _by_sides(self) -> Array:
        return self.found.antecedent.astype(np.int64) << 32 | self.found.consequent.astype(np.int64)

    def _best_first(self) -> Array:
        measures = self.measures()
        keys = [-measures[name] for name in ("support", "confidence", "lift") if name in measures]
        return np.lexsort([self._by_sides(), *(keys or [lengths(self.itemsets)[self.found.whole]])])

    def to_pandas(self) -> "pd.DataFrame":
        """mlxtend's frame: `antecedents` and `consequents` as frozensets, and what is known."""
        rows = self.order()
        measures = _take(all_measures(self.found), rows)
        return _pandas_frame(self.columns(sets.frozensets, rows) | measures)

    def _content(self) -> Iterator[bytes]:
        yield b"rules"
        yield from _itemsets_content(self.itemsets)
        sides, confidences = self._by_sides(), self.found.confidences
        order = np.argsort(sides)
        yield _packed(sides[order], "<i8")
        yield _packed(None if confidences is None else confidences[order], "<f8")


def _take(columns: dict[str, Array], rows: Array) -> dict[str, Array]:
    return {name: column[rows] for name, column in columns.items()}


def _pandas_frame(columns: dict[str, Array]) -> "pd.DataFrame":
    pd = pandas()  # a stated dtype saves pandas a search of each column for strings and dates
    series = {
        name: pd.Series(cells, dtype=cells.dtype, copy=False) for name, cells in columns.items()
    }
    return pd.DataFrame(series, copy=False)


def _packed(values: Array | None, dtype: str) -> bytes:
    return b"" if values is None else values.astype(dtype, copy=False).tobytes()


def _itemsets_content(found: FoundItemsets) -> Iterator[bytes]:
    """Labels that no itemset holds, and empty levels, are not saved, so they do not count."""
    levels = [level for level in found.levels if len(level)]
    used = np.zeros(len(found.labels), bool)
    for level in levels:
        used[level] = True
    numbers = (np.cumsum(used) - 1).astype("<i4")
    labels = [found.labels[label] for label in np.flatnonzero(used)]
    yield canonical([found.rows, labels, [level.shape for level in levels]])
    yield from (numbers[level].tobytes() for level in levels)
    yield _packed(found.counts, "<i8")
    yield _packed(found.supports, "<f8")
