"""What each party receives under `shares`. Every claim is also run with its protection taken out,
where it must fail."""

import threading
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from tests import cases
from tests.protocols.harness import at_sites
from tests.protocols.watched import looks_uniform
from veilmine.crypto.stream import Stream
from veilmine.data.readers import read
from veilmine.net import session
from veilmine.net.channel import Channel
from veilmine.options import Reading, RulesJob, TreeJob, build
from veilmine.protocols import alignment
from veilmine.protocols.clear import Clear
from veilmine.protocols.linked import tables
from veilmine.protocols.shares import engine, party, questions
from veilmine.runs.rehearsal import rehearse


def with_and_without(*saboteurs):
    """Runs a test as it is, and then expects it to fail under each saboteur."""
    broken = pytest.mark.xfail(strict=True, raises=AssertionError)
    return pytest.mark.parametrize(
        "sabotage",
        [pytest.param(lambda patch: None, id="intact")]
        + [pytest.param(each, id=each.__name__, marks=broken) for each in saboteurs],
    )


class Zeros:
    def __init__(self, *_):
        pass

    def array(self, shape, dtype=np.uint64):
        return np.zeros(shape, dtype)

    def permutation(self, length):
        return np.arange(length)


class NoCipher(Zeros):
    def encrypt(self, *arguments):
        return bytes(arguments[-2])

    decrypt = encrypt


def no_pads(patch):
    patch.setattr(engine, "Stream", Zeros)


def pads_that_cancel(patch):
    def start(self, keys, number, me, start=engine.Pads.__init__):
        start(self, keys, number, me)
        self._streams[0] = Zeros()

    patch.setattr(engine.Pads, "__init__", start)


def one_pad_key(patch):
    patch.setattr(engine, "Stream", lambda key, number: Stream(bytes(32), number))


def no_dealt_masks(patch):
    patch.setattr(party, "Stream", Zeros)


def no_pairwise_masks(patch):
    patch.setattr(session.Session, "masked", lambda self, values: values)


def stuck_counter(patch):
    patch.setattr(engine, "Stream", lambda key, number: Stream(key, 1))


def plain_spellings(patch):
    patch.setattr(alignment, "AESSIV", NoCipher)


def plain_tags(patch):
    def tags(key, texts, columns):
        padded = b"".join(text.encode().ljust(16)[:16] for text in texts)
        return np.frombuffer(padded, np.int64).reshape(-1, 2)

    patch.setattr(alignment, "tags", tags)


def unsealed_messages(patch):
    patch.setattr(session, "AESGCM", NoCipher)


def deciding_in_the_open(patch):
    def holds(self, terms, bound):
        return Clear().holds(self.total(terms, 2**62), bound)

    patch.setattr(questions.Shares, "holds", holds)


def gains_in_the_open(patch):
    def best_splits(self, histograms, rule, bound):
        return Clear().best_splits(self.total(histograms, bound), rule, bound)

    patch.setattr(questions.Shares, "best_splits", best_splits)


def overlap_in_the_open(patch):
    def rows(self, rows=tables.LinkedTables.rows):
        self._rows.engine.run(engine.Chunk(questions.reveal, [self._picked[0][0]]))
        return rows(self)

    patch.setattr(tables.LinkedTables, "rows", rows)


