"""The questions that miners ask. Every site asks the same ones, in step, each of its own counts.

Arrays that go in are `int64`, and stand for their sum over all sites modulo 2**64. A site's part
may be its own count or a random share, so only linear arithmetic on it means anything.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from veilmine.arrays import Array
from veilmine.protocols.gain import SplitRule


class Protocol(ABC):
    """Each question takes a whole batch. `bound` is public, and no sum's size exceeds it."""

    leads: bool
    free_batch = 2**7
    """About how many comparisons cost as much as a round trip. It sets the width of a search."""

    def constant(self, value: ArrayLike) -> Array:
        """This site's part of a public number."""
        return np.asarray(value, np.int64) * self.leads

    def at_least_zero(self, values: Array, bound: int) -> Array:
        """Is each sum at least zero?"""
        return self.holds(values.reshape(1, 1, -1), bound).reshape(values.shape)

    @abstractmethod
    def holds(self, terms: Array, bound: int) -> Array:
        """For each i: is there a clause c with `terms[c, t, i] >= 0` for every t?

        The sites learn that one bit, and not which clause or term decided it.
        """

    @abstractmethod
    def best_splits(self, histograms: Array, rule: SplitRule, bound: int) -> Array:
        """For each node of `histograms[node, slot, class]`, the winning split's number, or -1."""

    @abstractmethod
    def total(self, values: Array, bound: int) -> Array:
        """The sums themselves, none negative. Asked only where the reveal level allows it."""

    @abstractmethod
    def ceiling(self, values: Array, divisor: int, bound: int) -> Array:
        """This site's part of `max(0, ceil(sum / divisor))`, which no site learns.

        Here `bound` limits the quotients.
        """

    def shortlist(self, large_here: Array) -> Array:
        """The candidates worth asking about. FDM narrows them to those large at some site."""
        return np.ones_like(large_here)
