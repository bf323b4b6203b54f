"""What every format gives, before any option about rows or columns is applied."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from veilmine.data.readers.baskets import Lists
from veilmine.data.readers.layout import frame_layout
from veilmine.options.reading import Layout

Piece = Callable[[], pl.DataFrame]
"""Loads one partition. It can be sent to a Dask worker."""


class Source(ABC):
    """Rows, which can be taken as a table or as one basket each."""

    has_blank_rows = False
    """Whether a row with nothing in it is only spacing, and not a record."""

    @abstractmethod
    def layout(self, aside: list[str], named: bool) -> Layout:
        """The layout, if it is beyond doubt.

        `named` says that an option refers to columns. Those `aside` hold ids and not items.
        """

    @abstractmethod
    def frames(self, layout: Layout) -> list[Piece]:
        """One partition or more, with named columns."""

    def lists(self) -> list[Callable[[], Lists]]:
        """One partition or more, with a basket in each row."""
        return [lambda piece=piece: Lists.of_frame(piece()) for piece in self.frames("baskets")]  # type: ignore[misc]

    def place(self, row: int) -> str:
        """Where the user finds a row, which is counted from 0."""
        return f"row {row + 1}"


@dataclass
class Frames(Source):
    """A source that names its own columns."""

    pieces: list[Piece]
    known: Layout | None = None

    @classmethod
    def of(cls, frame: pl.DataFrame, known: Layout | None = None) -> "Frames":
        return cls([lambda: frame], known)

    def layout(self, aside: list[str], named: bool) -> Layout:
        return self.known or frame_layout(self.pieces[0](), aside)

    def frames(self, layout: Layout) -> list[Piece]:
        return self.pieces
