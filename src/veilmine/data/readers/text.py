"""Delimited text, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

import polars as pl

from veilmine.data.readers.baskets import Lists
from veilmine.data.readers.chunks import Chunk, Span, spans, split_rows
from veilmine.data.readers.encoding import read_text
from veilmine.data.readers.formats import suffix
from veilmine.data.readers.header import (
    Rows,
    distinct_names,
    header_at,
    is_data,
    is_header,
    trimmed,
)
from veilmine.data.readers.layout import frame_layout, text_layout
from veilmine.data.readers.source import Piece, Source
from veilmine.errors import InputError
from veilmine.labels import fold
from veilmine.options.reading import Layout, Reading

LARGE_BYTES = 256 * 2**20
"""A larger file is read a piece at a time."""

_HEAD_ROWS = 200
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def open_source(path: Path, reading: Reading) -> Source:
    large = path.stat().st_size > LARGE_BYTES or (reading.dask and path.stat().st_size)
    if large and path.suffix.lower() != ".gz" and not re.search("16|32", reading.encoding):
        return Text([*spans(path, reading.encoding)], reading, suffix(path))
    return Text([read_text(path, reading.encoding)], reading, suffix(path))


class Text(Source):
    has_blank_rows = True

    def __init__(self, contents: list[bytes | Span], reading: Reading, suffix: str) -> None:
        self._reading = reading
        data = Chunk(contents[0], ",").data()
        skip = reading.skip_lines or 0
        separator = _SEPARATORS.get(reading.separator or "", reading.separator)
        if hint := re.match(rb'"?sep=([ -~\t])"?\r?\n', data):  # Excel's own way to say it
            separator, skip = separator or hint[1].decode(), skip or 1
        separator = separator or _separator(data, skip, suffix)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError("--separator is one character, or the word tab or space.")
        self._chunks = [Chunk(content, separator) for content in contents]
        self._start_at(skip + 1)
        self._head = list(islice(self._chunks[0].records(data), _HEAD_ROWS))

    def _start_at(self, line: int) -> None:
        self._chunks[0] = replace(self._chunks[0], skip=line - 1)

    @cached_property
    def _folded(self) -> Rows:
        return [[cell.strip().casefold() for cell in row] for _, row in self._head]

    def layout(self, aside: list[str], named: bool) -> Layout:
        if named:
            return frame_layout(self.frames("onehot")[0](), aside)
        return "baskets" if self._chunks[0].separator == " " else text_layout(self._folded)

    def lists(self) -> list[Callable[[], Lists]]:
        return [chunk.lists for chunk in self._chunks]

    def frames(self, layout: Layout) -> list[Piece]:
        if not any(map(any, self._folded)):
            return [partial(pl.DataFrame, schema=dict.fromkeys(self._reading.columns, pl.String))]
        names = self._names(layout)
        return [partial(_named, chunk, names) for chunk in self._chunks]

    def _names(self, layout: Layout) -> list[str]:
        """Also moves the start of the data to below the header."""
        rows, given = self._folded, list(self._reading.columns)
        stated = self._reading.skip_lines is not None
        at = next(n for n, row in enumerate(rows) if any(row))
        if not stated and not (given and len(rows[at]) == len(given)):
            at = header_at(rows)
        (line, names), first, body = self._head[at], rows[at], rows[at + 1 :]
        if not given:
            if not stated and is_data(first, body, layout):
                raise InputError(
                    f"Line {line} looks like data, not a header. Name the columns with --columns "
                    f"A,B,...; or, if it is the header, say so with --skip-lines {line - 1}."
                )
        elif not len(trimmed(first)) <= len(given) <= max(map(len, rows)):
            raise InputError(
                f"Line {line} has {len(first)} cells, but --columns names {len(given)}."
            )
        elif list(map(fold, trimmed(first))) != list(map(fold, given)):
            if not stated and is_header(first, body):
                raise InputError(
                    f"Line {line} looks like a header, and --columns is for a file with none. "
                    f"Leave --columns out, or pass over the header with --skip-lines {line}."
                )
            self._start_at(line)
            return given
        self._start_at(line + 1 + sum(name.count("\n") for name in names))
        return given or names

    def place(self, row: int) -> str:
        records = chain.from_iterable(chunk.records(chunk.data()) for chunk in self._chunks)
        return f"line {next(islice(records, row, None))[0]}"


def _named(chunk: Chunk, names: list[str]) -> pl.DataFrame:
    frame = chunk.frame(len(names))
    for at, name in enumerate(names):
        # A frame's index is saved first and with no name; spreadsheets add empty columns.
        if at and not name.strip() and frame[str(at)].str.strip_chars().str.len_bytes().any():
            raise InputError(f"Column {at + 1} has values but no name. Name it in the header.")
    kept = [at for at, name in enumerate(names) if name.strip()]
    frame = frame.select(map(str, kept))
    frame.columns = distinct_names(names[at] for at in kept)
    return frame


def _separator(data: bytes, skip: int, suffix: str) -> str:
    """The one that parts the most lines. Commas lose a tie, as they also occur within cells."""
    text = data[: 2**16].decode(errors="ignore")
    lines = [line for line in io.StringIO(text, newline="") if line.strip()][skip:][:100]

    def parted(separator: str) -> int:
        try:
            return sum(len(row) > 1 for row in split_rows(iter(lines), separator))
        except csv.Error:
            return 0

    counts = {mark: parted(mark) if mark in text else 0 for mark in "\t;,|"}
    best = max(counts, key=counts.__getitem__)
    if suffix == ".dat" and (best == "\t" or counts[best] * 2 <= len(lines)):
        return " "
    if not counts[best] and re.fullmatch(r"[\d\s]*\d \d[\d\s]*", "".join(lines[:20])):
        return " "
    return "\t" if suffix == ".tsv" and counts["\t"] else best if counts[best] else ","
