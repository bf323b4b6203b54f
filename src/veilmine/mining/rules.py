"""Rules from frequent itemsets (Chang's Algorithm 2), growing the consequents an item at a time."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from veilmine.arrays import Array, ranges
from veilmine.mining.apriori import Level, explosion
from veilmine.options import RulesJob
from veilmine.protocols.interface import Protocol


@dataclass(frozen=True)
class Lattice:
    """All frequent itemsets under one numbering, shortest first. Short rows are filled with -1."""

    lengths: Array
    items: Array
    subsets: Array
    """`[itemset, j]`: the number of the itemset without its j-th item."""

    @staticmethod
    def of(levels: list[Level]) -> "Lattice":
        sizes = [len(level.counts) for level in levels]
        starts = np.cumsum([0, *sizes])
        items, subsets = np.full((2, starts[-1], len(levels)), -1, np.int32)
        for k, level in enumerate(levels):
            items[starts[k] : starts[k + 1], : k + 1] = level.items
            if k:
                subsets[starts[k] : starts[k + 1], : k + 1] = level.subsets + starts[k - 1]
        return Lattice(np.repeat(np.arange(1, len(levels) + 1), sizes), items, subsets)


def confident_rules(
    lattice: Lattice,
    counts: Array,
    protocol: Protocol,
    job: RulesJob,
    wholes: Array,
    consequents: Array,
) -> tuple[Array, Array, Array]:
    """The whole, antecedent and consequent of each rule that has the confidence.

    `wholes` masks the itemsets worth trying, and `consequents` the items that may move right.
    Moving an item right never raises confidence, so only rules that hold are extended.
    """
    least = job.min_confidence or Fraction(0)
    bound = max(least.denominator, 100) * job.max_rows
    whole = antecedent = np.flatnonzero(wholes & (lattice.lengths > 1))
    movable = lattice.lengths[whole]  # items move from the back, so each consequent comes up once
    moved = np.zeros(len(whole), np.int64)
    found = [(whole[:0], whole[:0], moved[:0])]
    while len(whole):
        parent = np.repeat(np.arange(len(whole)), movable)
        position = ranges(np.zeros_like(movable), movable)
        allowed = consequents[lattice.items[whole[parent], position]]
        parent, position = parent[allowed], position[allowed]
        whole, antecedent = whole[parent], lattice.subsets[antecedent[parent], position]
        excess = least.denominator * counts[whole] - least.numerator * counts[antecedent]
        kept = np.flatnonzero(protocol.at_least_zero(excess, bound))
        whole, antecedent, position = whole[kept], antecedent[kept], position[kept]
        moved = moved[parent[kept]] | 1 << position
        found.append((whole, antecedent, moved))
        if sum(len(each[0]) for each in found) > job.max_results:
            raise explosion(job, "rules", max(lattice.items.shape[1] // 2, 2))
        movable = position * (lattice.lengths[antecedent] > 1)
    whole, antecedent, moved = map(np.concatenate, zip(*found, strict=True))
    consequent = whole.copy()
    lengths = lattice.lengths[whole]
    for j in reversed(range(lattice.items.shape[1])):
        stays = np.flatnonzero((j < lengths) & (moved >> j & 1 == 0))
        consequent[stays] = lattice.subsets[consequent[stays], j]
    return whole, antecedent, consequent


def has_superset(lattice: Lattice, counts: Array, protocol: Protocol | None, bound: int) -> Array:
    """Which itemsets have a frequent superset; or, given a protocol, one of the same support."""
    superset, position = np.nonzero(lattice.subsets >= 0)
    subset = lattice.subsets[superset, position]
    if protocol is not None:
        subset = subset[protocol.at_least_zero(counts[superset] - counts[subset], bound)]
    covered = np.zeros(len(counts), bool)
    covered[subset] = True
    return covered
