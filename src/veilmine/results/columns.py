"""Finds a tree's columns in the rows to be predicted, and reads them as training did."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from veilmine.arrays import Array
from veilmine.data.readers import read_frame, understand
from veilmine.data.readers.numerals import with_numbers
from veilmine.errors import InputError, did_you_mean
from veilmine.labels import fold
from veilmine.options import Reading


class Column(NamedTuple):
    """A column's cells; or its distinct cells, and each row's place among them."""

    cells: pl.Series
    places: Array | None = None

    def spread(self, values: Array) -> Array:
        """From a value for each of `cells`, a value for each row."""
        return values if self.places is None else values.take(self.places)


def table(source: Any, needed: Sequence[str]) -> Any:
    """A pandas or Polars frame. One that is given is not converted: little of it is needed."""
    if isinstance(source, str | os.PathLike):
        return understand(source, Reading(), needed)[1]
    if isinstance(source, pl.DataFrame) or (hasattr(source, "iloc") and source.ndim == 2):
        return source
    return read_frame(source, Reading())


def select(frame: Any, names: Iterable[str]) -> dict[str, Column]:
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
        columns[name] = _column(frame, found[0])
    return columns


def _column(frame: Any, place: int) -> Column:
    places = None
    if isinstance(frame, pl.DataFrame):
        cells = frame.to_series(place)
    elif (
        isinstance((column := frame.iloc[:, place]).dtype, np.dtype) and column.dtype.kind in "iuf"
    ):
        cells = pl.Series(str(column.name), column.to_numpy())
    else:
        places, distinct = column.factorize(use_na_sentinel=False)
        cells = read_frame(distinct.to_frame(name=column.name), Reading()).to_series()
    if cells.dtype != pl.Float32:  # training widens these by way of text, which is slow
        cells = with_numbers(cells.to_frame(), None).to_series()
    return Column(cells, places)
