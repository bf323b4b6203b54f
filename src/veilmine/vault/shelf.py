"""What a service must remember: a folder of records, each written whole or not at all."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from veilmine.errors import InputError, PartyError, PeerError
from veilmine.files import write_atomic
from veilmine.net.messages import M
from veilmine.vault.forms import pack, unpack


class Log(Protocol):
    def __call__(self, event: str, **details: Any) -> None: ...


def no_log(event: str, **details: Any) -> None:
    """A rehearsal keeps no audit log."""


class Shelf(Mapping[str, M]):
    """Records by name. With no `folder`, as in a rehearsal, they last as long as the process."""

    def __init__(self, kind: type[M], folder: Path | None) -> None:
        self._folder = folder
        self._records: dict[str, M] = {}
        if folder is not None:
            folder.mkdir(mode=0o700, exist_ok=True)
            for path in sorted(folder.glob("*.record")):
                try:
                    self._records[path.stem] = unpack(path.read_bytes(), kind, str(path))
                except PeerError:
                    raise InputError(f"{path} is damaged. Restore it from a backup.") from None

    def __getitem__(self, name: str) -> M:
        return self._records[name]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._records))

    def __len__(self) -> int:
        return len(self._records)

    def __setitem__(self, name: str, record: M) -> None:
        if self._folder is not None:
            try:
                write_atomic(self._folder / f"{name}.record", pack(record), private=True)
            except InputError as error:  # to the caller, this is another party's failure
                raise PartyError(f"The vault cannot save its state. {error}") from None
        self._records[name] = record
