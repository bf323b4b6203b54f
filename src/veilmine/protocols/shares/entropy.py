"""`gain.x_log_x` on shares, bit for bit."""

from functools import cache

import numpy as np

from veilmine.arrays import Array
from veilmine.protocols import gain
from veilmine.protocols.shares.bits import planes, unpack
from veilmine.protocols.shares.gadgets import from_bits, multiply, ring, shift_down
from veilmine.protocols.shares.party import Party, Steps

_SEGMENTS = 2**gain.SEGMENT_BITS


def x_log_x(party: Party, x: Array, bits: int) -> Steps[Array]:
    """For flat 0 <= x < 2**bits."""
    digits = yield from _binary(party, x, bits)
    reached = yield from _smear_down(party, digits)
    shifted = yield from multiply(party, reached, digits, _mantissa_and_tail)
    offset, segment, tail = np.split(shifted, [gain.OFFSET_BITS, gain.MANTISSA_BITS])
    # The exponent counts the powers of two from 2 up that x reaches; this is it in binary.
    exponent = np.array(
        [np.bitwise_xor.reduce(reached[2**j :: 2**j]) for j in range(bits.bit_length())]
    )
    lengths = [len(offset), len(exponent), len(tail)]
    ones = yield from from_bits(party, np.concatenate([offset, exponent, tail]), len(x))
    t, e, rest = map(_number, np.split(ones, np.cumsum(lengths)[:-1]))
    del ones
    c0, c1, c2, c3 = yield from _cubic_of(party, segment, len(x))
    t2, c1_t, c3_t = yield from multiply(party, np.stack([t, c1, c3]), t)
    cubic = c0 + c1_t + (yield from multiply(party, c2 + c3_t, t2))
    fraction = yield from shift_down(party, cubic, gain.CUBIC_SHIFT)
    log = party.add(e, np.array(-1)) * 2**gain.FRACTION_BITS + fraction
    return (yield from multiply(party, x, log)) + rest * gain.TAIL_SLOPE


def _binary(party: Party, x: Array, bits: int) -> Steps[Array]:
    """The shared bit planes of x: open c = x + r, and subtract r with Kogge-Stone borrows."""
    r = party.random(x.shape, ring(bits))
    (c,) = yield (x.astype(r.dtype) + r,)
    public = planes(r if party.deals else c, bits)
    if party.deals:
        party.deal(public)
    mask = public if party.deals else party.dealt(public.shape, np.uint8)
    difference = party.add(mask, public)
    state = np.stack([mask & ~public, party.add(mask, ~public)])[:, :-1]
    borrows, passes = state
    span = 1
    while span < bits - 1:
        carried = yield from multiply(party, state[:, :-span], passes[span:])
        borrows[span:] ^= carried[0]
        passes[span:] = carried[1]
        span *= 2
    return np.concatenate([difference[:1], difference[1:] ^ borrows])


def _smear_down(party: Party, digits: Array) -> Steps[Array]:
    """Plane j says whether x >= 2**j."""
    reached = digits.copy()
    span = 1
    while span < len(digits):
        both = yield from multiply(party, reached[:-span], reached[span:])
        reached[:-span] ^= reached[span:] ^ both
        span *= 2
    return reached


def _mantissa_and_tail(reached: Array, digits: Array) -> Array:
    """The 13 bits below the leading one, and then the bits below those. It is bilinear."""
    leading = reached.copy()
    leading[:-1] ^= reached[1:]
    width = gain.MANTISSA_BITS
    padded = np.concatenate([np.zeros((width, digits.shape[1]), np.uint8), digits])
    windows = padded[np.arange(len(digits))[:, None] + np.arange(width)]
    windows &= leading[:, None]
    above = reached[width + 1 :]
    return np.concatenate([np.bitwise_xor.reduce(windows), above & digits[: len(above)]])


def _number(ones: Array) -> Array:
    return np.einsum("j,jn->n", 1 << np.arange(len(ones)), ones)


@cache
def _cubics_by_mask() -> Array:
    """`[d, power, r]`: the cubic of segment d ^ r."""
    segments = np.arange(_SEGMENTS)
    return gain.cubics()[segments[:, None] ^ segments].swapaxes(1, 2).copy()


def _cubic_of(party: Party, segment: Array, count: int) -> Steps[Array]:
    """The shared segment's coefficients: open d = segment ^ r, and weigh by a dealt one-hot r."""
    r = party.random(segment.shape, np.uint8)
    (d,) = yield (segment ^ r,)
    weights = 1 << np.arange(len(segment), dtype=np.uint8)
    known = np.einsum("j,jn->n", weights, unpack(r if party.deals else d, count))
    if party.deals:
        party.deal(np.eye(_SEGMENTS, dtype=np.int64).take(known, axis=0))
        return np.zeros((4, count), np.int64)
    one_hot = party.dealt((count, _SEGMENTS), np.int64)
    return np.einsum("npr,nr->pn", _cubics_by_mask().take(known, axis=0), one_hot)