class View:
    """Everything that the parties of one run receive and open."""

    def __init__(self, patch):
        self.frames = []
        self.messages = defaultdict(list)
        self.answers = []
        self.opened = []
        self.streams = Counter()
        here = threading.local()

        def receive(channel, sender, expected, receive=Channel.receive):
            here.me = channel.me
            message = receive(channel, sender, expected)
            self.messages[channel.me].append((sender, message))
            return message

        def reveal(who, answers, reveal=questions.reveal):
            opened = yield from reveal(who, answers)
            if who.leads:
                self.opened.pop()
                self.answers.append(opened)
            return opened

        def take_off(pads, sums, take_off=engine.Pads.take_off):
            opened = take_off(pads, sums)
            if here.me == 0:
                self.opened += [each.copy() for each in opened]
            return opened

        def stream(stream, key, number=0, start=Stream.__init__):
            self.streams[getattr(here, "me", None), key, number] += 1
            start(stream, key, number)

        patch.setattr(Channel, "receive", receive)
        patch.setattr(questions, "reveal", reveal)
        patch.setattr(engine.Pads, "take_off", take_off)
        patch.setattr(Stream, "__init__", stream)

    def tap(self, me, link):
        send = link.send
        link.send = lambda to, frame: (self.frames.append(frame), send(to, frame))
        return link

    def received(self, me, kind, sender=None):
        return [m for s, m in self.messages[me] if isinstance(m, kind) and sender in (None, s)]


def watched(sources, job_type, reading=None, **options):
    reading, job = build(Reading, reading or {}), build(job_type, {"max_rows": 9999, **options})
    datasets = {f"s{n}": read(s, reading, table=job_type is TreeJob) for n, s in enumerate(sources)}
    with pytest.MonkeyPatch.context() as patch:
        view = View(patch)
        view.result = rehearse(datasets, job, tap=view.tap)
    return view


def seen(view):
    """The answers that were opened and the shapes of all messages. A vocabulary's answers come in
    random slots, so for a batch of their size only the number of yeses counts."""
    sizes = {each.size for each in view.received(0, alignment.Slots) if each.size == 64}
    answers = [
        int(np.bitwise_count(each).sum()) if 8 * each.size in sizes else each.tolist()
        for each in view.answers
    ]
    shapes = [
        [
            [len(part) for part in each.sums + each.corrections]
            for each in view.received(me, party.Reply)
        ]
        for me in range(len(view.result.run.sites))
    ]
    requests = [each.request for each in view.received(len(shapes), party.Upload, 0)]
    return cases.content(view.result), answers, shapes, requests


@pytest.fixture
def no_dummies(monkeypatch):
    """So that small vocabularies always pad to one size."""
    monkeypatch.setattr(alignment.Private, "_dummies", lambda self, real: [])


@with_and_without(deciding_in_the_open)
def test_equal_rules_open_equal_answers(sabotage, monkeypatch, no_dummies):
    sabotage(monkeypatch)
    one = [[["a", "b"]] * 30, [["c"]] * 30 + [["rare"]], [["a"]] * 2]
    other = [[["a", "b"]] * 3, [["a", "b"], ["c"]] * 200, [["a", "c"], ["x"], ["y"]]]
    options = {"min_support": 0.2, "min_confidence": 0.8, "reveal": "patterns", "min_rows": 5}
    first, second = (seen(watched(sites, RulesJob, **options)) for sites in (one, other))
    assert len(first[0]["rules"]) == 2
    assert first == second


@with_and_without(deciding_in_the_open, gains_in_the_open)
def test_equal_trees_open_equal_answers(sabotage, monkeypatch, no_dummies):
    """The same leaves, for different reasons: pure, nearly pure, too small, or nothing to gain."""
    sabotage(monkeypatch)

    def sites(**times):
        rows = [list(row) for row, count in times.items() for _ in range(count)]
        return [pl.DataFrame(rows[n::2], ["a", "b", "y"], orient="row") for n in range(2)]

    one = sites(ump=20, unp=20, vmq=9, vnq=9)
    other = sites(ump=40, unp=40, umq=10, unq=10, vmq=30, vnq=5, vnp=3)
    options = {"target": "y", "reveal": "patterns", "min_rows": 5}
    first, second = (seen(watched(each, TreeJob, **options)) for each in (one, other))
    assert first[0]["root"]["column"] == "a"
    assert first == second


