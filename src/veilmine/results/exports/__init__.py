"""The files that a result can become. Each format is a module with an `export` function."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from veilmine.errors import InputError

MODULES = {
    ".json": "json",
    ".csv": "csv",
    ".parquet": "parquet",
    ".html": "report",
    ".svg": "svg",
    ".dot": "dot",
    ".pmml": "pmml",
}


def exporter(path: str | os.PathLike[str]) -> Callable[[Any], bytes]:
    """What turns a result into the bytes of a file with this name, or this extension."""
    module = MODULES.get((Path(path).suffix or os.fspath(path)).lower())
    if module is None:
        raise InputError(f"Cannot tell the format of {path}. End it in {', '.join(MODULES)}.")
    return import_module(f"{__name__}.{module}").export
