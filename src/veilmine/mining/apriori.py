"""Apriori (Agrawal and Srikant, 1994; Chang's Algorithm 1), a level at a time, on arrays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from veilmine.arrays import Array, ranges, weighted_slices
from veilmine.data.census import ItemCounter
from veilmine.errors import RefusedError
from veilmine.mining.support import Support
from veilmine.options import PatternsJob

JOIN_LIMIT = 500_000_000
"""Candidates in one level, before pruning."""
_JOINS_AT_ONCE = 2**22
_DIRECT_INDEX = 2**25


@dataclass(frozen=True)
class Level:
    """The frequent itemsets of one length, in lexical order."""

    items: Array
    subsets: Array
    """`[itemset, j]`: where the itemset without its j-th item is, in the level before."""
    counts: Array
    """This site's part."""


def apriori(
    singles: Array,
    counter: ItemCounter,
    support: Support,
    job: PatternsJob,
    progress: Callable[[str], None],
) -> list[Level]:
    """All frequent itemsets, given this site's part of the frequent items' counts."""
    items = np.arange(len(singles), dtype=np.int32)[:, None]
    levels = [Level(items, np.zeros_like(items), singles)]
    found = len(singles)
    while len(levels) != job.max_length:
        level, pieces = levels[-1], []
        progress(f"itemsets of {len(levels) + 1} items: {found:,} found so far")
        for prefix, last, subsets in candidates(level, len(singles)):
            counts = counter.count(level.items, prefix, last)
            kept = support.frequent(counts)
            found += len(kept)
            if found > job.max_results:
                raise explosion(job, "frequent itemsets", len(levels))
            grown = np.column_stack([level.items[prefix[kept]], last[kept]])
            pieces.append((grown, np.column_stack([s[kept] for s in subsets]), counts[kept]))
        if not sum(len(counts) for _, _, counts in pieces):
            break
        levels.append(Level(*map(np.concatenate, zip(*pieces, strict=True))))
    return levels


def candidates(level: Level, items: int) -> Iterator[tuple[Array, Array, list[Array]]]:
    """Apriori-gen, in pieces. A candidate is a frequent prefix, a last item, and its subsets.

    Join: two itemsets that differ only in their last item. Prune: its other subsets are frequent.
    """
    parent, last_item = level.subsets[:, -1], level.items[:, -1].copy()
    index = np.arange(len(parent), dtype=np.int32)
    partners = np.cumsum(np.bincount(parent))[parent] - index - 1
    if partners.sum() > JOIN_LIMIT:
        raise RefusedError(
            f"A level has more than {JOIN_LIMIT:,} candidates, which is the limit. Raise "
            f"--min-support, or stop before it with --max-length {level.items.shape[1]}."
        )
    find = _finder(parent.astype(np.int64) * items + last_item)
    for piece in weighted_slices(partners, _JOINS_AT_ONCE):
        first = np.repeat(index[piece], partners[piece])
        second = ranges(index[piece] + 1, partners[piece])
        last = last_item[second]
        subsets: list[Array] = []
        for without in level.subsets.T[:-1]:
            subsets.append(find((without.astype(np.int64) * items)[first] + last))
            if len(kept := np.flatnonzero(subsets[-1] >= 0)) < len(first):
                first, second, last, *subsets = (a[kept] for a in (first, second, last, *subsets))
        if len(first):
            yield first, last, [*subsets, second, first]


def _finder(keys: Array) -> Callable[[Array], Array]:
    """Finds the position of each query among ascending `keys`, or -1."""
    if not len(keys) or keys[-1] < _DIRECT_INDEX:
        table = np.zeros(keys.max(initial=0) + 2, np.int32)
        table[keys] = np.arange(1, len(keys) + 1)
        return lambda queries: table.take(queries, mode="clip") - 1

    def search(queries: Array) -> Array:
        found = np.minimum(np.searchsorted(keys, queries), len(keys) - 1).astype(np.int32)
        return np.where(keys[found] == queries, found, -1)

    return search


def explosion(job: PatternsJob, what: str, length: int) -> RefusedError:
    return RefusedError(
        f"There are more than {job.max_results:,} {what}, which is the limit (--max-results). "
        f"Raise the thresholds, or keep them short with --max-length {length}."
    )
