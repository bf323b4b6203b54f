"""Information gain, defined in integers so that every protocol agrees bit for bit.

For a node of n rows, with n_c in class c, n_v in branch v and n_vc in both, and f(x) = x log2 x:

    n * gain = f(n) - sum f(n_c) - (sum f(n_v) - sum f(n_vc))        (Chang, section 4.3)

f has 26 fractional bits. Write x = 2**e * m + tail, where m in [1, 2) keeps 13 fractional bits.
Then f(x) = x * (e + log2 m) + tail / ln 2, and log2 m is a cubic on each sixteenth of [1, 2).
f(x) / x is within 1e-7 of log2 x.
"""

from decimal import Context, Decimal
from fractions import Fraction
from functools import cache, cached_property

import numpy as np
from msgspec import Struct

from veilmine.arrays import Array, ranges

FRACTION_BITS = 26
DELTA = 68
"""A millionth of a bit, rounded up: the least gain, and the width of a tie."""
SEGMENT_BITS = 4
OFFSET_BITS = 9
MANTISSA_BITS = SEGMENT_BITS + OFFSET_BITS
CUBIC_SHIFT = 32
"""The cubics have this many more fractional bits than f."""
TAIL_SLOPE = 96817625
"""2**26 / ln 2."""
CLASS_LIMIT = 256
"""So a gain is at most 8 bits, and n * gain fits 61."""


@cache
def cubics() -> Array:
    """`[segment, power]`: coefficients of the cubic through log2 at four Chebyshev points.

    Decimal arithmetic gives the same table on every machine, which floats might not.
    """
    context = Context(prec=30)
    points = (19, 157, 354, 492)
    one = 2**MANTISSA_BITS
    scale = 2 ** (FRACTION_BITS + CUBIC_SHIFT) / Fraction(context.ln(2))
    table = []
    for start in range(one, 2 * one, 2**OFFSET_BITS):
        cubic = [Fraction(0)] * 4
        for point in points:
            a, b, c = (other for other in points if other != point)
            log = Fraction(context.ln(context.divide(Decimal(start + point), one)))
            weight = log * scale / ((point - a) * (point - b) * (point - c))
            lagrange = (-a * b * c, a * b + a * c + b * c, -a - b - c, 1)
            cubic = [old + weight * term for old, term in zip(cubic, lagrange, strict=True)]
        table.append([round(coefficient) for coefficient in cubic])
    # The 1 keeps the cubic positive at m = 1; the half rounds the shift to nearest.
    offset = 2 ** (FRACTION_BITS + CUBIC_SHIFT) + 2 ** (CUBIC_SHIFT - 1)
    return np.array(table, np.int64) + np.array([offset, 0, 0, 0])


def x_log_x(x: Array) -> Array:
    """f of each count, from 0 to 2**31 - 1."""
    top = int(x.max(initial=0))
    if top < x.size // 4:
        return x_log_x(np.arange(top + 1))[x]
    exponent = np.frexp(np.maximum(x, 1))[1].astype(np.int64) - 1
    mantissa = (x << MANTISSA_BITS) >> exponent
    tail = x & ((1 << np.maximum(exponent - MANTISSA_BITS, 0)) - 1)
    offset = mantissa % 2**OFFSET_BITS
    c0, c1, c2, c3 = cubics().T[:, (mantissa >> OFFSET_BITS) % 2**SEGMENT_BITS]
    cubic = c0 + offset * (c1 + offset * (c2 + offset * c3))
    log = ((exponent - 1) << FRACTION_BITS) + (cubic >> CUBIC_SHIFT)
    return x * log + tail * TAIL_SLOPE


class SplitRule(Struct, frozen=True, dict=True):
    """The splits that a node may take, and what one must achieve.

    A histogram has a run of slots for each column, and the run's last slot is "missing". A
    category column offers one split, with a branch a slot. A numeric one offers a split after
    each bin but the last, with three branches: up to there, above, and missing. Splits are
    numbered by column and then by edge, which is also how ties are broken.
    """

    sizes: tuple[int, ...]
    numeric: tuple[bool, ...]
    penalties: tuple[int, ...]
    """What `--prune` takes from n * gain, by column, in f's units."""
    min_gain: int
    """In f's units, and at least DELTA."""
    min_rows: int

    @cached_property
    def starts(self) -> Array:
        """Each column's first slot, and then the number of slots."""
        return np.cumsum([0, *self.sizes])

    @cached_property
    def columns(self) -> Array:
        """The column of each split."""
        splits = np.where(self.numeric, np.array(self.sizes, np.int64) - 2, 1)
        return np.repeat(np.arange(len(self.sizes)), splits)

    @cached_property
    def edges(self) -> Array:
        """The number of each split within its column."""
        return np.arange(len(self.columns)) - np.searchsorted(self.columns, self.columns)

    @cached_property
    def branch_counts(self) -> Array:
        """How many branches each split has."""
        return np.where(self.numeric, 3, np.array(self.sizes, np.int64))[self.columns]

    def branches(self, splits: Array) -> tuple[Array, Array]:
        """The first slot and the end of each branch of these splits, split after split."""
        counts = self.branch_counts[splits]
        split = np.repeat(splits, counts)
        branch = ranges(np.zeros_like(counts), counts)
        column = self.columns[split]
        start, end = self.starts[column], self.starts[column + 1]
        cuts = np.stack([start, start + self.edges[split] + 1, end - 1, end])
        numeric = np.array(self.numeric)[column]

        def bound(index: Array) -> Array:
            cut = cuts[np.minimum(index, 3), np.arange(len(index))]
            return np.where(numeric, cut, start + index)

        return bound(branch), bound(branch + 1)

    @cached_property
    def _distinct(self) -> tuple[Array, Array, Array]:
        low, high = self.branches(np.arange(len(self.columns)))
        width = self.starts[-1] + 1
        spans, index = np.unique(low * width + high, return_inverse=True)
        return spans // width, spans % width, index

    def tables(self, histograms: Array) -> Array:
        """`[node, row, class]`: the node itself and then each distinct branch, with the sum over
        classes as one more class. These are the counts whose f the gains need."""
        low, high, _ = self._distinct
        below = cumulative(histograms)
        rows = below[:, np.append(self.sizes[0], high)] - below[:, np.append(0, low)]
        return np.concatenate([rows, rows.sum(axis=2, keepdims=True, dtype=rows.dtype)], axis=2)

    def gains(self, f: Array) -> Array:
        """`[node, split]`: n * gain before penalties, from f of `tables`. Linear in f."""
        entropy = f[..., -1] - f[..., :-1].sum(axis=2, dtype=f.dtype)
        firsts = np.cumsum(self.branch_counts) - self.branch_counts
        after = np.add.reduceat(entropy[:, 1 + self._distinct[2]], firsts, axis=1)
        return entropy[:, :1] - after


def cumulative(histograms: Array) -> Array:
    """`[node, s, class]`: the rows in all slots before s."""
    nodes, slots, classes = histograms.shape
    below = np.zeros((nodes, slots + 1, classes), histograms.dtype)
    np.cumsum(histograms, axis=1, out=below[:, 1:])
    return below
