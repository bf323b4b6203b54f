"""Runs gadgets at the helper, which adds padded uploads and deals."""

import secrets
from collections import deque
from math import prod
from typing import Any

import numpy as np

from veilmine.crypto.stream import KEY_BYTES
from veilmine.errors import PeerError
from veilmine.net.channel import LEAD, Channel
from veilmine.net.messages import from_array, to_array
from veilmine.protocols.shares.party import (
    CHUNK_LIMIT,
    ENTRY_POINTS,
    WINDOW,
    Party,
    Reply,
    Request,
    Seed,
    Steps,
    Upload,
    plus,
)

_Shapes = list[tuple[tuple[int, ...], np.dtype[Any]]]


class Dealer:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._sites = range(channel.helper)
        self._seeds = {site: secrets.token_bytes(KEY_BYTES) for site in self._sites}
        self._chunks = 0
        self._flying: deque[tuple[Party, Steps[Any], _Shapes]] = deque()
        for site, seed in self._seeds.items():
            channel.send(site, Seed(seed))

    def step(self, lead: Upload) -> None:
        """One round of the chunk that the lead starts, or else of the one longest in flight."""
        channel = self._channel
        try:
            party, steps, shapes = (
                self._start(lead.request) if lead.request else self._flying.popleft()
            )
            sums = [np.zeros(shape, dtype) for shape, dtype in shapes]
            try:
                opening = steps.send([np.zeros(shape, dtype) for shape, dtype in shapes])
                self._flying.append((party, steps, [(x.shape, x.dtype) for x in opening]))
            except StopIteration:
                pass
        except (LookupError, TypeError, ValueError, ArithmeticError, MemoryError) as error:
            raise PeerError(f"{channel.name(LEAD)} asked for something malformed.") from error
        for site in self._sites:
            upload = lead if site == LEAD else channel.receive(site, Upload)
            if len(upload.parts) != len(sums):
                raise PeerError(f"{channel.name(site)} is out of step with the other sites.")
            for total, data in zip(sums, upload.parts, strict=True):
                plus(total, to_array(data, total.dtype, total.shape, channel.name(site)), total)
        parts = [from_array(total) for total in sums]
        for site in self._sites[:-1]:
            channel.send(site, Reply(parts, []))
        channel.send(self._sites[-1], Reply(parts, list(party.corrections)))
        party.corrections.clear()

    def _start(self, request: Request) -> tuple[Party, Steps[Any], _Shapes]:
        if len(self._flying) >= WINDOW or any(prod(s) > CHUNK_LIMIT for _, s in request.arrays):
            raise ValueError("too much at once")
        self._chunks += 1
        party = Party(self._seeds, self._chunks, len(self._sites), len(self._sites))
        blanks = [np.zeros(shape, dtype) for dtype, shape in request.arrays]
        steps = ENTRY_POINTS[request.gadget](party, *blanks, *request.sizes)
        return party, steps, [(x.shape, x.dtype) for x in next(steps)]
