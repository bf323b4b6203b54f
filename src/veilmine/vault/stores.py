"""Phase 2: every piece of an upload lies in two stores, and is checked whenever it is read."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from veilmine.errors import InputError, PartyError, missing_extra
from veilmine.vault.forms import digest

COPIES = 2


class Store(Protocol):
    """Bytes by name. Every failure is an `OSError`."""

    def put(self, name: str, data: bytes) -> None: ...

    def get(self, name: str) -> bytes: ...

    def delete(self, name: str) -> None: ...


class MemoryStore(dict[str, bytes]):
    def put(self, name: str, data: bytes) -> None:
        self[name] = data

    def get(self, name: str) -> bytes:  # type: ignore[override]
        if name not in self:
            raise FileNotFoundError(name)
        return self[name]

    def delete(self, name: str) -> None:
        self.pop(name, None)


class ObjectStore:
    """A folder, or `s3://BUCKET/PREFIX` with its keys and endpoint in the usual AWS variables."""

    def __init__(self, address: str) -> None:
        try:
            from obstore.exceptions import BaseError
            from obstore.store import LocalStore
        except ImportError:
            raise missing_extra("A vault's store", "vault") from None
        self._error = BaseError
        self._folder = None if "://" in address else Path(address).resolve()
        self._address = str(self._folder or address.rstrip("/"))
        try:
            self._store = LocalStore(self._folder, mkdir=True) if self._folder else _bucket(address)
        except (BaseError, OSError) as error:
            raise InputError(f"Cannot use the store {address}: {_first_line(error)}") from None

    def __str__(self) -> str:
        return self._address

    def put(self, name: str, data: bytes) -> None:
        self._try(lambda: self._store.put(name, data, use_multipart=False))
        if self._folder:  # obstore renames into place, but does not wait for the disk
            with (self._folder / name).open("r+b") as file:
                os.fsync(file.fileno())

    def get(self, name: str) -> bytes:
        return bytes(self._try(lambda: self._store.get(name).bytes()))

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._try(lambda: self._store.delete(name))

    def _try(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except self._error as error:
            raise OSError(_first_line(error)) from None


def _bucket(address: str) -> Any:
    from datetime import timedelta

    from obstore.store import S3Store

    if not address.startswith("s3://"):
        raise InputError(f"The store {address} is neither a folder nor s3://BUCKET/PREFIX.")
    # Without keys the client would go looking for some on the network.
    if not (os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY")):
        raise InputError(
            f"The store {address} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. "
            "Set them, and AWS_ENDPOINT_URL for a server other than Amazon's."
        )
    return S3Store.from_url(
        address,
        client_options={"allow_http": True},  # only an endpoint that says http://; all is sealed
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=30)},
    )


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def open_stores(addresses: Sequence[str]) -> "Stores":
    stores = [ObjectStore(address) for address in addresses]
    if len(set(map(str, stores))) < max(len(stores), COPIES):
        raise InputError(
            "Give --store twice or more, each with another folder or bucket, "
            "so that losing one loses nothing."
        )
    return Stores(stores)


@dataclass
class Repair:
    pieces: int = 0
    restored: int = 0
    lost: int = 0


class Stores:
    """A piece is named by its upload and its own hash, so no upload can touch another's."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores = list(stores)

    def _order(self, piece: bytes) -> list[Store]:
        """A piece's two homes, then the stores that stand in while one of those is down."""
        first = int.from_bytes(piece) % len(self._stores)
        return self._stores[first:] + self._stores[:first]

    def put(self, upload: bytes, data: bytes) -> None:
        piece, copies, failures = digest(data), 0, []
        for store in self._order(piece):
            try:
                store.put(_name(upload, piece), data)
            except OSError as error:
                failures.append(f"{store}: {error}")
                continue
            copies += 1
            if copies == COPIES:
                return
        raise PartyError(
            f"The vault could not store {COPIES} copies ({'; '.join(failures)}). Its operator must "
            "make room in that store, or bring it back. What was stored before is unharmed."
        )

    def get(self, upload: bytes, piece: bytes) -> bytes:
        for store in self._order(piece):
            if (data := _sound_copy(store, upload, piece)) is not None:
                return data
        raise PartyError(
            "No store has a sound copy of a part of this table: each is lost, altered or out of "
            "reach. The vault's operator must bring a store back, or the owner upload it again."
        )

    def discard(self, upload: bytes, pieces: Iterable[bytes]) -> bool:
        """Whether every store has confirmed that the pieces are gone."""
        names, gone = [_name(upload, piece) for piece in pieces], True
        for store in self._stores:
            try:
                for name in names:
                    store.delete(name)
            except OSError:
                gone = False
        return gone

    def repair(self, upload: bytes, pieces: Iterable[bytes]) -> Repair:
        """Reads every copy, and writes again those that are missing or altered."""
        report = Repair()
        for piece in pieces:
            report.pieces += 1
            homes = self._order(piece)[:COPIES]
            if bad := sum(_sound_copy(store, upload, piece) is None for store in homes):
                try:
                    data = self.get(upload, piece)
                except PartyError:
                    report.lost += 1
                    continue
                self.put(upload, data)
                report.restored += bad
        return report


def _name(upload: bytes, piece: bytes) -> str:
    return f"{upload[:16].hex()}-{piece.hex()}"


def _sound_copy(store: Store, upload: bytes, piece: bytes) -> bytes | None:
    try:
        data = store.get(_name(upload, piece))
    except OSError:
        return None
    return data if digest(data) == piece else None
