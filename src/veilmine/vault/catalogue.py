"""The coordinator's list of who holds which table.

An upload is noted as loose before its first piece is stored, and becomes a table only after its
last. A table that is replaced or deleted becomes loose again. So a crash at any point leaves each
table whole, and leaves no piece that is not accounted for.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from threading import Lock

from veilmine.errors import InputError, PartyError, PeerError, RefusedError, did_you_mean
from veilmine.net.messages import Message
from veilmine.vault.forms import Signed, digest
from veilmine.vault.grants import Source
from veilmine.vault.seal import PIECE_BYTES, Upload
from veilmine.vault.shelf import Shelf
from veilmine.vault.stores import Repair, Stores

TABLE_LIMIT = 100


class Holdings(Message, frozen=True):
    tables: dict[str, Signed] = {}  # noqa: RUF012
    loose: tuple[Signed, ...] = ()


def source_of(signed: Signed) -> Source:
    upload = signed.claimed(Upload)
    return Source(signed.signer, upload.table, signed.hash, upload.linked)


def no_table(owner: str, name: str, tables: list[str]) -> InputError:
    mend = f" It has {', '.join(tables)}." if tables else " It must run `veilmine vault upload`."
    return InputError(
        f"{owner} has no table {name!r} in the vault.{did_you_mean(name, tables) or mend}"
    )


class Catalogue:
    def __init__(self, stores: Stores, state: Path | None) -> None:
        self.stores = stores
        self._shelf = Shelf(Holdings, state and state / "tables")
        self._arriving: dict[str, tuple[Signed, set[bytes]]] = {}
        self._locks: defaultdict[str, Lock] = defaultdict(Lock)

    def _held(self, owner: str) -> Holdings:
        return self._shelf.get(owner, Holdings())

    def uploads(self) -> Iterator[Signed]:
        for holdings in self._shelf.values():
            yield from holdings.tables.values()

    def find(self, source: Source) -> Signed | None:
        signed = self._held(source.owner).tables.get(source.table)
        return signed if signed and signed.hash == source.upload else None

    def begin(self, signed: Signed, replace: bool) -> None:
        """Starts an upload, in place of any that its owner left unfinished."""
        owner, upload = signed.signer, signed.claimed(Upload)
        with self._locks[owner]:
            tables = self._held(owner).tables
            if replace and upload.table not in tables:
                raise no_table(owner, upload.table, list(tables))
            if upload.table in tables and (not replace or self.find(source_of(signed))):
                raise InputError(
                    f"{owner} has a table {upload.table!r} already. "
                    "Use `veilmine vault replace`, or give another --name."
                )
            if not replace and len(tables) >= TABLE_LIMIT:
                raise RefusedError(f"An owner keeps at most {TABLE_LIMIT} tables. Delete one.")
            self._arriving.pop(owner, None)
            self._sweep(owner)
            loose = [old for old in self._held(owner).loose if old.hash != signed.hash]
            self._shelf[owner] = Holdings(tables, (*loose, signed))
            self._arriving[owner] = signed, set(upload.pieces)

    def put(self, owner: str, upload: bytes, data: bytes) -> None:
        with self._locks[owner]:
            _, awaited = self._arrival(owner, upload)
            if len(data) > PIECE_BYTES or (piece := digest(data)) not in awaited:
                raise PeerError("A piece is not one that the upload names. Upload again.")
            try:
                self.stores.put(upload, data)
            except PartyError:  # what did arrive may be what fills the disk
                del self._arriving[owner]
                self._sweep(owner)
                raise
            awaited.remove(piece)

    def commit(self, owner: str, upload: bytes) -> None:
        with self._locks[owner]:
            signed, awaited = self._arrival(owner, upload)
            if awaited:
                raise PeerError("The upload lacks some of its pieces. Upload again.")
            name, held = signed.claimed(Upload).table, self._held(owner)
            loose = [old for old in (*held.loose, held.tables.get(name)) if old and old != signed]
            self._shelf[owner] = Holdings(held.tables | {name: signed}, tuple(loose))
            del self._arriving[owner]
            self._sweep(owner)

    def _arrival(self, owner: str, upload: bytes) -> tuple[Signed, set[bytes]]:
        if owner not in self._arriving or self._arriving[owner][0].hash != upload:
            raise PartyError(f"Another upload by {owner} took this one's place. Upload again.")
        return self._arriving[owner]

    def delete(self, owner: str, name: str) -> None:
        with self._locks[owner]:
            held = self._held(owner)
            if name not in held.tables:
                raise no_table(owner, name, list(held.tables))
            tables = {other: signed for other, signed in held.tables.items() if other != name}
            self._shelf[owner] = Holdings(tables, (*held.loose, held.tables[name]))
            self._sweep(owner)

    def sweep(self) -> None:
        for owner in self._shelf:
            with self._locks[owner]:
                self._sweep(owner)

    def _sweep(self, owner: str) -> None:
        """Removes loose pieces. Those in a store that is down stay noted for the next sweep."""
        held, arriving = self._held(owner), self._arriving.get(owner, [None])[0]
        loose = tuple(
            signed
            for signed in held.loose
            if signed == arriving
            or not self.stores.discard(signed.hash, signed.claimed(Upload).pieces)
        )
        if loose != held.loose:
            self._shelf[owner] = Holdings(held.tables, loose)

    def repair(self) -> Iterator[tuple[Source, Repair]]:
        for signed in self.uploads():
            yield source_of(signed), self.stores.repair(signed.hash, signed.claimed(Upload).pieces)
