"""The gadgets that linked records add. All that they open is uniform."""

import numpy as np

from veilmine.arrays import Array
from veilmine.protocols.shares import bits as bitwise
from veilmine.protocols.shares.gadgets import (
    from_bits,
    indicator,
    multiply,
    not_negative,
    ring,
    widen,
)
from veilmine.protocols.shares.party import Party, Steps, entry_point

BLOCK = 1024
"""Rows in one matrix product: few enough that a float's 53 bits hold each sum exactly."""

all_of = entry_point(bitwise.all_of)
signs = entry_point(not_negative)
widened = entry_point(widen)


@entry_point
def as_numbers(party: Party, bits: Array) -> Steps[Array]:
    return (yield from from_bits(party, bits, 8 * bits.shape[-1]))


@entry_point
def bit_sums(party: Party, bits: Array, width: int) -> Steps[Array]:
    """The set bits in each row, modulo 2**width."""
    dtype = ring(width - 1)
    return (yield from from_bits(party, bits, 8 * bits.shape[1], dtype)).sum(axis=1, dtype=dtype)


def _gather(party: Party, x: Array, owner: int, count: int, order: Array | None) -> Steps[Array]:
    """x[order], for `count` distinct positions that only the site `owner` knows.

    The helper and the owner share a random permutation p, and the helper deals r[p]. The sites
    open x - r, and where the wanted positions are in p, which is uniform to all but the owner.
    """
    r = party.random(x.shape, x.dtype)
    places = np.zeros(count, np.int32)
    if party.deals or order is not None:
        shuffle = party.stream_of(owner).permutation(len(x))
    if order is not None:
        inverse = np.empty(len(x), np.int32)
        inverse[shuffle] = np.arange(len(x))
        places = inverse[order]
    opened, places = yield x - r, places
    if party.deals:
        party.deal(r[shuffle])
        return places
    share = party.dealt(x.shape, x.dtype).take(places, mode="clip")
    return share if order is None else share + opened[order]


@entry_point
def tally(
    party: Party, chosen: Array, owner: int, size: int, buckets: Array | None = None
) -> Steps[Array]:
    """For each b below `size`, the `chosen` rows whose bucket is at most b.

    Only the owner knows the buckets. It sorts the rows, with a marker after each bucket, and then
    picks the running sums at the markers.
    """
    rows = 8 * len(chosen)
    weights = yield from from_bits(party, chosen, rows, np.int32)
    order = markers = None
    if buckets is not None:
        keys = np.concatenate([buckets, np.arange(size)]).astype(np.min_scalar_type(size))
        order = np.argsort(keys, kind="stable")
        markers = np.flatnonzero(order >= rows)
    padded = np.concatenate([weights, np.zeros(size, np.int32)])
    ordered = yield from _gather(party, padded, owner, len(padded), order)
    sums = yield from _gather(party, ordered.cumsum(dtype=np.int32), owner, size, markers)
    return (yield from widen(party, sums, 32))


@entry_point
def count_up_to(party: Party, x: Array, side: int, points: Array | None = None) -> Steps[Array]:
    """How many shared numbers are at most each of side * side ascending public points.

    A number is compared with the last of each run of points, and then with its own run.
    """
    runs = np.zeros((side, side), np.int64) if points is None else points.reshape(side, side)
    reached = yield from indicator(party, party.add(np.tile(-x, (side, 1)), runs[:, -1:]), 63)
    run = np.diff(reached, axis=0, prepend=0)
    within = yield from indicator(party, np.einsum("rj,rn->jn", runs, run) - x, 63)
    table = yield from multiply(party, run, within, lambda a, b: np.einsum("rn,jn->rj", a, b))
    return (table + (reached - run).sum(axis=1)[:, None]).reshape(-1)


@entry_point
def mask_block(party: Party, bits: Array, width: int) -> Steps[tuple[int, Array]]:
    """Opens a block of the row matrix less a mask, which the chunk's number can bring back."""
    dtype = ring(width - 1)
    mask = party.random((len(bits), 8 * bits.shape[1]), dtype)
    (opened,) = yield ((yield from from_bits(party, bits, mask.shape[1], dtype)) - mask,)
    return party.number, opened


@entry_point
def block_product(
    party: Party, bits: Array, number: int, columns: int, width: int, opened: Array | None = None
) -> Steps[Array]:
    """`[vector, column]`: the rows that each of these vectors shares with each column of a
    masked block, modulo 2**width. The block's mask is the same each time; the vectors' is fresh."""
    dtype, rows = ring(width - 1), 8 * bits.shape[1]
    a = party.random((len(bits), rows), dtype)
    (d,) = yield ((yield from from_bits(party, bits, rows, dtype)) - a,)
    b = party.earlier(number).random((columns, rows), dtype)
    if opened is None:
        party.deal(exact_product(a, b, width))
        return np.zeros((len(bits), columns), dtype)
    ours = exact_product(d, party.add(b, opened), width) + exact_product(a, opened, width)
    return ours + party.dealt(ours.shape, dtype)


def exact_product(x: Array, y: Array, width: int) -> Array:
    """x @ y.T modulo 2**width, through floating-point BLAS. x is cut into limbs where needed."""
    spare = 8 * y.itemsize - width
    right = (y << spare >> spare).astype(np.float64).T
    limb = min(54 - width - (BLOCK - 1).bit_length(), width)
    total = np.zeros((len(x), len(y)), np.int64)
    for shift in range(0, width, limb):
        left = (x.view(f"u{x.itemsize}") >> shift) & (2**limb - 1)
        total += (left.astype(np.float64) @ right).astype(np.int64) << shift
    return total.astype(x.dtype)
