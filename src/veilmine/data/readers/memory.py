"""Frames and lists, from Python."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from veilmine.data.readers.baskets import Lists, item_text
from veilmine.data.readers.header import distinct_names
from veilmine.data.readers.numerals import drops_digits
from veilmine.data.readers.source import Frames, Piece, Source
from veilmine.errors import InputError
from veilmine.options.reading import Layout, Reading


def open_source(source: Any, reading: Reading) -> Source:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return Frames.of(source)
    if hasattr(source, "iloc") and source.ndim == 2:
        return Frames.of(_from_pandas(source, reading.columns))
    if getattr(source, "ndim", 1) == 2:
        return Frames.of(_from_matrix(source, reading.columns))
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError(
            f"A site cannot be of type {type(source).__name__}. "
            "Give a path, a pandas or Polars frame, or a list of baskets."
        )
    return _Rows(source if isinstance(source, list) else list(source), reading.columns)


@dataclass
class _Rows(Source):
    rows: list[Any]
    columns: tuple[str, ...]

    def layout(self, aside: list[str], named: bool) -> Layout:
        keyed = self.rows and isinstance(self.rows[0], Mapping)
        return "table" if self.columns or keyed else "baskets"

    def lists(self) -> list[Callable[[], Lists]]:
        return [lambda: Lists.of_rows(self.rows)]

    def frames(self, layout: Layout, *, spelled: bool = True) -> list[Piece]:
        if all(isinstance(row, Mapping) for row in self.rows):
            names = dict.fromkeys(name for row in self.rows for name in row)
            columns = [column_of(str(n), [row.get(n) for row in self.rows]) for n in names]
        elif all(isinstance(r, list | tuple) and len(r) == len(self.columns) for r in self.rows):
            columns = list(map(column_of, self.columns, zip(*self.rows, strict=True)))
        else:
            raise InputError(
                "A table needs named columns. Give a frame, or name a row's cells in --columns."
            )
        return Frames.of(pl.DataFrame(columns)).pieces


def column_of(name: str, values: Any) -> pl.Series:
    """A column of Python or NumPy values. Mixed values become text."""
    if getattr(getattr(values, "dtype", None), "kind", "O") in "biuf":
        return pl.Series(name, values)
    values = list(values)
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({str}, {float}, {bool}):
        return pl.Series(name, values)
    if any(issubclass(kind, list | tuple | set | frozenset) for kind in kinds):
        return pl.Series(name, [list(map(item_text, v or ())) for v in values], pl.List(pl.String))
    texts = pl.Series(name, list(map(item_text, values)), pl.String)
    if any(issubclass(kind, float | np.floating | Decimal) for kind in kinds):
        if bool not in kinds and all(issubclass(kind, Number) for kind in kinds):
            reals = texts.cast(pl.Float64, strict=False)
            if not drops_digits(reals):
                return reals
        # As text, the number 1.234 could be taken for thousands, and 1.2340 cannot.
        typed = pl.Series([isinstance(value, Number) for value in values])
        texts = texts.str.replace(r"^(-?\d{1,3}\.\d{3})$", "${1}0").zip_with(typed, texts)
    return texts


def _from_matrix(matrix: Any, given: tuple[str, ...]) -> pl.DataFrame:
    width = matrix.shape[1]
    if given and len(given) != width:
        raise InputError(f"It has {width} columns, but --columns names {len(given)}.")
    names = distinct_names(given or map(str, range(width)))
    dense = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    return pl.DataFrame(list(map(column_of, names, dense.T)))


def _from_pandas(frame: Any, given: tuple[str, ...]) -> pl.DataFrame:
    names = list(map(str, frame.columns))
    if given and list(frame.columns) == list(range(len(given))):
        names = list(given)
    columns = (series for _, series in frame.items())
    return pl.DataFrame(list(map(_from_series, distinct_names(names), columns)))


def _from_series(name: str, series: Any) -> pl.Series:
    if hasattr(series.dtype, "subtype") and hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    if series.dtype != object:
        try:
            column = pl.Series(name, pl.from_pandas(series))
        except (ImportError, TypeError, ValueError, pl.exceptions.PolarsError):
            pass  # pyarrow is absent, or has no such type
        else:
            if not column.dtype.is_nested() and not column.dtype.is_extension():
                return column
    return column_of(name, series.astype(object).where(series.notna(), None))
