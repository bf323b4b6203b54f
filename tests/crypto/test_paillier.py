import random
from pathlib import Path

import gmpy2
import numpy as np
import phe
import pytest

from veilmine.crypto.packing import Packing
from veilmine.crypto.paillier import KEY_BITS, PrivateKey, PublicKey, join
from veilmine.errors import InputError, PeerError

SAMPLE = Path(__file__).with_name("paillier-format-1.hex")
"""A private key made for this test alone, its public key, and an encryption of 2013."""


@pytest.fixture(scope="module")
def key():
    return PrivateKey.generate(2048)


def plaintexts(key, count):
    n, rng = int(key.public.n), random.Random(count)
    return [0, 1, n - 1, *(rng.randrange(n) for _ in range(count - 3))]


def python_paillier(key):
    return phe.PaillierPrivateKey(phe.PaillierPublicKey(int(key.public.n)), int(key.p), int(key.q))


@pytest.mark.parametrize("bits", KEY_BITS)
def test_we_and_python_paillier_decrypt_each_others_ciphertexts(bits):
    key = PrivateKey.generate(bits)
    theirs, messages = python_paillier(key), plaintexts(key, 5)
    assert key.public.n.bit_length() == bits
    assert [theirs.raw_decrypt(int(c)) for c in key.public.encrypt(messages)] == messages
    assert key.decrypt([theirs.public_key.raw_encrypt(m) for m in messages]) == messages


def test_our_ciphertexts_add_to_python_pailliers(key):
    n, messages = key.public.n, plaintexts(key, 4)
    theirs = [python_paillier(key).public_key.raw_encrypt(m) for m in messages]
    sums = key.public.add(key.public.encrypt(messages), theirs)
    assert key.decrypt(sums) == [2 * m % n for m in messages]


def test_tables_of_every_width_give_the_textbook_ciphertext(key, monkeypatch):
    data = key.public.to_bytes()
    public, n, h = PublicKey.from_bytes(data), key.public.n, int.from_bytes(data[257:])
    lengths = []
    for count, r in [(1, 0), (1, 5), (40, 2**1024 - 1), (150, 3**640), (600, 7**364)]:
        monkeypatch.setattr("secrets.randbits", lambda bits, r=r: lengths.append(bits) or r)
        expected = (1 + 77 * n) * gmpy2.powmod(h, n * r, n * n) % (n * n)
        assert set(public.encrypt([77] * count)) == {expected}
    assert set(lengths) == {1024}


def test_no_two_encryptions_are_alike(key):
    assert len(set(key.public.encrypt([0] * 50) + key.public.encrypt([0] * 50))) == 100


def test_the_primes_suit_the_fixed_base(key):
    assert key.p % 4 == key.q % 4 == 3
    assert gmpy2.gcd(key.p - 1, key.q - 1) == 2


def test_empty_lists(key):
    assert key.public.encrypt([]) == key.decrypt([]) == key.public.read_ciphertexts(b"", 0) == []


def test_a_plaintext_outside_the_ring_is_refused(key):
    for plaintext in (-1, key.public.n):
        with pytest.raises(ValueError, match="below n"):
            key.public.encrypt([plaintext])


def test_a_short_key_is_not_made():
    with pytest.raises(InputError, match="not 1024"):
        PrivateKey.generate(1024)


def test_stored_keys_and_ciphertexts_still_open():
    private, public, ciphertext = map(bytes.fromhex, SAMPLE.read_text().split())
    key = PrivateKey.from_bytes(private)
    assert key.to_bytes() == private
    assert key.public.to_bytes() == public
    assert key.decrypt(PublicKey.from_bytes(public).read_ciphertexts(ciphertext, 1)) == [2013]


def test_damaged_and_newer_private_keys_are_refused(key):
    data = key.to_bytes()
    with pytest.raises(InputError, match="newer release"):
        PrivateKey.from_bytes(b"\x02" + data[1:])
    for damaged in (b"", data[:-1], data[:256] + b"\x00" + data[257:]):
        with pytest.raises(InputError, match="Paillier key"):
            PrivateKey.from_bytes(damaged)


def test_weak_public_keys_are_refused(key):
    n, prime = key.public.n, gmpy2.next_prime(3 << 2046)
    while prime % 4 != 1:
        prime = gmpy2.next_prime(prime)
    not_a_residue = next(h for h in range(2, 999) if gmpy2.jacobi(h, n) == -1)
    weak = {
        "short": join([n >> 1024, 4], 128),
        "padded": join([n >> 8, 4], 256),
        "even": join([n + 1, 9], 256),
        "small factor": join([n - n % 20 + 5, 4], 256),
        "square": join([key.p**2, 4], 256),
        "prime": join([prime, 4], 256),
        **{f"h {h}": join([n, h], 256) for h in (0, 1, n - 1, n + 4, key.p, not_a_residue)},
    }
    for numbers in weak.values():
        with pytest.raises(PeerError, match=r"Site a .*Paillier key"):
            PublicKey.from_bytes(b"\x01" + numbers, "Site a")


def test_bad_ciphertexts_are_refused(key):
    public, n = key.public, key.public.n
    good = public.encrypt([1, 2])
    assert public.read_ciphertexts(public.write_ciphertexts(good), 2) == good
    for bad in ([], [0], [n], [key.p], [n * n + 1], good):
        with pytest.raises(PeerError, match="Site a sent something other than 3 ciphertexts"):
            public.read_ciphertexts(public.write_ciphertexts(good + bad), 3, "Site a")


@pytest.mark.parametrize("bits", [1, 32, 62, 64])
@pytest.mark.parametrize("terms", [1, 2, 16, 17, 20])
def test_full_slots_do_not_spill_into_their_neighbours(key, bits, terms):
    packing = Packing(2048, bits, terms)
    values = np.resize(np.array([2**bits - 1, 2**bits - 1, 0], np.uint64), packing.slots + 3)
    sums = [terms * plaintext for plaintext in packing.pack(values)]
    assert len(sums) == packing.plaintexts(len(values))
    assert max(sums) < key.public.n
    expected = [terms * value % 2**bits for value in values.tolist()]
    assert packing.unpack(sums, len(values)).tolist() == expected
