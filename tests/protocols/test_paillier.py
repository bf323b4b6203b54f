"""What each party to Chang's protocol gets. Each claim is also seen to fail without its mask."""

import gmpy2
import numpy as np
import pytest
from msgspec.structs import replace

from tests.protocols.watched import (
    altering,
    constant_parts,
    looks_uniform,
    signs,
    watch,
    without_pairwise_masks,
)
from veilmine.crypto.packing import Packing
from veilmine.crypto.paillier import PrivateKey, PublicKey, join, split
from veilmine.crypto.stream import Stream
from veilmine.errors import InputError, PeerError, RefusedError
from veilmine.options.job import ROW_LIMIT
from veilmine.protocols import paillier
from veilmine.protocols.clear import BestSplits, Ceiling, Holds, Summing, Total
from veilmine.protocols.deciding import Seed, signed
from veilmine.protocols.gain import DELTA, SplitRule
from veilmine.protocols.paillier import Ciphertexts, Key, MaskedSums

HELPER = -1
masked_or_not = pytest.mark.parametrize("masked", [True, False])


def opened(run, party, own_seeds=()):
    """The whole slots, carries and all, that whoever plays Ted finds under the masks."""
    (asked,) = run.received(party, MaskedSums)
    n, sums = int.from_bytes(asked.modulus), split(asked.data, len(asked.modulus))
    for message in (*run.received(party, Seed), *own_seeds):
        masks = paillier.masks(message.seed, n, len(sums))
        sums = [(total - k) % n for total, k in zip(sums, masks, strict=True)]
    width = Packing(2048, asked.bits, len(run.answers)).width
    return Packing(2048, width, 1).unpack(sums, np.prod(asked.shape))


def test_who_sends_what_to_whom():
    run = watch("paillier", constant_parts(3, 1, 2, 3, 4, 5), signs)
    everyone = {(0, "Key"), (5, "Bits")}
    assert run.kinds(0) == {(1, "Ciphertexts"), (2, "Ciphertexts"), (5, "Bits")}
    assert run.kinds(1) == {(3, "Ciphertexts"), (4, "Ciphertexts"), *everyone}
    assert run.kinds(2) == run.kinds(3) == run.kinds(4) == everyone
    seeds = {(site, "Seed") for site in range(1, 5)}
    assert run.kinds(HELPER) == {(0, "Handover"), (0, "MaskedSums"), *seeds}


@masked_or_not
@pytest.mark.parametrize("sites", [2, 3])
def test_the_lead_decrypts_only_uniform_numbers(sites, masked, monkeypatch):
    if not masked:
        monkeypatch.setattr(paillier, "masks", lambda seed, n, count: [0] * count)
    run = watch("paillier", constant_parts(1200, *[7] * sites), signs)
    key = paillier.lead_key(2048)
    for message in run.received(0, Ciphertexts):
        plaintexts = key.decrypt(split(message.data, 512))
        assert looks_uniform(join([m % 2**1920 for m in plaintexts], 240)) or not masked
    # With its own part added, the pairwise masks are gone and only k is left.
    (forwarded,) = run.received(HELPER, MaskedSums)
    slots = Packing(2048, 32, sites).unpack(split(forwarded.data, 256), 1200)
    assert looks_uniform(slots.astype(np.uint32)) == masked


@masked_or_not
def test_a_site_on_the_way_gets_only_ciphertexts(masked, monkeypatch):
    if not masked:
        monkeypatch.setattr(PublicKey, "encrypt", lambda key, ms: [1 + m * key.n for m in ms])
    run = watch("paillier", constant_parts(600, 0, 0, 0, 0), signs)
    (message,) = run.received(1, Ciphertexts, sender=3)
    n = paillier.lead_key(2048).public.n
    randomisers = [c % n % 2**1920 for c in split(message.data, 512)]
    assert looks_uniform(join(randomisers, 240)) == masked


@masked_or_not
def test_the_helper_gets_the_excess_supports_but_not_whose_they_are(masked, monkeypatch):
    if not masked:
        monkeypatch.setattr(Stream, "permutation", lambda stream, length: np.arange(length))
    pooled = np.arange(-100, 100)
    parts = [pooled - 9, np.full(200, 9)]
    first, second = (signed(opened(watch("paillier", parts, signs), HELPER), 32) for _ in "12")
    assert sorted(first) == sorted(second) == pooled.tolist()
    assert (np.mean(first == pooled) < 0.1 and np.mean(first == second) < 0.1) == masked


@masked_or_not
def test_carries_do_not_tell_the_helper_how_a_total_is_made_up(masked, monkeypatch):
    if not masked:
        without_pairwise_masks(monkeypatch)
    spreads = []
    for parts in ((0, 0, 0), (9, -9, 0), (9, -4, -5)):
        slots = opened(watch("paillier", constant_parts(1500, *parts), signs), HELPER)
        assert not signed(slots, 32).any()
        spreads.append(np.bincount(slots.astype(np.int64) >> 32, minlength=3) / 1500)
    assert (np.ptp(spreads, axis=0).max() < 0.12) == masked


@masked_or_not
def test_the_helper_does_not_see_totals_that_need_no_decision(masked, monkeypatch):
    if not masked:
        monkeypatch.setattr(Summing, "constant", lambda protocol, pad: 0)
    run = watch("paillier", constant_parts(600, 3, 4), lambda p, part: p.total(part, ROW_LIMIT))
    assert looks_uniform(opened(run, HELPER).astype(np.uint32)) == masked


