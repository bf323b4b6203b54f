import numpy as np
import pytest

from tests.protocols.harness import at_sites, split
from veilmine.options import ROW_LIMIT
from veilmine.protocols import gain
from veilmine.protocols.clear import Clear
from veilmine.protocols.shares import entropy, gadgets
from veilmine.protocols.shares.engine import Chunk
from veilmine.protocols.shares.party import entry_point
from veilmine.protocols.shares.questions import Shares

for gadget in (entropy.x_log_x, gadgets.maximum, gadgets.shift_down):
    entry_point(gadget)


def ask(sites, question, values, *arguments):
    parts = split(values, sites)
    answers, _ = at_sites(
        sites, lambda engine, me: getattr(Shares(engine), question)(parts[me], *arguments)
    )
    return answers


def compute(gadget, values, *sizes):
    parts = split(values, 3)
    return sum(at_sites(3, lambda engine, me: engine.run(Chunk(gadget, [parts[me]], sizes)))[0])


def edges(bound):
    """0, 1, the bound, and each power of two below it with its neighbours."""
    near = {2**j + d for j in range(bound.bit_length()) for d in (-1, 0, 1)} | {bound, bound - 1}
    return np.array(sorted(x for x in near if x <= bound))


@pytest.mark.parametrize("bits", range(1, 64))
def test_sign_at_the_boundaries(bits):
    bound = 2**bits - 1
    inside = np.random.default_rng(bits).integers(0, bound, 200, endpoint=True)
    values = np.concatenate([edges(bound), inside, -edges(bound), -inside])
    for answer in ask(2 + bits % 4, "at_least_zero", values, bound):
        assert answer.tolist() == (values >= 0).tolist()


def test_a_batch_of_many_chunks_takes_the_rounds_of_one():
    def rounds(size):
        values = np.random.default_rng(0).integers(-999, 999, size)
        answers, channels = at_sites(
            2, lambda engine, me: Shares(engine).at_least_zero(values * me, 999)
        )
        assert (answers[0] == (values >= 0)).all()
        return channels[0].rounds

    assert rounds(5_000_000) == rounds(5)


@pytest.mark.parametrize("shape", [(1, 2, 9), (3, 1, 70), (2, 7, 300), (27, 3, 1), (1, 1, 0)])
def test_clauses(shape):
    terms = np.random.default_rng(1).integers(-2, shape[1] + 1, shape)
    expected = [any(min(clause) >= 0 for clause in case) for case in terms.transpose(2, 0, 1)]
    assert ask(3, "holds", terms, 50)[0].tolist() == expected


@pytest.mark.parametrize("bits", [2, 3, 4, 8, 13, 14, 15, 16, 17, 24, 31])
def test_x_log_x_agrees_bit_for_bit(bits):
    bound = 2**bits - 1
    x = np.concatenate([edges(bound), np.random.default_rng(bits).integers(0, bound, 3000)])
    assert compute(entropy.x_log_x, x, bits).tolist() == gain.x_log_x(x).tolist()


def test_x_log_x_is_within_a_ten_millionth_of_a_bit():
    x = np.concatenate(
        [
            np.arange(1, 2**17),
            edges(ROW_LIMIT)[1:],
            np.random.default_rng(0).integers(1, 2**31, 10**5),
        ]
    )
    assert np.abs(gain.x_log_x(x) / 2**gain.FRACTION_BITS / x - np.log2(x)).max() < 1e-7
    assert gain.x_log_x(np.array([0])) == 0


def test_truncation_is_exact():
    x = edges(2**63 - 1)
    assert compute(gadgets.shift_down, x, 32).tolist() == (x >> 32).tolist()


@pytest.mark.parametrize("entrants", [2, 5, 48, 49, 200, 2500])
def test_maximum(entrants):
    values = np.random.default_rng(entrants).integers(-3, 4, (entrants, 3)) << 60
    assert compute(gadgets.maximum, values).tolist() == values.max(axis=0).tolist()


@pytest.mark.parametrize("divisor", [1, 7, 100, 10**9])
@pytest.mark.parametrize("bound", [1, 100, ROW_LIMIT])
def test_ceiling(divisor, bound):
    whole = edges(bound) * divisor
    values = np.concatenate([whole, whole - 1, whole[:-1] + 1, -whole])
    expected = [max(0, -(-value // divisor)) for value in values.tolist()]
    assert sum(ask(3, "ceiling", values, divisor, bound)).tolist() == expected


@pytest.mark.parametrize("seed", range(12))
def test_best_splits_agree_with_the_clear_decision(seed):
    rng = np.random.default_rng(seed)
    classes, scale = int(rng.integers(2, 5)), [1, 1, 1000, ROW_LIMIT // 40][seed % 4]
    sizes = tuple(rng.integers(3, 9, 4).tolist())
    penalties = tuple((rng.integers(0, 3, 4) << 25).tolist())
    rule = gain.SplitRule(sizes, (True, False, True, False), penalties, gain.DELTA, 1 + seed % 3)
    histograms = np.zeros((60, sum(sizes), classes), np.int64)
    for histogram in histograms:
        for _ in range(rng.integers(0, 41)):
            histogram[rule.starts[:-1] + rng.integers(0, sizes), rng.integers(classes)] += scale
    expected = Clear().best_splits(histograms, rule, 40 * scale)
    assert len(set(expected.tolist())) > 2
    assert ask(3, "best_splits", histograms, rule, 40 * scale)[1].tolist() == expected.tolist()


@pytest.mark.parametrize("sites", [2, 20])
def test_counts_at_the_row_limit(sites):
    values = np.array([ROW_LIMIT, 0])
    assert ask(sites, "total", values, ROW_LIMIT)[-1].tolist() == values.tolist()
    assert ask(sites, "at_least_zero", values - ROW_LIMIT, ROW_LIMIT)[0].tolist() == [True, False]
