"""Tokens: labels under the members' group key GP (Algorithm 3, step 4; Algorithm 5)."""

from collections.abc import Iterable

from veilmine.crypto import elgamal
from veilmine.crypto.stream import derive
from veilmine.net.messages import Message, encode
from veilmine.vault.forms import padded, unpadded


class Content(Message, frozen=True):
    """A label, a column's name, a band's upper edge, or the job's notes."""

    text: str = ""
    edge: float = 0.0
    notes: tuple[str, ...] = ()


class Token(Message, frozen=True):
    g_r: bytes
    hidden_key: bytes
    """k * GP**r, where k is a group element."""
    locked: bytes
    """The content, under k."""


def make_token(group_key: bytes, job_secret: bytes, place: str, content: Content) -> Token:
    """k and r are PRFs under a secret of the box's that serves one job.

    So nobody can make the token of a guess, as they could with the paper's r = H(d).
    """
    name = encode([place, content])
    k = elgamal.g_to(elgamal.exponent(derive(job_secret, "token key", name)))
    r = elgamal.exponent(derive(job_secret, "token r", name))
    return Token(*elgamal.encrypt(group_key, k, r), elgamal.lock(k, padded(content)))


def read_token(token: Token, partials: Iterable[bytes]) -> Content:
    """Needs (g**r)**s from every member."""
    k = elgamal.decrypt(token.hidden_key, partials)
    return unpadded(elgamal.unlock(k, token.locked, "The tree"), Content, "The box")
