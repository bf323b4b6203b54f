"""The minimum support as a number of baskets, which is itself secret below `exact`."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil

import numpy as np

from veilmine.arrays import Array
from veilmine.mining.survey import ANY_ROWS, Survey, check_rows, last_true, too_many_rows
from veilmine.options import PatternsJob
from veilmine.protocols.interface import Protocol

_DECADES = 8
"""A support under 10**-8 is rounded down to 0."""


@dataclass(frozen=True)
class Total:
    """The number of baskets."""

    part: Array
    known: int | None


def count_baskets(survey: Survey, part: Array) -> Total:
    """Opens the total at `exact`, if it reaches `min_rows`."""
    job, protocol = survey.job, survey.protocol
    if job.reveal == "exact" and job.min_rows == 1:
        known = int(protocol.total(part.reshape(1), ANY_ROWS)[0])
        if known > job.max_rows:
            raise too_many_rows(job.max_rows)
        return Total(part, known)
    check_rows(survey, part)
    if job.reveal == "exact" and survey.enough(part.reshape(1))[0]:
        return Total(part, int(protocol.total(part.reshape(1), job.max_rows)[0]))
    return Total(part, None)


class Support:
    """A threshold. Chang's excess support is a count less `bar`, both summed over the sites."""

    def __init__(
        self,
        survey: Survey,
        protocol: Protocol,
        job: PatternsJob,
        total: Total,
        share: Fraction | None,
    ) -> None:
        """Without a `share` of the baskets, the threshold is the job's `min_count`."""
        self._protocol, self._job, self._total = protocol, job, total
        shares = survey.protocol
        if share is None or total.known is not None:
            count = ceil(share * (total.known or 0)) if share else job.min_count or 0
            self.bar = shares.constant(min(max(count, job.min_rows), job.max_rows + 1))
            self._share = share or Fraction(min(count, job.max_rows), total.known or 1)
        else:
            floor = shares.constant([job.min_rows])
            above = share.numerator * total.part - share.denominator * floor
            self.bar = floor + shares.ceiling(above, share.denominator, job.max_rows)
            self._share = share

    def frequent(self, counts: Array) -> Array:
        """The positions of the candidates that reach the threshold."""
        protocol, bound = self._protocol, self._job.max_rows
        if type(protocol).shortlist is Protocol.shortlist:
            return np.flatnonzero(protocol.at_least_zero(counts - self.bar, bound))
        # FDM's local pruning: what is frequent overall is at least as frequent at some site.
        large_here = counts >= max(ceil(self._share * int(self._total.part)), 1)
        asked = np.flatnonzero(protocol.shortlist(large_here))
        return asked[protocol.at_least_zero(counts[asked] - self.bar, bound)]


def rounded_supports(survey: Survey, protocol: Protocol, total: Total, counts: Array) -> Array:
    """Each support, rounded down to two significant digits.

    The search covers every possible support, since a narrower one would show the helper the job's.
    """
    most = survey.job.max_rows
    decades = min(len(str(most)), _DECADES)
    scale = 10 ** (decades + 1)
    grid = np.concatenate([[0], *np.outer(10 ** np.arange(decades), np.arange(10, 100)), [scale]])
    bars = survey.protocol.ceiling(grid * total.part, scale, most)
    found = last_true(
        protocol, lambda at: (counts - bars[at])[None, None], len(counts), len(grid), most
    )
    return grid[found] / scale