def signs_of_a_constant(patch):
    """The helper's view, and each site's first upload less the mask that the helper dealt it."""
    view = View(patch)
    keys, _ = at_sites(
        3,
        lambda at, me: (
            questions.Shares(at).at_least_zero(np.full(2**15, 7), 2**62),
            at._pad_keys,
        )[1],
    )
    uploads = [
        np.frombuffer(view.received(3, party.Upload, me)[0].parts[0], np.int64)
        - Stream(view.received(me, party.Seed)[0].seed, 1).array((2**15,), np.int64)
        for me in range(3)
    ]
    return view, uploads, keys[0]


@with_and_without(no_pads, pads_that_cancel, one_pad_key)
def test_the_hub_sees_noise_even_with_its_own_masks_off(sabotage, monkeypatch):
    sabotage(monkeypatch)
    no_pairwise_masks(monkeypatch)  # the pads alone must do it
    view, uploads, _ = signs_of_a_constant(monkeypatch)
    differences = [a - b for a, b in combinations(uploads, 2)]
    for each in [*uploads, *differences, sum(uploads)]:
        assert looks_uniform(each.tobytes())
    assert looks_uniform(b"".join(p for m in view.received(3, party.Upload) for p in m.parts))


@with_and_without(no_pairwise_masks)
def test_the_hub_and_one_site_get_only_the_others_sum(sabotage, monkeypatch):
    sabotage(monkeypatch)
    _, uploads, keys = signs_of_a_constant(monkeypatch)
    pads = [Stream(key, 1).array((2**15,), np.int64) for key in keys]
    bare = [uploads[0] - pads[0] + pads[1], uploads[1] - pads[1] + pads[2], uploads[2] - pads[2]]
    if not (sum(bare) == 21).all():
        raise RuntimeError("the test has not taken the pads off")
    assert looks_uniform(bare[1].tobytes()) and looks_uniform(bare[2].tobytes())


def clinics():
    frame = pl.DataFrame(
        {
            "diagnosis": ["influenza", "arthritis"] * 40 + ["kuru-syndrome"],
            "weight-in-kg": [50, 90, 70] * 27,
            "outcome": ["recovered", "relapsed"] * 40 + ["recovered"],
        }
    )
    return [frame[:30], frame[30:60], frame[60:]]


def with_ids(frames):
    return [f.with_columns(id=pl.format("patient-{}", pl.int_range(pl.len()))) for f in frames]


LINKED = {"reading": {"id_column": "id"}, "linked": True}


@with_and_without(no_dealt_masks)
def test_all_else_that_a_site_opens_is_noise(sabotage, monkeypatch):
    sabotage(monkeypatch)
    view = watched(cases.tree_case(0, 3)[1], TreeJob, target="y")
    large = [each for each in view.opened if each.nbytes > 2000]
    assert len(large) > 20
    assert all(looks_uniform(each.tobytes()) for each in large)
    assert looks_uniform(b"".join(each.tobytes() for each in view.opened))
    corrections = [part for each in view.received(2, party.Reply) for part in each.corrections]
    assert looks_uniform(b"".join(corrections))


@with_and_without(stuck_counter)
def test_no_stream_is_used_twice_in_a_job_or_the_next(sabotage, monkeypatch):
    sabotage(monkeypatch)
    first, second = (watched(clinics(), TreeJob, target="outcome").streams for _ in range(2))
    assert len(first) > 100 and set(first.values()) == {1}
    assert not {key for _, key, _ in first} & {key for _, key, _ in second}


@with_and_without(plain_spellings, plain_tags, unsealed_messages)
@pytest.mark.parametrize("linked", [False, True])
def test_no_label_id_or_column_passes_the_hub(sabotage, monkeypatch, linked):
    sabotage(monkeypatch)
    sources, how = (with_ids(clinics()), LINKED) if linked else (clinics(), {})
    handled = b"".join(watched(sources, TreeJob, target="outcome", min_rows=5, **how).frames)
    for word in (
        "diagnosis",
        "influenza",
        "kuru-syn",
        "weight-in",
        "outcome",
        "relapsed",
        "patient",
    ):
        assert word.encode() not in handled


