"""ElGamal in the prime-order subgroup of edwards25519 (RFC 8032), on libsodium.

The group is written multiplicatively, as Zhang, He and Hui write it. Elements and exponents are
32 bytes. `cryptography` has this curve too, but does not expose its group law.
"""

import hashlib
import secrets
from collections.abc import Iterable
from functools import reduce

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV
from nacl import bindings as sodium

from veilmine.crypto.stream import derive
from veilmine.errors import PeerError

SIZE = 32
_NONCE = bytes(12)


def exponent(seed: bytes | None = None) -> bytes:
    """A uniform exponent: a fresh one, or the one that `seed` stands for."""
    wide = secrets.token_bytes(64) if seed is None else hashlib.sha512(seed).digest()
    return sodium.crypto_core_ed25519_scalar_reduce(wide)


def g_to(power: bytes) -> bytes:
    return sodium.crypto_scalarmult_ed25519_base_noclamp(power)


def raised(base: bytes, power: bytes) -> bytes:
    return sodium.crypto_scalarmult_ed25519_noclamp(power, checked(base))


def product(elements: Iterable[bytes]) -> bytes:
    return reduce(sodium.crypto_core_ed25519_add, map(checked, elements))


def checked(element: bytes) -> bytes:
    """Raises `PeerError` for anything outside the group, and for its identity."""
    if len(element) != SIZE or not sodium.crypto_core_ed25519_is_valid_point(element):
        raise PeerError("An ElGamal key or ciphertext is not in the group. It was altered.")
    return element


def prove(secret: bytes, context: bytes) -> bytes:
    """Schnorr's proof that we know the logarithm of g**secret, good for `context` alone.

    Without it the last member could pick h = g**x / (the others' shares), and own the group key.
    """
    nonce = exponent()
    commitment = g_to(nonce)
    challenge = _challenge(g_to(secret), commitment, context)
    scaled = sodium.crypto_core_ed25519_scalar_mul(challenge, secret)
    return commitment + sodium.crypto_core_ed25519_scalar_add(nonce, scaled)


def check_proof(share: bytes, proof: bytes, context: bytes, sender: str) -> None:
    commitment, response = proof[:SIZE], proof[SIZE:]
    reduced = sodium.crypto_core_ed25519_scalar_reduce(response[:SIZE].ljust(64, b"\0"))
    challenge = _challenge(share, commitment, context)
    if (
        response != reduced
        or not any(response)
        or g_to(response) != product([commitment, raised(share, challenge)])
    ):
        raise PeerError(f"{sender} did not prove that it holds the secret of its key share.")


def _challenge(share: bytes, commitment: bytes, context: bytes) -> bytes:
    return exponent(derive(share + commitment, "schnorr", context))


def encrypt(public: bytes, message: bytes, r: bytes) -> tuple[bytes, bytes]:
    """(g**r, message * public**r), for a `message` in the group."""
    return g_to(r), product([message, raised(public, r)])


def decrypt(hidden: bytes, partials: Iterable[bytes]) -> bytes:
    """The message, given (g**r)**secret for the secret of every share of the key."""
    return sodium.crypto_core_ed25519_sub(checked(hidden), product(partials))


def lock(secret: bytes, plain: bytes) -> bytes:
    """Hybrid ElGamal's other half: an AEAD under a secret that serves this one message."""
    return AESGCMSIV(derive(secret, "lock")).encrypt(_NONCE, plain, None)


def unlock(secret: bytes, locked: bytes, what: str) -> bytes:
    try:
        return AESGCMSIV(derive(secret, "lock")).decrypt(_NONCE, locked, None)
    except InvalidTag:
        raise PeerError(f"{what} does not open: it was altered, or a key is wrong.") from None
