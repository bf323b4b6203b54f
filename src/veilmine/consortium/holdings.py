"""The data sets that a site offers, read again whenever their files change."""

import dataclasses
import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any

import msgspec
import polars as pl

from veilmine.consortium import stored
from veilmine.consortium.headers import Headers, check_first_basket, check_first_line
from veilmine.consortium.identity import Identity
from veilmine.consortium.letters import Offer
from veilmine.consortium.roster import Agreed
from veilmine.consortium.stored import StrPath
from veilmine.crypto.stream import derive
from veilmine.data.dataset import BasketBlock, Dataset, Table
from veilmine.data.readers import read
from veilmine.data.readers.filters import columns_in
from veilmine.data.readers.layout import doubt
from veilmine.data.readers.read import under_any_name
from veilmine.errors import InputError, RefusedError, VeilmineError, did_you_mean
from veilmine.labels import fold
from veilmine.options import Reading, build

DEFAULT = "default"
_KEPT = 4
"""Readings that stay in memory."""
_QUERY_SECONDS = 10
"""A database cannot say that it has changed, so its answer serves one job's few requests."""


@dataclass(frozen=True)
class Holding:
    source: str
    reading: Reading


@dataclass(frozen=True)
class Loaded:
    dataset: Dataset
    digest: bytes
    """SHA-256 of the file or folder; for a database, of what was read."""


class UnreadableError(InputError):
    """Its text may quote the data, so it never leaves the site."""


class _Configuration(msgspec.Struct, forbid_unknown_fields=True):
    data: dict[str, dict[str, Any]]
    format: int = stored.FORMAT


def gather(
    file: str | None, named: Sequence[str], config: StrPath | None, options: Mapping[str, Any]
) -> dict[str, Holding]:
    """A site's data sets: FILE, each NAME=FILE, and those of a TOML file with their own options."""
    reading = build(Reading, options)
    found = [(DEFAULT, Holding(file, reading))] if file else []
    for text in named:
        name, _, source = text.partition("=")
        if not (name.replace("-", "_").isidentifier() and source):
            raise InputError("Write each --data as NAME=FILE, with a name such as visits.")
        found.append((name, Holding(source, reading)))
    if config is not None:
        for name, entry in stored.load(config, _Configuration, "a list of data sets").data.items():
            own = {key.replace("-", "_"): value for key, value in entry.items()}
            if not isinstance(source := own.pop("source", None), str):
                raise InputError(f'In {config}, give [data.{name}] a line: source = "FILE"')
            try:
                filters = [reading.where, build(Reading, own).where]
                own["where"] = [sql for sql in filters if sql]  # neither filter cancels the other
                found.append((name, Holding(source, build(Reading, {**options, **own}))))
            except InputError as error:
                raise InputError(f"In {config}, under [data.{name}]: {error}") from None
    holdings = dict(found)
    if not found or len(holdings) < len(found):
        raise InputError("Give the site a FILE, or data sets with distinct names by --data.")
    return holdings


