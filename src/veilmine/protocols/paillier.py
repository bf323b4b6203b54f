"""Chang's Algorithms 1 to 3: sums under the lead's Paillier key, on which a helper decides.

    other sites (Bob)   encrypt their part plus a mask k, and multiply along a tree to the lead
    the lead (Alice)    decrypts, adds its own part, and hands d + k on
    the helper (Ted)    takes k off, and answers the question about d

Each k is uniform modulo n, so the lead learns nothing. The parts are under pairwise masks too,
which make them uniform but for their sum. So the carries that the helper finds above each slot of d
depend on that sum alone.
"""

import secrets
from collections.abc import Callable
from functools import cache, lru_cache, partial
from math import prod
from typing import Annotated

import numpy as np
from msgspec import Meta

from veilmine.arrays import Array
from veilmine.crypto.packing import Packing
from veilmine.crypto.paillier import KEY_BITS, PrivateKey, PublicKey, join, split
from veilmine.crypto.stream import KEY_BYTES, Stream, Streams
from veilmine.errors import InputError, PeerError, RefusedError, did_you_mean
from veilmine.net.channel import LEAD, Channel
from veilmine.net.messages import Message
from veilmine.net.session import Session
from veilmine.options.job import Job
from veilmine.protocols import deciding
from veilmine.protocols.clear import Question, Summing, Total
from veilmine.protocols.deciding import Post, Seed
from veilmine.protocols.registry import Handover

CHUNK = 2**13
"""Numbers to a message: few enough that the lead decrypts while the others still encrypt."""
CHUNK_LIMIT = 2**24
"""A node's table cannot be cut, so it may make a larger chunk, up to this."""


class Key(Message, frozen=True):
    public: bytes


class Ciphertexts(Message, frozen=True):
    data: bytes


class MaskedSums(Message, frozen=True):
    """The thesis's d + k, with all that it takes to read it."""

    question: Question
    shape: Annotated[tuple[Annotated[int, Meta(ge=1)], ...], Meta(min_length=1, max_length=3)]
    bits: Annotated[int, Meta(ge=1, le=64)]
    modulus: bytes
    data: bytes


@cache
def lead_key(bits: int) -> PrivateKey:
    """This process's key, which serves every job that it leads."""
    return PrivateKey.generate(bits)


_checked_key = lru_cache(maxsize=2)(PublicKey.from_bytes)  # keeps a key's tables between jobs


