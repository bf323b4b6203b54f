"""Many small numbers in one Paillier plaintext, so that one addition adds them all."""

from dataclasses import dataclass

import gmpy2
import numpy as np
from gmpy2 import mpz

from veilmine.arrays import Array, slices


@dataclass(frozen=True)
class Packing:
    """Slots for residues modulo 2**bits, with room for the carries of `terms` of them."""

    key_bits: int
    bits: int
    terms: int

    @property
    def width(self) -> int:
        return self.bits + (self.terms - 1).bit_length()

    @property
    def slots(self) -> int:
        """Together they stay below the key's top bit, and so below n."""
        return (self.key_bits - 1) // self.width

    def plaintexts(self, count: int) -> int:
        """How many it takes to hold `count` numbers."""
        return -(-count // self.slots)

    def pack(self, values: Array) -> list[int]:
        """Packs the residues of a flat array of `uint64`."""
        residues = list(map(mpz, (values & 2**self.bits - 1).tolist()))
        return [
            gmpy2.pack(residues[piece], self.width) for piece in slices(len(values), self.slots)
        ]

    def unpack(self, plaintexts: list[int], count: int) -> Array:
        """The residues of the first `count` slots."""
        values = np.zeros((len(plaintexts), self.slots), np.uint64)
        low = 2**self.bits - 1
        for row, plaintext in zip(values, plaintexts, strict=True):
            slots = gmpy2.unpack(mpz(plaintext), self.width)[: self.slots]  # omits leading zeros
            row[: len(slots)] = [int(slot) & low for slot in slots]
        return values.reshape(-1)[:count]
