"""Phases 3.3 and 4, at the coordinator: match records, have the box combine them, grow the tree.

Everything here is a code, a pseudonym or a token.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from veilmine.arrays import Array, slices
from veilmine.data.histograms import CodedRows, HistogramCounter
from veilmine.data.parts import Held, Parts
from veilmine.errors import PeerError
from veilmine.mining import id3
from veilmine.mining.splits import split_rule
from veilmine.net.messages import M
from veilmine.options import TreeJob, decode_job
from veilmine.protocols.clear import Clear
from veilmine.vault import calls, seal
from veilmine.vault.calls import Answer, Call, Combined
from veilmine.vault.forms import Signed
from veilmine.vault.opening import SealedTree, seal_tree
from veilmine.vault.seal import HEADER, IDS, Codes, Half, Upload
from veilmine.vault.stores import Stores

AskBox = Callable[[Call], Answer]
Workers = Callable[[CodedRows], Parts[CodedRows]]
_PARTITION_ROWS = 2**18
_LEAST_PARTITIONS = 4


class BoxStopped(Exception):
    """The box has ended the job, for reasons that only the members can read."""

    def __init__(self, reasons: dict[str, bytes]) -> None:
        self.reasons = reasons


def in_process(rows: CodedRows) -> Parts[CodedRows]:
    return Held([rows])


def on_dask(address: str, rows: CodedRows) -> Parts[CodedRows]:
    from veilmine.data.cluster import Cluster

    count = len(rows.classes)
    pieces = slices(count, min(_PARTITION_ROWS, -(-count // _LEAST_PARTITIONS)))
    parts = [CodedRows(rows.slots[:, p].copy(), rows.classes[p], rows.nodes[p]) for p in pieces]
    return Cluster.of(address, parts)


def mine(
    proposal: Signed,
    grants: list[Signed],
    uploads: list[Signed],
    stores: Stores,
    box: AskBox,
    workers: Workers,
    progress: Callable[[str], None],
) -> SealedTree:
    progress("unifying the tables")
    tables = _Tables(uploads, stores, box)
    admit = calls.Admit(proposal, grants, uploads, tables.every(HEADER))
    plan = _ask(box, admit, calls.Plan)
    job = cast(TreeJob, decode_job(plan.job))
    tables.match(job.linked)

    combined, classes = tables.combine(plan, plan.target, slice(None))
    if (target := combined.column) is None:
        raise PeerError("The box gave no classes.")
    kept = np.flatnonzero(classes < len(target.labels))
    columns, slots = [], []
    for number in range(len(plan.columns)):
        if number != plan.target:
            feature, coded = tables.combine(plan, number, kept)
            if feature.column is not None:
                columns.append(feature.column)
                slots.append(coded)
    notes = _ask(box, calls.Annotate(), calls.Notes)

    sizes = [column.size for column in columns]
    rule = split_rule(sizes, [column.numeric for column in columns], len(target.labels), job)
    rows = CodedRows(
        np.array(slots).reshape(-1, len(kept)), classes[kept], np.zeros(len(kept), np.int32)
    )
    counter = HistogramCounter(workers(rows), sizes, len(target.labels))
    levels = id3.grow(counter, Clear(), rule, job, combined.positive, progress)
    return seal_tree(levels, rule, target, columns, notes)


def _ask(box: AskBox, call: Call, expected: type[M]) -> M:
    answer: Any = box(call)
    if isinstance(answer, calls.Stopped):
        raise BoxStopped(answer.reasons)
    if not isinstance(answer, expected):
        raise PeerError("The box answered out of turn.")
    return answer


class _Tables:
    """The members' uploads, lined up by record."""

    def __init__(self, uploads: Sequence[Signed], stores: Stores, box: AskBox) -> None:
        self._box = box
        self._uploads = [signed.claimed(Upload) for signed in uploads]
        self._fetchers = [partial(stores.get, signed.hash) for signed in uploads]
        self._records = 0
        self._rows: list[Array] = []

    def _half(self, member: int, place: int, half: Half) -> bytes:
        return seal.joined(self._uploads[member].parts[place], half, self._fetchers[member])

    def every(self, place: int) -> list[bytes]:
        return [self._half(member, place, "values") for member in range(len(self._uploads))]

    def match(self, linked: bool) -> None:
        """Finds the record of each member's rows. Without ids, each row is its own."""
        heights = [upload.rows for upload in self._uploads]
        if linked:
            found = _ask(self._box, calls.Match(self.every(IDS)), calls.Pseudonyms)
            self._records = found.records
            self._rows = list(map(Codes.array, found.rows, heights))
        else:
            self._records = sum(heights)
            self._rows = np.split(np.arange(self._records), np.cumsum(heights)[:-1])

    def combine(self, plan: calls.Plan, column: int, kept: Array | slice) -> tuple[Combined, Array]:
        """Algorithm 4. Returns the column's tokens, and the slot of each record that is `kept`."""
        held, values = [], []
        for holding in plan.columns[column]:
            member, rows = holding.member, self._rows[holding.member]
            codes = seal.read_codes(
                holding.key, self._half(member, holding.place, "codes"), len(rows)
            )
            held.append(np.zeros(self._records, codes.dtype))
            held[-1][rows] = codes
            values.append(self._half(member, holding.place, "values"))
        tuples = _distinct(held)
        records = np.bincount(tuples)
        example = np.empty(len(records), np.intp)
        example[tuples] = np.arange(self._records)
        call = calls.Combine(
            column,
            values,
            len(records),
            [Codes.of(codes[example]) for codes in held],
            Codes.of(records),
            Codes.of(np.bincount(tuples[kept], minlength=len(records))),
        )
        combined = _ask(self._box, call, Combined)
        if combined.slots is None:
            return combined, tuples[:0]
        return combined, combined.slots.array(len(records))[tuples[kept]]


def _distinct(held: list[Array]) -> Array:
    """Each record's tuple of codes, as its rank among the tuples that occur."""
    ranks = np.zeros(len(held[0]), np.int64)
    for codes in held:
        pairs = ranks * (int(codes.max(initial=0)) + 1) + codes
        if pairs.max(initial=0) < 4 * len(pairs):  # a table then beats a sort
            ranks = (np.cumsum(np.bincount(pairs) > 0) - 1)[pairs]
        else:
            ranks = np.unique(pairs, return_inverse=True)[1]
    return ranks
