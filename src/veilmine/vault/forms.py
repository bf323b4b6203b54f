"""How the vault's parties encode, sign and hide what they store and send."""

import hashlib
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from veilmine.consortium.identity import Identity, Member, pad, unpad, verify
from veilmine.crypto import elgamal
from veilmine.crypto.stream import derive
from veilmine.errors import InputError, PeerError, RefusedError
from veilmine.net.messages import M, Message, decode, encode

FORMAT = 1
"""The first byte of everything that the vault keeps."""
_BLOCK = 256


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def pack(form: Message) -> bytes:
    return bytes([FORMAT]) + encode(form)


def unpack(data: bytes, expected: type[M] | Any, source: str) -> M:
    if data[:1] > bytes([FORMAT]):
        raise InputError(f"{source} has a newer format than this release reads. Upgrade veilmine.")
    return decode(memoryview(data)[1:], expected, source)


def padded(form: Message) -> bytes:
    return pad(pack(form), _BLOCK)


def unpadded(data: bytes, expected: type[M] | Any, source: str) -> M:
    return unpack(unpad(data), expected, source)


class Signed(Message, frozen=True):
    """A form, whose type's name is part of what is signed."""

    signer: str
    body: bytes
    signature: bytes

    @classmethod
    def by(cls, identity: Identity, form: Message) -> "Signed":
        unsigned = cls(identity.name, pack(form), b"")
        return cls(identity.name, unsigned.body, identity.sign("vault form", unsigned.hash))

    @property
    def hash(self) -> bytes:
        return digest(encode([self.signer, self.body]))

    def claimed(self, expected: type[M]) -> M:
        """The form, for a party that has verified it before."""
        return unpack(self.body, expected, self.signer)

    def verified(self, expected: type[M], signers: Mapping[str, Member]) -> M:
        key = signers[self.signer].signing if self.signer in signers else b""
        return self.verified_by(expected, self.signer, key)

    def verified_by(self, expected: type[M], signer: str, key: bytes) -> M:
        try:
            verify(key, "vault form", replace(self, signer=signer).hash, self.signature, signer)
        except PeerError:
            raise RefusedError(
                f"{signer}'s {expected.__name__.lower()} was altered, or was signed with a "
                "key that the consortium file does not give it. It must make a new one."
            ) from None
        return self.claimed(expected)


def seal_to(member: Member, purpose: str, form: Message) -> bytes:
    return member.seal(purpose, padded(form))


def unseal(identity: Identity, purpose: str, sealed: bytes, expected: type[M]) -> M:
    return unpadded(identity.unseal(purpose, sealed), expected, "A member")


def secret_exponent(identity: Identity, purpose: str, context: bytes = b"") -> bytes:
    """An owner's ElGamal secrets all come from its key file, so it has nothing else to lose."""
    return elgamal.exponent(derive(identity.sealing_secret, purpose, context))
