"""Weka's ARFF, dense or sparse."""

import re
from pathlib import Path

import arff
import polars as pl

from veilmine.data.readers.encoding import read_text
from veilmine.data.readers.source import Frames, Source
from veilmine.errors import InputError
from veilmine.options.reading import Reading

_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('(?:\\.|[^'\\\n])*'|"[^"\n]*"|[^\s{]+)[ \t]*(\{.*\}|\w+).*""",
    re.IGNORECASE | re.MULTILINE,
)
_TYPES = {"date": "string", "integer": "numeric"}


def open_source(path: Path, reading: Reading) -> Source:
    text = re.sub(r"\r\n?", "\n", read_text(path, reading.encoding).decode())
    try:
        content = arff.loads(_ATTRIBUTE.sub(_plain_attribute, text))
    except (arff.ArffException, ValueError) as error:
        raise InputError(f"It is not valid ARFF: {error}") from None
    schema = {
        name: pl.Float64 if kind in ("NUMERIC", "REAL") else pl.String
        for name, kind in content["attributes"]
    }
    return Frames.of(pl.DataFrame(content["data"], schema=schema, orient="row"))


def _plain_attribute(line: re.Match[str]) -> str:
    """The library refuses dates and a comment after the type, and cuts an integer's decimals."""
    return f"@attribute {line[1]} {_TYPES.get(line[2].lower(), line[2])}"