class Paillier(Summing):
    def __init__(self, session: Session, key_bits: int, decider: int) -> None:
        self.leads = session.me == LEAD
        self._session = session
        self._post = Post(session)
        self._decider = decider
        self._common = Streams(session.common_key("paillier batches"))
        if self.leads:
            self._private = lead_key(key_bits)
            self._key = self._private.public
            session.broadcast(Key(self._key.to_bytes()))
        else:
            lead = self._post.name(LEAD)
            self._key = _checked_key(session.receive(LEAD, Key).public, lead)
            if self._key.bits != key_bits:
                raise PeerError(f"{lead} sent a key of {self._key.bits} bits, not {key_bits}.")

    def ask(self, question: Question, values: Array, bound: int) -> Array:
        bits = deciding.ring_bits(bound)
        if not isinstance(question, Total):
            return self._ask_shuffled(question, values, bits)
        # There is nothing to decide, so the helper need not see the totals.
        pad = self._common.fresh().array(values.shape, np.int64)
        padded = self._ask_shuffled(question, values + self.constant(pad), bits)
        return deciding.signed(padded - pad, bits)

    def _ask_shuffled(self, question: Question, values: Array, bits: int) -> Array:
        rows = deciding.as_rows(question, values)
        if prod(rows.shape[1:]) > CHUNK_LIMIT:
            raise RefusedError(
                f"A node's table has over {CHUNK_LIMIT:,} counts. Leave out columns with --ignore."
            )
        order = self._common.fresh().permutation(len(rows))
        pieces = deciding.chunks(rows, CHUNK)
        packing = Packing(self._key.bits, bits, len(self._post.sites))
        seeds = []
        for piece in pieces:
            chunk = rows[order[piece]]
            part = packing.pack(self._session.masked(chunk.astype(np.uint64).reshape(-1)))
            if self.leads:
                self._decrypt_and_forward(part, question, chunk.shape, bits)
            else:
                seeds.append(self._mask_and_encrypt(part))
        for seed in seeds:  # last, since a site that plays Ted gathers all its ciphertexts first
            self._post.send(self._decider, seed)
        if self._session.me == self._decider:
            for _ in pieces:
                unmask_and_answer(self._post)
        shuffled = deciding.receive_answers(self._post, self._decider, question, pieces)
        answers = np.empty_like(shuffled)
        answers[order] = shuffled
        return deciding.as_answers(question, values, answers)

    def _mask_and_encrypt(self, part: list[int]) -> Seed:
        """Bob's step. Returns what stands for the thesis's E_T(k)."""
        seed, n = secrets.token_bytes(KEY_BYTES), self._key.n
        masked = [(m + k) % n for m, k in zip(part, masks(seed, n, len(part)), strict=True)]
        product = self._gather(self._key.encrypt(masked))
        parent = (self._session.me - 1) // 2
        self._session.send(parent, Ciphertexts(self._key.write_ciphertexts(product)))
        return Seed(seed)

    def _gather(self, product: list[int]) -> list[int]:
        """Figure 3.4: site i multiplies in what sites 2i + 1 and 2i + 2 have gathered."""
        first = 2 * self._session.me + 1
        for child in range(first, min(first + 2, len(self._post.sites))):
            data = self._post.receive(child, Ciphertexts).data
            theirs = self._key.read_ciphertexts(data, len(product), self._post.name(child))
            product = self._key.add(product, theirs)
        return product

    def _decrypt_and_forward(
        self, part: list[int], question: Question, shape: tuple[int, ...], bits: int
    ) -> None:
        """Alice's step. She need not encrypt her own part only to decrypt it again."""
        n, size = self._key.n, self._key.bits // 8
        others = self._private.decrypt(self._gather([1] * len(part)))  # 1 encrypts 0
        sums = [(mine + theirs) % n for mine, theirs in zip(part, others, strict=True)]
        if self._decider == self._session.channel.helper:
            self._post.send(self._decider, Handover("paillier"))
        message = MaskedSums(question, shape, bits, join([n], size), join(sums, size))
        self._post.send(self._decider, message)


def unmask_and_answer(post: Post | Channel) -> None:
    """Ted's step, for one chunk."""
    asked: MaskedSums = post.receive(LEAD, MaskedSums)
    size, count = len(asked.modulus), prod(asked.shape)
    packing = Packing(size * 8, asked.bits, len(post.sites))
    if (
        packing.key_bits not in KEY_BITS
        or asked.modulus[0] < 0x80
        or count > CHUNK_LIMIT
        or len(asked.data) != packing.plaintexts(count) * size
    ):
        raise PeerError(f"{post.name(LEAD)} sent masked sums or a key of the wrong size.")
    (n,), sums = split(asked.modulus, size), split(asked.data, size)
    for sender in range(1, len(post.sites)):
        theirs = masks(post.receive(sender, Seed).seed, n, len(sums))
        sums = [(total - k) % n for total, k in zip(sums, theirs, strict=True)]
    totals = deciding.signed(packing.unpack(sums, count), asked.bits)
    deciding.announce(post, asked.question, totals.reshape(asked.shape))


def masks(seed: bytes, n: int, count: int) -> list[int]:
    """Numbers within 2**-128 of uniform modulo n."""
    size = n.bit_length() // 8 + 16
    return [k % n for k in split(Stream(seed).array((count * size,), np.uint8).data, size)]


def site(session: Session, job: Job) -> Paillier:
    return Paillier(session, job.key_bits, _decider(session.channel, job.helper))


def helper(channel: Channel) -> Callable[[], None]:
    return partial(unmask_and_answer, channel)


def _decider(channel: Channel, name: str | None) -> int:
    """Who plays Ted: the helper, or the site that the job names (section 3.6)."""
    sites = channel.sites
    if name is None:
        return channel.helper
    if name not in sites:
        raise InputError(
            f"--helper {name}: the sites are {', '.join(sites)}.{did_you_mean(name, sites)}"
        )
    if len(sites) < 3:
        raise RefusedError(
            f"--helper needs three sites or more: with two, {name} could take its own counts from "
            "every total and have the other site's. Leave --helper out."
        )
    if name == sites[LEAD]:
        raise RefusedError(
            f"--helper {name}: the lead has the key, so it must not have the masks too. "
            f"Name another site, such as {sites[1]}."
        )
    return sites.index(name)
