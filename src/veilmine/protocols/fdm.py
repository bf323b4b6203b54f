"""Sumithra Devi and Ramakrishnan's system: FDM's pruning, and sums that one site gets.

    clients (the third site on)   mask their vectors; each mask's seed is sealed with RSA-OAEP
    the combiner (the second)     adds the vectors to its own, and cannot open the seeds
    the initiator (the lead)      adds its own, takes the masks off, decides and tells the sites

Every vector is under pairwise masks too, so the initiator and the combiner together get only the
sum of the clients.
"""

import secrets
from functools import cache

import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from veilmine.arrays import Array
from veilmine.crypto.stream import KEY_BYTES, Stream, Streams, derive
from veilmine.errors import PeerError, RefusedError
from veilmine.net.channel import LEAD
from veilmine.net.messages import Message, from_array, to_array
from veilmine.net.session import Session
from veilmine.options.job import Job
from veilmine.protocols import deciding
from veilmine.protocols.clear import Holds, Question, Summing
from veilmine.protocols.deciding import Post, Seed

INITIATOR, COMBINER, FIRST_CLIENT = LEAD, 1, 2
CHUNK = 2**16
"""Numbers to a message: few enough to stay in the processor's cache."""
_EXPONENT = 65537
_OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)


class Key(Message, frozen=True):
    modulus: bytes


class SealedSeeds(Message, frozen=True):
    seeds: tuple[bytes, ...]


class Vector(Message, frozen=True):
    data: memoryview


@cache
def initiator_key(bits: int) -> rsa.RSAPrivateKey:
    """This process's key, which serves every job that it leads."""
    return rsa.generate_private_key(_EXPONENT, bits)


