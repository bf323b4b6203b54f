"""Bins for numeric columns: round edges near the pooled quantiles, by threshold questions alone.

The number line starts out cut at every number of one significant digit. A cell that holds more
than a bin's worth of rows is cut in ten, and so on, so the grid is fine only where it must be.
A round value that fills several bins is *heavy*: it gets a bin of its own, and the spare edges go
to quantiles of the other rows. No question is about fewer than `min_rows` rows' values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from veilmine.arrays import Array, ranges
from veilmine.data.census import TableCensus
from veilmine.mining.survey import Survey, last_true

_HEAVY = 16
"""A value is heavy with this share of the numbers, or with half of those not yet heavy."""
_EXPONENTS = range(-9, 18)
_FINEST = 10**11
_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_CELL = np.dtype(
    [
        ("column", np.int64),
        ("digits", np.int64),  # the cell is above digits * 10**exponent, and up to one step more
        ("exponent", np.int64),
        ("top", np.float64),
        ("upto", np.int64),  # this site's part of the column's numbers up to the top
        ("at", np.int64),  # and of those equal to it
        ("heavy", np.bool_),
        ("new", np.bool_),
    ]
)


@dataclass(frozen=True)
class Bins:
    edges: Array
    discrete: bool
    """Whether heavy values cover all but fewer than `min_rows` of the numbers."""


def find_bins(survey: Survey, census: TableCensus, columns: Sequence[int], most: int) -> list[Bins]:
    """Up to `most` bins for each column, each of at least `min_rows` rows."""
    if not columns:
        return []
    grid = _Grid(survey, census, columns)
    while grid.refine(max(most, _HEAVY)):
        pass
    chosen = _well_filled(survey, grid, grid.candidates(most))
    discrete = ~survey.enough(grid.light.take(grid.ends))
    edges = [grid.cells["top"].take(_thinned(cells, most - 1)) for cells in chosen]
    return list(map(Bins, edges, discrete.tolist()))


def _first_cells() -> Array:
    lowest = _EXPONENTS[0]
    negative = [(digit, e) for e in reversed(_EXPONENTS) for digit in range(-10, -1)]
    positive = [(digit, e) for e in _EXPONENTS for digit in range(1, 10)]
    cells = np.zeros(len(negative) + len(positive) + 3, _CELL)
    pairs = [*negative, (-1, lowest), (0, lowest), *positive, (_FINEST, 0)]
    cells["digits"], cells["exponent"] = np.array(pairs).T
    return cells


class _Grid:
    """The cells of all columns, by column and then ascending. A column's last cell has no top."""

    def __init__(self, survey: Survey, census: TableCensus, columns: Sequence[int]) -> None:
        self._survey, self._census, self._columns = survey, census, np.array(columns)
        first = _first_cells()
        self.cells: Array = np.tile(first, len(columns))
        self.cells["column"] = np.repeat(np.arange(len(columns)), len(first))
        self.cells["new"] = True
        self._count()

    def _count(self) -> None:
        cells = self.cells
        new = np.flatnonzero(cells["new"])
        digits, exponent = cells["digits"][new] + 1, cells["exponent"][new]
        power = _POWERS[np.abs(exponent).astype(int)]  # exact, so each top is rounded only once
        top = np.where(exponent < 0, digits / power, digits * power)
        top[digits > _FINEST] = np.inf
        points = np.stack([np.nextafter(top, -np.inf), top], axis=1).reshape(-1)
        columns, firsts = np.unique(cells["column"][new], return_index=True)
        asked = self._columns[columns].tolist()
        counts = np.concatenate(self._census.at_most(asked, np.split(points, 2 * firsts[1:])))
        cells["top"][new], cells["upto"][new] = top, counts[1::2]
        cells["at"][new] = counts[1::2] - counts[::2]
        self.ends: Array = np.flatnonzero(np.isinf(cells["top"]))
        self.starts = np.append(0, self.ends[:-1] + 1)
        self._weigh()

    def _weigh(self) -> None:
        """`light` is like `upto`, without the heavy values."""
        heavy = np.append(0, np.cumsum(self.cells["at"] * self.cells["heavy"]))
        self.light = self.cells["upto"] - heavy[1:] + heavy[self.starts][self.cells["column"]]

    def refine(self, bins: int) -> bool:
        """Marks heavy values and cuts crowded cells in ten. Says whether anything changed."""
        job, protocol, cells = self._survey.job, self._survey.protocol, self.cells
        inside = np.diff(cells["upto"], prepend=0) - cells["at"]
        inside[self.starts] = 0
        asked = np.flatnonzero(cells["new"])
        at, inside, last = cells["at"][asked], inside[asked], self.ends[cells["column"][asked]]
        total, light = cells["upto"][last], self.light[last]
        several = at - protocol.constant(max(job.min_rows, 2))
        crowded = [bins * inside - light, inside - protocol.constant(2 * job.min_rows)]
        heavy = [[_HEAVY * at - total, several], [2 * at - light, several]]
        terms = np.concatenate([heavy, [crowded, crowded]], axis=2)
        is_heavy, is_crowded = protocol.holds(terms, bins * job.max_rows).reshape(2, -1)

        found = asked[is_heavy & ~cells["heavy"][asked]]
        cells["heavy"][found] = True
        # With fewer rows left to share the bins, more of a column's cells may be crowded.
        cells["new"] = np.isin(cells["column"], cells["column"][found])
        again = cells["new"]
        finer = (abs(cells["digits"]) < _FINEST // 10) & (cells["exponent"] > -len(_POWERS) + 1)
        copies = np.ones(len(cells), np.int64)
        copies[asked[is_crowded & finer[asked]]] = 10
        if copies.max() == 1:
            self._weigh()
            return bool(len(found))
        again = np.repeat(again, copies)
        self.cells = cells = np.repeat(cells, copies)
        cells["new"] = child = np.repeat(copies > 1, copies)
        digit = ranges(np.zeros_like(copies), copies)[child]
        cells["digits"][child] = 10 * cells["digits"][child] + digit
        cells["exponent"][child] -= 1
        cells["heavy"][child] &= digit == 9
        self._count()
        cells["new"] |= again
        return True

    def candidates(self, most: int) -> Array:
        """The cells whose tops may be edges: around each heavy value, and at each quantile."""
        job, protocol = self._survey.job, self._survey.protocol
        heavy = np.flatnonzero(self.cells["heavy"])
        spent = 2 * np.bincount(self.cells["column"][heavy], minlength=len(self.starts))
        bins = np.maximum(most - spent, 2)
        column = np.repeat(np.arange(len(bins)), bins - 1)
        rank = ranges(np.ones_like(bins), bins - 1)
        start, end = self.starts[column], self.ends[column]

        total, one, rows = self.light[end], protocol.constant(1), protocol.constant(job.min_rows)

        def short_of_quantile(index: Array) -> Array:
            below = self.light[np.minimum(start + index - 1, end)]
            short = [rank * total - bins[column] * below, rank * rows - below]
            return np.stack(np.broadcast_arrays(*short, (rank + 1) * rows - total))[:, None] - one

        size = int((end - start).max()) + 1
        reached = last_true(protocol, short_of_quantile, len(rank), size, (most + 1) * job.max_rows)
        edges = np.concatenate([np.minimum(start + reached, end), heavy, np.maximum(heavy - 1, 0)])
        return np.setdiff1d(edges, self.ends)


def _well_filled(survey: Survey, grid: _Grid, candidates: Array) -> list[list[int]]:
    """For each column, from below, each candidate with `min_rows` rows since the last and above."""
    upto = np.append(grid.cells["upto"], 0)
    bounds = np.searchsorted(candidates, [*grid.starts, len(grid.cells)])
    points = [np.append(-1, candidates[low:high]) for low, high in pairwise(bounds)]
    pairs = [np.triu_indices(len(cells), 1) for cells in points]
    since, above = [], []
    for cells, (lower, upper), end in zip(points, pairs, grid.ends, strict=True):
        since.append(upto[cells[upper]] - upto[cells[lower]])
        above.append(upto[end] - upto[cells[upper]])
    terms = np.array([[np.concatenate(since), np.concatenate(above)]])
    protocol, job = survey.protocol, survey.job
    filled = protocol.holds(terms - protocol.constant(job.min_rows), job.max_rows)
    answers = np.split(filled, np.cumsum(list(map(len, since))))
    chosen = []
    for cells, pair, answer in zip(points, pairs, answers, strict=False):
        fits = np.zeros((len(cells), len(cells)), bool)
        fits[pair] = answer
        kept = [0]
        for index in range(1, len(cells)):
            if fits[kept[-1], index]:
                kept.append(index)
        chosen.append(cells[kept[1:]].tolist())
    return chosen


def _thinned(cells: list[int], most: int) -> list[int]:
    if len(cells) <= most:
        return cells
    return [cells[(2 * index + 1) * len(cells) // (2 * most)] for index in range(most)]
