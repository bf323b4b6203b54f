"""What the miners work with, and the search by threshold questions that several of them use."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from veilmine.arrays import Array
from veilmine.errors import InputError, RefusedError, did_you_mean
from veilmine.labels import fold
from veilmine.options import Declared, Job
from veilmine.protocols.alignment import Directory
from veilmine.protocols.interface import Protocol

ANY_ROWS = 2**40
"""A bound on the pooled rows before they are known to be within the limit."""


def silent(message: str) -> None:
    pass


@dataclass(frozen=True)
class Survey:
    """The means to agree on a vocabulary and bins."""

    job: Job
    protocol: Protocol
    directory: Directory
    declared: Declared = field(default_factory=Declared)
    progress: Callable[[str], None] = silent
    tell: Callable[[str], None] = silent
    """For this site's own people only."""
    notes: list[str] = field(default_factory=list)
    """For the result."""

    def enough(self, counts: Array, rows: int | None = None) -> Array:
        """Does each sum reach `rows`, or else `min_rows`?"""
        bar = min(rows or self.job.min_rows, self.job.max_rows + 1)
        return self.protocol.at_least_zero(counts - self.protocol.constant(bar), self.job.max_rows)


def check_rows(survey: Survey, rows: Array) -> None:
    """Every ring is sized for `max_rows`, so more would give wrong answers."""
    protocol, most = survey.protocol, survey.job.max_rows
    if not protocol.at_least_zero(protocol.constant([most]) - rows, ANY_ROWS)[0]:
        raise too_many_rows(most)


def too_many_rows(most: int) -> RefusedError:
    return RefusedError(
        f"The sites hold more than {most:,} rows in all, which is the limit. "
        "Mine a cohort, or raise --max-rows if it was lowered."
    )


def column_number(columns: list[str], name: str, option: str) -> int:
    folded = list(map(fold, columns))
    if fold(name) not in folded:
        hint = did_you_mean(name, columns) or f" The columns are: {', '.join(columns[:30])}."
        raise InputError(f"{option}: there is no column {name!r}.{hint}")
    return folded.index(fold(name))


def last_true(
    protocol: Protocol, terms: Callable[[Array], Array], cases: int, size: int, bound: int
) -> Array:
    """For each case, the last index below `size` that passes a test. Index 0 passes unasked.

    `terms(indexes[trial, case])` gives the test in the form that `Protocol.holds` takes. It must
    pass up to some index and fail from there on, so the answers show that index and no more. The
    batches' sizes do not depend on the answers.
    """
    low, gap = np.zeros(cases, np.int64), size
    while gap > 1 and cases:
        step = -(-gap // min(max(protocol.free_batch // cases, 2), gap))
        trials = np.minimum(low + np.arange(step, gap, step)[:, None], size - 1)
        asked = terms(trials)
        passed = protocol.holds(asked.reshape(*asked.shape[:2], -1), bound).reshape(trials.shape)
        low, gap = np.maximum(low, (trials * passed).max(axis=0)), step
    return low


def rounded_percent(protocol: Protocol, parts: Array, wholes: Array, bound: int) -> Array:
    """Each part as a proportion of its whole, rounded down to a whole per cent."""

    def reaches(percent: Array) -> Array:
        return (100 * parts - percent * wholes)[None, None]

    return last_true(protocol, reaches, len(parts), 101, 100 * bound) / 100
