"""Both papers' protocols give every site the answers that the pooled numbers give."""

from functools import partial

import numpy as np
import pytest

from tests.protocols.harness import split
from tests.protocols.watched import altering, constant_parts, signs, watch
from veilmine.errors import PeerError
from veilmine.options.job import ROW_LIMIT
from veilmine.protocols import fdm, paillier
from veilmine.protocols.clear import Clear
from veilmine.protocols.deciding import Answers, Bits
from veilmine.protocols.gain import DELTA, SplitRule

RULE = SplitRule((3, 6, 2), (False, True, False), (0, 0, 0), DELTA, 2)
SETUPS = {
    "paillier, one site": ("paillier", 1, {}),
    "paillier, two sites": ("paillier", 2, {}),
    "paillier, a tree of five": ("paillier", 5, {}),
    "paillier, a site as helper": ("paillier", 4, {"helper": "s1"}),
    "fdm, three sites": ("fdm", 3, {}),
    "fdm, five sites": ("fdm", 5, {}),
}


@pytest.fixture(params=SETUPS.values(), ids=SETUPS)
def answers(request, monkeypatch):
    """Every site's answer, given random shares of the values, in chunks of 100 numbers."""
    name, sites, options = request.param
    monkeypatch.setattr(paillier, "CHUNK", 100)
    monkeypatch.setattr(fdm, "CHUNK", 100)
    return lambda values, ask: watch(name, split(values, sites), ask, **options).answers


def check(answers, values, ask):
    expected = ask(Clear(), values)
    for answer in answers(values, ask):
        np.testing.assert_array_equal(answer, expected, strict=True)
    return expected


def histograms(nodes, classes=3):
    rng = np.random.default_rng(1)
    tables = np.zeros((nodes, sum(RULE.sizes), classes), np.int64)
    for table in tables:
        labels = rng.integers(classes, size=rng.integers(30))
        for start, size in zip(RULE.starts, RULE.sizes, strict=False):
            np.add.at(table, (start + rng.integers(size, size=len(labels)), labels), 1)
    return tables


@pytest.mark.parametrize("bound", [0, 1, 127, 128, 2**15, ROW_LIMIT, 2**31, 2**63 - 1])
def test_signs_up_to_the_bound(answers, bound):
    inside = np.random.default_rng(0).integers(-bound, bound, 110, endpoint=True)
    values = np.append(inside, np.clip([-bound, -1, 0, 1, bound], -bound, bound))
    check(answers, values, lambda protocol, part: protocol.at_least_zero(part, bound))


def test_clauses(answers):
    terms = np.random.default_rng(0).integers(-5, 6, (2, 3, 70))
    expected = check(answers, terms, lambda protocol, part: protocol.holds(part, 5))
    assert 0 < expected.sum() < 70


@pytest.mark.parametrize("bound", [9, ROW_LIMIT, 2**63 - 1])
def test_totals_keep_their_shape(answers, bound):
    values = np.random.default_rng(0).integers(0, bound, (7, 19), endpoint=True)
    values[0, :2] = 0, bound
    check(answers, values, lambda protocol, part: protocol.total(part, bound))


def test_best_splits(answers):
    expected = check(answers, histograms(20), lambda p, part: p.best_splits(part, RULE, 30))
    assert {-1, 0} < set(expected.tolist())


def test_a_node_larger_than_a_chunk(answers):
    check(answers, histograms(2, classes=12), lambda p, part: p.best_splits(part, RULE, 30))


def test_a_ceiling_is_shared_out_and_can_be_asked_about(answers):
    values = np.array([-7, 0, 1, 10, 11, 10 * ROW_LIMIT - 9])
    expected = np.array([0, 0, 1, 1, 2, ROW_LIMIT])

    def ask(protocol, part):
        share = protocol.ceiling(part, 10, ROW_LIMIT)
        return share, protocol.at_least_zero(protocol.constant(1) - share, ROW_LIMIT)

    shares, small = zip(*answers(values, ask), strict=True)
    assert sum(shares).tolist() == expected.tolist()
    assert small[-1].tolist() == (expected <= 1).tolist()


def test_empty_batches(answers):
    for ask in (signs, lambda protocol, part: protocol.total(part, 5)):
        check(answers, np.zeros(0, np.int64), ask)


@pytest.mark.parametrize("name", ["paillier", "fdm"])
def test_twenty_sites_at_the_row_limit(name):
    even = np.diff(np.linspace(0, ROW_LIMIT, 21).astype(np.int64))
    counts = np.tile(np.column_stack([even, np.eye(20, dtype=np.int64) * ROW_LIMIT]), 4)

    def ask(protocol, part):
        excess = part - protocol.constant(ROW_LIMIT)
        less = excess - protocol.constant(1)
        terms = np.stack([part, -part, excess, less])
        return protocol.total(part, ROW_LIMIT), protocol.at_least_zero(terms, ROW_LIMIT)

    for totals, at_least_zero in watch(name, list(counts), ask).answers:
        assert totals.tolist() == [ROW_LIMIT] * 84
        assert at_least_zero.tolist() == [[answer] * 84 for answer in (True, False, True, False)]


@pytest.mark.parametrize(("name", "module"), [("paillier", paillier), ("fdm", fdm)])
def test_chunks_do_not_wait_for_each_other(name, module, monkeypatch):
    monkeypatch.setattr(module, "CHUNK", 10)
    one, many = (watch(name, constant_parts(n, 1, 2, 3), signs) for n in (10, 200))
    assert [c.rounds for c in one.channels] == [c.rounds for c in many.channels]


@pytest.mark.parametrize("name", ["paillier", "fdm"])
def test_answers_are_checked(name):
    run = partial(watch, name, split(histograms(1), 3))
    with pytest.raises(PeerError, match="wrong size"):
        run(signs, alter=altering(Bits, packed=b"\0"))
    for number in (-2, 6):
        with pytest.raises(PeerError, match="split that does not exist"):
            run(
                lambda protocol, part: protocol.best_splits(part, RULE, 30),
                alter=altering(Answers, data=np.int64(number).tobytes()),
            )
