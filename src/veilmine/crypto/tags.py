"""A pseudorandom function from texts to 16-byte tags, a whole list at a time.

It is CBC-MAC under AES-256 with the length in the first block, which makes the inputs prefix-free
and the MAC a PRF (Bellare, Kilian and Rogaway, 2000). `cryptography` has MACs only for one message
a call, which is twenty times slower on a million ids.
"""

from collections.abc import Iterable

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.lib.stride_tricks import sliding_window_view

from veilmine.arrays import Array

TAG_BYTES = 16
_KEEP = np.tri(TAG_BYTES + 1, TAG_BYTES, -1, np.uint8) * np.uint8(255)


def tags(key: bytes, texts: Iterable[str], domains: Array | int = 0) -> Array:
    """`[text, 2]` words. One text has unrelated tags in different domains."""
    encoded = list(map(str.encode, texts))
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    starts = np.cumsum(lengths) - lengths
    data = np.frombuffer(b"".join(encoded) + bytes(TAG_BYTES), np.uint8)
    blocks = sliding_window_view(data, TAG_BYTES)
    cipher = Cipher(algorithms.AES(key), modes.ECB()).encryptor()

    def encrypt(words: Array) -> Array:
        return np.frombuffer(cipher.update(words.tobytes()), "<i8").reshape(-1, 2)

    state = encrypt(np.stack(np.broadcast_arrays(lengths, domains), axis=1, dtype="<i8")).copy()
    done = 0
    active = np.flatnonzero(lengths)
    while len(active):
        block = blocks[starts[active] + done] & _KEEP[np.minimum(lengths[active] - done, TAG_BYTES)]
        state[active] = encrypt(state[active] ^ block.view("<i8"))
        done += TAG_BYTES
        active = active[lengths[active] > done]
    return state