class Fdm(Summing):
    free_batch = 2**14

    def __init__(self, session: Session, key_bits: int) -> None:
        self.leads = session.me == INITIATOR
        self._session = session
        self._post = Post(session)
        self._clients = range(FIRST_CLIENT, len(session.channel.sites))
        seeds = self._seal_seeds(key_bits)
        self._masks = [Streams(derive(seed, "fdm masks")) for seed in seeds]
        # What stands in for the initiator in the first sum: see `_proposals`.
        if session.me in (INITIATOR, FIRST_CLIENT):
            self._bits = Streams(derive(seeds[0], "fdm bits"))
        if session.me == FIRST_CLIENT:
            seed = secrets.token_bytes(KEY_BYTES)
            session.send(COMBINER, Seed(seed))
            self._stand_ins = Streams(seed)
        elif session.me == COMBINER:
            self._stand_ins = Streams(session.receive(FIRST_CLIENT, Seed).seed)

    def _seal_seeds(self, bits: int) -> list[bytes]:
        """The seeds that this site holds: a client its own, and the initiator every client's."""
        session = self._session
        if session.me == COMBINER:
            sealed = [self._post.receive(client, SealedSeeds).seeds for client in self._clients]
            session.send(INITIATOR, SealedSeeds(sum(sealed, ())))
            return []
        if session.me != INITIATOR:
            seed = secrets.token_bytes(KEY_BYTES)
            public = _public_key(session.receive(INITIATOR, Key), bits, self._post.name(INITIATOR))
            session.send(COMBINER, SealedSeeds((public.encrypt(seed, _OAEP),)))
            return [seed]
        key = initiator_key(bits)
        for client in self._clients:
            session.send(client, Key(key.public_key().public_numbers().n.to_bytes(bits // 8)))
        return _open_seeds(key, session.receive(COMBINER, SealedSeeds), len(self._clients))

    def ask(self, question: Question, values: Array, bound: int) -> Array:
        bits = deciding.ring_bits(bound)
        ring = np.min_scalar_type(2**bits - 1)
        rows = deciding.as_rows(question, values)
        pieces = deciding.chunks(rows, CHUNK)
        for piece in pieces:
            sums = self._combine(rows[piece].astype(ring))
            if self.leads:
                deciding.announce(self._post, question, deciding.signed(sums, bits))
        answers = deciding.receive_answers(self._post, INITIATOR, question, pieces)
        return deciding.as_answers(question, values, answers)

    def shortlist(self, large_here: Array) -> Array:
        """The union of the sites' locally large candidates.

        A site gives a uniform number for each of its own, and zero for the rest. Any sum of such
        numbers is uniform too, so it shows neither who proposed a candidate nor how many did. It
        is zero by chance once in 2**64.
        """
        pieces = deciding.chunks(large_here, CHUNK)
        if self.leads:
            for piece in pieces:
                a = large_here[piece] ^ self._shared_bits(piece.stop - piece.start)
                self._post.send(COMBINER, deciding.as_bits(a))
        for piece in pieces:
            sums = self._combine(self._proposals(large_here[piece]))
            if self.leads:
                union = deciding.as_bits(sums != 0)
                for party in range(len(self._post.sites)):
                    self._post.send(party, union)
        return deciding.receive_answers(self._post, INITIATOR, Holds(), pieces)

    def _proposals(self, large_here: Array) -> Array:
        """This site's vector for the first sum.

        If the initiator drew its own numbers, it could take them off the sum, and see which of its
        candidates are large at no other site. So it splits each of its bits as a XOR b. The
        combiner adds a * r and the first client takes away b * r, for an r that only they know.
        """
        count, me = len(large_here), self._session.me
        if me == COMBINER:
            a = deciding.receive_bits(self._post, INITIATOR, count)
            vector = self._stand_ins.fresh().array((count,)) * a
        elif me == FIRST_CLIENT:
            vector = -self._stand_ins.fresh().array((count,)) * self._shared_bits(count)
        else:
            vector = np.zeros(count, np.uint64)
        if not self.leads:
            mine = np.flatnonzero(large_here)
            vector[mine] += Stream(secrets.token_bytes(KEY_BYTES)).array(mine.shape)
        return vector

    def _shared_bits(self, count: int) -> Array:
        """The b's, which the initiator and the first client both draw from that client's seed."""
        packed = self._bits.fresh().array((-(-count // 8),), np.uint8)
        return np.unpackbits(packed, count=count).view(bool)

    def _combine(self, vector: Array) -> Array:
        """One sum, in the ring of the vector's type. Only the initiator's result is that sum."""
        session = self._session
        vector = session.masked(vector)
        if session.me == INITIATOR:
            vector += self._receive(COMBINER, vector)
            for masks in self._masks:
                vector -= masks.fresh().array(vector.shape, vector.dtype)
        elif session.me == COMBINER:
            for client in self._clients:
                vector += self._receive(client, vector)
            session.send(INITIATOR, Vector(from_array(vector)))
        else:
            vector += self._masks[0].fresh().array(vector.shape, vector.dtype)
            session.send(COMBINER, Vector(from_array(vector)))
        return vector

    def _receive(self, sender: int, like: Array) -> Array:
        data = self._post.receive(sender, Vector).data
        return to_array(data, like.dtype, like.shape, self._post.name(sender))


def _public_key(key: Key, bits: int, sender: str) -> rsa.RSAPublicKey:
    modulus = int.from_bytes(key.modulus)
    if modulus.bit_length() != bits or modulus % 2 == 0:
        raise PeerError(f"{sender} sent something other than an RSA key of {bits} bits.")
    return rsa.RSAPublicNumbers(_EXPONENT, modulus).public_key()


def _open_seeds(key: rsa.RSAPrivateKey, sealed: SealedSeeds, clients: int) -> list[bytes]:
    try:
        seeds = [key.decrypt(seed, _OAEP) for seed in sealed.seeds[: clients + 1]]
    except ValueError:
        seeds = []
    if [len(seed) for seed in seeds] != [KEY_BYTES] * clients:
        raise PeerError("The combiner did not pass on one sealed seed from each client.")
    return seeds


def site(session: Session, job: Job) -> Fdm:
    if len(session.channel.sites) < 3:
        raise RefusedError(
            "fdm needs three sites or more: with two, the initiator could take its own counts from "
            "each total and have the other site's. Use --protocol shares or paillier."
        )
    return Fdm(session, job.key_bits)
