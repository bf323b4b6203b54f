"""Paillier's cryptosystem, with g = n + 1 and the randomisers of Damgård, Jurik and Nielsen.

    encrypt(m) = (1 + m n) (h**n)**r  mod n**2        h = -x**2 mod n, and r is half as long as n

The product of two ciphertexts encrypts the sum of their plaintexts, modulo n. The fixed base
rests on one more assumption than Paillier's own: that h**r, for so short an r, cannot be told from
a random power of h. Nothing here runs in constant time.
"""

import os
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from threading import Lock

import gmpy2
from gmpy2 import mpz

from veilmine.arrays import slices
from veilmine.errors import InputError, PeerError

KEY_BITS = (2048, 3072, 4096)
FORMAT = 1
"""The first byte of a key."""


class PublicKey:
    """Encrypts and adds. Plaintexts are integers modulo `n`, and ciphertexts modulo `n**2`."""

    def __init__(self, n: int, h: int) -> None:
        self.n, self._h = mpz(n), mpz(h)
        self.bits: int = self.n.bit_length()
        self._square = self.n**2
        self._randomisers = _Randomisers(self.n, self._h)

    def to_bytes(self) -> bytes:
        return bytes([FORMAT]) + join([self.n, self._h], self.bits // 8)

    @classmethod
    def from_bytes(cls, data: bytes, sender: str = "Another party") -> "PublicKey":
        """Raises `PeerError` for a key that is short or plainly weak."""
        n, h = _key_numbers(data, sender, PeerError)
        if (
            n % 4 != 1
            or gmpy2.gcd(n, gmpy2.primorial(2**16)) != 1
            or gmpy2.is_power(n)
            or gmpy2.is_strong_prp(n, 2)
            or h >= n
            or h * h % n == 1
            or gmpy2.jacobi(h, n) != 1
        ):
            raise PeerError(
                f"{sender} sent a weak or damaged Paillier key. It must make a new one."
            )
        return cls(n, h)

    def encrypt(self, plaintexts: Sequence[int]) -> list[int]:
        """Uses one core: each product is too short to be worth releasing the GIL for."""
        if not all(0 <= plaintext < self.n for plaintext in plaintexts):
            raise ValueError("a plaintext must be at least 0 and below n")
        return self._randomisers.hide(plaintexts)

    def add(self, left: Sequence[int], right: Sequence[int]) -> list[int]:
        """Ciphertexts of the sums of two lists' plaintexts."""
        return [mpz(a) * b % self._square for a, b in zip(left, right, strict=True)]

    def write_ciphertexts(self, ciphertexts: Sequence[int]) -> bytes:
        return join(ciphertexts, self.bits // 4)

    def read_ciphertexts(
        self, data: bytes | memoryview, count: int, sender: str = "Another party"
    ) -> list[int]:
        """Raises `PeerError` unless there are `count` of them, and each is a unit modulo n**2."""
        size = self.bits // 4
        if len(data) == count * size:
            ciphertexts = split(data, size)
            product = mpz(1)  # it shares a factor with n if any of them does
            for ciphertext in ciphertexts:
                product = product * ciphertext % self.n
            if max(ciphertexts, default=0) < self._square and gmpy2.gcd(product, self.n) == 1:
                return ciphertexts
        raise PeerError(f"{sender} sent something other than {count:,} ciphertexts under this key.")


class PrivateKey:
    """Decrypts. Make one with `generate`."""

    def __init__(self, p: int, q: int, h: int) -> None:
        self.p, self.q, self._h = mpz(p), mpz(q), mpz(h)
        self.public = PublicKey(self.p * self.q, h)

    @classmethod
    def generate(cls, bits: int = 3072) -> "PrivateKey":
        if bits not in KEY_BITS:
            raise InputError(f"A Paillier key has 2048, 3072 or 4096 bits, not {bits}.")
        p, q = _prime(bits // 2), _prime(bits // 2)
        while gmpy2.gcd(p - 1, q - 1) != 2:  # so the numbers of Jacobi symbol 1 are a cyclic group
            p, q = q, _prime(bits // 2)
        return cls(p, q, -(secrets.randbelow(p * q) ** 2) % (p * q))

    def to_bytes(self) -> bytes:
        bits = self.public.bits
        return bytes([FORMAT]) + join([self.p << bits // 2 | self.q, self._h], bits // 8)

    @classmethod
    def from_bytes(cls, data: bytes) -> "PrivateKey":
        primes, h = _key_numbers(data, "The key file", InputError)
        p, q = divmod(primes, 1 << primes.bit_length() // 2)
        if not (gmpy2.is_prime(p) and gmpy2.is_prime(q)):
            raise InputError("The Paillier key is damaged. Restore it from a backup.")
        return cls(p, q, h)

    def decrypt(self, ciphertexts: Sequence[int]) -> list[int]:
        """Decrypts on every core. Ciphertexts from others must come from `read_ciphertexts`."""
        cores = os.cpu_count() or 1
        each = -(-len(ciphertexts) // cores)
        pieces = [ciphertexts[piece] for piece in slices(len(ciphertexts), each)]
        if len(pieces) < 2:
            return self._decrypt(ciphertexts)
        with ThreadPoolExecutor(cores) as pool:
            return [plaintext for piece in pool.map(self._decrypt, pieces) for plaintext in piece]

    def _decrypt(self, ciphertexts: Sequence[int]) -> list[int]:
        """Modulo p**2, c**(p - 1) = 1 - m q p. Likewise for q; then Chinese remainders."""
        p, q = self.p, self.q
        q_inverse, p_inverse = gmpy2.invert(q, p), gmpy2.invert(p, q)
        at_p = gmpy2.powmod_base_list(ciphertexts, p - 1, p * p)  # these release the GIL
        at_q = gmpy2.powmod_base_list(ciphertexts, q - 1, q * q)
        plaintexts = []
        for power_p, power_q in zip(at_p, at_q, strict=True):
            m_p, m_q = -(power_p // p) * q_inverse, -(power_q // q) * p_inverse % q
            plaintexts.append(int(m_q + q * ((m_p - m_q) * q_inverse % p)))
        return plaintexts


class _Randomisers:
    """Multiplies by (h**n)**r, taking one table entry for each digit of r.

    An entry is kept as (t, u), and stands for t (1 + u n) with t < n. The u's are added to the
    plaintext, which leaves only factors half as long as n**2: half the work of a plain table.
    """

    _WIDEST = 8
    """Bits to a digit. At 3072 bits that table takes about 45 MB."""

    def __init__(self, n: int, h: int) -> None:
        self._n, self._h, self._square = n, h, n * n
        self._exponent_bits = n.bit_length() // 2
        self._uses = 0
        self._table: list[list[tuple[int, int]]] = []
        self._lock = Lock()

    @cached_property
    def _base(self) -> int:
        return gmpy2.powmod(self._h, self._n, self._square)

    def hide(self, plaintexts: Sequence[int]) -> list[int]:
        n, square = self._n, self._square
        table = self._table_for(len(plaintexts))
        width = len(table[0]).bit_length() - 1
        ciphertexts = []
        for plaintext in plaintexts:
            digits = gmpy2.unpack(mpz(secrets.randbits(self._exponent_bits)), width)
            product = 1
            for row, digit in zip(table, digits, strict=False):  # leading zeros are left out
                t, u = row[digit]
                product = product * t % square
                plaintext += u
            ciphertexts.append((product + product * plaintext % n * n) % square)
        return ciphertexts

    def _table_for(self, uses: int) -> list[list[tuple[int, int]]]:
        """The table widens as the key is used, so a key that is little used costs little."""
        with self._lock:
            self._uses += uses
            width = min(max(self._uses.bit_length() // 2 * 2 - 2, 2), self._WIDEST)
            if not self._table or len(self._table[0]) < 2**width:
                self._table = self._build(width)
            return self._table

    def _build(self, width: int) -> list[list[tuple[int, int]]]:
        n = self._n
        high, step_t = divmod(self._base, n)
        step_inverse = gmpy2.invert(step_t, n)
        step_u = high * step_inverse % n
        table = []
        for _ in range(0, self._exponent_bits, width):
            row, t, u, inverse = [], mpz(1), mpz(0), mpz(1)
            for _ in range(2**width):
                row.append((t, u))
                carry, t = divmod(t * step_t, n)  # t + carry n = t (1 + carry / t n)
                inverse = inverse * step_inverse % n
                u = (u + step_u + carry * inverse) % n
            table.append(row)
            step_t, step_u, step_inverse = t, u, inverse
        return table


def _prime(bits: int) -> int:
    """A uniform prime that is 3 modulo 4. Its two top bits give n its full length."""
    small = gmpy2.primorial(2**14)
    while True:
        candidate = mpz(secrets.randbits(bits) | 3 << bits - 2 | 3)
        if gmpy2.gcd(candidate, small) == 1 and gmpy2.is_prime(candidate):
            return candidate


def _key_numbers(data: bytes, source: str, error: type[Exception]) -> list[int]:
    if data[:1] > bytes([FORMAT]):
        raise error(f"{source} has a Paillier key from a newer release. Upgrade veilmine.")
    bits = (len(data) - 1) * 4
    if data[:1] != bytes([FORMAT]) or bits not in KEY_BITS or data[1] < 0x80:
        raise error(f"{source} does not have a Paillier key of 2048, 3072 or 4096 bits.")
    return split(data[1:], bits // 8)


def join(numbers: Sequence[int], size: int) -> bytes:
    """Each number in `size` bytes, big-endian. `split` undoes it."""
    return b"".join(number.to_bytes(size, "big") for number in numbers)


def split(data: bytes | memoryview, size: int) -> list[int]:
    return [mpz.from_bytes(bytes(data[piece]), "big") for piece in slices(len(data), size)]
