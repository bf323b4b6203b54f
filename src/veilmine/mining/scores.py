"""Scores a tree on held-out rows, within the reveal level and `min_rows`."""

from collections.abc import Sequence

import numpy as np

from veilmine.arrays import Array
from veilmine.mining.leaves import too_small
from veilmine.mining.outcome import Evaluation
from veilmine.mining.survey import rounded_percent
from veilmine.options import TreeJob
from veilmine.protocols.interface import Protocol


def score(
    protocol: Protocol,
    table: Array,
    classes: Sequence[str],
    majority: int,
    positive: int | None,
    job: TreeJob,
) -> Evaluation:
    """`table[predicted, true]` is this site's part. With two classes, the smaller is positive.

    Where a cell has fewer than `min_rows` rows, the table is withheld and the scores are rounded.
    """
    if positive is None and len(classes) == 2:
        positive = 1 - majority
    truth, rows = table.sum(axis=0), table.sum()
    ratios = {"accuracy": (table.trace(), rows), "baseline": (truth[majority], rows)}
    if positive is not None:
        others = np.delete(np.delete(table, positive, 0), positive, 1).sum()
        ratios["sensitivity"] = table[positive, positive], truth[positive]
        ratios["specificity"] = others, np.delete(truth, positive).sum()
    parts, wholes = np.array(list(ratios.values())).T
    shown = protocol.at_least_zero(wholes - protocol.constant(job.min_rows), job.max_rows)
    evaluation = Evaluation(positive=None if positive is None else classes[positive])
    if job.reveal == "exact" and not too_small(protocol, table.reshape(1, -1), job)[0]:
        known = protocol.total(np.concatenate([parts, wholes, table.T.reshape(-1)]), job.max_rows)
        parts, wholes, cells = np.split(known, [len(parts), 2 * len(parts)])
        values = parts[shown] / wholes[shown]
        evaluation.rows = int(wholes[0])
        evaluation.confusion = {
            true: dict(zip(classes, row, strict=True))
            for true, row in zip(classes, cells.reshape(table.shape).tolist(), strict=True)
        }
    else:
        values = rounded_percent(protocol, parts[shown], wholes[shown], job.max_rows)
    for name, value in zip(np.array(list(ratios))[shown], values.tolist(), strict=True):
        setattr(evaluation, name, value)
    return evaluation
