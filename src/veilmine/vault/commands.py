"""What an owner's commands do, between its files and the coordinator."""

import io
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from veilmine.consortium.analyst import filled
from veilmine.consortium.headers import check_first_line
from veilmine.consortium.holdings import commitment, data_digest, upload_salt
from veilmine.data.cells import categories, cell_key
from veilmine.data.dataset import Table
from veilmine.data.readers import read
from veilmine.errors import InputError, PartyError, RefusedError
from veilmine.files import write_atomic
from veilmine.mining.survey import column_number
from veilmine.options import Reading, TreeJob, flag
from veilmine.results import Tree, load
from veilmine.results.exports import csv
from veilmine.vault import words
from veilmine.vault.check import one_leaf_check
from veilmine.vault.owner import MAIN, Owner, OwnJob
from veilmine.vault.service import Party, as_owner

Tell = Callable[[str], None]


def upload(party: Party, file: str, name: str, reading: Reading, replace: bool, tell: Tell) -> str:
    agreed = party.agreement.agreed
    table = cast(
        Table, read(file, reading, table=True, code_map=agreed.map or None, forbid=agreed.forbid)
    )
    check_first_line(file, reading, table)  # the box's errors show members the columns' names
    tell(table.summary)
    if table.forbidden:
        tell(f"Not uploaded, as the consortium forbids them: {', '.join(sorted(table.forbidden))}")
    ids = "+".join(reading.id_column)
    filters = tuple(flag(each) for each in ("where", "person_column") if getattr(reading, each))
    used = commitment(upload_salt(party.me), data_digest(file, table))

    def send(owner: Owner) -> int:
        if replace:
            _check_replacement(owner, name, table, filters)
        return owner.upload(table, name, id_column=ids, filters=filters, replace=replace, file=used)

    sent = as_owner(party, send)
    return f"Stored {party.me.name}/{name}: {table.rows:,} rows, sealed in {sent:,} bytes."


def _check_replacement(owner: Owner, name: str, table: Table, filters: Sequence[str]) -> None:
    """A failed export must not wipe a table, nor a forgotten option upload rows or ids."""
    try:
        old = owner.read(name)
    except (RefusedError, PartyError):  # replacing is the mend for a table that cannot be read
        return
    for lost, what in (
        (old.upload.rows and not table.rows, "has rows, and this file has none"),
        (old.upload.linked and table.ids is None, "has ids. Give --id-column again"),
        *((f not in filters, f"was filtered. Give {f} again") for f in old.header.filters),
    ):
        if lost:
            raise InputError(f"The table {name} {what}. Or delete it first, and upload anew.")


def search(owner: Owner, name: str, conditions: Sequence[str]) -> pl.DataFrame:
    """The rows that meet every COLUMN=VALUE. The vault sends all rows, and learns no condition."""
    table = owner.read(name)
    frame = table.frame()
    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"Write the condition {condition!r} as COLUMN=VALUE.")
        cells = frame[:, column_number(frame.columns, column, condition)]
        if cells.name not in table.header.columns:  # an id: 007 is not 7
            frame = frame.filter(cells == value.strip())
            continue
        found, wanted = categories(cells), cell_key(value)
        matches = np.array([key == wanted for key in (*found.keys, None)])
        frame = frame.filter(pl.Series(matches[found.codes]))
    return frame


def save(frame: pl.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        frame.write_parquet(buffer := io.BytesIO())
        write_atomic(path, buffer.getvalue(), private=True)
    elif path.suffix.lower() == ".csv":
        write_atomic(path, csv.table(frame), private=True)
    else:
        raise InputError(f"Cannot write {path}. A table is saved as .csv or .parquet.")


def propose(owner: Owner, tables: Sequence[str], options: Mapping[str, Any], days: float) -> OwnJob:
    """The job asks for the most that the consortium allows, unless `options` say otherwise."""
    named = [table.partition("/") for table in tables or owner.agreement.owners]
    sources = owner.sources([(member, table or MAIN) for member, _, table in named])
    given = {name: value for name, value in options.items() if value is not None}
    given |= {"protocol": "vault", "linked": any(source.linked for source in sources)}
    job, _ = filled(TreeJob, given, owner.agreement.policy)
    for source in sources:
        if source.owner == owner.me.name and not job.linked:  # a slip then costs nobody a run
            target = cast(TreeJob, job).target
            column_number(owner.read(source.table).header.columns or [target], target, "--target")
    return owner.job(owner.propose(sources, cast(TreeJob, job), days))


def release(owner: Owner, job: str, wait: float, tell: Tell) -> Tree | None:
    """Waits for the mining to end, and gives this member's partial decryption."""
    deadline = time.monotonic() + wait
    while (own := owner.job(job)).status.stage == "mining" and time.monotonic() < deadline:
        time.sleep(0.2)
    if own.status.stage in ("waiting", "mining"):
        raise PartyError(f"Job {job} has no tree yet. {words.stage(own)}")
    return owner.open(own, tell)


def open_tree(owner: Owner, job: str, wait: float, tell: Tell) -> Tree:
    if (tree := release(owner, job, wait, tell)) is None:
        awaited = ", ".join(owner.job(job).awaited) or "nobody now"
        raise PartyError(
            f"Your share is given, but the tree needs every member's. Still to come: {awaited}. "
            "Run this again once they have run `veilmine vault open` or `release`."
        )
    return tree


def check(owner: Owner, path: Path, name: str) -> str:
    if not isinstance(tree := load(path), Tree):
        raise InputError(f"{path} is not a tree. Save one with: veilmine vault open JOB -o FILE")
    checked = one_leaf_check(tree.found, owner.read(name).frame())
    return (
        f"The tree is well formed on your {checked.rows:,} rows: {checked.decided:,} reach exactly "
        f"one leaf, and {checked.rows - checked.decided:,} meet a column that you do not hold."
    )
