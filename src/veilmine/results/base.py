"""What every result can do."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

import msgspec

from veilmine.errors import missing_extra
from veilmine.files import write_atomic
from veilmine.results.exports import exporter
from veilmine.results.run import Run

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_SIGNED = ("protocol", "reveal", "min_rows", "job", "sites", "notes", "consortium", "job_id")
"""The fields of a run that every site knows alike."""


def canonical(value: object) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def pandas() -> ModuleType:
    try:
        import pandas
    except ImportError:
        raise missing_extra("to_pandas()", "pandas") from None
    return pandas


class Result(ABC):
    """What a job found, and the run that found it. Results with one digest are equal."""

    found: Any
    run: Run

    @abstractmethod
    def _content(self) -> Iterator[bytes]:
        """What was found, in a form that does not depend on how it is held."""

    @abstractmethod
    def to_polars(self) -> "pl.DataFrame":
        """One row for each itemset, rule or path of a tree."""

    @abstractmethod
    def to_pandas(self) -> "pd.DataFrame":
        """One row for each itemset, rule or path of a tree."""

    def to_json(self) -> bytes:
        return exporter(".json")(self)

    def digest(self) -> bytes:
        """The SHA-256 that sites sign. Time, traffic and signatures are no part of it."""
        terms = {name: getattr(self.run, name) for name in _SIGNED}
        digest = hashlib.sha256(b"veilmine result 1")
        for part in (canonical(terms), *self._content()):
            digest.update(len(part).to_bytes(8, "little"))
            digest.update(part)
        return digest.digest()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes .json, .csv, .parquet, .html, .svg, .dot or .pmml. Only JSON loads again."""
        write_atomic(path, exporter(path)(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.digest() == other.digest()

    def __str__(self) -> str:
        from veilmine.results.text import describe

        return describe(self)

    def __repr__(self) -> str:
        from veilmine.results.words import headline

        return f"<{type(self).__name__}: {headline(self)}>"

    def _repr_html_(self) -> str:
        from veilmine.results.exports.notebook import fragment

        return fragment(self)
