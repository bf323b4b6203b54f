"""Agrees how a table's columns are read: its classes, numbers, bins and categories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veilmine.data.census import Coding, Labels, TableCensus
from veilmine.errors import InputError, RefusedError
from veilmine.labels import fold
from veilmine.mining.bins import Bins, find_bins
from veilmine.mining.survey import Survey, column_number
from veilmine.mining.vocabulary import Vocabulary, near_duplicates
from veilmine.protocols.gain import CLASS_LIMIT

BINS = 32
CHANCE_LABELS = 64
"""A column with more labels wins splits by chance."""
LABEL_LIMIT = 10_000
"""Labels in a column that `--categorical` names."""
_names_an_id = re.compile(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$").search


@dataclass(frozen=True)
class NumericColumn:
    bins: Bins
    whole: bool
    """Whether all but fewer than `min_rows` of its numbers are whole."""


def named_categorical(survey: Survey, census: TableCensus) -> set[int]:
    names = survey.job.categorical
    if list(map(fold, names)) == ["all"]:
        return set(range(len(census.columns)))
    return {column_number(census.columns, name, "--categorical") for name in names}


def find_numeric(
    survey: Survey, census: TableCensus, columns: Sequence[int], bins: int
) -> dict[int, NumericColumn]:
    """The columns with fewer than `min_rows` cells of text, and more than one bin's worth."""
    named = named_categorical(survey, census)
    declared = {fold(name): edges for name, edges in survey.declared.edges.items()}
    labelled = set(map(fold, survey.declared.labels))
    summed = {fold(name) for name, rule in survey.job.merge.items() if rule == "sum"}
    found, asked = {}, []
    for column in columns:
        name = census.columns[column]
        if column in named or fold(name) in labelled:
            continue
        if declared.get(fold(name)):
            found[column] = NumericColumn(Bins(np.unique(declared[fold(name)]), False), False)
        elif fold(name) in summed or not _names_an_id(name):
            asked.append(column)
    if not asked:
        return found
    protocol, job = survey.protocol, survey.job
    texts, fractions, at_plain_sites = census.kinds(asked).T
    one, rows = protocol.constant(1), protocol.constant(job.min_rows)
    few_texts = rows - one - texts
    tests = [[few_texts, few_texts], [few_texts, rows - one - fractions]]
    tests.append([texts - rows, at_plain_sites - rows])
    terms = np.concatenate(tests, axis=1)[None]
    numeric, whole, mixed = protocol.holds(terms, job.max_rows).reshape(3, -1)
    for index in np.flatnonzero(mixed):
        survey.notes.append(
            f"{census.columns[asked[index]]} is numbers at one site but has text at another, so it "
            "is taken as categories. Mend those cells, or raise --min-rows above their number."
        )
    if census.additive:
        for index in np.flatnonzero(numeric & (texts > 0)):
            survey.tell(
                f"{census.columns[asked[index]]} is numeric, so its {texts[index]} cells of text "
                "here count as missing."
            )
    chosen = np.flatnonzero(numeric)
    binned = find_bins(survey, census, [asked[index] for index in chosen], bins)
    for index, each in zip(chosen, binned, strict=True):
        if fold(census.columns[asked[index]]) in summed:  # no site could spell out its labels
            found[asked[index]] = NumericColumn(Bins(each.edges, False), bool(whole[index]))
        elif len(each.edges):
            found[asked[index]] = NumericColumn(each, bool(whole[index]))
    return found


def _reported(
    survey: Survey, census: TableCensus, columns: Sequence[int], most: Sequence[int]
) -> tuple[list[Labels], set[int]]:
    """Each column's labels, and the columns that have more than their `most`."""
    vocabulary = Vocabulary(survey, census, columns, most)
    return vocabulary.reported(survey.enough(vocabulary.counts)), vocabulary.crowded


def find_classes(survey: Survey, census: TableCensus, target: str) -> Coding:
    """The target's labels that have `min_rows` rows."""
    column = column_number(census.columns, target, "--target")
    name = census.columns[column]
    (classes,), crowded = _reported(survey, census, [column], [CLASS_LIMIT])
    if not classes.keys and not crowded:
        raise InputError(
            f"No class of {name} has {survey.job.min_rows} or more rows, so there is nothing to "
            "learn. Check that the sites have rows, and that --target is the right column."
        )
    if crowded:
        raise RefusedError(
            f"{name} has more than {CLASS_LIMIT} classes, which is the limit. "
            "A tree predicts a category: choose another --target, or group its values with --map."
        )
    survey.notes.extend(near_duplicates(name, classes.spellings))
    return Coding(column, classes.keys, classes.spellings)


def find_features(survey: Survey, census: TableCensus, target: Coding) -> list[Coding]:
    """The columns that a tree may split on, in order. `census` is restricted to the classes."""
    columns = [column for column in range(len(census.columns)) if column != target.column]
    numeric = find_numeric(survey, census, columns, BINS)
    features = {column: Coding(column, [], [], n.bins.edges) for column, n in numeric.items()}
    if categorical := [column for column in columns if column not in numeric]:
        named = named_categorical(survey, census)
        most = [LABEL_LIMIT if column in named else CHANCE_LABELS for column in categorical]
        found, too_many = _reported(survey, census, categorical, most)
        repeats = _repeats(survey, found)
        for column, labels, limit, repeat in zip(categorical, found, most, repeats, strict=True):
            name, crowded = census.columns[column], column in too_many
            if column in named and crowded:
                raise RefusedError(
                    f"{name} has more than {LABEL_LIMIT:,} labels, which is the limit. "
                    "Leave it out with --ignore, or group its values with --map."
                )
            if column in named or repeat:
                features[column] = Coding(column, labels.keys, labels.spellings)
                survey.notes.extend(near_duplicates(name, labels.spellings))
                continue
            rows = max(survey.job.min_rows, 2)
            why = f"more than {limit} labels" if crowded else f"no label in {rows} rows"
            survey.notes.append(
                f"{name} is set aside: with {why}, it would win splits by chance. "
                "To use it all the same, name it in --categorical."
            )
    return [features[column] for column in sorted(features)]


def _repeats(survey: Survey, found: list[Labels]) -> list[bool]:
    """Does each column have a reported label in two rows?"""
    if survey.job.min_rows > 1:
        return [bool(labels.keys) for labels in found]
    width = min(max(len(labels.keys) for labels in found), CHANCE_LABELS) + 1
    counts = np.zeros((width, 1, len(found)), np.int64)
    for index, labels in enumerate(found):
        counts[: len(labels.keys), 0, index] = labels.counts[:width]
    protocol = survey.protocol
    return protocol.holds(counts - protocol.constant(2), survey.job.max_rows + 2).tolist()
