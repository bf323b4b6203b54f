"""A column merged by `sum`. Nobody holds its values: the sites' own numbers are their shares."""

from math import isqrt

import numpy as np

from veilmine.arrays import Array, slices
from veilmine.errors import InputError
from veilmine.protocols.linked import gadgets
from veilmine.protocols.linked.rows import CELLS, Rows
from veilmine.protocols.shares.engine import Chunk

_SCALE = 10**6
_LARGEST = 9 * 10**9
"""Up to here a float holds six decimal places exactly."""
_ABSENT = 2**62
"""Added where a record has no value, which puts it above every point."""


class SumColumn:
    def __init__(self, rows: Rows, name: str, own: Array, present: Array) -> None:
        """`own` has this site's numbers or NaN; `present`, the shared rows that count."""
        own = np.nan_to_num(own)
        fixed = np.rint(np.clip(own, -_LARGEST, _LARGEST) * _SCALE)
        if (fixed / _SCALE != own).any():
            raise InputError(
                f"--merge {name}=sum takes numbers up to {_LARGEST:,} with at most six decimal "
                f"places, and site {rows.engine.session.channel.sites[rows.me]} has others. "
                "Round or rescale that column."
            )
        self._rows = rows
        self._own = rows.spread(fixed.astype(np.int64))
        absent = rows.negate(present)
        chunks = (Chunk(gadgets.as_numbers, [absent[p]]) for p in slices(len(absent), CELLS // 8))
        self._lift = rows.gather(chunks, (rows.size,)) * _ABSENT

    def at_most(self, points: Array) -> Array:
        return self._count(self._own, _fixed(points))

    def fractions(self) -> Array:
        """The sums that are not whole: those whose fractional parts add up to no whole number."""
        wholes = np.arange(self._rows.sites + 1) * _SCALE
        upto = self._count(self._own % _SCALE, np.concatenate([wholes, wholes - 1])).reshape(2, -1)
        return (upto[1, 1:] - upto[0, :-1]).sum()

    def bins(self, edges: Array) -> Array:
        """`[bin, rows]`, shared."""
        rows = self._rows
        tops = _fixed(np.append(edges, np.inf))[:, None] * (rows.me == 0)
        upto = rows.not_negative(tops - (self._own + self._lift))
        return np.concatenate([upto[:1], upto[1:] ^ upto[:-1]])

    def _count(self, values: Array, points: Array) -> Array:
        rows = self._rows
        distinct, index = np.unique(points, return_inverse=True)
        side = isqrt(len(distinct) - 1) + 1
        rows.afford("a summed column", traffic=250 * side * rows.size)
        private = {"points": np.pad(distinct, (0, side**2 - len(distinct)), "edge")}
        lifted = values + self._lift
        pieces = slices(rows.size, CELLS // 4 // side)
        chunks = (Chunk(gadgets.count_up_to, [lifted[p]], [side], private) for p in pieces)
        return np.sum(list(rows.engine.stream(chunks)), axis=0)[index]


def _fixed(points: Array) -> Array:
    """The largest sum, in millionths, that is at most each point."""
    points = np.clip(points, -_ABSENT / 2 / _SCALE, _ABSENT / 2 / _SCALE)
    nearest = np.rint(points * _SCALE)
    return nearest.astype(np.int64) - (nearest / _SCALE > points)
