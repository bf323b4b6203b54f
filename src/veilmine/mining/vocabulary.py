"""Finds the labels that have enough pooled rows, and shows no other label to anybody."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from veilmine.arrays import Array
from veilmine.data.cells import cell_key
from veilmine.data.census import Census, Labels, TableCensus, positions
from veilmine.labels import fold, tidy
from veilmine.mining.survey import Survey
from veilmine.protocols.alignment import Entry

_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_PUNCTUATION = re.compile(r"""["']|[.,;:]+$|\.0$|(?<=[^\W\d])[\s_-]+(?=\w)""")


class Vocabulary:
    """Some columns' labels, lined up across the sites. `counts` has this site's part by slot.

    A column with more than its `most` labels will not be used, so none of them is spelled out. A
    site that sees this in its own rows offers only enough tags to prove it.
    """

    def __init__(
        self, survey: Survey, census: Census, columns: Sequence[int], most: Sequence[int] = ()
    ) -> None:
        self._survey = survey
        self._columns = columns
        self._most = dict(zip(columns, most, strict=False))
        self.crowded: set[int] = set()
        """The columns that `reported` found to have too many labels."""
        labels = census.labels(columns)
        declared = [_declared(survey, census, column) for column in columns]
        for index, limit in enumerate(most if census.additive else ()):
            own = labels[index]
            if not declared[index] and np.count_nonzero(own.counts >= survey.job.min_rows) > limit:
                labels[index] = own.take(np.argsort(-own.counts, kind="stable")[: limit + 1])
        private = [index for index, agreed in enumerate(declared) if not agreed]
        self._entries: list[Entry] = [
            (columns[index], key, spelling)
            for index in private
            for key, spelling in zip(labels[index].keys, labels[index].spellings, strict=True)
        ]
        lengths = [len(labels[index].keys) for index in private]
        self._slots, self._size = np.zeros(0, np.int64), 0
        if private:
            keys = [key for index in private for key in labels[index].keys]
            domains = np.repeat([columns[index] for index in private], lengths)
            self._slots, self._size = survey.directory.align(keys, domains)
        aligned = iter(np.split(self._slots, np.cumsum(lengths)))
        self._public: list[Entry] = []
        slots = []
        for column, own, agreed in zip(columns, labels, declared, strict=True):
            if agreed:
                found = positions(own.keys, list(agreed))
                slots.append(np.where(found < 0, -1, found + self._size + len(self._public)))
                self._public += [(column, *label) for label in agreed.items()]
            else:
                slots.append(next(aligned))
        self.counts = census.count_labels(columns, labels, slots, self._size + len(self._public))

    def reported(self, passed: Array) -> list[Labels]:
        """For each column, the labels in the slots that `passed`, sorted by key."""
        slots = np.flatnonzero(passed)
        if len(slots) > min(self._most.values(), default=len(slots)):
            columns = [column for column, _, _ in self._spelled(slots, columns_only=True)]
            self.crowded = {c for c, count in Counter(columns).items() if count > self._most[c]}
            slots = slots[[column not in self.crowded for column in columns]]
        entries = self._spelled(slots)
        found: dict[int, list[tuple[str, str, int]]] = {column: [] for column in self._columns}
        for (column, key, spelling), slot in sorted(zip(entries, slots.tolist(), strict=True)):
            found[column].append((key, spelling, slot))
        return [
            Labels(
                [key for key, _, _ in labels],
                [spelling for _, spelling, _ in labels],
                self.counts[[slot for _, _, slot in labels]],
            )
            for labels in found.values()
        ]

    def _spelled(self, slots: Array, *, columns_only: bool = False) -> list[Entry]:
        hidden, public = slots[slots < self._size], slots[slots >= self._size] - self._size
        entries = []
        if len(hidden):
            wanted = np.zeros(self._size, bool)
            wanted[hidden] = True
            own = np.flatnonzero(wanted[self._slots])
            held = [self._entries[index] for index in own.tolist()]
            if columns_only:
                held = [(column, "", "") for column, _, _ in held]
            by_slot = dict(zip(self._slots[own].tolist(), held, strict=True))
            entries = self._survey.directory.spell(hidden, by_slot)
        return entries + [self._public[index] for index in public.tolist()]


def _declared(survey: Survey, census: Census, column: int) -> dict[str, str]:
    """The spelling of each label that the sites have declared for a column, by key."""
    if not isinstance(census, TableCensus):
        return {fold(item): tidy(item) for item in survey.declared.items}
    by_column = {fold(name): labels for name, labels in survey.declared.labels.items()}
    labels = by_column.get(fold(census.columns[column]), ())
    return {key: tidy(label) for label in labels if (key := cell_key(label))}


def near_duplicates(name: str, spellings: Sequence[str]) -> list[str]:
    """Notes on labels that may be one, such as `>50K` and `>50K.`, or `yes` and `TRUE`."""
    seen: dict[str, str] = {}
    notes = []
    for spelling in spellings:
        column, equals, bare = _PUNCTUATION.sub("", fold(spelling)).rpartition("=")
        bare = column + equals + _TRUTHS.get(bare, bare)
        if seen.setdefault(bare, spelling) != spelling:
            notes.append(
                f"{name} has both {seen[bare]!r} and {spelling!r}. If they are one label, "
                "spell it alike at every site, or join them with --map."
            )
    return notes
