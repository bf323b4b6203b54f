"""Every party of a job in one process, each with its own state, keys and channel."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from veilmine.net.channel import Channel, Link
from veilmine.net.memory import run_parties
from veilmine.net.session import Credentials, Session
from veilmine.runs.helper import run_helper

T = TypeVar("T")
Tap = Callable[[int, Link], Link]
"""Wraps a party's link, to record what passes."""


def run_together(
    names: Sequence[str], site: Callable[[Session], T], tap: Tap | None = None
) -> tuple[list[T], list[Channel]]:
    """Runs `site` at every site, beside the helper. Gives their results, and all the channels."""
    keys = [Ed25519PrivateKey.generate() for _ in names]
    public = [key.public_key() for key in keys]
    context = secrets.token_bytes(16)
    channels: dict[int, Channel] = {}

    def party(me: int, link: Link) -> T | None:
        channel = channels[me] = Channel(tap(me, link) if tap else link, me, names)
        if me == channel.helper:
            run_helper(channel)
            return None
        return site(Session(channel, Credentials(keys[me], public, context)))

    results = run_parties([partial(party, me) for me in range(len(names) + 1)])
    return results[:-1], [channels[me] for me in sorted(channels)]
