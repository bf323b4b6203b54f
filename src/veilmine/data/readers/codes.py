"""A map from codes to groups, such as diagnoses to conditions or barcodes to products."""

import os
import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from veilmine.data.cells import Categories, categories, relabel
from veilmine.data.readers.formats import open_source
from veilmine.data.readers.header import find_columns, trimmed
from veilmine.data.readers.numerals import plain
from veilmine.errors import InputError
from veilmine.labels import MISSING, fold, tidy
from veilmine.options.reading import Reading

_lettered = re.compile(r"[a-z]\d\w*\.\w*").fullmatch
_whole = re.compile(r"\d+\.0").fullmatch


def load_map(path: str | os.PathLike[str]) -> dict[str, str]:
    """Reads two columns, code and group. A header is one more entry, and can name a column."""
    groups: dict[str, str] = {}
    try:
        source = open_source(path, Reading(columns=("1st", "2nd"), skip_lines=0))
        frame = pl.concat(piece() for piece in source.frames("table"))
        if frame.width != 2:
            raise InputError(f"It has {frame.width} columns.")
        for at, cells in enumerate(pl.DataFrame(list(map(plain, frame))).cast(pl.String).rows()):
            row = trimmed([tidy(cell or "") for cell in cells])
            if row and (len(row) != 2 or not row[0]):
                raise InputError(f"There is an empty cell on {source.place(at)}.")
            if row and fold(groups.setdefault(_key(fold(row[0])), row[1])) != fold(row[1]):
                raise InputError(f"On {source.place(at)}, {row[0]!r} gets a second group.")
    except (InputError, OSError) as error:
        why = str(error).replace("--columns names", "a map has")
        raise InputError(f"The map {path}: {why} Each row is a code, then its group.") from None
    return groups


def _key(code: str) -> str:
    """E11.9 is E119. Without the letter the point matters: 25.01 is not 250.1."""
    return code.replace(".", "") if _lettered(code) else code


class Grouping:
    """Applies a map, and counts the codes that it misses. Those stay as they are."""

    def __init__(self, groups: Mapping[str, str]) -> None:
        self._groups = {_key(fold(code)): group for code, group in groups.items()}

    def _group(self, key: str) -> str | None:
        return self._groups.get(_key(key)) or self._groups.get(key[:-2] if _whole(key) else "")

    def items(self, labels: Categories) -> tuple[Categories, int, int]:
        """The groups; how many codes there were; and how many were missed."""
        groups = list(map(self._group, labels.keys))
        uses = np.bincount(labels.codes + 1, minlength=len(groups) + 1)[1:]
        missed = sum(use for use, group in zip(uses.tolist(), groups, strict=True) if not group)
        texts = [group or code for group, code in zip(groups, labels.spellings, strict=True)]
        return relabel(texts, labels.codes, items=True), int(uses.sum()), missed

    def cells(self, column: pl.Series) -> tuple[pl.Series, int, int]:
        labels = categories(plain(column), items=True)
        present = np.array([key not in MISSING for key in labels.keys] + [False])[labels.codes]
        codes = np.where(present, labels.codes, -1)
        groups, count, missed = self.items(Categories(labels.keys, labels.spellings, codes))
        texts = pl.Series(column.name, [*groups.spellings, None], pl.String)
        return texts.gather(groups.codes), count, missed

    def columns(self, frame: pl.DataFrame, named: tuple[str, ...]) -> list[str]:
        """The columns of a table that hold codes. A weight of 250 is not the diagnosis 250."""
        if named:
            return find_columns(named, frame.columns, "--map-column")
        if headed := [name for name in frame.columns if fold(name) in self._groups]:
            return headed
        hit = {}
        for column in frame:
            keys = [k for k in categories(plain(column), items=True).keys if self._group(k)]
            if keys:
                hit[column.name] = any(re.search(r"[^\d.,-]", key) for key in keys)
        if hit and not any(hit.values()):
            raise InputError(
                f"The map's codes are numbers, which {next(iter(hit))!r} might hold by chance. "
                "Name the columns of codes with --map-column, or in the map's header."
            )
        return [name for name, lettered in hit.items() if lettered]
