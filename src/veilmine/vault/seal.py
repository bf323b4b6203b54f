"""Phase 1 (Algorithm 2): an owner seals its table, with one public-key step for each column.

A table is a list of parts: its header, its ids, then its columns. Each part has a fresh r and two
halves under separate keys derived from h**r, so that the box can give the coordinator a column's
codes and keep its values.
"""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hmac import compare_digest
from typing import Annotated, Literal

import numpy as np
import polars as pl
from msgspec import Meta

from veilmine.arrays import Array, slices
from veilmine.consortium.identity import Identity
from veilmine.crypto import elgamal
from veilmine.crypto.paillier import PrivateKey, PublicKey
from veilmine.crypto.stream import KEY_BYTES, Stream, derive
from veilmine.data.dataset import Table
from veilmine.data.merge import positions
from veilmine.errors import PeerError, RefusedError
from veilmine.net.messages import Message, encode, to_array
from veilmine.vault.forms import Signed, digest, padded, secret_exponent, unpadded

PIECE_BYTES = 2**22
HALF_BYTES = 2**26
"""The most that one column's distinct values, or one table's ids, may take."""
COLUMN_LIMIT = 1000
ROW_LIMIT = 2**23
HEADER, IDS, COLUMNS = 0, 1, 2
"""Where a table's parts are."""
TABLE_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z"

TableName = Annotated[str, Meta(pattern=TABLE_NAME)]
Time = Annotated[int, Meta(ge=0, lt=2**33)]
Half = Literal["values", "codes"]
Hashes = Annotated[
    list[Annotated[bytes, Meta(min_length=32, max_length=32)]],
    Meta(max_length=HALF_BYTES // PIECE_BYTES),
]


class Part(Message, frozen=True):
    c1: bytes
    """r under the box's Paillier key."""
    g_r: bytes
    """For the owner, who finds h**r as (g**r)**s."""
    values: Hashes
    codes: Hashes


class Upload(Message, frozen=True):
    """What the owner signs. It names every piece by its hash."""

    table: TableName
    created: Time
    rows: Annotated[int, Meta(ge=0, le=ROW_LIMIT)]
    linked: bool
    owner_key: bytes
    """The paper's h."""
    parts: Annotated[list[Part], Meta(min_length=COLUMNS, max_length=COLUMNS + COLUMN_LIMIT)]

    @property
    def pieces(self) -> list[bytes]:
        return [piece for part in self.parts for piece in part.values + part.codes]


class Header(Message, frozen=True):
    columns: list[str]
    id_column: str
    filters: tuple[str, ...] = ()
    """The names of the options that left rows out."""


class Texts(Message, frozen=True):
    cells: list[str]


class Wholes(Message, frozen=True):
    cells: list[Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]]


class Reals(Message, frozen=True):
    cells: list[float]


class Codes(Message, frozen=True):
    """0 is an empty cell, and n is the column's nth value."""

    width: Literal[1, 2, 4]
    data: bytes

    @classmethod
    def of(cls, codes: Array) -> "Codes":
        narrow = codes.astype(np.min_scalar_type(codes.max(initial=0)).newbyteorder("<"))
        return cls(narrow.itemsize, narrow.tobytes())  # type: ignore[arg-type]

    def array(self, length: int) -> Array:
        return to_array(self.data, f"<u{self.width}", (length,), "A party")


_DTYPES = {Texts: pl.String, Wholes: pl.Int64, Reals: pl.Float64}


@dataclass(frozen=True)
class PartKeys:
    """The keys of a part's halves. They name its owner and place, so it opens nowhere else."""

    values: bytes
    codes: bytes

    @classmethod
    def of(cls, h_r: bytes, owner: str, place: int) -> "PartKeys":
        where = encode([owner, place])
        return cls(derive(h_r, "values", where), derive(h_r, "codes", where))


def seal(
    table: Table,
    name: str,
    owner: Identity,
    box: PublicKey,
    id_column: str = "id",
    filters: tuple[str, ...] = (),
) -> tuple[Signed, list[bytes]]:
    """The signed upload and its pieces."""
    if table.rows > ROW_LIMIT or len(table.columns) > COLUMN_LIMIT:
        raise RefusedError(
            f"A table in the vault has at most {ROW_LIMIT:,} rows and {COLUMN_LIMIT:,} columns."
        )
    frame = pl.concat(table.parts.each(pl.DataFrame.clone), how="vertical_relaxed")
    order = _shuffle(table.rows)
    ids = [] if table.ids is None else table.ids.gather(order).to_list()
    halves: list[tuple[Message, Array]] = [
        # Only the owner reads the rows' first order.
        (Header(table.columns, id_column, filters), order),
        (Texts(ids), order[:0]),
    ]
    for column in table.columns:
        values, codes = _dictionary(frame[column])
        halves.append((values, codes[order]))

    h = elgamal.g_to(_secret(owner))
    rs = [elgamal.exponent() for _ in halves]
    c1s = box.encrypt([int.from_bytes(_bound(r, owner.name, place)) for place, r in enumerate(rs)])
    parts, pieces = [], []
    for place, ((values, codes), r, c1) in enumerate(zip(halves, rs, c1s, strict=True)):
        part_keys = PartKeys.of(elgamal.raised(h, r), owner.name, place)
        locked = _lock(part_keys.values, values), _lock(part_keys.codes, Codes.of(codes))
        hashes = [list(map(digest, half)) for half in locked]
        parts.append(Part(box.write_ciphertexts([c1]), elgamal.g_to(r), *hashes))
        pieces += locked[0] + locked[1]
    upload = Upload(name, int(time.time()), table.rows, table.ids is not None, h, parts)
    return Signed.by(owner, upload), pieces


