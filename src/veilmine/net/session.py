"""The keys that the sites agree for one job, end to end, and the messages sealed under them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from types import UnionType

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from veilmine.arrays import Array
from veilmine.crypto.stream import KEY_BYTES, Stream, Streams, derive
from veilmine.errors import PeerError
from veilmine.net.channel import LEAD, Channel
from veilmine.net.messages import M, Message, decode, encode


@dataclass(frozen=True)
class Credentials:
    """Who a site is, who the others are, and what they think they are doing."""

    signing_key: Ed25519PrivateKey
    site_keys: Sequence[Ed25519PublicKey]
    context: bytes
    """Binds the keys to one job in one consortium. Sites that differ on it agree no key."""


class Hello(Message, frozen=True):
    ephemeral: bytes
    signature: bytes


class Sealed(Message, frozen=True):
    ciphertext: memoryview


class CommonKey(Message, frozen=True):
    key: bytes


class Session:
    """A site's channel once keys are agreed: signed ephemeral X25519, HKDF and AES-GCM.

    Every two sites share a secret, and all share a common one. The helper has neither.
    """

    def __init__(self, channel: Channel, credentials: Credentials) -> None:
        self.channel = channel
        self.me = channel.me
        self.others = [site for site in range(len(channel.sites)) if site != self.me]
        pairwise = self._agree(credentials)
        self._ciphers = {site: AESGCM(derive(key, "messages")) for site, key in pairwise.items()}
        self._masks = {site: Streams(derive(key, "masks")) for site, key in pairwise.items()}
        self._sent = dict.fromkeys(self.others, 0)
        self._received = dict.fromkeys(self.others, 0)
        self._purposes: set[str] = set()
        if self.me == LEAD:
            self._common = secrets.token_bytes(KEY_BYTES)
            self.broadcast(CommonKey(self._common))
        else:
            self._common = self.receive(LEAD, CommonKey).key

    def _agree(self, credentials: Credentials) -> dict[int, bytes]:
        def statement(site: int, ephemeral: bytes) -> bytes:
            return derive(ephemeral, f"hello from {site}", credentials.context)

        secret = X25519PrivateKey.generate()
        mine = secret.public_key().public_bytes_raw()
        hello = Hello(mine, credentials.signing_key.sign(statement(self.me, mine)))
        for site in self.others:
            self.channel.send(site, hello)
        pairwise = {}
        for site in self.others:
            theirs = self.channel.receive(site, Hello)
            try:
                signed = statement(site, theirs.ephemeral)
                credentials.site_keys[site].verify(theirs.signature, signed)
                shared = secret.exchange(X25519PublicKey.from_public_bytes(theirs.ephemeral))
            except (InvalidSignature, ValueError):
                raise PeerError(
                    f"{self.channel.name(site)} did not sign this job's key. It has another job or "
                    "consortium file, or the hub swapped the key. Compare fingerprints."
                ) from None
            both = b"".join(sorted([mine, theirs.ephemeral]))
            pairwise[site] = derive(shared + both, "pair", credentials.context)
        return pairwise

    def send(self, to: int, message: Message) -> None:
        """Seals a message for one site. The nonce counts, so a replay or reordering is caught."""
        nonce = _nonce(self.me, self._sent[to])
        self._sent[to] += 1
        ciphertext = self._ciphers[to].encrypt(nonce, encode(message), None)
        self.channel.send(to, Sealed(memoryview(ciphertext)))

    def receive(self, sender: int, expected: type[M] | UnionType) -> M:
        sealed = self.channel.receive(sender, Sealed)
        nonce = _nonce(sender, self._received[sender])
        self._received[sender] += 1
        name = self.channel.name(sender)
        try:
            plain = self._ciphers[sender].decrypt(nonce, sealed.ciphertext, None)
        except InvalidTag:
            raise PeerError(
                f"{name}'s message was altered, replayed or reordered on its way."
            ) from None
        return decode(plain, expected, name)

    def broadcast(self, message: Message) -> None:
        for site in self.others:
            self.send(site, message)

    def exchange(self, message: M) -> list[M]:
        """Every site's message of this type, in the sites' order."""
        self.broadcast(message)
        return [
            message if site == self.me else self.receive(site, type(message))
            for site in range(len(self.channel.sites))
        ]

    def common_key(self, purpose: str, length: int = KEY_BYTES) -> bytes:
        """A key that all sites have and the helper lacks. Each purpose is served once."""
        if purpose in self._purposes:
            raise RuntimeError(f"the key for {purpose!r} was already handed out")
        self._purposes.add(purpose)
        return derive(self._common, purpose, length=length)

    def pair_streams(self) -> dict[int, Stream]:
        """A fresh stream in common with each other site."""
        return {site: streams.fresh() for site, streams in self._masks.items()}

    def masked(self, values: Array) -> Array:
        """Integer `values` plus fresh pairwise masks, which cancel in the sum over all sites."""
        values = values.copy()
        for site, stream in self.pair_streams().items():
            mask = stream.array(values.shape, values.dtype)
            if site < self.me:
                values += mask
            else:
                values -= mask
        return values


def _nonce(sender: int, count: int) -> bytes:
    return sender.to_bytes(4, "big") + count.to_bytes(8, "big")
