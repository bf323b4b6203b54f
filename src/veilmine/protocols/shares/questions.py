"""The questions, answered on shares. `reveal` is the only opening without a mask."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from veilmine.arrays import Array, slices
from veilmine.net.channel import LEAD
from veilmine.protocols.gain import DELTA, FRACTION_BITS, SplitRule
from veilmine.protocols.interface import Protocol
from veilmine.protocols.shares.bits import all_of, any_of, pack, unpack
from veilmine.protocols.shares.engine import Chunk, Engine
from veilmine.protocols.shares.entropy import x_log_x
from veilmine.protocols.shares.gadgets import indicator, maximum, not_negative, ring
from veilmine.protocols.shares.party import Party, Steps, entry_point

_COMPARISONS = 2**19
_LOGARITHMS = 2**16
"""A chunk has about this many, to bound memory. Small ones make threads fight over the GIL."""


@entry_point
def reveal(party: Party, answers: Array) -> Steps[Array]:
    (opened,) = yield (answers,)
    return opened


@entry_point
def holds(party: Party, terms: Array, bits: int) -> Steps[Array]:
    count = terms.shape[-1]
    passed = yield from not_negative(party, terms.reshape(-1), bits)
    if terms.size > count:
        passed = pack(unpack(passed, terms.size).reshape(terms.shape).swapaxes(0, 1))
        passed = yield from any_of(party, (yield from all_of(party, passed)))
    return unpack((yield from reveal(party, passed)), count).view(bool)


@entry_point
def best_splits(
    party: Party, tables: Array, splits: int, bits: int, rule: SplitRule | None = None
) -> Steps[Array]:
    f = yield from x_log_x(party, tables.reshape(-1), bits)
    classes, rows = tables[:, 0, :-1].T, tables[:, 0, -1]
    gains, floor, spare = np.zeros((splits, len(tables)), np.int64), rows, classes
    if rule is not None:  # the helper needs only the shapes
        # No gain reaches this cap, which keeps every difference within the ring.
        penalties = np.minimum(rule.penalties, 9 << bits + FRACTION_BITS)[rule.columns]
        gains = party.add(rule.gains(f.reshape(tables.shape)), -penalties).T
        floor = (rule.min_gain + DELTA) * rows
        spare = party.add(rows - classes, np.array(-rule.min_rows))
    bar = (yield from maximum(party, np.vstack([gains, floor]))) - DELTA * rows
    passed = yield from indicator(party, np.vstack([gains - bar, spare]), 63, np.int32)
    # Is this split or an earlier one good enough, in a node that is mixed enough? These bits say
    # which split wins and nothing else: not a gain, not the runner-up, not why a node is a leaf.
    needed = splits * len(classes) + 1
    score = passed[:splits].cumsum(axis=0) + splits * passed[splits:].sum(axis=0)
    score = party.add(score, np.array(-needed)).reshape(1, 1, -1)
    reached = (yield from holds(party, score, needed.bit_length())).reshape(splits, -1)
    return np.where(reached[-1], reached.argmax(axis=0), -1)


@entry_point
def ceiling(party: Party, values: Array, bits: int, divisor: int = 1) -> Steps[Array]:
    """Long division with wide digits: the largest q that is 0 or has (q - 1) * divisor < value."""
    quotient = np.zeros_like(values)
    step = min(max(14 - len(values).bit_length(), 3), 11)
    for shift in reversed(range(0, bits, step)):
        trials = np.arange(1, 2 ** min(step, bits - shift))[:, None] << shift
        rest = values - quotient * divisor + np.zeros_like(trials)
        fits = yield from indicator(party, party.add(rest, (1 - trials) * divisor - 1), 63)
        quotient += fits.sum(axis=0) << shift
    return quotient


class Shares(Protocol):
    """Each site's counts, once masked pairwise, already are additive shares of the sums."""

    free_batch = 2**14

    def __init__(self, engine: Engine) -> None:
        self.leads = engine.session.me == LEAD
        self._engine = engine
        self._masked = engine.session.masked

    def _gather(self, chunks: Iterable[Chunk], dtype: Any) -> Array:
        return np.concatenate([np.empty(0, dtype), *self._engine.stream(chunks)], dtype=dtype)

    def holds(self, terms: Array, bound: int) -> Array:
        bits = bound.bit_length()
        clauses, conditions, count = terms.shape
        chunks = (
            Chunk(holds, [self._masked(terms[..., piece].astype(ring(bits)))], [bits])
            for piece in slices(count, _COMPARISONS // (clauses * conditions))
        )
        return self._gather(chunks, bool)

    def best_splits(self, histograms: Array, rule: SplitRule, bound: int) -> Array:
        sizes = [len(rule.columns), max(bound.bit_length(), 2)]
        pieces = slices(len(histograms), _LOGARITHMS // rule.tables(histograms[:1]).size)
        tables = (rule.tables(self._masked(histograms[piece])) for piece in pieces)
        return self._gather((Chunk(best_splits, [t], sizes, {"rule": rule}) for t in tables), int)

    def total(self, values: Array, bound: int) -> Array:
        flat = values.reshape(-1).astype(ring(bound.bit_length()))
        chunks = (Chunk(reveal, [self._masked(flat[p])]) for p in slices(len(flat), _COMPARISONS))
        return self._gather(chunks, np.int64).reshape(values.shape)

    def ceiling(self, values: Array, divisor: int, bound: int) -> Array:
        chunk = Chunk(ceiling, [self._masked(values)], [bound.bit_length()], {"divisor": divisor})
        return self._engine.run(chunk)
