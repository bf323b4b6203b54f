"""What an asker and a site say to each other: signed, padded, and sealed against the hub."""

from typing import Annotated, Literal

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from msgspec import Meta, Struct

from veilmine.consortium.identity import Identity, Key, Member, Name, pad, seal, unpad, unseal
from veilmine.consortium.roster import Consortium
from veilmine.errors import InputError, PeerError, RefusedError
from veilmine.net.messages import Message, decode, encode
from veilmine.net.streams import JobId
from veilmine.options.policy import Policy
from veilmine.runs.schema import Schema

PIECE_BYTES = 3 * 2**18
"""A result travels in pieces of this size."""
TEXT_LIMIT = 2**16
"""Bytes in a job's text."""
_LETTER_LIMIT = 2**20 - 2**12
_BLOCK = 2**11

Stage = Literal["waiting", "queued", "running", "done", "refused", "cancelled", "failed"]
"""A job is `waiting` for the site's operator, and `queued` for the other sites and its turn."""
PENDING: tuple[Stage, ...] = ("waiting", "queued")
UNFINISHED: tuple[Stage, ...] = (*PENDING, "running")


class Survey(Message, frozen=True):
    """Asks for a site's terms, with all of its data sets."""


class Inquiry(Message, frozen=True):
    """Asks for a site's terms, with the one data set as a job would read it."""

    data: str | None
    table: bool


class Proposal(Message, frozen=True):
    job: JobId
    text: Annotated[bytes, Meta(max_length=TEXT_LIMIT)]
    schemas: dict[str, Schema]
    """What each site has told the asker."""
    patient: bool
    """Some operator must approve it, so it outlasts restarts and lost connections."""
    dry_run: bool = False


class Watch(Message, frozen=True):
    job: JobId


class Cancel(Message, frozen=True):
    job: JobId


class Fetch(Message, frozen=True):
    job: JobId
    offset: Annotated[int, Meta(ge=0, le=2**40)]


class ListJobs(Message, frozen=True):
    pass


class Offer(Struct, frozen=True, array_like=True):
    """A data set, as askers may know it."""

    kind: Literal["table", "baskets", "unreadable"]
    columns: tuple[str, ...] = ()
    linked: bool = False


class Terms(Message, frozen=True):
    policy: Policy
    asks: bool
    runs_left: int
    offers: dict[str, Offer]


class Report(Message, frozen=True):
    """Where a job stands at one site."""

    job: JobId
    stage: Stage
    patient: bool = False
    step: str = ""
    status: int = 0
    reason: str = ""
    secondhand: bool = False
    """It failed because another party did."""
    signature: bytes = b""
    size: Annotated[int, Meta(ge=0, le=2**34)] = 0
    """Of the stored result, in bytes."""
    rounds: int = 0
    bytes_sent: int = 0
    bytes_from_helper: int = 0
    first_piece: bytes = b""
    """From the lead, so that a small result needs no further round trip."""


class Piece(Message, frozen=True):
    data: bytes


class Listed(Struct, frozen=True, array_like=True):
    job: JobId
    time: str
    stage: Stage
    command: str


class Listing(Message, frozen=True):
    jobs: list[Listed]


class Failure(Message, frozen=True):
    status: int
    reason: str


Call = Survey | Inquiry | Proposal | Watch | Cancel | Fetch | ListJobs
Answer = Terms | Report | Piece | Listing | Failure


class Request(Message, frozen=True):
    reply_key: Key
    """New for each connection, so that an old reply cannot be passed off as a new one."""
    number: int
    call: Call


class Reply(Message, frozen=True):
    number: int
    answer: Answer


class _Signed(Message, frozen=True):
    signer: Name
    body: bytes
    signature: bytes


def _wrap(consortium: Consortium, me: Identity, to: bytes, message: Request | Reply) -> bytes:
    """The signature names the reader's key, so that the reader cannot pass the letter on."""
    body = encode(message)
    if len(body) > _LETTER_LIMIT - 2 * _BLOCK:
        raise RefusedError("The column names are too many to send. Offer fewer columns.")
    signature = me.sign("letter", consortium.fingerprint.encode() + to + body)
    return seal(to, "letter", pad(encode(_Signed(me.name, body, signature)), _BLOCK))


def _unwrap(consortium: Consortium, mine: bytes, plain: bytes) -> tuple[Member, bytes]:
    signed: _Signed = decode(unpad(plain), _Signed, "A member")
    try:
        signer = consortium.asker(signed.signer)
    except InputError:
        raise PeerError("A letter came from somebody who is not a site or analyst.") from None
    signer.verify("letter", consortium.fingerprint.encode() + mine + signed.body, signed.signature)
    return signer, signed.body


def seal_request(consortium: Consortium, me: Identity, site: int, request: Request) -> bytes:
    return _wrap(consortium, me, consortium.sites[site].sealing, request)


def open_request(consortium: Consortium, me: Identity, box: bytes) -> tuple[str, Request]:
    """Who asks, and what."""
    asker, body = _unwrap(consortium, me.member.sealing, me.unseal("letter", box))
    return asker.name, decode(body, Request, asker.name)


def seal_reply(consortium: Consortium, me: Identity, request: Request, answer: Answer) -> bytes:
    return _wrap(consortium, me, request.reply_key, Reply(request.number, answer))


def open_reply(consortium: Consortium, key: X25519PrivateKey, box: bytes) -> tuple[str, Reply]:
    """Who answers, and what."""
    mine = key.public_key().public_bytes_raw()
    site, body = _unwrap(consortium, mine, unseal(key, "letter", box))
    return site.name, decode(body, Reply, f"Site {site.name}")
