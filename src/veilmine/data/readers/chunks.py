"""Cuts delimited text into runs of whole rows, and parses one run."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl

from veilmine.arrays import slices
from veilmine.data.readers.baskets import Lists
from veilmine.data.readers.encoding import as_utf8
from veilmine.data.streaming import check_unchanged, stamp
from veilmine.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

CHUNK_BYTES = 64 * 2**20
_HEAD_BYTES = 2**16
_END = "\ud800"
"""No UTF-8 text holds this."""

Numeric = tuple[type[pl.DataType], str | None]
"""A column's likely type, and how it spells a missing number."""


@dataclass(frozen=True)
class Span:
    """Whole lines of a file whose line breaks are single bytes."""

    path: Path
    stamped: tuple[int, int]
    encoding: str
    start: int = 0
    size: int | None = None
    """None for all of a UTF-8 file."""
    first_line: int = 1

    def read(self, about: int | None = None) -> bytes:
        check_unchanged(self.path, self.stamped)
        with self.path.open("rb") as file:
            file.seek(self.start)
            data = file.read(about) + file.readline() if about else file.read(self.size)
        return as_utf8(data[: self.size], self.encoding, self.first_line)


def spans(path: Path, encoding: str) -> list[Span]:
    """Each ends at a line break outside quotes, where the count of quotes so far is even."""
    found, start, line, stamped = [], 0, 1, stamp(path)
    with path.open("rb") as file:
        while data := file.read(CHUNK_BYTES) + file.readline():
            size, lines, quotes = len(data), data.count(b"\n"), data.count(b'"')
            # A quote that stays open for this long is an inch mark, and any break will do.
            while quotes % 2 and size < len(data) + 2**20 and (more := file.readline()):
                size, lines, quotes = size + len(more), lines + 1, quotes + more.count(b'"')
            found.append(Span(path.resolve(), stamped, encoding, start, size, line))
            start, line = start + size, line + lines
    return found


@dataclass(frozen=True)
class Chunk:
    content: bytes | Span
    separator: str
    skip: int = 0
    """Lines at its start that are not data."""

    def data(self, *, head: bool = False) -> bytes:
        content = self.content
        data = content.read(_HEAD_BYTES * head) if isinstance(content, Span) else content
        return data if b"\n" in data else data.replace(b"\r", b"\n")  # as Excel for Mac saves it

    def records(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        line = first = self.skip + getattr(self.content, "first_line", 1)
        lines = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), self.skip, None)
        # A last line that only an open quote can draw into a cell.
        reader = split_rows(chain(lines, [_END]), self.separator)
        try:
            for row in reader:
                if row and row[-1].endswith(_END):
                    if row == [_END]:
                        return
                    raise csv.Error
                yield line, row
                line = first + reader.line_num
        except csv.Error:
            raise InputError(
                f"A quote on line {line} is never closed, or a cell there is over "
                f'{csv.field_size_limit():,} characters long. Write a quote in a cell as "".'
            ) from None

    def lists(self) -> Lists:
        data = self.data()
        if b'"' in data:
            return Lists.of_rows([row for _, row in self.records(data)])
        lines = pl.read_lines(data).to_series().slice(self.skip) if data else pl.Series([""])[:0]
        if self.separator == " ":
            lines = lines.str.strip_chars()
            if b"\t" in data:
                lines = lines.str.replace_all("\t", " ", literal=True)
        return Lists.of_column(lines.str.split(self.separator))

    def frame(self, width: int, numeric: Mapping[int, Numeric]) -> pl.DataFrame:
        """A row for each record, empty ones too. Cells are text, unless `numeric` proves right."""
        frame = self._by_polars(width, numeric)
        if frame is None and numeric:
            frame = self._by_polars(width, {})
        return self._line_by_line(width) if frame is None else frame

    def _by_polars(self, width: int, numeric: Mapping[int, Numeric]) -> pl.DataFrame | None:
        """None where it might misread the text, or fails without saying on which line."""
        head, content = self.data(head=True), self.content
        if self.separator == " " or not _plainly_quoted(head[:_HEAD_BYTES], self.separator):
            return None
        whole = isinstance(content, Span) and content.size is None and b"\n" in content.read(1)
        source = cast(Span, content).path if whole else self.data()  # Polars maps a file, uncopied
        try:
            frame = pl.read_csv(
                source,
                has_header=False,
                separator=self.separator,
                skip_lines=self.skip,
                schema={str(at): numeric.get(at, (pl.String,))[0] for at in range(width)},
                null_values={str(at): gap for at, (_, gap) in numeric.items() if gap} or None,
                glob=False,
            )
            if frame[:, -1].has_nulls() and self._has_short_lines(source, frame):
                return None
        except pl.exceptions.PolarsError:
            return None
        return frame

    def _has_short_lines(self, source: Path | bytes, frame: pl.DataFrame) -> bool:
        """Polars fills such a line with nulls, though its cells may be in the wrong columns."""
        mark = self.separator.encode()
        above = b"".join(self.data(head=True).split(b"\n", self.skip)[: self.skip]).count(mark)
        raw = (
            np.memmap(source, mode="r") if isinstance(source, Path) else np.frombuffer(source, "B")
        )
        marks = sum(np.count_nonzero(raw[part] == mark[0]) for part in slices(len(raw), 2**18))
        if marks - above == frame.height * (frame.width - 1):  # much quicker than going by line
            return False
        lines = pl.read_lines(source, glob=False).to_series().slice(self.skip)
        if len(lines) != frame.height:  # a cell holds a line break
            return True
        lines = lines.filter(frame[:, -1].is_null())
        short = lines.filter(
            lines.str.count_matches(self.separator, literal=True) < frame.width - 1
        )
        return (short.str.strip_chars() != "").any()

    def _line_by_line(self, width: int) -> pl.DataFrame:
        rows = []
        for line, row in self.records(self.data()):
            if len(row) != width and any(map(str.strip, row[width:] if row[width:] else row)):
                mend = f"Put quotes round a cell that holds {self.separator!r}"
                if len(row) < width:
                    mend = "Give the line its empty cells, or delete it if it is a note"
                raise InputError(
                    f"The table has {width} columns, but line {line} has {len(row)}. {mend}; "
                    "or, if each line is a basket, use --layout baskets."
                )
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
        return pl.DataFrame(rows, {str(at): pl.String for at in range(width)}, orient="row")


def split_rows(lines: Iterator[str], separator: str) -> "Reader":
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _plainly_quoted(data: bytes, separator: str) -> bool:
    """Whether quotes only enclose whole cells, unlike those in `a, "b"` and `5" disk`."""
    edge = re.escape(separator.encode()) + rb"\r\n"
    quoted = rb'"(?<![^%s]")(?:[^"]++|"")*+(?:"(?![^%s])|\Z)' % (edge, edge)
    return b'"' not in data or bool(re.fullmatch(rb'(?:[^"]++|%s)*+' % quoted, data))
