"""The decoder meets whatever a peer sends, and may answer only with its own error."""

import random
import tracemalloc

import pytest

from veilmine.consortium import letters, relay
from veilmine.errors import PeerError
from veilmine.net.endpoints import Admission, Challenge, Proof
from veilmine.net.messages import decode, encode
from veilmine.net.session import Hello, Sealed
from veilmine.net.streams import Batch, Chunk
from veilmine.options.policy import Policy
from veilmine.protocols.shares.party import Reply, Request, Upload
from veilmine.runs.schema import Schema

JOB, DATA = "0123456789abcdef", memoryview(bytes(range(40)))
TERMS = letters.Terms(Policy(), False, 3, {"visits": letters.Offer("table", ("age",))})
PROPOSAL = letters.Proposal(JOB, b"{}", {"north": Schema(["age"], False)}, True)
SAMPLES = [
    (Challenge, Challenge(bytes(32))),
    (Proof, Proof(1, "f", bytes(32), bytes(64))),
    (Admission, Admission("no")),
    (relay.FromSite, Batch([Chunk(JOB, 1, True, DATA)] * 2)),
    (relay.FromSite, relay.Letter(0, 2**62, b"box")),
    (relay.ToSite, relay.Credit(JOB, True, 2**20)),
    (relay.ToSite, relay.Presence(frozenset({0, 2}), "news")),
    (relay.ToSite, relay.Stop(JOB, 4, "why")),
    (letters.Request, letters.Request(bytes(32), 1, PROPOSAL)),
    (letters.Reply, letters.Reply(1, TERMS)),
    (letters.Reply, letters.Reply(1, letters.Report(JOB, "done", signature=bytes(64)))),
    (Hello | Sealed, Hello(bytes(32), bytes(64))),
    (Upload, Upload([DATA], Request("sign", [("int64", (5,))], [3]))),
    (Reply, Reply([DATA], [DATA])),
]
BOMBS = [
    bytes([kind]) + size
    for kind in b"\xc6\xc9\xdb\xdd\xdf"
    for size in (b"\xff" * 4, b"\0\xff\0\0")
]
"""Headers that promise a huge string, array or map."""


def mutate(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        new = rng.choice(
            [rng.randbytes(1), rng.randbytes(4), rng.choice(BOMBS), b"\x91" * 3000, b""]
        )
        data[at : at + rng.choice([0, 1, 1, 1, 4, 100])] = new
    return bytes(data)


@pytest.mark.parametrize("inputs", [20_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_fuzzed_messages_raise_only_our_error_in_bounded_memory(inputs):
    rng, refused = random.Random(inputs), 0
    corpus = [(expected, encode(message)) for expected, message in SAMPLES]
    for expected, data in corpus:
        assert encode(decode(data, expected, "A peer")) == data
    tracemalloc.start()
    try:
        for _ in range(inputs):
            expected, data = rng.choice(corpus)
            try:
                decode(mutate(rng, data), expected, "A peer")
            except PeerError:
                refused += 1
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert inputs / 2 < refused < inputs
    assert peak < 2**22
