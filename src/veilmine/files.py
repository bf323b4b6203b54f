"""Writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from veilmine.errors import InputError


@contextmanager
def atomic(path: str | os.PathLike[str], *, private: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends well. `private` is mode 0600."""
    path = Path(path)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, is writable and has room."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()


def _sync_folder(folder: Path) -> None:
    """Makes a rename survive a power cut. Windows and some file systems cannot do this."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def write_atomic(path: str | os.PathLike[str], data: bytes, *, private: bool = False) -> None:
    with atomic(path, private=private) as file:
        file.write(data)
