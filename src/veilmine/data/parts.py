"""A site's records in partitions. Counts add up over them, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import add
from typing import Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Parts(ABC, Generic[T]):
    """One partition or more. Functions given to it are pure, and hold no key or share."""

    @abstractmethod
    def map(self, function: Callable[[T], U]) -> "Parts[U]":
        """New partitions, which are kept for repeated use as far as memory allows."""

    @abstractmethod
    def each(self, function: Callable[[T], U]) -> Iterator[U]:
        """A summary of each partition, in order, brought to the caller."""

    def sum(self, function: Callable[[T], U]) -> U:
        return reduce(add, self.each(function))


class Held(Parts[T]):
    """Partitions in this process's memory."""

    def __init__(self, parts: Iterable[T]) -> None:
        self._parts = list(parts)

    def map(self, function: Callable[[T], U]) -> Parts[U]:
        return Held(self.each(function))

    def each(self, function: Callable[[T], U]) -> Iterator[U]:
        return map(function, self._parts)


class Chained(Parts[T]):
    """Several sites' partitions, one after another."""

    def __init__(self, groups: Iterable[Parts[T]]) -> None:
        self._groups = list(groups)

    def map(self, function: Callable[[T], U]) -> Parts[U]:
        return Chained(group.map(function) for group in self._groups)

    def each(self, function: Callable[[T], U]) -> Iterator[U]:
        for group in self._groups:
            yield from group.each(function)
