"""Finds a tree's columns in the rows to be predicted, and reads them as training did."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from veilmine.data.readers import read_frame, understand
from veilmine.data.readers.numerals import with_numbers
from veilmine.errors import InputError, did_you_mean
from veilmine.labels import fold
from veilmine.options import Reading


def table(source: Any) -> Any:
    """A pandas or Polars frame. One that is given is not converted: little of it is needed."""
    if isinstance(source, str | os.PathLike):
        return understand(read_frame(source, Reading()), Reading())
    if isinstance(source, pl.DataFrame) or (hasattr(source, "iloc") and source.ndim == 2):
        return source
    return read_frame(source, Reading())


def select(frame: Any, names: Iterable[str]) -> dict[str, pl.Series]:
    """The named columns, however the frame spells them."""
    spellings = list(map(str, frame.columns))
    places: dict[str, list[int]] = {}
    for place, spelling in enumerate(spellings):
        places.setdefault(fold(spelling), []).append(place)
    columns = {}
    for name in names:
        found = places.get(fold(name), [])
        if not found:
            mend = did_you_mean(name, spellings) or " Add it, or check the header."
            raise InputError(f"The tree needs the column {name!r}, which is not there.{mend}")
        if len(found) > 1:
            raise InputError(f"Two columns are named {name!r}. Rename or drop one.")
        columns[name] = _column(frame, found[0]).alias(name)
    # Narrow floats are left as they are: widening them by way of text is slow.
    rest = pl.DataFrame([column for column in columns.values() if column.dtype != pl.Float32])
    return columns | with_numbers(rest, None).to_dict()


def _column(frame: Any, place: int) -> pl.Series:
    if isinstance(frame, pl.DataFrame):
        return frame.to_series(place)
    column = frame.iloc[:, place]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return pl.Series(column.to_numpy())
    return read_frame(column.to_frame(), Reading()).to_series()
