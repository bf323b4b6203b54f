"""Plain miners to check ours against. They share no code with veilmine."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import log2


def itemsets(baskets, least):
    """The count of every itemset that is in `least` baskets or more."""
    counts = Counter(
        frozenset(subset)
        for basket in map(set, baskets)
        for size in range(1, len(basket) + 1)
        for subset in combinations(basket, size)
    )
    return {itemset: count for itemset, count in counts.items() if count >= least}


def rules(counts, confidence):
    """The confidence of every rule that reaches `confidence`."""
    every = {
        (frozenset(left), whole - set(left)): Fraction(count, counts[frozenset(left)])
        for whole, count in counts.items()
        for size in range(1, len(whole))
        for left in combinations(whole, size)
    }
    return {rule: value for rule, value in every.items() if value >= confidence}


def two_digits(fraction):
    scale = 1
    while fraction * scale < 10:
        scale *= 10
    return int(fraction * scale) / scale


def entropy(rows, target):
    counts = Counter(row[target] for row in rows).values()
    return -sum(count / len(rows) * log2(count / len(rows)) for count in counts)


def gain(rows, groups, target):
    after = sum(len(group) / len(rows) * entropy(group, target) for group in groups if group)
    return entropy(rows, target) - after


def tree(rows, target, columns, edges, min_rows, max_depth):
    """ID3 on dicts of cells, where None is missing. `edges` gives the numeric columns' bins.

    The tree is {path: (label, counts)}, for the nodes that have rows.
    """
    classes = Counter(row[target] for row in rows if row[target] is not None)
    rows = [row for row in rows if classes[row[target]] >= min_rows]
    splits = []
    for column in columns:
        if column in edges:
            splits += [
                lambda row, c=column, e=edge: (
                    (c, e, "missing" if row[c] is None else "<=" if row[c] <= e else ">")
                )
                for edge in edges[column]
            ]
            continue
        seen = Counter(row[column] for row in rows if row[column] is not None)
        if max(seen.values(), default=0) >= max(min_rows, 2):
            splits.append(
                lambda row, c=column, seen=seen: (
                    c,
                    None,
                    "missing"
                    if row[c] is None
                    else row[c]
                    if seen[row[c]] >= min_rows
                    else "other",
                )
            )
    nodes = {}

    def grow(path, rows, inherited):
        counts = Counter(row[target] for row in rows)
        label = max(sorted(counts), key=counts.get) if len(rows) >= min_rows else inherited
        nodes[path] = label, counts
        if len(path) == max_depth or len(rows) - max(counts.values()) < min_rows:
            return
        options = []
        for split in splits:
            groups = {}
            for row in rows:
                groups.setdefault(split(row), []).append(row)
            options.append((gain(rows, groups.values(), target), groups))
        best = max((value for value, _ in options), default=0)
        for value, groups in options:
            if value >= max(best - 1e-6, 1e-6):
                for step, group in groups.items():
                    grow((*path, step), group, label)
                return

    grow((), rows, None)
    return nodes
