import hashlib

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from veilmine.crypto import elgamal
from veilmine.errors import PeerError

ORDER = 2**252 + 27742317777372353535851937790883648493


def test_the_group_is_the_one_that_openssl_has():
    seed = bytes(range(32))
    clamped = int.from_bytes(hashlib.sha512(seed).digest()[:32], "little") & 2**254 - 8 | 2**254
    theirs = Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()
    assert elgamal.g_to((clamped % ORDER).to_bytes(32, "little")) == theirs


def test_decryption_takes_every_share():
    secrets = [elgamal.exponent() for _ in range(3)]
    message = elgamal.g_to(elgamal.exponent())
    key = elgamal.product(map(elgamal.g_to, secrets))
    g_r, hidden = elgamal.encrypt(key, message, elgamal.exponent())
    partials = [elgamal.raised(g_r, secret) for secret in secrets]
    assert elgamal.decrypt(hidden, partials) == message
    assert elgamal.decrypt(hidden, partials[1:]) != message


def test_a_proof_serves_one_share_and_one_context():
    secret = elgamal.exponent()
    share, proof = elgamal.g_to(secret), elgamal.prove(secret, b"job")
    elgamal.check_proof(share, proof, b"job", "a")
    other = elgamal.g_to(elgamal.exponent())
    for wrong in (
        (share, proof, b"another job"),
        (other, proof, b"job"),
        (share, proof[:40], b"job"),
        (share, proof + b"\0", b"job"),
        (share, proof[:32] + bytes(32), b"job"),
        (share, b"", b"job"),
    ):
        with pytest.raises(PeerError):
            elgamal.check_proof(*wrong, "a")


@pytest.mark.parametrize("element", [b"", b"\1" + bytes(31), bytes(32), b"\2" + bytes(31)])
def test_the_identity_and_what_is_outside_the_group_are_refused(element):
    with pytest.raises(PeerError, match="not in the group"):
        elgamal.raised(element, elgamal.exponent())