def test_a_rare_label_is_never_sent_even_encrypted(monkeypatch):
    plain_spellings(monkeypatch)
    unsealed_messages(monkeypatch)
    handled = b"".join(watched(clinics(), TreeJob, target="outcome", min_rows=5).frames)
    assert b"influenza" in handled and b"kuru" not in handled


def test_a_column_that_is_set_aside_is_never_spelled(monkeypatch):
    plain_spellings(monkeypatch)
    frame = pl.DataFrame(
        {"name": [f"surname{n % 70}" for n in range(420)], "y": ["yes", "no"] * 210}
    )
    handled = b"".join(watched([frame[:200], frame[200:]], TreeJob, target="y", min_rows=5).frames)
    assert b"yes" in handled and b"surname" not in handled


def test_the_order_of_spellings_tells_nothing():
    view = watched(
        [[[f"item {n}"] for n in range(50)]] * 2, RulesJob, min_count=1, min_confidence=1
    )
    for me in range(3):
        for each in view.received(me, alignment.Spellings):
            assert len(each.by_slot) == 50 and list(each.by_slot) == sorted(each.by_slot)


@pytest.mark.parametrize("reveal", ["patterns", "rounded", "exact"])
def test_the_helper_cannot_tell_the_thresholds(reveal, no_dummies):
    sites = [[["a", "b"]] * 30, [["c"]] * 30]
    first, second = (
        seen(watched(sites, RulesJob, min_support=s, min_confidence=c, reveal=reveal))
        for s, c in [(0.07, 0.8), (0.35, 0.65)]
    )
    assert first[2:] == second[2:]


def test_the_helper_sees_blurred_vocabularies():
    baskets = [[[f"item {n}"] for n in range(400)]] * 3
    views = [watched(baskets, RulesJob, min_count=9, min_confidence=1) for _ in range(4)]
    sizes = {len(each.tags) // 16 for view in views for each in view.received(3, alignment.Tags)}
    assert len(sizes) > 3 and 400 <= min(sizes) <= max(sizes) <= 500
    assert all(view.received(0, alignment.Slots)[0].size % 64 == 0 for view in views)


def overlap(shared):
    """The bank's own table never changes. The insurer has the `shared` ones of its customers."""
    bank = pl.DataFrame({"id": range(40), "y": ["p", "q"] * 20})
    insurer = pl.DataFrame({"id": shared, "a": ["uv"[n % 2] for n in shared]})
    return watched([insurer, bank], TreeJob, target="y", reveal="patterns", **LINKED)


@with_and_without(overlap_in_the_open)
def test_a_view_does_not_change_with_which_records_others_hold(sabotage, monkeypatch, no_dummies):
    sabotage(monkeypatch)
    first, second = overlap(range(20)), overlap(range(14, 40))
    assert seen(first)[0]["root"]["column"] == "a"
    assert seen(first) == seen(second)


@with_and_without(no_dealt_masks)
def test_linked_openings_show_nothing_of_the_rows(sabotage, monkeypatch):
    sabotage(monkeypatch)
    bank = pl.DataFrame({"id": range(3000), "y": ["p", "q"] * 1500})
    insurer = pl.DataFrame({"id": range(1000), "a": [1, 2] * 500})
    view = watched([insurer, bank], TreeJob, target="y", **LINKED)
    large = [each.reshape(-1) for each in view.opened if each.nbytes > 2000]
    places = [
        each for each in large if each.dtype == np.int32 and 0 <= each.min() <= each.max() < 9999
    ]
    assert places
    for each in large:
        if any(each is place for place in places):  # positions in a secret permutation
            assert len(set(each.tolist())) == len(each) and 0.4 < np.mean(np.diff(each) > 0) < 0.6
        else:
            assert looks_uniform(each.tobytes())
