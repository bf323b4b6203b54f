"""Puts labels on a grown tree."""

from collections.abc import Sequence

import numpy as np

from veilmine.mining.id3 import Level
from veilmine.mining.outcome import Feature, Node
from veilmine.options import Reveal
from veilmine.protocols.gain import SplitRule


def name_nodes(
    levels: list[Level],
    rule: SplitRule,
    features: Sequence[Feature],
    classes: Sequence[str],
    reveal: Reveal,
) -> Node:
    """The root. A leaf that adds nothing to its parent is left out if no named value leads to it,
    or if it is known to be empty."""
    below: list[Node] = []
    for level in reversed(levels):
        nodes = [Node(classes[label]) for label in level.labels.tolist()]
        for index in np.flatnonzero(~np.isnan(level.measures[:, 0])).tolist():
            measures = level.measures[index].tolist()
            if reveal == "exact":
                nodes[index].counts = dict(zip(classes, map(int, measures), strict=True))
            else:
                nodes[index].proportions = dict(zip(classes, measures, strict=True))
        start = 0
        for index in np.flatnonzero(level.splits >= 0).tolist():
            split = level.splits[index]
            end = start + rule.branch_counts[split]
            feature = features[rule.columns[split]]
            _attach(nodes[index], feature, rule.edges[split], below[start:end])
            start = end
        below = nodes
    return below[0]


def _attach(node: Node, feature: Feature, edge: int, children: list[Node]) -> None:
    def empty(child: Node) -> bool:
        return child.counts is not None and not any(child.counts.values())

    def telling(child: Node) -> Node | None:
        return None if empty(child) or child == Node(node.label) else child

    node.column = feature.name
    node.missing = telling(children[-1])
    if feature.edges is not None:
        threshold = feature.edges[edge]
        node.threshold = int(threshold) if threshold.is_integer() else threshold
        names = ["<=", ">"]
    else:
        node.other = telling(children[-2])
        names = feature.labels or []
    named = zip(names, children, strict=False)
    node.branches = {name: child for name, child in named if not empty(child)}
