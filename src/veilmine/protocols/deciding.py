"""What `paillier` and `fdm` share: one party gets a batch's sums, decides, and tells the sites.

A batch travels as rows, one for each answer, so it can be shuffled and cut anywhere.
"""

import secrets
from collections import deque
from math import prod
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from veilmine.arrays import Array, slices
from veilmine.crypto.stream import KEY_BYTES, Stream
from veilmine.errors import PeerError
from veilmine.net.channel import Channel
from veilmine.net.messages import M, Message, from_array, to_array
from veilmine.net.session import Session
from veilmine.options.job import ROW_LIMIT
from veilmine.protocols.clear import BestSplits, Ceiling, Holds, Question
from veilmine.protocols.gain import CLASS_LIMIT


class Seed(Message, frozen=True):
    seed: Annotated[bytes, Meta(min_length=KEY_BYTES, max_length=KEY_BYTES)]


class Bits(Message, frozen=True):
    packed: memoryview


class Answers(Message, frozen=True):
    data: memoryview


class Post:
    """A site's way to every party: sealed to other sites, direct to the helper and to itself."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._own: deque[Any] = deque()
        self.sites = session.channel.sites
        self.name = session.channel.name

    def send(self, to: int, message: Message) -> None:
        if to == self._session.me:
            self._own.append(message)
        else:
            self._way(to).send(to, message)

    def receive(self, sender: int, expected: type[M]) -> M:
        if sender == self._session.me:
            return self._own.popleft()
        return self._way(sender).receive(sender, expected)

    def _way(self, party: int) -> Session | Channel:
        channel = self._session.channel
        return channel if party == channel.helper else self._session


def ring_bits(bound: int) -> int:
    """Sums from -bound to bound stay apart modulo 2**ring_bits, whatever the sites' parts are."""
    return bound.bit_length() + 1


def signed(residues: Array, bits: int) -> Array:
    """The integers nearest to zero with these residues modulo 2**bits."""
    return (residues.astype(np.int64) << 64 - bits) >> 64 - bits


def as_rows(question: Question, values: Array) -> Array:
    if isinstance(question, Holds):
        return values.transpose(2, 0, 1)
    return values if isinstance(question, BestSplits) else values.reshape(-1)


def as_answers(question: Question, values: Array, answers: Array) -> Array:
    """The rows' answers, in the shape that `question.decide(values)` has."""
    return answers if isinstance(question, Holds | BestSplits) else answers.reshape(values.shape)


def chunks(rows: Array, size: int) -> list[slice]:
    """Runs of whole rows, of about `size` numbers each."""
    return slices(len(rows), size // prod(rows.shape[1:]))


def announce(post: Post | Channel, question: Question, sums: Array) -> None:
    """Decides on rows of sums, and sends each site its answers."""
    if not _well_posed(question, sums):
        raise PeerError("The sums do not fit the question, so the parties are out of step.")
    sites = len(post.sites)
    messages: list[Message]
    if isinstance(question, Holds):
        messages = [as_bits(question.decide(sums.transpose(1, 2, 0)))] * sites
    elif isinstance(question, Ceiling):
        shares = Stream(secrets.token_bytes(KEY_BYTES)).array((sites, len(sums)), np.int64)
        shares[0] = question.decide(sums) - shares[1:].sum(axis=0)
        messages = [Answers(from_array(share)) for share in shares]
    else:
        messages = [Answers(from_array(question.decide(sums)))] * sites
    for site, message in enumerate(messages):
        post.send(site, message)


def receive_answers(post: Post, decider: int, question: Question, pieces: list[slice]) -> Array:
    """What `announce` sent for each piece of a batch, end to end."""
    name = post.name(decider)
    answers = np.empty(
        pieces[-1].stop if pieces else 0, bool if isinstance(question, Holds) else np.int64
    )
    for piece in pieces:
        count = piece.stop - piece.start
        if isinstance(question, Holds):
            answers[piece] = receive_bits(post, decider, count)
        else:
            answers[piece] = to_array(post.receive(decider, Answers).data, np.int64, (count,), name)
    if isinstance(question, BestSplits) and (
        (answers < -1).any() or (answers >= len(question.rule.columns)).any()
    ):
        raise PeerError(f"{name} chose a split that does not exist.")
    return answers


def as_bits(flags: Array) -> Bits:
    return Bits(from_array(np.packbits(flags)))


def receive_bits(post: Post, sender: int, count: int) -> Array:
    data = post.receive(sender, Bits).packed
    packed = to_array(data, np.uint8, (-(-count // 8),), post.name(sender))
    return np.unpackbits(packed, count=count).view(bool)


def _well_posed(question: Question, sums: Array) -> bool:
    """The question, the shape and the sums may all have come from other parties."""
    if isinstance(question, Holds):
        return sums.ndim == 3
    if isinstance(question, Ceiling):
        return sums.ndim == 1 and 0 < question.divisor < 2**63
    if not isinstance(question, BestSplits):
        return sums.ndim == 1
    rule = question.rule
    return (
        sums.ndim == 3
        and sums.shape[1] == sum(rule.sizes)
        and sums.shape[2] <= CLASS_LIMIT
        and len(rule.sizes) == len(rule.numeric) == len(rule.penalties)
        and all(size > numeric for size, numeric in zip(rule.sizes, rule.numeric, strict=True))
        and len(rule.columns) > 0
        and all(0 <= number < 2**63 for number in (*rule.penalties, rule.min_gain, rule.min_rows))
        and 0 <= sums.min() <= sums.max() <= ROW_LIMIT
    )
