"""Bytes of a text file, as UTF-8."""

import codecs
import gzip
import zlib
from pathlib import Path

from veilmine.errors import InputError, RefusedError

MAX_UNPACKED = 4 * 2**30
"""A gzip file is unpacked in memory, so there is a limit to what it may hold."""


def read_text(path: Path, encoding: str) -> bytes:
    if path.suffix.lower() != ".gz":
        return as_utf8(path.read_bytes(), encoding)
    chunks, size = [], 0
    try:
        with gzip.open(path) as file:
            while chunk := file.read(2**24):
                chunks.append(chunk)
                if (size := size + len(chunk)) > MAX_UNPACKED:
                    raise RefusedError(
                        f"It unpacks to more than {MAX_UNPACKED // 2**30} GB. "
                        "Unpack it first, and it will be read a piece at a time."
                    )
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"It is not a whole gzip file: {error}.") from None
    return as_utf8(b"".join(chunks), encoding)


def as_utf8(data: bytes, encoding: str, first_line: int = 1) -> bytes:
    try:
        if codecs.lookup(encoding).name != "utf-8" or not data.isascii():
            data = data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(
            f"There is no encoding {encoding!r}. Usual ones for --encoding are cp1252 and utf-16."
        ) from None
    except UnicodeError as error:
        line = first_line + data.count(b"\n", 0, getattr(error, "start", 0))
        raise _not_text(encoding, f"line {line}") from None
    if b"\0" in data[:4096]:
        raise _not_text(encoding, "it holds zero bytes")
    return data


def _not_text(encoding: str, why: str) -> InputError:
    return InputError(
        f"It is not {encoding.upper()} text ({why}). Save it as UTF-8, or name its encoding: "
        "--encoding cp1252 and --encoding utf-16 are usual on Windows."
    )
