"""Phases 3.2 and 3.3 (Algorithms 3 and 4), inside the box: values in, tokens out.

The box takes one column at a time, as distinct values with their counts, so it never has a row.
It decides classes, bands and rare labels with the pooled run's own code.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from veilmine.arrays import Array
from veilmine.crypto.paillier import PrivateKey
from veilmine.crypto.stream import Stream, derive
from veilmine.data import merge
from veilmine.data.census import Coding
from veilmine.data.dataset import Table
from veilmine.data.own_tables import OwnTables, cell_kinds
from veilmine.data.parts import Held
from veilmine.errors import PeerError
from veilmine.labels import fold
from veilmine.mining.features import find_classes, find_features, named_categorical
from veilmine.mining.survey import Survey, check_rows, column_number
from veilmine.mining.trees import positive_class
from veilmine.options import TreeJob, encode_job
from veilmine.protocols.alignment import Alone
from veilmine.protocols.clear import Clear
from veilmine.runs.schema import Schema, agree_columns
from veilmine.vault import seal
from veilmine.vault.calls import Admit, Column, Combine, Combined, Holding, Match, Plan, Pseudonyms
from veilmine.vault.grants import Terms, numbers_of
from veilmine.vault.seal import COLUMNS, HEADER, IDS, Codes, Upload
from veilmine.vault.tokens import Content, Token, make_token


class Unifier:
    """One job, whose grants the box has checked."""

    def __init__(
        self, key: PrivateKey, call: Admit, job: TreeJob, terms: Terms, gp: bytes, secret: bytes
    ) -> None:
        self._key, self._signed, self._gp, self._secret = key, call.uploads, gp, secret
        self._members = [signed.signer for signed in call.uploads]
        self._uploads = [signed.claimed(Upload) for signed in call.uploads]
        self._headers = [
            seal.read_header(self._value_key(member, HEADER), locked, self._uploads[member]).columns
            for member, locked in enumerate(call.headers)
        ]
        every = merge.all_columns(self._headers)
        self._job = job = _without(job, terms.forbid, every)
        tables = zip(self._members, self._headers, self._uploads, strict=True)
        schemas = {member: Schema(names, upload.linked) for member, names, upload in tables}
        self._columns = agree_columns(schemas, job) or []
        self._rules = merge.rules_by_column(every, job.merge)
        self._target = column_number(self._columns, job.target, "--target")
        self._survey = Survey(job, Clear(), Alone(), terms.declared)
        self._categorical = named_categorical(self._survey, OwnTables([], self._columns))
        self._holders: list[list[tuple[int, int, seal.PartKeys]]] = [[] for _ in self._columns]
        numbers = {fold(name): number for number, name in enumerate(self._columns)}
        for member, names in enumerate(self._headers):
            used = {p: numbers[fold(n)] for p, n in enumerate(names, COLUMNS) if fold(n) in numbers}
            keys = seal.keys_for_box(key, self._signed[member], list(used))
            for (place, column), part_keys in zip(used.items(), keys, strict=True):
                self._holders[column].append((member, place, part_keys))
        self.private_notes: dict[str, list[str]] = {member: [] for member in self._members}

    def _value_key(self, member: int, place: int) -> bytes:
        return seal.keys_for_box(self._key, self._signed[member], [place])[0].values

    def plan(self) -> Plan:
        """Gives the coordinator the codes of the job's columns, and no others."""
        columns = [[Holding(m, p, keys.codes) for m, p, keys in held] for held in self._holders]
        return Plan(encode_job(numbers_of(self._job)), self._target, columns)

    def match(self, call: Match) -> Pseudonyms:
        """A record's pseudonym is its place in a shuffle that is secret, and new for each job."""
        if not self._job.linked or len(call.ids) != len(self._members):
            raise PeerError("The coordinator sent ids that this job does not have.")
        ids = [seal.read_values(self._value_key(m, IDS), each) for m, each in enumerate(call.ids)]
        for member, held, upload in zip(self._members, ids, self._uploads, strict=True):
            if held.dtype != pl.String or not len(held) == held.n_unique() == upload.rows:
                raise PeerError(f"{member}'s table does not have one id for each row.")
        every = pl.concat(ids).unique(maintain_order=True)
        filled = [names for names, held in zip(self._headers, ids, strict=True) if len(held)]
        merge.check_overlap(filled, sum(map(len, ids)) - len(every), self._job.min_rows)
        shuffle = Stream(derive(self._secret, "pseudonyms")).permutation(len(every))
        rows = [Codes.of(shuffle[merge.positions(held, every).to_numpy()]) for held in ids]
        return Pseudonyms(len(every), rows)

    def combine(self, call: Combine) -> Combined:
        name, holders = self._column(call)
        records, kept = call.records.array(call.tuples), call.kept.array(call.tuples)
        if np.any(kept > records) or records.sum() > sum(each.rows for each in self._uploads):
            raise PeerError("The coordinator counted more records than the tables have.")
        check_rows(self._survey, np.array(int(records.sum())))
        rule, cells = self._rules[name], {}
        for (member, _, keys), locked, codes in zip(holders, call.values, call.codes, strict=True):
            values = seal.read_values(keys.values, locked)
            merge.check_numbers(self._members[member], name, values, rule)
            cells[self._members[member]] = seal.cells_of(values, codes.array(call.tuples))
        merged = merge.merge_cells(list(cells.values()), rule)
        if self._job.linked:
            spellers = [_table(name, held, records) for held in cells.values()]
            census = OwnTables([_table(name, merged, kept)], [name], spellers)
        else:
            census = OwnTables([_table(name, held, kept) for held in cells.values()], [name])

        named = (name,) if call.column in self._categorical else ()
        survey = Survey(
            replace(self._job, categorical=named),
            Clear(),
            Alone(),
            self._survey.declared,
            notes=self._survey.notes,
        )
        if call.column == self._target:
            classes = find_classes(survey, census, name)
            column, slots = self._tokens(name, classes, merged, ordered=True)
            return Combined(column, slots, positive_class(classes, self._job))
        for coding in find_features(survey, census, Coding(-1, [], [])):
            for owner, held in cells.items():
                if coding.edges is not None and not cell_kinds(held).all():
                    note = f"{name} is numeric, so your cells of text in it count as missing."
                    self.private_notes[owner].append(note)
            return Combined(*self._tokens(name, coding, merged, ordered=coding.edges is not None))
        return Combined()

    def _column(self, call: Combine) -> tuple[str, list[tuple[int, int, seal.PartKeys]]]:
        holders = self._holders[call.column] if 0 <= call.column < len(self._columns) else []
        if not 0 < len(holders) == len(call.values) == len(call.codes):
            raise PeerError("The coordinator sent a column that this job does not have.")
        return self._columns[call.column], holders

    def _tokens(
        self, name: str, coding: Coding, cells: pl.Series, *, ordered: bool
    ) -> tuple[Column, Codes]:
        contents = [Content(text) for text in coding.spellings]
        if coding.edges is not None:
            contents = [Content(edge=float(edge)) for edge in coding.edges]
        tokens = [self._token(f"label of {name}", content) for content in contents]
        order = list(range(len(tokens)))
        if not ordered:  # or the slots would show the labels' alphabetical order
            order.sort(key=lambda label: tokens[label].g_r)
        slots = np.argsort([*order, len(order), len(order) + 1])[coding.encode(cells)]
        title = self._token("name", Content(name))
        return Column(title, coding.edges is not None, [tokens[i] for i in order]), Codes.of(slots)

    def notes(self) -> Token:
        return self._token("notes", Content(notes=tuple(self._survey.notes)))

    def _token(self, place: str, content: Content) -> Token:
        return make_token(self._gp, self._secret, place, content)


def _without(job: TreeJob, forbidden: Sequence[str], columns: Sequence[str]) -> TreeJob:
    barred = set(map(fold, forbidden))
    return replace(job, ignore=(*job.ignore, *(name for name in columns if fold(name) in barred)))


def _table(name: str, cells: pl.Series, times: Array) -> Table:
    """A table of one column that holds each cell so many times. It is in no row's order."""
    held = np.flatnonzero(cells.is_not_null().to_numpy()).astype(np.uint32)
    frame = cells.gather(np.repeat(held, times[held])).to_frame(name)
    return Table(rows=frame.height, columns=[name], parts=Held([frame]))
