"""Reading and writing the small, versioned files that members keep."""

import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from veilmine.errors import InputError

FORMAT = 1
T = TypeVar("T")
StrPath = str | os.PathLike[str]


def convert(fields: Any, kind: type[T], path: StrPath, what: str) -> T:
    """Checks the format version before the fields, which a newer release may have changed."""
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{path} is in format {version}, from a newer veilmine. Upgrade this one.")
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not {what}: {error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load(path: StrPath, kind: type[T], what: str) -> T:
    """A `.json` file, or else TOML. `what` is such as `a key file`."""
    try:
        text = Path(path).read_text("utf-8-sig")
        fields = msgspec.json.decode(text) if Path(path).suffix == ".json" else tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. It should be {what}.") from None
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not {what}: {error}.") from None
    return convert(fields, kind, path, what)


def as_toml(value: msgspec.Struct, comment: str) -> bytes:
    lines = "".join(f"# {line}\n" for line in comment.splitlines())
    return lines.encode() + msgspec.toml.encode(value)
