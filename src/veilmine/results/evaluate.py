"""Scores a tree on rows that are at hand."""

from typing import Any

import numpy as np

from veilmine.data.cells import categories, cell_key
from veilmine.errors import InputError, did_you_mean
from veilmine.mining.outcome import Evaluation
from veilmine.results.columns import select, table
from veilmine.results.tree import Tree


def evaluate(tree: Tree, source: Any, positive: str | None) -> Evaluation:
    frame, classes = table(source, tree.columns), tree.classes
    column = select(frame, [tree.target])[tree.target]
    truth = categories(column.cells)
    spelled = {cell_key(name): name for name in classes}
    if not truth.keys:
        raise InputError(f"No row has a value for {tree.target!r}, so there is nothing to score.")
    if not any(key in spelled for key in truth.keys):
        example = min(truth.spellings)
        raise InputError(
            f"{tree.target!r} holds none of the tree's classes, but values such as {example!r}."
            f"{did_you_mean(example, classes)} Spell them as the tree does."
        )
    codes = column.spread(truth.codes).astype(np.int64)
    pairs = (codes * len(classes) + tree.class_numbers(frame))[codes >= 0]
    counts = np.bincount(pairs, minlength=len(truth.keys) * len(classes)).reshape(-1, len(classes))

    # A class that the tree never met gets a row of its own, and counts as a mistake.
    confusion = {name: dict.fromkeys(classes, 0) for name in classes}
    for key, spelling, row in sorted(
        zip(truth.keys, truth.spellings, counts.tolist(), strict=True)
    ):
        confusion[spelled.get(key, spelling)] = dict(zip(classes, row, strict=True))
    rows = len(pairs)
    evaluation = Evaluation(
        rows=rows,
        accuracy=sum(confusion[name][name] for name in classes) / rows,
        baseline=int(counts.sum(axis=1).max()) / rows,
        confusion=confusion,
    )
    if positive is not None:
        if cell_key(positive) not in spelled:
            raise InputError(
                f"The tree has no class {positive!r}.{did_you_mean(positive, classes)}"
            )
        evaluation.positive = name = spelled[cell_key(positive)]
        hits, cases = confusion[name][name], sum(confusion[name].values())
        alarms = sum(row[name] for row in confusion.values()) - hits
        evaluation.sensitivity = hits / cases if cases else None
        evaluation.specificity = (rows - cases - alarms) / (rows - cases) if rows > cases else None
    return evaluation
