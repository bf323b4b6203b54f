"""A tree job: agree on the columns, grow the tree, and score it."""

import numpy as np
from msgspec.structs import replace

from veilmine.data.cells import cell_key
from veilmine.data.census import Coding, TableRecords
from veilmine.errors import InputError
from veilmine.mining import id3
from veilmine.mining.features import find_classes, find_features
from veilmine.mining.leaves import choose_labels
from veilmine.mining.nodes import name_nodes
from veilmine.mining.outcome import Feature, FoundTree
from veilmine.mining.scores import score
from veilmine.mining.splits import split_rule
from veilmine.mining.survey import Survey, check_rows
from veilmine.options import TreeJob
from veilmine.protocols.interface import Protocol


def find_tree(survey: Survey, records: TableRecords, protocol: Protocol, job: TreeJob) -> FoundTree:
    check_rows(survey, records.rows())
    survey.progress("agreeing on the columns")
    held = None
    if job.holdout is not None:
        records, held = records.held_out(job.holdout)
    target = find_classes(survey, records, job.target)
    positive = positive_class(target, job)
    records = records.restricted(target)
    codings = find_features(survey, records, target)
    sizes, numeric = [c.size for c in codings], [c.edges is not None for c in codings]
    rule = split_rule(sizes, numeric, len(target.keys), job)
    counter = records.tree_counter(codings, target)
    class_counts = counter.classes()[None]
    levels = id3.grow(counter, protocol, rule, job, positive, survey.progress)

    features = [describe(records.columns[coding.column], coding) for coding in codings]
    root = name_nodes(levels, rule, features, target.spellings, job.reveal)
    tree = FoundTree(records.columns[target.column], target.spellings, features, root)
    if held is not None:
        survey.progress("scoring the held-out rows")
        table = id3.confusion(held.restricted(target).tree_counter(codings, target), rule, levels)
        plain = replace(job, cutoff=None)
        (majority,) = choose_labels(protocol, class_counts, np.zeros(1), plain).tolist()
        tree.evaluation = score(protocol, table, target.spellings, majority, positive, job)
    return tree


def positive_class(target: Coding, job: TreeJob) -> int | None:
    if job.positive is None:
        return None
    key = cell_key(job.positive)
    if key is None or key not in target.keys:
        raise InputError(
            f"--positive {job.positive!r} is not a class with {job.min_rows} or more rows. "
            f"The classes are: {', '.join(target.spellings)}."
        )
    return target.keys.index(key)


def describe(name: str, coding: Coding) -> Feature:
    if coding.edges is None:
        return Feature(name, labels=coding.spellings)
    return Feature(name, edges=coding.edges.astype(float).tolist())
