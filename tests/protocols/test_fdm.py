"""FDM's union, and what each party gets. Each claim is also seen to fail without its mask."""

from itertools import product

import numpy as np
import pytest

from tests.protocols.watched import (
    altering,
    constant_parts,
    looks_uniform,
    signs,
    watch,
    without_pairwise_masks,
)
from veilmine.crypto.stream import Streams, derive
from veilmine.errors import PeerError, RefusedError
from veilmine.net.messages import encode
from veilmine.protocols import fdm
from veilmine.protocols.deciding import Bits
from veilmine.protocols.fdm import COMBINER, INITIATOR, Fdm, Key, SealedSeeds, Vector

masked_or_not = pytest.mark.parametrize("masked", [True, False])


def shortlist(protocol, large_here):
    return protocol.shortlist(large_here)


def vectors(run, party, sender):
    return [np.frombuffer(m.data, np.uint32) for m in run.received(party, Vector, sender)]


def seeds(run):
    """What the initiator's key opens."""
    (sealed,) = run.received(INITIATOR, SealedSeeds)
    return [fdm.initiator_key(2048).decrypt(seed, fdm._OAEP) for seed in sealed.seeds]


def first_mask(seed, length):
    return Streams(derive(seed, "fdm masks")).fresh().array((length,), np.uint32)


@pytest.mark.parametrize("sites", [3, 4, 6])
def test_the_shortlist_is_the_union(sites, monkeypatch):
    monkeypatch.setattr(fdm, "CHUNK", 13)
    every_case = np.array(list(product([False, True], repeat=sites)) * 3).T

    def ask(protocol, large_here):
        return [protocol.shortlist(large_here[:length]).tolist() for length in (0, 1, None)]

    union = every_case.any(axis=0).tolist()
    assert watch("fdm", list(every_case), ask).answers == [[[], union[:1], union]] * sites


@pytest.mark.parametrize("sites", [1, 2])
def test_fewer_than_three_sites_are_refused(sites):
    with pytest.raises(RefusedError, match=r"three sites or more.*the other site's.*shares"):
        watch("fdm", constant_parts(1, *range(sites)), signs)


def test_who_sends_what_to_whom():
    parts = constant_parts(3, 1, 2, 3, 4)
    run = watch("fdm", parts, lambda p, part: signs(p, part[p.shortlist(part > 3)]))
    assert run.kinds(INITIATOR) == {(COMBINER, "SealedSeeds"), (COMBINER, "Vector")}
    from_clients = set(product((2, 3), ("SealedSeeds", "Vector")))
    assert run.kinds(COMBINER) == {*from_clients, (2, "Seed"), (INITIATOR, "Bits")}
    assert run.kinds(2) == run.kinds(3) == {(INITIATOR, "Key"), (INITIATOR, "Bits")}
    assert run.kinds(-1) == set()  # the helper


@masked_or_not
def test_the_sealed_seed_alone_hides_a_client_from_the_combiner(masked, monkeypatch):
    class Zeros(Streams):
        def fresh(self):
            return self

        def array(self, shape, dtype):
            return np.zeros(shape, dtype)

    without_pairwise_masks(monkeypatch)
    if not masked:
        monkeypatch.setattr(fdm, "Streams", Zeros)
    run = watch("fdm", constant_parts(999, 1, 2, 3, 4), lambda p, x: [signs(p, x), signs(p, x)])
    (a, again), (b, _) = vectors(run, COMBINER, 2), vectors(run, COMBINER, 3)
    views = [a, b, a - again, a - b, a + b]
    assert [looks_uniform(view) for view in views] == [masked] * len(views)


def test_the_combiner_never_gets_a_clients_seed_and_no_seed_is_used_again():
    runs = [watch("fdm", constant_parts(1, 1, 2, 3, 4), signs) for _ in "12"]
    assert runs[0].received(2, Key) == runs[1].received(2, Key)
    assert len({*seeds(runs[0]), *seeds(runs[1])}) == 4
    heard = b"".join(encode(message) for _, message in runs[0].inboxes[COMBINER])
    assert not any(seed in heard for seed in seeds(runs[0]))


def test_the_initiator_gets_one_sum_of_all_the_others(monkeypatch):
    """Its pairwise masks are its own to take off, so leaving them out shows all that it has."""
    without_pairwise_masks(monkeypatch)
    for others in ((9, 0, 0), (0, 0, 9), (2, 3, 4)):
        run = watch("fdm", constant_parts(50, 1, *others), signs)
        (vector,) = vectors(run, INITIATOR, None)
        masks = sum(first_mask(seed, 50) for seed in seeds(run))
        assert (vector - masks).tolist() == [9] * 50


@masked_or_not
def test_the_initiator_and_the_combiner_together_cannot_open_one_client(masked, monkeypatch):
    if not masked:
        without_pairwise_masks(monkeypatch)
    known = []
    run = watch("fdm", constant_parts(999, 1, 2, 3, 4), signs)
    for client, seed in enumerate(seeds(run), 2):
        (vector,) = vectors(run, COMBINER, client)
        known.append(vector - first_mask(seed, 999))
    assert [looks_uniform(view) for view in known] == [masked] * 2


def ones(protocol, large_here):
    return large_here.astype(np.uint64)


def own_numbers(protocol, large_here):
    return np.random.default_rng().integers(2**64, size=999, dtype=np.uint64) * large_here


@pytest.mark.parametrize(
    ("proposals", "shown"),
    [(Fdm._proposals, set()), (own_numbers, {"100"}), (ones, {"100", "010", "001", "111"})],
)
def test_the_first_sum_does_not_show_the_initiator_who_proposed(proposals, shown, monkeypatch):
    combine, views = Fdm._combine, []

    def spy(protocol, vector):
        total = combine(protocol, vector)
        if protocol.leads:
            views.append(total - vector)
        return total

    monkeypatch.setattr(Fdm, "_combine", spy)
    monkeypatch.setattr(Fdm, "_proposals", proposals)
    for proposers in ("100", "010", "001", "111"):
        watch("fdm", [np.full(999, flag == "1") for flag in proposers], shortlist)
        assert looks_uniform(views.pop()) == (proposers not in shown)


@masked_or_not
def test_the_combiner_does_not_see_what_the_initiator_proposed(masked, monkeypatch):
    if not masked:
        monkeypatch.setattr(Fdm, "_shared_bits", lambda protocol, count: np.zeros(count, bool))
    run = watch("fdm", [np.ones(20_000, bool)] * 3, shortlist)
    halves, _union = run.received(COMBINER, Bits)
    assert looks_uniform(halves.packed) == masked


@pytest.mark.parametrize(
    ("alter", "why"),
    [
        (altering(Key, modulus=b"\xff" * 128), "RSA key of 2048 bits"),
        (altering(Key, modulus=b"\xfe" * 256), "RSA key of 2048 bits"),
        (altering(SealedSeeds, seeds=()), "one sealed seed from each client"),
        (altering(SealedSeeds, seeds=(bytes(256),)), "one sealed seed from each client"),
        (altering(Vector, data=bytes(3)), "wrong size"),
    ],
)
def test_whatever_arrives_is_checked(alter, why):
    with pytest.raises(PeerError, match=why):
        watch("fdm", constant_parts(2, 1, 2, 3), signs, alter=alter)
