"""Partitions that are read again when needed, so that a site's data may outgrow its memory."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from veilmine.data.parts import Parts
from veilmine.errors import InputError

T = TypeVar("T")
U = TypeVar("U")

BUDGET = 512 * 2**20
"""Bytes of mapped partitions that one `Streamed` keeps."""


class _Kept(NamedTuple):
    part: Any
    steps: int
    """How many of the mapped functions it has been through."""
    size: int


class Streamed(Parts[T]):
    """Partitions made one at a time by `loaders`. Nothing is written to disk.

    Mapped partitions are kept up to the budget, and the rest are recomputed. Passes run from first
    to last, so it is the first that stay: evicting the oldest would lose each before its next use.
    """

    def __init__(self, loaders: Sequence[Callable[[], Any]], budget: int = BUDGET) -> None:
        self._loaders = loaders
        self._budget = budget
        self._steps: tuple[Callable[[Any], Any], ...] = ()
        self._kept: dict[int, _Kept] = {}

    def map(self, function: Callable[[T], U]) -> Parts[U]:
        mapped: Streamed[U] = Streamed(self._loaders, self._budget)
        mapped._steps = (*self._steps, function)
        # It starts from what is kept here, and lets go of each partition as it maps it.
        mapped._kept = dict(self._kept)
        return mapped

    def each(self, function: Callable[[T], U]) -> Iterator[U]:
        for index in range(len(self._loaders)):
            yield function(self._part(index))

    def _part(self, index: int) -> T:
        part, done, _ = self._kept.get(index) or _Kept(self._loaders[index](), 0, 0)
        if done < len(self._steps):
            for step in self._steps[done:]:
                part = step(part)
            self._kept.pop(index, None)
            size = size_of(part)
            if size + sum(kept.size for kept in list(self._kept.values())) <= self._budget:
                self._kept[index] = _Kept(part, len(self._steps), size)
        return part


def stamp(path: Path) -> tuple[int, int]:
    """Changes when the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def check_unchanged(path: Path, stamped: tuple[int, int]) -> None:
    """Counts from before and after a change would not add up to those of any one table."""
    if stamp(path) != stamped:
        raise InputError(
            f"{path.name} changed after it was opened. Keep it as it is, and start again."
        )


def size_of(value: Any) -> int:
    """Roughly the bytes that a partition holds: arrays and frames, in records and containers."""
    if isinstance(value, np.ndarray):
        return max(value.nbytes, getattr(value.base, "nbytes", 0))  # a view keeps its base alive
    if isinstance(value, pl.DataFrame | pl.Series):
        return int(value.estimated_size())
    if isinstance(value, dict):
        value = list(value.items())
    elif is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    inside = sum(map(size_of, value)) if isinstance(value, list | tuple) else 0
    return sys.getsizeof(value) + inside
