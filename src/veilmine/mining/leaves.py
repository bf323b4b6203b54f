"""What a node says: its class, and as much of its counts as the reveal level allows."""

import numpy as np

from veilmine.arrays import Array, slices
from veilmine.mining.survey import rounded_percent
from veilmine.options import TreeJob
from veilmine.protocols.interface import Protocol


def choose_labels(
    protocol: Protocol, counts: Array, inherited: Array, job: TreeJob, positive: int | None = None
) -> Array:
    """Each node's largest class, the first among equals; with under `min_rows` rows, its parent's.

    With a cutoff, it is the positive class where that has the proportion and `min_rows` rows, and
    otherwise the largest of the rest. Only the class is opened, and not which rule gave it.
    """
    classes = counts.shape[1]
    if classes == 1 or not len(counts):
        return np.zeros(len(counts), np.int64)
    labels = []
    for piece in slices(len(counts), 2**22 // classes**2):
        clauses, scale = _label_clauses(protocol, counts[piece].T, inherited[piece], job, positive)
        takes = protocol.holds(clauses.reshape(len(clauses), classes, -1), scale * job.max_rows)
        labels.append(takes.reshape(classes, -1).argmax(axis=0))
    return np.concatenate(labels)


def _label_clauses(
    protocol: Protocol, counts: Array, inherited: Array, job: TreeJob, positive: int | None
) -> tuple[Array, int]:
    """`[clause, term, class, node]` for "the node takes this class", and the terms' scale."""
    one, least = protocol.constant(1), protocol.constant(job.min_rows)
    each = np.arange(len(counts))
    rows = counts.sum(axis=0)
    largest = counts[None] - counts[:, None] - (each[:, None] < each)[..., None] * one
    largest[each, each] = rows - least
    small = np.where(each[:, None] == inherited, least - one - rows, -one)
    small = np.broadcast_to(small, largest.shape)
    if positive is None or job.cutoff is None:
        return np.array([largest, small]), 1
    share = job.cutoff.denominator * counts[positive] - job.cutoff.numerator * rows
    enough = counts[positive] - least
    either = np.array([largest, largest])
    either[0, positive], either[1, positive] = -share - one, -enough - one
    either[:, :, positive], either[:, 0, positive] = enough, share
    return np.array([*either, small]), max(job.cutoff.denominator, 100)


def too_small(protocol: Protocol, counts: Array, job: TreeJob, *, or_empty: bool = False) -> Array:
    """Does each row of `counts` have a cell of 1 to `min_rows` - 1? It does not say which."""
    if job.min_rows == 1 and not or_empty:
        return np.zeros(len(counts), bool)
    one, least = protocol.constant(1), protocol.constant(job.min_rows)
    clauses = np.stack([counts.T - one, least - one - counts.T], axis=1)
    if or_empty:
        clauses = np.concatenate([clauses, [[-counts.sum(axis=1)] * 2]])
    return protocol.holds(clauses, job.max_rows)


def disclose(protocol: Protocol, counts: Array, job: TreeJob) -> tuple[Array, Array]:
    """The nodes' measures, and which nodes may split for all that those measures show."""
    classes = counts.shape[1]
    measures = np.full(counts.shape, np.nan)
    if job.reveal == "patterns":
        return measures, np.full(len(counts), classes > 1)
    shown = ~too_small(protocol, counts, job, or_empty=job.reveal == "rounded")
    may_split = np.full(len(counts), classes > 2)  # of two classes, a small one makes a leaf
    if job.reveal == "exact":
        measures[shown] = known = protocol.total(counts[shown], job.max_rows)
        may_split[shown] = known.sum(axis=1) - known.max(axis=1) >= job.min_rows
    else:
        rows = np.repeat(counts[shown].sum(axis=1), classes)
        shares = rounded_percent(protocol, counts[shown].reshape(-1), rows, job.max_rows)
        measures[shown] = shares.reshape(-1, classes)
        may_split[shown] = measures[shown].max(axis=1) < 1
    return measures, may_split
