"""Runs one of the papers' protocols by itself, and keeps what each party received, unsealed."""

from dataclasses import dataclass

import numpy as np
import pytest
from msgspec.structs import replace

from tests.protocols.harness import at_sites
from veilmine.net.channel import Channel
from veilmine.net.session import Session
from veilmine.options.job import ItemsetsJob
from veilmine.protocols.registry import load

_MODULES = ("paillier", "fdm", "deciding", "registry")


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
        """Who sent this party what, apart from what starts and ends every job."""
        return {
            (sender, type(message).__name__)
            for sender, message in self.inboxes[party]
            if type(message).__module__.split(".")[-1] in _MODULES
        }


def watch(name, parts, ask, *, alter=lambda message: message, **options):
    """Site i runs `ask(protocol, parts[i])`. `alter` may change any message before it is sent."""
    job = ItemsetsJob(protocol=name, min_count=1, **{"key_bits": 2048, **options})
    inboxes = [[] for _ in range(len(parts) + 1)]

    def site(engine, me):
        return ask(load(name).site(engine.session, job), parts[me])

    with pytest.MonkeyPatch.context() as patch:
        for way in (Channel, Session):

            def send(self, to, message, send=way.send):
                send(self, to, alter(message))

            def receive(self, sender, expected, receive=way.receive):
                message = receive(self, sender, expected)
                inboxes[self.me].append((sender, message))
                return message

            patch.setattr(way, "send", send)
            patch.setattr(way, "receive", receive)
        answers, channels = at_sites(len(parts), site)
    return Watched(answers, inboxes, channels)


def altering(kind, **changes):
    return lambda message: replace(message, **changes) if isinstance(message, kind) else message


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
