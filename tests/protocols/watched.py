"""Runs one of the papers' protocols by itself, and keeps what each party received, unsealed."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from veilmine.net.channel import LEAD, Channel
from veilmine.net.memory import run_parties
from veilmine.net.messages import Message
from veilmine.net.session import CommonKey, Credentials, Hello, Sealed, Session
from veilmine.options.job import ItemsetsJob
from veilmine.protocols.registry import Handover, load


class Finished(Message, frozen=True):
    pass


@dataclass
class Watched:
    answers: list
    """Each site's."""
    inboxes: list
    """Each party's (sender, message) pairs. The helper is last."""
    channels: list

    def received(self, party, kind, sender=None):
        return [
            message
            for source, message in self.inboxes[party]
            if isinstance(message, kind) and sender in (None, source)
        ]

    def kinds(self, party):
        """Who sent this party what, apart from agreeing the job's keys."""
        return {
            (sender, type(message).__name__)
            for sender, message in self.inboxes[party]
            if not isinstance(message, Hello | CommonKey | Sealed | Finished)
        }


def watch(name, parts, ask, *, alter=lambda message: message, **options):
    """Site i runs `ask(protocol, parts[i])`. `alter` may change any message before it is sent."""
    job = ItemsetsJob(protocol=name, min_count=1, **{"key_bits": 2048, **options})
    names = [f"s{site}" for site in range(len(parts))]
    keys = [Ed25519PrivateKey.generate() for _ in names]
    run = Watched([], [[] for _ in range(len(names) + 1)], [None] * (len(names) + 1))

    class Recording:
        def send(self, to, message):
            super().send(to, alter(message))

        def receive(self, sender, expected):
            message = super().receive(sender, expected)
            run.inboxes[self.me].append((sender, message))
            return message

    class RecordingChannel(Recording, Channel):
        pass

    class RecordingSession(Recording, Session):
        pass

    def party(me, link):
        channel = run.channels[me] = RecordingChannel(link, me, names)
        if me == channel.helper:
            while isinstance(channel.receive(LEAD, Handover | Finished), Handover):
                load(name).helper(channel)()
            return None
        credentials = Credentials(keys[me], [key.public_key() for key in keys], b"test")
        answer = ask(load(name).site(RecordingSession(channel, credentials), job), parts[me])
        if me == LEAD:
            channel.send(channel.helper, Finished())
        return answer

    run.answers = run_parties([partial(party, me) for me in range(len(names) + 1)])[:-1]
    return run


def altering(kind, **changes):
    return lambda message: replace(message, **changes) if isinstance(message, kind) else message


def random_shares(values, sites, seed=0):
    """Parts that are uniform modulo 2**64, and sum to `values`."""
    rng = np.random.default_rng(seed)
    parts = rng.integers(-(2**63), 2**63, (sites, *values.shape), np.int64)
    parts[0] = values - parts[1:].sum(axis=0)
    return list(parts)


def constant_parts(length, *values):
    return [np.full(length, value, np.int64) for value in values]


def signs(protocol, part):
    return protocol.at_least_zero(part, 2**31 - 1)


def looks_uniform(data):
    """Pearson's test on bytes. Uniform ones fail it about once in 10**9 times."""
    counts = np.bincount(np.frombuffer(data, np.uint8), minlength=256)
    assert counts.mean() >= 5, "too few bytes to tell"
    return ((counts - counts.mean()) ** 2).sum() / counts.mean() < 420


def without_pairwise_masks(monkeypatch):
    monkeypatch.setattr(Session, "masked", lambda self, values: values.copy())
