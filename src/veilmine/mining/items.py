"""The items of a job. In a table, an item is `column=label` or `column=range`."""

from itertools import pairwise
from math import floor

import numpy as np

from veilmine.arrays import Array
from veilmine.data.cells import number_text
from veilmine.data.census import BasketRecords, Coding, ItemCounter, Labels, TableRecords
from veilmine.labels import fold
from veilmine.mining.features import NumericColumn, find_numeric
from veilmine.mining.support import count_baskets
from veilmine.mining.survey import Survey, check_rows
from veilmine.mining.vocabulary import Vocabulary
from veilmine.options import PatternsJob


class Catalogue:
    """Every site's items, lined up and counted, but shown to nobody until they prove frequent."""

    def __init__(self, survey: Survey, records: BasketRecords, job: PatternsJob) -> None:
        self._survey, self._records = survey, records
        self._excluded = set(map(fold, job.exclude))
        self.passed: list[str] = []
        """The items that were last found frequent, excluded ones too."""
        self._columns = list(range(len(records.columns)))
        self._ranges: list[tuple[Coding, Labels]] = []
        if isinstance(records, TableRecords):
            check_rows(survey, records.rows())
            numeric = find_numeric(survey, records, self._columns, job.bins)
            ranged = {column: n for column, n in numeric.items() if not n.bins.discrete}
            self._columns = [column for column in self._columns if column not in ranged]
            self._ranges = _ranges(records, ranged)
            baskets = records.filled_rows(list(ranged), self._columns)
        else:
            baskets = records.rows()
        self.total = count_baskets(survey, baskets)
        self._vocabulary = Vocabulary(survey, records, self._columns)

    def frequent(self, bar: Array) -> tuple[list[str], Array, ItemCounter]:
        """The items that reach `bar`, sorted; this site's part of their counts; their counter."""
        lists = [self._vocabulary.counts, *(labels.counts for _, labels in self._ranges)]
        protocol, job = self._survey.protocol, self._survey.job
        passed = protocol.at_least_zero(np.concatenate(lists) - bar, job.max_rows)
        passed_labels, *passed_ranges = np.split(passed, np.cumsum(list(map(len, lists)))[:-1])
        columns = [
            (Coding(column, labels.keys, labels.spellings), labels, np.ones(len(labels.keys), bool))
            for column, labels in zip(
                self._columns, self._vocabulary.reported(passed_labels), strict=True
            )
        ]
        columns += [(*each, ok) for each, ok in zip(self._ranges, passed_ranges, strict=True)]
        found, self.passed = [], []
        for index, (coding, labels, ok) in enumerate(columns):
            table = isinstance(self._records, TableRecords)
            prefix = f"{self._records.columns[coding.column]}=" if table else ""
            for slot in np.flatnonzero(ok).tolist():
                label = prefix + labels.spellings[slot]
                key = fold(label) if table else labels.keys[slot]
                self.passed.append(label)
                if key not in self._excluded:
                    found.append((key, label, index, slot))
        found.sort()
        items = [np.full(coding.size, -1) for coding, _, _ in columns]
        counts = np.zeros(len(found), np.int64)
        for item, (_, _, index, slot) in enumerate(found):
            items[index][slot], counts[item] = item, columns[index][1].counts[slot]
        codings = [coding for coding, _, _ in columns]
        counter = self._records.item_counter(codings, items)
        return [label for _, label, _, _ in found], counts, counter


def _ranges(
    records: TableRecords, columns: dict[int, NumericColumn]
) -> list[tuple[Coding, Labels]]:
    if not columns:
        return []
    tops = [np.append(each.bins.edges, np.inf) for each in columns.values()]
    found = []
    for (column, each), upto in zip(
        columns.items(), records.at_most(list(columns), tops), strict=True
    ):
        bounds = pairwise([None, *each.bins.edges.tolist(), None])
        names = [_range_name(low, high, each.whole) for low, high in bounds]
        labels = Labels(names, names, np.diff(upto, prepend=0))
        found.append((Coding(column, [], [], each.bins.edges), labels))
    return found


def _range_name(low: float | None, high: float | None, whole: bool) -> str:
    """`30..39` holds both ends for whole numbers; other ranges leave out their lower end."""
    first = "" if low is None else number_text(floor(low) + 1 if whole else low)
    last = "" if high is None else number_text(floor(high) if whole else high)
    return first if first == last else f"{first}..{last}"