def _secret(owner: Identity) -> bytes:
    """The paper's s."""
    return secret_exponent(owner, "vault key")


def _shuffle(length: int) -> Array:
    return Stream(secrets.token_bytes(KEY_BYTES)).permutation(length)


def _dictionary(cells: pl.Series) -> tuple[Message, Array]:
    """A column's distinct values, shuffled, and each cell's code."""
    fits = cells.dtype.is_integer() and cells.dtype not in (pl.UInt64, pl.Int128, pl.UInt128)
    kind = Wholes if fits else Reals if cells.dtype.is_float() else Texts
    cells = cells.cast(_DTYPES[kind])
    distinct = cells.drop_nulls().unique()
    distinct = distinct.gather(_shuffle(len(distinct)))
    return kind(distinct.to_list()), (positions(cells, distinct) + 1).fill_null(0).to_numpy()


def _bound(r: bytes, owner: str, place: int) -> bytes:
    """r and a check of it. Paillier is malleable, and without this the box would be an oracle."""
    return r + derive(r, "c1", encode([owner, place]))


def _lock(key: bytes, form: Message) -> list[bytes]:
    locked = elgamal.lock(key, padded(form))
    if len(locked) > HALF_BYTES:
        raise RefusedError(
            f"The ids, or a column's distinct values, take over {HALF_BYTES // 2**20} MiB. "
            "Leave out columns of free text, or upload fewer rows."
        )
    return [locked[piece] for piece in slices(len(locked), PIECE_BYTES)]


def keys_for_box(key: PrivateKey, signed: Signed, places: Sequence[int]) -> list[PartKeys]:
    """Algorithm 3, steps 1 to 3: the box recovers each r, and checks it."""
    upload, owner = signed.claimed(Upload), signed.signer
    c1s = b"".join(upload.parts[place].c1 for place in places)
    found = []
    plaintexts = key.decrypt(key.public.read_ciphertexts(c1s, len(places), owner))
    for place, plaintext in zip(places, plaintexts, strict=True):
        plain = plaintext.to_bytes(key.public.bits // 8)
        r = plain[-2 * elgamal.SIZE : -elgamal.SIZE]
        if not compare_digest(plain, _bound(r, owner, place).rjust(len(plain), b"\0")):
            raise RefusedError(
                f"{owner}'s table was altered, or sealed for another box. It must upload it again."
            )
        found.append(PartKeys.of(elgamal.raised(upload.owner_key, r), owner, place))
    return found


def joined(part: Part, half: Half, fetch: Callable[[bytes], bytes]) -> bytes:
    return b"".join(map(fetch, getattr(part, half)))


def _unlock(key: bytes, locked: bytes) -> bytes:
    return elgamal.unlock(key, locked, "A part of a table")


def read_header(key: bytes, locked: bytes, upload: Upload) -> Header:
    header: Header = unpadded(_unlock(key, locked), Header, "A table")
    if len(header.columns) != len(upload.parts) - COLUMNS:
        raise PeerError("A table's header does not match its columns. Upload it again.")
    return header


def read_values(key: bytes, locked: bytes) -> pl.Series:
    values: Texts | Wholes | Reals = unpadded(
        _unlock(key, locked), Texts | Wholes | Reals, "A table"
    )
    return pl.Series(values.cells, dtype=_DTYPES[type(values)])


def read_codes(key: bytes, locked: bytes, rows: int) -> Array:
    return unpadded(_unlock(key, locked), Codes, "A table").array(rows)


def cells_of(values: pl.Series, codes: Array) -> pl.Series:
    if codes.max(initial=0) > len(values):
        raise PeerError("A code stands for no value of its column.")
    return pl.concat([values.clear(1), values]).gather(codes)


class OwnTable:
    """An upload as its owner reads it, with no box."""

    def __init__(self, upload: Upload, owner: Identity, fetch: Callable[[bytes], bytes]) -> None:
        self.upload, self._owner, self._fetch = upload, owner, fetch
        self.header = read_header(*self._half(HEADER, "values"), upload)

    def _half(self, place: int, half: Half) -> tuple[bytes, bytes]:
        part = self.upload.parts[place]
        keys = PartKeys.of(elgamal.raised(part.g_r, _secret(self._owner)), self._owner.name, place)
        return getattr(keys, half), joined(part, half, self._fetch)

    def frame(self) -> pl.DataFrame:
        """The table as it was sealed, with its ids first."""
        rows, columns = self.upload.rows, {}
        if self.upload.linked:
            columns[self.header.id_column] = read_values(*self._half(IDS, "values"))
        for place, name in enumerate(self.header.columns, COLUMNS):
            values = read_values(*self._half(place, "values"))
            columns[name] = cells_of(values, read_codes(*self._half(place, "codes"), rows))
        return pl.DataFrame(columns)[np.argsort(read_codes(*self._half(HEADER, "codes"), rows))]
