"""Turns rows of label numbers into the collections that users hold."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from veilmine.arrays import Array
from veilmine.mining.filters import keep_itemsets, lengths
from veilmine.mining.outcome import FoundItemsets

if TYPE_CHECKING:
    import polars as pl


@contextmanager
def collector_paused() -> Iterator[None]:
    """Making a million containers otherwise sets off collections that find nothing."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # the pair files all as old, so that no sweep is left due
            gc.freeze()
            gc.unfreeze()
        if running:
            gc.enable()


def only(found: FoundItemsets, *numbers: Array) -> tuple[FoundItemsets, Array]:
    """Just the itemsets with these numbers, and for every old number its new one."""
    wanted = np.zeros(sum(map(len, found.levels)), bool)
    for some in numbers:
        wanted[some] = True
    return keep_itemsets(found, wanted), np.cumsum(wanted) - 1


def _spelled(found: FoundItemsets) -> Iterator[tuple[str, ...]]:
    labels = np.array(found.labels, object)
    return chain.from_iterable(
        zip(*labels[level.T].tolist(), strict=True) for level in found.levels
    )


def tuples(found: FoundItemsets) -> Array:
    """Each itemset as a tuple of labels."""
    with collector_paused():
        return np.fromiter(_spelled(found), object, sum(map(len, found.levels)))


def frozensets(found: FoundItemsets) -> Array:
    """Each itemset as a frozenset of labels."""
    with collector_paused():
        return np.fromiter(map(frozenset, _spelled(found)), object, sum(map(len, found.levels)))


def lists(found: FoundItemsets) -> "pl.Series":
    """Each itemset as a Polars list of labels."""
    import polars as pl

    labels = pl.Series(found.labels, dtype=pl.String)
    levels = [
        labels.gather(level.ravel()).reshape(level.shape).arr.to_list()
        for level in found.levels
        if len(level)
    ]
    return pl.concat([pl.Series(dtype=pl.List(pl.String)), *levels], rechunk=True)


def alphabetical(found: FoundItemsets) -> Array:
    """Each itemset's place in a dictionary of them all, whatever their lengths."""
    sizes = lengths(found)
    padded = np.full((len(found.levels) + 1, len(sizes)), -1, np.int32)
    for size, level in enumerate(found.levels, 1):
        padded[:size, sizes == size] = level.T
    return np.argsort(np.lexsort(padded[::-1]))
