"""A member's name and keys: Ed25519 to sign, and X25519 to be written to."""

import re
import secrets
from pathlib import Path
from typing import Annotated

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from msgspec import Meta, Struct

from veilmine.consortium import stored
from veilmine.consortium.stored import FORMAT, StrPath
from veilmine.errors import InputError, PeerError
from veilmine.files import write_atomic

_NAME = r"\A\w[\w.-]{0,63}\Z"
Name = Annotated[str, Meta(pattern=_NAME)]
Key = Annotated[bytes, Meta(min_length=32, max_length=32)]
_HPKE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def _bound(purpose: str, data: bytes = b"") -> bytes:
    """What is signed or sealed for one purpose is no use for another."""
    return b"veilmine 1 " + purpose.encode() + b"\0" + data


def verify(key: bytes, purpose: str, data: bytes, signature: bytes, signer: str) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, _bound(purpose, data))
    except (InvalidSignature, ValueError):
        raise PeerError(f"{signer} did not sign this {purpose}, or it was altered since.") from None


def seal(key: bytes, purpose: str, data: bytes) -> bytes:
    """HPKE (RFC 9180) to an X25519 public key."""
    try:
        return _HPKE.encrypt(data, X25519PublicKey.from_public_bytes(key), _bound(purpose))
    except ValueError:
        raise PeerError(f"The key for this {purpose} is not a usable one.") from None


def unseal(key: X25519PrivateKey, purpose: str, box: bytes) -> bytes:
    try:
        return _HPKE.decrypt(box, key, _bound(purpose))
    except (InvalidTag, ValueError):
        raise PeerError(f"A sealed {purpose} was altered, or is meant for another key.") from None


def pad(data: bytes, block: int) -> bytes:
    """In whole blocks, so that its ciphertext does not show a label's length."""
    return data + b"\x80" + bytes(-(len(data) + 1) % block)


def unpad(data: bytes) -> bytes:
    return data.rstrip(b"\0")[:-1]


class Member(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """What everyone may know of a member."""

    name: Name
    signing: Key
    sealing: Key
    paillier: bytes | None = None
    """The public key of a vault's box."""

    @property
    def verifying_key(self) -> Ed25519PublicKey:
        return Ed25519PublicKey.from_public_bytes(self.signing)

    def verify(self, purpose: str, data: bytes, signature: bytes) -> None:
        verify(self.signing, purpose, data, signature, self.name)

    def seal(self, purpose: str, data: bytes) -> bytes:
        return seal(self.sealing, purpose, data)


class _PublicFile(Struct, forbid_unknown_fields=True):
    format: int
    public: Member


class Identity(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A member's secret keys."""

    format: int
    name: Name
    signing_secret: Key
    sealing_secret: Key
    paillier_secret: bytes | None = None
    paillier: bytes | None = None

    def __repr__(self) -> str:
        return f"Identity({self.name!r})"

    @property
    def signing_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.signing_secret)

    @property
    def member(self) -> Member:
        sealing = X25519PrivateKey.from_private_bytes(self.sealing_secret)
        return Member(
            name=self.name,
            signing=self.signing_key.public_key().public_bytes_raw(),
            sealing=sealing.public_key().public_bytes_raw(),
            paillier=self.paillier,
        )

    def sign(self, purpose: str, data: bytes) -> bytes:
        return self.signing_key.sign(_bound(purpose, data))

    def unseal(self, purpose: str, box: bytes) -> bytes:
        return unseal(X25519PrivateKey.from_private_bytes(self.sealing_secret), purpose, box)


def generate(
    name: str, *, paillier: bytes | None = None, paillier_secret: bytes | None = None
) -> Identity:
    if not re.match(_NAME, name):
        raise InputError(
            f"{name!r} cannot name a member. Use up to 64 letters, digits, dots and hyphens."
        )
    return Identity(
        format=FORMAT,
        name=name,
        signing_secret=secrets.token_bytes(32),
        sealing_secret=secrets.token_bytes(32),
        paillier=paillier,
        paillier_secret=paillier_secret,
    )


def save_identity(identity: Identity, folder: StrPath = ".") -> tuple[Path, Path]:
    """Writes NAME.key and NAME.pub, and never over an existing key."""
    secret, public = (Path(folder, f"{identity.name}.{suffix}") for suffix in ("key", "pub"))
    if secret.exists():
        raise InputError(f"{secret} exists already. To replace that key, move it away first.")
    write_atomic(secret, stored.as_toml(identity, "Secret. Send this to nobody."), private=True)
    card = _PublicFile(FORMAT, identity.member)
    write_atomic(public, stored.as_toml(card, "Public. Send this to whoever runs `veilmine init`."))
    return secret, public


def load_identity(path: StrPath) -> Identity:
    return stored.load(path, Identity, "a .key file from `veilmine keygen`")


def load_member(path: StrPath) -> Member:
    return stored.load(path, _PublicFile, "a .pub file from `veilmine keygen`").public
