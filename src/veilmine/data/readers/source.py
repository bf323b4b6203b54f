"""What every format gives, before any option about rows or columns is applied."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import polars as pl

from veilmine.data.readers.baskets import Lists
from veilmine.data.readers.layout import frame_layout
from veilmine.data.readers.numerals import Points
from veilmine.options.reading import Layout

Piece = Callable[[], pl.DataFrame]
"""Loads one partition. It can be sent to a Dask worker."""


class Source(ABC):
    """Rows, which can be taken as a table or as one basket each."""

    has_blank_rows = False
    """Whether a row with nothing in it is only spacing, and not a record."""
    points: Points = "usually"

    @abstractmethod
    def layout(self, aside: list[str], named: bool) -> Layout:
        """The layout, if it is beyond doubt.

        `named` says that an option refers to columns. Those `aside` hold ids and not items.
        """

    @abstractmethod
    def frames(self, layout: Layout, *, spelled: bool = True) -> list[Piece]:
        """One partition or more, with named columns. Unless `spelled`, 1.50 may become 1.5."""

    def lists(self) -> list[Callable[[], Lists]]:
        """One partition or more, with a basket in each row."""
        return [partial(_lists, piece) for piece in self.frames("baskets")]

    def place(self, row: int) -> str:
        """Where the user finds a row, which is counted from 0."""
        return f"row {row + 1}"


def first_line(error: Exception) -> str:
    """The gist of a library's error."""
    return str(error).strip().partition("\n")[0].rstrip(".")


def _lists(piece: Piece) -> Lists:
    return Lists.of_frame(piece())


@dataclass
class Frames(Source):
    """A source that names its own columns."""

    pieces: list[Piece]

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Frames":
        return cls([lambda: frame])

    def layout(self, aside: list[str], named: bool) -> Layout:
        return frame_layout(self.pieces[0](), aside)

    def frames(self, layout: Layout, *, spelled: bool = True) -> list[Piece]:
        return self.pieces
