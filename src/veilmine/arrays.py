"""Array types, and the index arithmetic that several layers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def ranges(starts: Array, lengths: Array) -> Array:
    """Every `range(start, start + length)`, end to end."""
    ends = np.cumsum(lengths)
    dtype = np.int32 if starts.dtype == np.int32 else np.int64
    values = np.repeat((starts - (ends - lengths)).astype(dtype), lengths)
    values += np.arange(len(values), dtype=dtype)
    return values


def slices(length: int, step: int) -> list[slice]:
    """Cuts `range(length)` into pieces of `step`."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def weighted_slices(weights: Array, most: int) -> list[slice]:
    """Cuts `weights` into runs that weigh about `most`; a heavier element stands alone."""
    piece = (np.cumsum(weights) - weights) // most
    bounds = [*np.flatnonzero(np.diff(piece, prepend=-1)).tolist(), len(weights)]
    return list(map(slice, bounds, bounds[1:]))
