"""ID3 (Quinlan, 1986; Chang's Algorithm 3), a level at a time. It sees numbers, never labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veilmine.arrays import Array, slices
from veilmine.data.census import Descent, TreeCounter
from veilmine.errors import RefusedError
from veilmine.mining.leaves import choose_labels, disclose
from veilmine.mining.survey import silent
from veilmine.options import TreeJob
from veilmine.protocols.clear import Clear
from veilmine.protocols.gain import SplitRule, cumulative
from veilmine.protocols.interface import Protocol

NODE_LIMIT = 1_000_000
_CELLS_AT_ONCE = 2**23


@dataclass(frozen=True)
class Level:
    """The nodes at one depth. The next level has the branches of these splits, in order."""

    labels: Array
    measures: Array
    """`[node, class]`: counts at `exact`, proportions at `rounded`, NaN where withheld."""
    splits: Array
    """Each node's split, as `SplitRule` numbers them, or -1 for a leaf."""


def grow(
    counter: TreeCounter,
    protocol: Protocol,
    rule: SplitRule,
    job: TreeJob,
    positive: int | None = None,
    progress: Callable[[str], None] = silent,
) -> list[Level]:
    """`positive` is the number of the class that `job.cutoff` is for."""
    walk = Walk(counter, rule)
    inherited = np.zeros(1, np.int64)
    levels: list[Level] = []
    while len(walk.counts):
        progress(f"depth {len(levels)}: {len(walk.counts):,} nodes")
        measures, may_split = disclose(protocol, walk.counts, job)
        known = ~np.isnan(measures[:, 0]) & (job.reveal == "exact")  # these need no question
        labels = inherited.copy()
        for decider, nodes, counts in (Clear(), known, measures), (protocol, ~known, walk.counts):
            labels[nodes] = choose_labels(
                decider, counts[nodes].astype(np.int64), inherited[nodes], job, positive
            )
        may_split &= len(levels) < job.max_depth and len(rule.columns) > 0
        splits = walk.split(
            may_split, lambda _, histograms: protocol.best_splits(histograms, rule, job.max_rows)
        )
        levels.append(Level(labels, measures, splits))
        inherited = np.repeat(labels[splits >= 0], rule.branch_counts[splits[splits >= 0]])
        if sum(len(level.labels) for level in levels) + len(inherited) > NODE_LIMIT:
            raise RefusedError(
                f"The tree has more than {NODE_LIMIT:,} nodes, which is the limit. "
                "Use --max-depth, --prune or a higher --min-rows."
            )
    return levels


def confusion(counter: TreeCounter, rule: SplitRule, levels: list[Level]) -> Array:
    """`[predicted, true]`: this site's part of how a grown tree classes the counter's rows."""
    walk = Walk(counter, rule)
    table = np.zeros((walk.counts.shape[1],) * 2, np.int64)
    for level in levels:
        leaves = level.splits < 0
        np.add.at(table, level.labels[leaves], walk.counts[leaves])
        walk.split(~leaves, lambda nodes, _: level.splits[nodes])  # noqa: B023
    return table


class Walk:
    """Goes down a tree. `counts[node, class]` is this site's part, for the current level."""

    def __init__(self, counter: TreeCounter, rule: SplitRule) -> None:
        self._counter, self._rule = counter, rule
        self._branches: tuple[Array, ...] = ()
        self.counts = counter.classes()[None]

    def split(self, may_split: Array, choose: Callable[[Array, Array], Array]) -> Array:
        """Splits those nodes as `choose(nodes, histograms)` says, and moves to their branches."""
        rule, classes = self._rule, self.counts.shape[1]
        nodes = np.flatnonzero(may_split)
        if self._branches and len(nodes):
            self._counter.descend(Descent(*(each[nodes] for each in self._branches)))
        splits = np.full(len(may_split), -1)
        counts, branches = [np.zeros((0, classes), np.int64)], []
        for piece in slices(len(nodes), _CELLS_AT_ONCE // max(rule.starts[-1] * classes, 1)):
            histograms = self._counter.histograms(piece)
            splits[nodes[piece]] = chosen = choose(nodes[piece], histograms)
            parents = np.flatnonzero(chosen >= 0)
            chosen = chosen[parents]
            low, high = rule.branches(chosen)
            widths = rule.branch_counts[chosen]
            owner = np.repeat(np.arange(len(parents)), widths)
            below = cumulative(histograms[parents])
            counts.append(below[owner, high] - below[owner, low])
            column = rule.columns[chosen][owner]
            start = rule.starts[column]
            branches.append((parents[owner] + piece.start, column, low - start, high - start))
        self.counts = np.concatenate(counts)
        self._branches = tuple(map(np.concatenate, zip(*branches, strict=True)))
        return splits
