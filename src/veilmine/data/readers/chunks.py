"""Cuts delimited text into runs of whole rows, and parses one run."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from veilmine.data.readers.baskets import Lists
from veilmine.data.readers.encoding import as_utf8
from veilmine.errors import InputError

CHUNK_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Span:
    """Part of a large file."""

    path: Path
    encoding: str
    start: int
    size: int
    first_line: int

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return as_utf8(file.read(self.size), self.encoding, self.first_line)


def spans(path: Path, encoding: str) -> list[Span]:
    """Each ends at a line break outside quotes, where the count of quotes so far is even."""
    found, start, line = [], 0, 1
    with path.open("rb") as file:
        while data := file.read(CHUNK_BYTES) + file.readline():
            size, lines, quotes = len(data), data.count(b"\n"), data.count(b'"')
            # A quote that stays open for this long is an inch mark, and any break will do.
            while quotes % 2 and size < len(data) + 2**20 and (more := file.readline()):
                size, lines, quotes = size + len(more), lines + 1, quotes + more.count(b'"')
            found.append(Span(path.resolve(), encoding, start, size, line))
            start, line = start + size, line + lines
    return found


@dataclass(frozen=True)
class Chunk:
    content: bytes | Span
    separator: str
    skip: int = 0
    """Lines at its start that are not data."""

    def data(self) -> bytes:
        data = self.content.read() if isinstance(self.content, Span) else self.content
        if b"\n" not in data[: 2**20]:
            data = data.replace(b"\r", b"\n")  # as Excel for Mac saves it
        return data

    def records(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        line = first = self.skip + getattr(self.content, "first_line", 1)
        lines = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), self.skip, None)
        reader = split_rows(lines, self.separator)
        try:
            for row in reader:
                if reader.line_num > line - first + 1 and data.count(b'"') % 2:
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

    def frame(self, width: int) -> pl.DataFrame:
        """Every cell as text, with a row for each record, empty ones too."""
        data = self.data()
        schema = {str(at): pl.String for at in range(width)}
        if self.separator != " " and _plainly_quoted(data, self.separator):
            try:
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=self.separator,
                    skip_lines=self.skip,
                    schema=schema,
                    raise_if_empty=False,
                )
            except pl.exceptions.PolarsError:
                pass  # Polars does not say which line is at fault
        rows = []
        for line, row in self.records(data):
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"Line {line} has {len(row)} cells, but the table has {width} columns. Put "
                    f"quotes round a cell that holds {self.separator!r}; or, if each line is a "
                    "basket, use --layout baskets."
                )
            rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
        return pl.DataFrame(rows, schema=schema, orient="row")


def split_rows(lines: Iterator[str], separator: str) -> "csv.Reader":
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _plainly_quoted(data: bytes, separator: str) -> bool:
    """Polars would take the quotes in `a, "b"` for part of the cell."""
    return b'"' not in data or not re.search(
        re.escape(separator.encode()) + b' +"[^"\r\n,;]', data[: 2**20]
    )
