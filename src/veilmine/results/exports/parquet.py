"""Parquet: the Polars frame, with the run as JSON in the file's metadata."""

from io import BytesIO

import msgspec

from veilmine.results.base import Result
from veilmine.results.document import FORMAT


def export(result: Result) -> bytes:
    about = msgspec.json.encode({"format": FORMAT, "run": result.run}).decode()
    file = BytesIO()
    result.to_polars().write_parquet(file, metadata={"veilmine": about})
    return file.getvalue()
