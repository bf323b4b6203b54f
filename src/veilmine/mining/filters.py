"""Narrowing itemsets and rules that are already found. Nothing here asks a site anything."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from veilmine.arrays import Array
from veilmine.errors import InputError
from veilmine.labels import fold
from veilmine.mining.outcome import FoundItemsets, FoundRules


def label_mask(labels: Iterable[str], names: Iterable[str]) -> Array:
    """Which of `labels` are among `names`, however either is spelled."""
    wanted = set(map(fold, names))
    return np.array([fold(label) in wanted for label in labels], bool)


def lengths(found: FoundItemsets) -> Array:
    """The number of items in each itemset."""
    sizes = np.array([len(level) for level in found.levels], np.int64)
    return np.repeat(np.arange(1, len(sizes) + 1), sizes)


def keep_itemsets(found: FoundItemsets, mask: Array) -> FoundItemsets:
    """The itemsets where `mask` is true, numbered afresh. The labels stay as they are."""
    masks = np.split(mask, np.cumsum([len(level) for level in found.levels], dtype=np.int64))
    return replace(
        found,
        levels=[level[keep] for level, keep in zip(found.levels, masks, strict=False)],
        counts=None if found.counts is None else found.counts[mask],
        supports=None if found.supports is None else found.supports[mask],
    )


def keep_rules(found: FoundRules, mask: Array) -> FoundRules:
    """The rules where `mask` is true. The itemsets stay as they are."""
    confidences = None if found.confidences is None else found.confidences[mask]
    sides = found.whole[mask], found.antecedent[mask], found.consequent[mask]
    return FoundRules(found.itemsets, *sides, confidences)


def filter_itemsets(
    found: FoundItemsets,
    *,
    min_length: int = 1,
    max_length: int | None = None,
    exclude: Collection[str] = (),
    min_support: Fraction | None = None,
    min_count: int | None = None,
    top: int | None = None,
) -> FoundItemsets:
    """The itemsets that pass every filter; `top` comes last."""
    keep = _passing(found, min_length, max_length, exclude, min_support, min_count)
    if top is not None and keep.any():
        keep &= _top(_known(found.supports, "--top", "rounded"), keep, top)
    return found if keep.all() else keep_itemsets(found, keep)


def filter_rules(
    found: FoundRules,
    *,
    min_length: int = 1,
    max_length: int | None = None,
    exclude: Collection[str] = (),
    min_support: Fraction | None = None,
    min_count: int | None = None,
    antecedent: Collection[str] = (),
    consequent: Collection[str] = (),
    min_confidence: Fraction | None = None,
    min_lift: Fraction | None = None,
    drop_redundant: bool = False,
    top: int | None = None,
) -> FoundRules:
    """The rules that pass every filter. Redundancy is judged among all of `found`, `top` last."""
    if not len(found.whole):
        return found
    itemsets = found.itemsets
    keep = _passing(itemsets, min_length, max_length, exclude, min_support, min_count)[found.whole]
    if antecedent:
        keep &= _holding(itemsets, label_mask(itemsets.labels, antecedent))[found.antecedent]
    if consequent:
        keep &= ~_holding(itemsets, ~label_mask(itemsets.labels, consequent))[found.consequent]
    if min_confidence is not None:
        keep &= _confident(found, min_confidence)
    if min_lift is not None:
        keep &= _lifted(found, min_lift)
    if drop_redundant:
        keep &= ~_redundant(found)
    if top is not None and keep.any():
        keep &= _top(_known(itemsets.supports, "--top", "rounded")[found.whole], keep, top)
    return found if keep.all() else keep_rules(found, keep)


def _known(measure: Array | None, option: str, level: str) -> Array:
    if measure is None:
        raise InputError(
            f"{option} needs a measure that this result withholds. Mine with --reveal {level}."
        )
    return measure


def _counts(found: FoundItemsets, option: str) -> Array:
    return _known(found.counts, option, "exact").astype(np.int64, copy=False)


def _holding(found: FoundItemsets, marked: Array) -> Array:
    """Which itemsets hold a marked label."""
    return np.concatenate([marked[level].any(axis=1) for level in found.levels])


def _passing(
    found: FoundItemsets,
    min_length: int,
    max_length: int | None,
    exclude: Collection[str],
    min_support: Fraction | None,
    min_count: int | None,
) -> Array:
    sizes = lengths(found)
    keep = (sizes >= min_length) & (sizes <= (max_length or len(found.levels)))
    if not len(keep):
        return keep
    if exclude:
        keep &= ~_holding(found, label_mask(found.labels, exclude))
    if min_count is not None:
        keep &= _counts(found, "--min-count") >= min_count
    if min_support is not None and found.rows is not None:
        keep &= _counts(found, "--min-support") >= -(-min_support * found.rows // 1)
    elif min_support is not None:
        on_grid = Fraction(f"{float(min_support):.2g}") == min_support
        keep &= _rounded_at_least(found.supports, min_support, "--min-support", on_grid)
    return keep


def _rounded_at_least(values: Array | None, least: Fraction, option: str, on_grid: bool) -> Array:
    """A measure that was rounded down answers only for thresholds that are round too."""
    values = _known(values, option, "rounded")
    if not on_grid:
        raise InputError(
            f"{option} {float(least):g} is finer than this result's rounded measures. "
            "Use fewer digits, or mine with --reveal exact."
        )
    return values >= float(least) * (1 - 1e-12)


def _confident(found: FoundRules, least: Fraction) -> Array:
    if found.itemsets.counts is None:
        on_grid = (least * 100).denominator == 1
        return _rounded_at_least(found.confidences, least, "--min-confidence", on_grid)
    counts = _counts(found.itemsets, "--min-confidence")
    return counts[found.whole] * least.denominator >= counts[found.antecedent] * least.numerator


def _lifted(found: FoundRules, least: Fraction) -> Array:
    counts = _counts(found.itemsets, "--min-lift")
    seen = counts[found.whole] * (found.itemsets.rows or 0)
    expected = counts[found.antecedent] * counts[found.consequent]
    lifts = seen / expected
    keep = lifts >= float(least)
    # One more product would overflow 64 bits, so Python's integers settle the close calls.
    close = np.isclose(lifts, float(least), rtol=1e-9, atol=0)
    seen, expected = seen[close].astype(object), expected[close].astype(object)
    keep[close] = seen * least.denominator >= expected * least.numerator
    return keep


def _top(supports: Array, keep: Array, top: int) -> Array:
    kept = supports[keep]
    last = max(len(kept) - top, 0)
    return supports >= np.partition(kept, last)[last]


def _distinct(rows: Array) -> tuple[Array, Array]:
    """`np.unique` by rows with its inverse, which is several times slower."""
    order = np.lexsort(rows.T)
    rows = rows[order]
    first = np.ones(len(rows), bool)
    first[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    inverse = np.empty(len(rows), np.int64)
    inverse[order] = np.cumsum(first) - 1
    return rows[first], inverse


def _redundant(found: FoundRules) -> Array:
    """Where a rule with the same consequent and part of the antecedent is as confident.

    That rule may lack several items, and those between need not be rules. So this lists every
    (consequent, part of an antecedent), longest first, and then carries the best confidence up.
    """
    counts = _counts(found.itemsets, "--drop-redundant")
    # floor(confidence · 2^62) tells apart any two fractions whose terms are below 2^31.
    high, rest = np.divmod(counts[found.whole] << 31, counts[found.antecedent])
    confidence = (high << 31) + (rest << 31) // counts[found.antecedent]

    levels, sizes = found.itemsets.levels, lengths(found.itemsets)
    steps = []
    shorter = np.empty((0, len(levels) + 1), np.int32)
    for size in range(len(levels), 0, -1):
        rules = np.flatnonzero(sizes[found.antecedent] == size)
        items = levels[size - 1][found.antecedent[rules] - np.searchsorted(sizes, size)]
        own = np.column_stack([found.consequent[rules], items]).astype(np.int32)
        parts, places = _distinct(np.concatenate([own, shorter]))
        steps.append((size, len(parts), rules, places[: len(own)], places[len(own) :]))
        shorter = np.concatenate([np.delete(parts, item, axis=1) for item in range(1, size + 1)])

    redundant = np.zeros(len(confidence), bool)
    below = np.full(len(shorter), -1)
    for size, count, rules, places, places_of_shorter in reversed(steps):
        best = below.reshape(size, count).max(axis=0)
        redundant[rules] = best[places] >= confidence[rules]
        best[places] = np.maximum(best[places], confidence[rules])
        below = best[places_of_shorter]
    return redundant
