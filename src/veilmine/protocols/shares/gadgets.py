"""Gadgets on shared numbers. All that they open is a value plus a fresh uniform mask."""

from collections.abc import Callable
from functools import cache
from math import ceil
from typing import Any

import numpy as np

from veilmine.arrays import Array
from veilmine.protocols.shares.bits import ONES, all_of, mask_exceeds, pack, planes, unpack
from veilmine.protocols.shares.party import Party, Steps, minus, plus

Ring = type[np.signedinteger[Any]]
_CONTEST = 48
"""The most entrants that `maximum` compares all with all."""


def ring(bits: int) -> Ring:
    """The narrowest integers that hold `bits` bits and a sign."""
    return np.int16 if bits < 16 else np.int32 if bits < 32 else np.int64


def multiply(
    party: Party, x: Array, y: Array, product: Callable[[Array, Array], Array] | None = None
) -> Steps[Array]:
    """x * y, x & y for bits, or any other bilinear `product`, by Beaver's triples."""
    product = product or (np.bitwise_and if x.dtype == np.uint8 else np.multiply)
    a, b = party.random(x.shape, x.dtype), party.random(y.shape, y.dtype)
    d, e = yield minus(x, a), minus(y, b)
    if party.deals:
        triple = product(a, b)
        party.deal(triple)
        return np.zeros_like(triple)
    z = product(d, party.add(b, e))
    plus(z, product(a, e), z)
    return plus(z, party.dealt(z.shape, z.dtype), z)


def not_negative(party: Party, x: Array, bits: int) -> Steps[Array]:
    """Shared bits, packed: is x >= 0? x is flat, and -2**bits <= x < 2**bits.

    With c = x + r open, bit `bits` of x is that of c, that of r, and the borrow from below.
    """
    x = x.astype(ring(bits), copy=False)
    r = party.random(x.shape, x.dtype)
    (c,) = yield (x + r,)
    known = planes(r if party.deals else c, bits + 1)
    if party.deals:
        party.deal(known[-1])
        top = known[-1]
    else:
        top = party.add(party.dealt(known[-1].shape, np.uint8), ~known[-1])
    borrow = yield from mask_exceeds(party, known[:-1])
    return top ^ borrow


def from_bits(party: Party, bits: Array, count: int, dtype: Ring = np.int64) -> Steps[Array]:
    """Packed shared bits as shared numbers: with d = bit ^ r open, bit = d + r * (1 - 2d)."""
    r = party.random(bits.shape, np.uint8)
    (d,) = yield (bits ^ r,)
    shape = (*bits.shape[:-1], count)
    if party.deals:
        party.deal(unpack(r, count).astype(dtype))
        return np.zeros(shape, dtype)
    d = unpack(d, count).view(np.int8)
    return party.add(party.dealt(shape, dtype) * (1 - 2 * d), d)


def indicator(party: Party, x: Array, bits: int, dtype: Ring = np.int64) -> Steps[Array]:
    """Shared numbers, in the shape of x: 1 where x >= 0, and 0 elsewhere."""
    signs = yield from not_negative(party, x.reshape(-1), bits)
    ones = yield from from_bits(party, signs, x.size, dtype)
    return ones.reshape(x.shape)


def widen(party: Party, x: Array, bits: int) -> Steps[Array]:
    """Shares of 0 <= x < 2**(bits - 1) modulo 2**bits, as shares modulo 2**64."""
    r = party.random(x.shape, x.dtype)
    (c,) = yield (x + r,)
    return _unmasked_quotient(party, r if party.deals else c, bits, 0)


def shift_down(party: Party, x: Array, shift: int) -> Steps[Array]:
    """Exactly x >> shift, for flat 64-bit x >= 0."""
    r = party.random(x.shape, np.int64)
    (c,) = yield (x + r,)
    known = r if party.deals else c
    quotient = _unmasked_quotient(party, known, 64, shift)
    borrow = yield from mask_exceeds(party, planes(known, shift))
    return quotient - (yield from from_bits(party, borrow, len(x)))


def _unmasked_quotient(party: Party, known: Array, bits: int, shift: int) -> Array:
    """Shares of (c >> shift) - (r >> shift), given r at the helper and c = x + r at a site.

    The top bit of x is clear, so the sum wrapped just where r's is set and c's is not.
    """
    high = (known.astype(np.int64) >> shift) & (2 ** (bits - shift) - 1)
    top = high >> (bits - shift - 1)
    if party.deals:
        party.deal(np.stack([high, top]))
        return np.zeros_like(high)
    r_high, r_top = party.dealt((2, *high.shape), np.int64)
    return party.add((r_top * (1 - top) << (bits - shift)) - r_high, high)


@cache
def _opponents(entrants: int) -> tuple[Array, Array, Array, Array]:
    """Each pair's two members; and by `[opponent, entrant]`, the pair and whether to negate it."""
    first, second = np.triu_indices(entrants, 1)
    pair = np.zeros((entrants, entrants), np.intp)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    entrant = np.arange(entrants)
    opponent = (entrant + np.arange(1, entrants)[:, None]) % entrants
    return first, second, pair[opponent, entrant], ONES * (opponent < entrant)[..., None]


def maximum(party: Party, values: Array) -> Steps[Array]:
    """The largest along the first axis, by contests in which all meet all. |values| < 2**62."""
    while len(values) > 1:
        stages = next(stages for stages in range(1, 8) if _CONTEST**stages >= len(values))
        entrants = ceil(len(values) ** (1 / stages))
        values = np.concatenate([values, values[: -len(values) % entrants]])
        field = values.reshape(entrants, -1)
        first, second, pair, negate = _opponents(entrants)
        gaps = field[first] - field[second]
        ahead = yield from not_negative(party, gaps.reshape(-1), 63)
        ahead = pack(unpack(ahead, gaps.size).reshape(gaps.shape))
        won = yield from all_of(party, party.add(ahead[pair], negate))
        winner = yield from from_bits(party, won, field.shape[1])
        best = yield from multiply(party, winner, field)
        values = best.sum(axis=0).reshape(-1, *values.shape[1:])
    return values[0]
