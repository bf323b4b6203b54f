"""Deals one source out to several sites, for a rehearsal."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from veilmine.arrays import ranges
from veilmine.data.dataset import BasketBlock, Dataset
from veilmine.data.parts import Held, Parts
from veilmine.data.readers.baskets import used

T = TypeVar("T")
U = TypeVar("U")


def deal(dataset: Dataset, sites: int) -> list[Dataset]:
    """Round robin, within each partition."""
    whole: Parts[Any] = dataset.parts
    heights = list(whole.each(_height))
    hands: list[Dataset] = []
    for site in range(sites):
        take = partial(_hand, site, sites)
        parts: Parts[Any] = whole.map(take) if isinstance(whole, Held) else _View(whole, take)
        rows = sum(len(range(site, height, sites)) for height in heights)
        ids = None if dataset.ids is None else dataset.ids.gather_every(sites, site)
        hands.append(replace(cast(Any, dataset), rows=rows, ids=ids, parts=parts))
    return hands


def _height(part: BasketBlock | pl.DataFrame) -> int:
    return part.rows if isinstance(part, BasketBlock) else part.height


def _hand(site: int, sites: int, part: Any) -> Any:
    if not isinstance(part, BasketBlock):
        return part.gather_every(sites, site)
    lengths = np.diff(part.offsets)[site::sites]
    items = part.items[ranges(part.offsets[:-1][site::sites], lengths)]
    return used(replace(part, offsets=np.append(0, np.cumsum(lengths)), items=items))


class _View(Parts[T]):
    """Like a map that keeps nothing, so that raw rows do not use up a large source's memory."""

    def __init__(self, whole: Parts[Any], take: Callable[[Any], T]) -> None:
        self._whole, self._take = whole, take

    def map(self, function: Callable[[T], U]) -> Parts[U]:
        return self._whole.map(partial(_after, self._take, function))

    def each(self, function: Callable[[T], U]) -> Iterator[U]:
        return self._whole.each(partial(_after, self._take, function))


def _after(first: Callable[[Any], T], second: Callable[[T], U], part: Any) -> U:
    return second(first(part))
