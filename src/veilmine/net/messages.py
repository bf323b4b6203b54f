"""Typed messages, and their only encoding. Nothing from a peer is ever unpickled."""

from functools import cache
from math import prod
from types import UnionType
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from veilmine.arrays import Array
from veilmine.errors import PeerError

WIRE_VERSION = 1
MESSAGE_LIMIT = 2**28
"""Bytes. Larger batches travel as several messages."""


class Message(msgspec.Struct, frozen=True, tag=True, array_like=True, forbid_unknown_fields=True):
    """Base of everything that one party sends to another."""


M = TypeVar("M", bound=Message)

encode = msgspec.msgpack.Encoder().encode


@cache
def _decoder(expected: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(expected)


def decode(data: bytes | memoryview, expected: type[M] | UnionType, sender: str) -> M:
    """`expected` is a message type or a union of them. Anything else raises `PeerError`."""
    if len(data) > MESSAGE_LIMIT:
        raise PeerError(f"{sender} sent a message over the limit of {MESSAGE_LIMIT:,} bytes.")
    try:
        return _decoder(expected).decode(data)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        raise PeerError(
            f"{sender} sent a malformed or unexpected message. "
            "Check that everyone runs the same release of veilmine."
        ) from None


def from_array(array: Array) -> memoryview:
    """An array's bytes, for a message field."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def to_array(
    data: bytes | memoryview, dtype: DTypeLike, shape: tuple[int, ...], sender: str
) -> Array:
    """The read-only array in a message field, which must have just the expected size."""
    if len(data) != prod(shape) * np.dtype(dtype).itemsize:
        raise PeerError(f"{sender} sent a batch of the wrong size, so the parties are out of step.")
    return np.frombuffer(data, dtype).reshape(shape)
