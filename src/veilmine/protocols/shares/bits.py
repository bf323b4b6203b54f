"""Arithmetic on shared bits. They are packed along the last axis, so a word does 64 at once."""

import numpy as np

from veilmine.arrays import Array
from veilmine.protocols.shares.party import Party, Steps

ONES = np.array(255, np.uint8)
_BITS = (1 << np.arange(8, dtype=np.uint8))[:, None]
_DIGIT = 4
_FAN_IN = 5
"""A gate of this many inputs takes one round, and about 2**_FAN_IN dealt bits."""


def pack(bits: Array) -> Array:
    return np.packbits(bits, axis=-1)


def unpack(packed: Array, count: int) -> Array:
    return np.unpackbits(packed, axis=-1, count=count)


def planes(values: Array, count: int) -> Array:
    """`[bit, element]`, packed: the lowest `count` bits of a flat array."""
    octets = np.empty((-(-count // 8), 1, len(values)), np.uint8)
    for index, octet in enumerate(octets):
        octet[0] = values >> 8 * index if index else values
    return pack((octets & _BITS).reshape(-1, len(values))[:count])


def _grouped(party: Party, bits: Array, filler: bool) -> Array:
    """`[member, group, ...]`: even groups of at most _FAN_IN rows, filled up with a constant."""
    groups = -(-len(bits) // _FAN_IN)
    if short := -len(bits) % groups:
        fill = np.full((short, *bits.shape[1:]), 255 * (filler and party.leads), np.uint8)
        bits = np.concatenate([bits, fill])
    return bits.reshape(groups, -1, *bits.shape[1:]).swapaxes(0, 1)


def _horner(party: Party, start: Array, factors: Array, addends: Array) -> Steps[Array]:
    """In one round: multiplies each row of `start` by every factor in turn, and after factor j
    adds `addends[j]`, where there is one, to the first row.

    Each input x is opened as d = x ^ a. The helper deals the products of the masks a, and the
    sites put d ^ a back in, one factor at a time.
    """
    inputs = np.concatenate([start, factors, addends])
    cut, end = len(start), len(start) + len(factors)
    masks = party.random(inputs.shape, np.uint8)
    (opened,) = yield (inputs ^ masks,)
    size, rest = 2 ** len(factors), inputs.shape[1:]
    if party.deals:
        products = np.empty((size, *rest), np.uint8)
        products[0] = 255
        for j, mask in enumerate(masks[cut:end][::-1]):
            np.bitwise_and(products[: 2**j], mask, products[2**j : 2 ** (j + 1)])
        party.deal(products)
        party.deal(products[:, None] & masks[:cut])
        for j, mask in enumerate(masks[end:]):
            party.deal(products[: size >> j + 1] & mask)
        return np.zeros_like(start)
    products = party.dealt((size, *rest), np.uint8)
    value = products[:, None] & opened[:cut]
    value ^= party.dealt(value.shape, np.uint8)
    for j in range(len(factors)):
        size //= 2
        without, value = value[:size], value[size:]
        without &= opened[cut + j]
        value ^= without
        if j < len(addends):
            value[:, 0] ^= products[:size] & opened[end + j] ^ party.dealt((size, *rest), np.uint8)
    return value[0]


def all_of(party: Party, bits: Array) -> Steps[Array]:
    """The AND over the first axis."""
    while len(bits) > 1:
        groups = _grouped(party, bits, True)
        (bits,) = yield from _horner(party, groups[:1], groups[1:], groups[:0])
    return bits[0]


def any_of(party: Party, bits: Array) -> Steps[Array]:
    """The OR over the first axis."""
    none = yield from all_of(party, party.add(bits, ONES))
    return party.add(none, ONES)


def mask_exceeds(party: Party, bits: Array) -> Steps[Array]:
    """Is the helper's mask above a public number? `bits` is planes of the mask at the helper, and
    of the number at a site.

    For each four-bit digit the helper deals [digit >= v] for every v, and the sites pick the two
    that the public digit selects. A tree of gates then finds the highest digit that differs.
    """
    if short := -len(bits) % _DIGIT:
        bits = np.concatenate([bits, np.zeros((short, bits.shape[1]), np.uint8)])
    digits = bits.reshape(-1, _DIGIT, bits.shape[1]).swapaxes(0, 1)
    shape = (2**_DIGIT + 1, *digits.shape[1:])
    if party.deals:
        table = np.empty(shape, np.uint8)
        table[0], table[1] = 255, 0
        for j, bit in enumerate(digits):
            lower = table[1 : 2**j + 1]
            np.bitwise_and(lower, bit, table[2**j + 1 : 2 ** (j + 1) + 1])
            lower |= bit
        party.deal(table)
    else:
        table = party.dealt(shape, np.uint8)
        for j in reversed(range(_DIGIT)):
            low = table[: 2**j + 1]
            table = table[2**j :] ^ low
            table &= digits[j]
            table ^= low
    above, equal = table[1], table[0] ^ table[1]
    while len(above) > 1:
        above, equal = _grouped(party, above, False), _grouped(party, equal, True)
        last = above.shape[1] == 1
        start = above[:1] if last else np.concatenate([above[:1], equal[:1]])
        folded = yield from _horner(party, start, equal[1:], above[1:-1])
        above, equal = folded[0] ^ above[-1], folded[-1]
    return above[0]
