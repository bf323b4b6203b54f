"""Deciding on known totals: as pooling, Chang's helper, FDM's initiator and the vault do."""

from abc import abstractmethod

import numpy as np

from veilmine.arrays import Array, slices
from veilmine.net.messages import Message
from veilmine.protocols.gain import DELTA, SplitRule, x_log_x
from veilmine.protocols.interface import Protocol


class Holds(Message, frozen=True):
    def decide(self, terms: Array) -> Array:
        return np.asarray((terms >= 0).all(axis=1).any(axis=0))


class BestSplits(Message, frozen=True):
    rule: SplitRule

    def decide(self, histograms: Array) -> Array:
        pieces = slices(len(histograms), 2**18 // histograms[0].size)
        return np.concatenate([self._best(histograms[piece]) for piece in pieces])

    def _best(self, histograms: Array) -> Array:
        rule = self.rule
        tables = rule.tables(histograms)
        classes, rows = tables[:, 0, :-1], tables[:, 0, -1:]
        gains = rule.gains(x_log_x(tables)) - np.array(rule.penalties)[rule.columns]
        best = gains.max(axis=1, keepdims=True)
        good = gains >= np.maximum(best - DELTA * rows, rule.min_gain * rows)
        mixed = (rows - classes >= rule.min_rows).all(axis=1)
        return np.where(good.any(axis=1) & mixed, good.argmax(axis=1), -1)


class Total(Message, frozen=True):
    def decide(self, values: Array) -> Array:
        return values


class Ceiling(Message, frozen=True):
    divisor: int

    def decide(self, values: Array) -> Array:
        return np.maximum(-(-values // self.divisor), 0)


Question = Holds | BestSplits | Total | Ceiling


class Summing(Protocol):
    """A protocol in which one party gets the sums and decides."""

    @abstractmethod
    def ask(self, question: Question, values: Array, bound: int) -> Array:
        """`question.decide` of the sums; for `Ceiling`, only this site's random share of it."""

    def holds(self, terms: Array, bound: int) -> Array:
        return self.ask(Holds(), terms, bound)

    def best_splits(self, histograms: Array, rule: SplitRule, bound: int) -> Array:
        return self.ask(BestSplits(rule), histograms, bound)

    def total(self, values: Array, bound: int) -> Array:
        return self.ask(Total(), values, bound)

    def ceiling(self, values: Array, divisor: int, bound: int) -> Array:
        return self.ask(Ceiling(divisor), values, bound * divisor)


class Clear(Summing):
    """One party has all the counts."""

    leads = True

    def ask(self, question: Question, values: Array, bound: int) -> Array:
        return question.decide(values)