class Holdings:
    def __init__(
        self, site: str, holdings: Mapping[str, Holding], agreed: Agreed, forbid: Sequence[str]
    ) -> None:
        self._site = site
        self._holdings = holdings
        self._agreed = agreed
        self._own_forbid = forbid
        self._forbid = (*agreed.forbid, *forbid)
        self._kept: dict[Any, tuple[object, float, Loaded]] = {}
        self.headers = Headers()
        self._lock = RLock()
        self.names: dict[str, tuple[str, str | None]] = {name: (name, None) for name in holdings}
        """What may be asked for, each with its data set and its filter."""
        self.withheld: list[str] = []
        """The agreed cohorts that choose rows by a column that this site forbids."""
        for name, cohort in agreed.cohorts.items():
            if name in holdings:
                raise InputError(f"{name} is an agreed cohort. Give the data set another name.")
            if (data := cohort.data or self._default()) not in holdings:
                continue
            if columns_in(cohort.where) & under_any_name(forbid, holdings[data].reading):
                self.withheld.append(name)
            else:
                self.names[name] = (data, cohort.where)

    def _default(self) -> str:
        return next(iter(self._holdings)) if len(self._holdings) == 1 else DEFAULT

    def resolve(self, name: str | None) -> str:
        found = name or self._default()
        if found in self.withheld:
            raise RefusedError(
                f"Site {self._site} refuses: the cohort {found} goes by a column that it may "
                "never use. Choose another with --data."
            )
        if found not in self.names:
            lacks = f"no data set {name!r}" if name else "several data sets"
            raise InputError(
                f"Site {self._site} has {lacks}.{did_you_mean(found, self.names)} "
                f"Give --data one of: {', '.join(self.names)}."
            )
        return found

    def forbids(self, column: str, name: str) -> bool:
        reading = self._holdings[self.names[name][0]].reading
        hidden = (*self._forbid, *reading.id_column, reading.person_column or "")
        return fold(column) in {fold(each) for each in hidden if each}

    def offer(self, name: str, table: bool | None = None) -> Offer:
        dataset = self.load(name, table).dataset
        linked = bool(self._holdings[self.names[name][0]].reading.id_column)
        if isinstance(dataset, Table):
            return Offer("table", tuple(dataset.columns), linked)
        return Offer("baskets", (), linked)

    def check(self) -> None:
        """Reads each data set, for the operator. A misspelt --forbid would protect nothing.

        Cohorts are left out: another member's slip in one must not keep this site from starting.
        """
        datasets = [self.load(name, None).dataset for name in self._holdings]
        dropped = {fold(column) for dataset in datasets for column in dataset.forbidden}
        for column in self._own_forbid:
            names = (under_any_name([column], each.reading) for each in self._holdings.values())
            if all(map(dropped.isdisjoint, names)) and any(each.rows for each in datasets):
                known = [c for d in datasets if isinstance(d, Table) for c in d.columns]
                raise InputError(
                    f"--forbid names {column!r}, which no data set has as a column."
                    f"{did_you_mean(column, known)}"
                )

    def load(self, name: str, table: bool | None, linked: bool = False) -> Loaded:
        """`table` is true for a tree, false for itemsets, and None for whichever can be read."""
        with self._lock:
            try:
                loaded = self._read(name, False, linked)
            except UnreadableError as error:
                if not str(error).endswith(str(doubt())):
                    raise
                if table is False:
                    raise InputError(
                        f"Site {self._site} offers {name!r} for trees only. For rules, "
                        "its operator must say how it is laid out, with --layout."
                    ) from None
                return self._read(name, True, linked)
            if not table or isinstance(loaded.dataset, Table):
                return loaded
            reading = self._holdings[self.names[name][0]].reading
            stated = reading.layout or reading.item_column  # or the answer would show "no rows"
            if (stated or loaded.dataset.rows) and not loaded.dataset.onehot:
                # Read as a table, its first basket would leave the site as the column names.
                raise InputError(
                    f"Site {self._site} holds {name!r} as baskets, and a tree grows from a table. "
                    "Choose another with --data, or have that site give --layout table."
                )
            return self._read(name, True, linked, loaded.dataset.onehot)

    def _read(self, name: str, table: bool, linked: bool, matrix: bool = False) -> Loaded:
        data, cohort = self.names[name]
        source, reading = self._holdings[data].source, self._holdings[data].reading
        if not linked and reading.item_column and reading.basket_column:
            reading = msgspec.structs.replace(reading, id_column=())  # only items are mined
        key = (name, table, reading.id_column)
        try:
            stamp = _stamp(source), _stamp(reading.map)
            old, when, loaded = self._kept.pop(key, (None, 0.0, None))
            if loaded is None or old != stamp or not (stamp[0] or time.monotonic() < when):
                dataset = read(
                    source,
                    reading,
                    table=table,
                    cohort=cohort,
                    code_map=self._agreed.map or None,
                    forbid=self._forbid,
                )
                # A matrix's items may well be called 1, 2, 3, and the reader has seen to those.
                if isinstance(dataset, Table) and not (cohort or matrix):
                    check_first_line(source, reading, dataset)
                if reading.layout == "baskets":
                    check_first_basket(source, dataset, self._forbid)
                self.headers.check(name, dataset, self._forbid)
                loaded = Loaded(dataset, data_digest(source, dataset))
                when = time.monotonic() + _QUERY_SECONDS
                if stamp[0] != _stamp(source):
                    raise InputError(f"{source} changed while it was being read. Try again.")
        except (VeilmineError, OSError) as error:
            raise UnreadableError(str(error)) from None
        self._kept[key] = (stamp, when, loaded)
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        if linked:
            return loaded
        return Loaded(dataclasses.replace(loaded.dataset, ids=None), loaded.digest)


def _stamp(source: str | None) -> list[tuple[int, ...]]:
    """Changes when a file or folder does. It is empty for a database."""
    path = Path(source or "").expanduser()
    try:
        files = [] if not source else sorted(path.rglob("*")) if path.is_dir() else [path]
        # SQLite may hold its newest rows beside the file.
        files += [log for file in files[:1] if (log := Path(f"{file}-wal")).exists()]
        stats = [file.stat() for file in files]
    except OSError:
        return []
    return [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stats]


def file_digest(path: StrPath) -> bytes:
    path = Path(path).expanduser()
    if path.is_dir():
        return hashlib.sha256(b"".join(map(file_digest, sorted(path.iterdir())))).digest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def data_digest(source: str, dataset: Dataset) -> bytes:
    if _stamp(source) and not Path(source).expanduser().is_fifo():
        return file_digest(source)
    return hashlib.sha256(b"".join(dataset.parts.each(_part_digest))).digest()


def _part_digest(part: pl.DataFrame | BasketBlock) -> bytes:
    if isinstance(part, pl.DataFrame):
        return hashlib.sha256(part.write_csv().encode()).digest()
    arrays = part.offsets.tobytes() + part.items.tobytes()
    return hashlib.sha256(msgspec.json.encode(part.keys) + arrays).digest()


def commitment(salt: str, digest: bytes) -> str:
    return hashlib.sha256(bytes.fromhex(salt) + digest).hexdigest()


def upload_salt(owner: Identity) -> str:
    """For a commitment to a file in the vault, whose owner keeps nothing but its key and log."""
    return derive(owner.sealing_secret, "upload commitment").hex()
