"""Keys derived from keys, and random arrays from AES-256 in counter mode."""

from math import prod

import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import DTypeLike

from veilmine.arrays import Array

KEY_BYTES = 32
_ZEROS = memoryview(bytes(2**20))


def derive(secret: bytes, purpose: str, context: bytes = b"", length: int = KEY_BYTES) -> bytes:
    """A key for one purpose, by HKDF-SHA-256."""
    return HKDF(hashes.SHA256(), length, context, b"veilmine 1 " + purpose.encode()).derive(secret)


class Stream:
    """The key stream numbered `number` under `key`. No two uses may share both."""

    def __init__(self, key: bytes, number: int = 0) -> None:
        counter = number.to_bytes(8, "big") + bytes(8)
        self._cipher = Cipher(algorithms.AES(key), modes.CTR(counter)).encryptor()

    def array(self, shape: tuple[int, ...], dtype: DTypeLike = np.uint64) -> Array:
        """The stream's next bytes, as uniform integers."""
        size = prod(shape) * np.dtype(dtype).itemsize
        buffer = np.empty(size + 16, np.uint8)  # update_into wants a block to spare
        view = buffer.data
        for start in range(0, size, len(_ZEROS)):
            self._cipher.update_into(_ZEROS[: size - start], view[start:])
        return buffer[:size].view(dtype).reshape(shape)

    def permutation(self, length: int) -> Array:
        return np.argsort(self.array((length,)))


class Streams:
    """Hands out the streams of one key in turn, so that none is used twice."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._used = 0

    def fresh(self) -> Stream:
        self._used += 1
        return Stream(self._key, self._used)
