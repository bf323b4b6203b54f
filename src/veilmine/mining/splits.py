"""Sets out the splits that a job allows, and what each must gain."""

from collections.abc import Sequence
from functools import cache
from math import erfc, lgamma, log, sqrt

import numpy as np

from veilmine.options import TreeJob
from veilmine.protocols.gain import DELTA, FRACTION_BITS, SplitRule

_GAIN_ERROR = 16
"""A computed gain may fall this far short, and a split that gains just `--min-gain` must pass."""


def split_rule(
    sizes: Sequence[int], numeric: Sequence[bool], classes: int, job: TreeJob
) -> SplitRule:
    """`sizes` counts each column's slots."""
    penalties = [0] * len(sizes)
    if job.prune is not None:
        # By chance alone, G = 2 ln 2 * n * gain follows chi-squared.
        for column, size in enumerate(sizes):
            branches = 2 if numeric[column] else max(size - 2, 2)
            critical = chi_squared((branches - 1) * max(classes - 1, 1), float(job.prune))
            penalties[column] = round(critical / (2 * log(2)) * 2**FRACTION_BITS)
    min_gain = max(DELTA, int((job.min_gain or 0) * 2**FRACTION_BITS) - _GAIN_ERROR)
    return SplitRule(tuple(sizes), tuple(numeric), tuple(penalties), min_gain, job.min_rows)


@cache
def chi_squared(freedom: int, tail: float) -> float:
    """The value that chi-squared exceeds with probability `tail`, to three decimal places."""
    powers = np.arange(freedom // 2) + freedom % 2 / 2
    factorials = np.array([lgamma(power + 1) for power in powers])
    low, high = 0.0, freedom + 20 * sqrt(freedom) + 100
    while high - low > 1e-6:
        half = (low + high) / 4
        above = np.exp(powers * log(half) - half - factorials).sum()
        if above + freedom % 2 * erfc(sqrt(half)) > tail:
            low = 2 * half
        else:
            high = 2 * half
    return round(low, 3)
