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
from veilmine.data.readers.chunks import Chunk, Numeric, Span, spans, split_rows
from veilmine.data.readers.encoding import read_text
from veilmine.data.readers.formats import suffix
from veilmine.data.readers.header import (
    Rows,
    distinct_names,
    header_at,
    is_data,
    is_header,
    preamble,
    title_at,
    trimmed,
)
from veilmine.data.readers.layout import SEPARATORS, frame_layout, text_layout
from veilmine.data.readers.source import Piece, Source
from veilmine.data.streaming import stamp
from veilmine.errors import InputError
from veilmine.labels import MISSING, fold
from veilmine.options.reading import Layout, Reading

LARGE_BYTES = 256 * 2**20
"""A larger file is read a piece at a time."""

_HEAD_ROWS = 200
_integer = re.compile(r"-?(0|[1-9][0-9]{0,14})").fullmatch
_real = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]+)?").fullmatch


def open_source(path: Path, reading: Reading) -> Source:
    size, encoding = path.stat().st_size, reading.encoding
    contents: list[bytes | Span]
    if path.suffix.lower() == ".gz" or re.search("16|32", encoding) or not size:
        contents = [read_text(path, encoding)]  # a pipe has no size either
    elif size > LARGE_BYTES or reading.dask:
        contents = [*spans(path, encoding)]
    else:
        contents = [Span(path, stamp(path), encoding, size=None if encoding == "utf-8" else size)]
    return Text(contents, reading, suffix(path))


class Text(Source):
    has_blank_rows = True

    def __init__(self, contents: list[bytes | Span], reading: Reading, suffix: str) -> None:
        self._reading = reading
        data = Chunk(contents[0], ",").data(head=True)
        skip = reading.skip_lines or 0
        separator = SEPARATORS.get(reading.separator or "", reading.separator)
        if hint := re.match(rb'"?sep=([ -~\t])"?\r?\n', data):  # Excel's own way to say it
            separator, skip = separator or hint[1].decode(), skip or 1
        self._rival = None
        if not separator:
            separator, self._rival = _separator(data, skip, suffix)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError("--separator is one character, or the word tab or space.")
        self._chunks = [Chunk(content, separator) for content in contents]
        self._start_at(skip + 1)
        self.points = "doubtful" if separator == ";" else "usually"
        try:
            self._head = list(islice(self._chunks[0].records(data), _HEAD_ROWS))
        except InputError:  # the head may end within a cell
            first = self._chunks[0]
            self._head = list(islice(first.records(first.data()), _HEAD_ROWS))

    def _start_at(self, line: int) -> None:
        self._chunks[0] = replace(self._chunks[0], skip=line - 1)

    @cached_property
    def _folded(self) -> Rows:
        return [[cell.strip().casefold() for cell in row] for _, row in self._head]

    def layout(self, aside: list[str], named: bool) -> Layout:
        if named:
            return frame_layout(self.frames("onehot")[0](), aside)
        if self._chunks[0].separator == " ":
            return "baskets"
        return text_layout(self._folded[self._preamble() :])

    def lists(self) -> list[Callable[[], Lists]]:
        if self._rival and not self._reading.item_separator:
            raise InputError(
                f"Commas or {self._rival}s could part its items. Say which: --separator comma or "
                f"--separator {self._rival}."
            )
        if skipped := self._preamble():
            self._start_at(self._head[skipped - 1][0] + 1)
        if (
            self._reading.skip_lines is None
            and (at := title_at(self._folded[skipped:])) is not None
        ):
            line = self._head[skipped + at][0]
            raise InputError(
                f"Line {line} could be a title or a basket. Pass over it with --skip-lines {line}, "
                "or keep it with --skip-lines 0."
            )
        return [chunk.lists for chunk in self._chunks]

    def _preamble(self) -> int:
        return preamble(self._folded) if self._reading.skip_lines is None else 0

    def frames(self, layout: Layout, *, spelled: bool = True) -> list[Piece]:
        if not any(map(any, self._folded)):
            return [partial(pl.DataFrame, schema=dict.fromkeys(self._reading.columns, pl.String))]
        names = [name.strip() for name in self._names(layout)]
        widths = {len(row) for line, row in self._head if line > self._chunks[0].skip and row}
        if len(widths) == 1:  # the header and the rows may differ in their empty last cells
            names = trimmed(names)
            names += [""] * (widths.pop() - len(names))
        numeric = {} if spelled else self._numeric(len(names))
        return [partial(_named, chunk, names, numeric) for chunk in self._chunks]

    def _numeric(self, width: int) -> dict[int, Numeric]:
        """The columns that start with plain numbers, which are quickest parsed as they are read."""
        body = [
            row for line, row in self._head if line > self._chunks[0].skip and len(row) == width
        ]
        patterns: dict[type[pl.DataType], Callable[[str], object]] = {pl.Int64: _integer}
        if self._chunks[0].separator == "," and self._reading.decimal != ",":
            patterns[pl.Float64] = _real
        found: dict[int, Numeric] = {}
        for at, column in enumerate(zip(*body, strict=True)):
            cells = set(column) - {""}
            gaps = {cell for cell in cells if cell.lower() in MISSING}
            kinds = [kind for kind, fits in patterns.items() if all(map(fits, cells - gaps))]
            if kinds and cells - gaps and len(gaps) <= 1:
                found[at] = kinds[0], min(gaps, default=None)
        return found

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


def _named(chunk: Chunk, names: list[str], numeric: dict[int, Numeric]) -> pl.DataFrame:
    frame = chunk.frame(len(names), numeric)
    for at, name in enumerate(names):
        # Spreadsheets add empty columns. A frame's index is saved first, and with no name.
        if at and not name and (frame[str(at)].cast(pl.String).str.strip_chars() != "").any():
            raise InputError(f"Column {at + 1} has values but no name. Name it in the header.")
    kept = [at for at, name in enumerate(names) if name or not at]
    frame = frame[[str(at) for at in kept]]
    frame.columns = distinct_names(names[at] for at in kept)
    return frame


def _separator(data: bytes, skip: int, suffix: str) -> tuple[str, str | None]:
    """The one that parts the most lines. Commas lose a tie, as they also occur within cells.

    Where they win narrowly, the name of the runner-up comes with them.
    """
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
        return " ", None
    if not counts[best] and re.fullmatch(r"[\d\s]*\d \d[\d\s]*", "".join(lines[:20])):
        return " ", None
    if suffix == ".tsv" and counts["\t"]:
        return "\t", None
    rivals = [name for name in ("tab", "semicolon") if 2 * counts[SEPARATORS[name]] >= counts[","]]
    return best if counts[best] else ",", rivals[0] if rivals and best == "," else None
