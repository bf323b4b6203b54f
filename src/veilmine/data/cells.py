"""What a table's cell means: missing, a number, or a label."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from veilmine.arrays import Array
from veilmine.labels import LOOKALIKES, MISSING, fold, tidy

NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?$"
_is_number = re.compile(NUMBER).match
_is_whole = re.compile(r"([+-]?[0-9]{1,100})(\.0*)?").fullmatch
_is_midnight = re.compile(r"(\d{4}-\d\d-\d\d)[ t]00:00(:00(\.0+)?)?").fullmatch


def number_text(value: float) -> str:
    """The shortest spelling of a number: `1`, not `1.0`."""
    return str(int(value)) if float(value).is_integer() else repr(float(value))


def cell_key(text: str) -> str | None:
    """A cell's folded label, so that `1` meets `1.0`; or None where it is missing."""
    key = fold(text)
    if key in MISSING:
        return None
    if whole := _is_whole(key):  # long codes keep every digit
        return str(int(whole[1]))
    if midnight := _is_midnight(key):  # as a database writes a day
        return midnight[1]
    return number_text(float(key)) if _is_number(key) else key


def is_missing(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String).str.replace_many(LOOKALIKES)
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def numbers(column: pl.Series) -> Array:
    """The cells as floats, with NaN for each that is not a finite number."""
    if not column.dtype.is_numeric():
        column = column.cast(pl.String).str.strip_chars()
    values = column.cast(pl.Float64, strict=False).to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


@dataclass(frozen=True)
class Categories:
    """A column as codes into its distinct labels. A missing cell is -1."""

    keys: list[str]
    spellings: list[str]
    """Each label's commonest tidy spelling; among equals, the first in sorted order."""
    codes: Array


def categories(column: pl.Series, *, items: bool = False) -> Categories:
    """With `items`, a label is only text: `1` is not `1.0`, and `NA` is not missing."""
    if column.dtype.is_integer() and len(column) and not column.has_nulls():
        values = column.to_numpy()
        low, high = int(values.min()), int(values.max())
        if high - low < 4 * len(values) and abs(low) < 2**62:  # a table beats a search
            above = values.astype(np.intp, copy=False) - low
            seen = np.bincount(above) > 0
            texts = list(map(str, (np.flatnonzero(seen) + low).tolist()))
            return Categories(texts, texts, (np.cumsum(seen, dtype=np.int32) - 1)[above])
    if column.dtype.is_numeric():
        present = column.fill_nan(None) if column.dtype.is_float() else column
        distinct = present.drop_nulls().unique().sort()
        texts = [number_text(v) if isinstance(v, float) else str(v) for v in distinct]
        found = distinct.search_sorted(present).cast(pl.Int32).to_numpy()
        codes = np.where(present.is_null().to_numpy(), np.int32(-1), found)
        return Categories(texts, texts, codes)
    met = pl.Categories.random()
    coded = column.cast(pl.String).cast(pl.Categorical(met))
    raw = coded.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return relabel(met.to_series().to_list(), raw, items=items)


def relabel(texts: list[str], raw: Array, *, items: bool = False) -> Categories:
    """Merges the `texts` that are one label. `raw` indexes them, or is -1."""
    joined = "\n".join(texts)
    if items and joined.isascii():
        spellings = list(map(str.strip, texts))
        keys: list[str | None] = [spelling.lower() or None for spelling in spellings]
    else:
        spellings = list(map(tidy, texts))
        keys = [fold(text) or None for text in texts] if items else list(map(cell_key, texts))
    index = {key: code for code, key in enumerate(dict.fromkeys(filter(None, keys)))}
    if len(index) == len(texts):
        return Categories(list(index), spellings, raw)
    codes = np.array([index[key] if key else -1 for key in keys] + [-1], np.int32)
    votes = pl.DataFrame(
        {
            "code": codes[:-1],
            "spelling": spellings,
            "votes": np.bincount(raw + 1, minlength=len(texts) + 1)[1:],
        }
    )
    best = (
        votes.filter(pl.col("code") >= 0)
        .group_by("code", "spelling")
        .sum()
        .sort("code", -pl.col("votes"), "spelling")
        .unique("code", keep="first", maintain_order=True)
    )
    return Categories(list(index), best["spelling"].to_list(), codes[raw])