@masked_or_not
def test_a_site_as_helper_gets_the_totals_and_no_other_sites_part(masked, monkeypatch):
    encrypt, own_seeds = paillier.Paillier._mask_and_encrypt, []

    def spy(protocol, part):
        seed = encrypt(protocol, part)
        if protocol._session.me == 2:
            own_seeds.append(seed)
        return seed

    monkeypatch.setattr(paillier.Paillier, "_mask_and_encrypt", spy)
    if not masked:
        without_pairwise_masks(monkeypatch)
    spreads = []
    for others in ((0, 0), (9, -9)):
        run = watch("paillier", constant_parts(1500, *others, 0), signs, helper="s2")
        assert run.kinds(2) == {(0, "Key"), (0, "MaskedSums"), (1, "Seed")}
        assert run.kinds(HELPER) == set()
        slots = opened(run, 2, own_seeds[-1:])
        assert not signed(slots, 32).any()
        spreads.append(np.bincount(slots.astype(np.int64) >> 32, minlength=3) / 1500)
    assert (np.ptp(spreads, axis=0).max() < 0.12) == masked


@masked_or_not
def test_no_site_learns_a_ceiling(masked, monkeypatch):
    class Zeros(Stream):
        def array(self, shape, dtype):
            return np.zeros(shape, dtype)

    if not masked:
        monkeypatch.setattr("veilmine.protocols.deciding.Stream", Zeros)
    parts = constant_parts(300, 10, 20, 30)
    run = watch("paillier", parts, lambda p, part: [p.ceiling(part, 7, 99) for _ in "12"])
    a, b, c = np.array(run.answers)
    assert (a + b + c == 9).all()
    views = [a, b, c, a + b, a + c, a[0] - a[1]]
    assert [looks_uniform(view) for view in views] == [masked] * len(views)


def test_the_key_outlives_a_job_but_no_mask_does(monkeypatch):
    monkeypatch.setattr(paillier, "CHUNK", 2)
    runs = [watch("paillier", constant_parts(6, 1, 2, 3), signs) for _ in "12"]
    assert runs[0].received(1, Key) == runs[1].received(1, Key)
    seeds = [message.seed for run in runs for message in run.received(HELPER, Seed)]
    assert len(set(seeds)) == len(seeds) == 12


def test_masks_fill_the_whole_ring():
    n = gmpy2.mpz(3 << 2046)
    thirds = np.bincount([int(3 * k // n) for k in paillier.masks(bytes(32), n, 3000)])
    assert len(thirds) == 3
    assert thirds.min() > 900


@pytest.mark.parametrize(
    ("sites", "helper", "error", "why"),
    [
        (2, "s1", RefusedError, "three sites or more"),
        (3, "s0", RefusedError, "the lead has the key"),
        (3, "S2", InputError, "the sites are s0, s1, s2. Did you mean 's2'"),
    ],
)
def test_a_site_that_cannot_be_the_helper(sites, helper, error, why):
    with pytest.raises(error, match=why):
        watch("paillier", constant_parts(1, *range(sites)), signs, helper=helper)


def test_a_key_shorter_than_the_job_asks_is_refused():
    short = PrivateKey.generate(2048).public.to_bytes()
    with pytest.raises(PeerError, match="Site s0 sent a key of 2048 bits, not 3072"):
        watch("paillier", [0, 0], lambda *_: 0, alter=altering(Key, public=short), key_bits=3072)


def test_a_node_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(paillier, "CHUNK_LIMIT", 7)
    with pytest.raises(RefusedError, match="--ignore"):
        watch("paillier", [np.ones((1, 4, 2), int)] * 2, lambda p, x: p.best_splits(x, RULE, 9))


RULE = SplitRule((2, 2), (False, False), (0, 0), DELTA, 1)
BAD_RULES = [
    {"sizes": (2, 3)},
    {"sizes": (-1, 5)},
    {"sizes": (3, 1), "numeric": (False, True)},
    {"numeric": (True, True)},
    {"numeric": (False,)},
    {"penalties": (0,)},
    {"penalties": (0, 2**64 - 1)},
    {"min_gain": -1},
    {"min_rows": 2**63},
]
BAD_SUMS = [
    *({"question": BestSplits(replace(RULE, **change))} for change in BAD_RULES),
    {"question": Total()},
    {"question": Holds(), "shape": (8,)},
    {"question": Ceiling(0), "shape": (8,)},
    {"shape": ()},
    {"shape": (0, 4, 2)},
    {"shape": (2**40, 4, 2)},
    {"shape": (100, 4, 2)},
    {"bits": 0},
    {"bits": 65},
    {"modulus": b""},
    {"modulus": bytes(256)},
    {"data": b""},
    {"data": bytes(256), "bits": 64},
]


@pytest.mark.parametrize(
    "alter",
    [
        *(altering(MaskedSums, **change) for change in BAD_SUMS),
        altering(Seed, seed=b"short"),
        altering(Ciphertexts, data=bytes(512)),
        altering(Ciphertexts, data=b""),
        altering(Key, public=b"\x01" + bytes(512)),
    ],
)
def test_whatever_arrives_is_checked(alter):
    parts = [np.ones((1, 4, 2), np.int64)] * 2
    with pytest.raises(PeerError):
        watch("paillier", parts, lambda p, part: p.best_splits(part, RULE, 9), alter=alter)
