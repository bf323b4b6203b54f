"""All that an owner can ask of the coordinator, and its replies."""

from typing import Literal

from veilmine.net.messages import Message
from veilmine.vault.calls import Done
from veilmine.vault.forms import Signed
from veilmine.vault.grants import Source

Stage = Literal["waiting", "mining", "mined", "ended"]


class Begin(Message, frozen=True):
    upload: Signed
    replace: bool


class Piece(Message, frozen=True):
    upload: bytes
    data: bytes


class Commit(Message, frozen=True):
    upload: bytes


class Fetch(Message, frozen=True):
    source: Source
    piece: bytes


class Delete(Message, frozen=True):
    table: str


class ListTables(Message, frozen=True):
    pass


class Tables(Message, frozen=True):
    every: list[Source]
    own: list[Signed]


class Propose(Message, frozen=True):
    proposal: Signed
    grant: Signed


class Give(Message, frozen=True):
    job: str
    grant: Signed


class Decline(Message, frozen=True):
    job: str


class ListJobs(Message, frozen=True):
    job: str | None = None


class Status(Message, frozen=True):
    proposal: Signed
    stage: Stage
    grants: dict[str, Signed]
    opened: list[str]
    """The members that have given their partial decryptions."""
    why: str
    """Why the job ended, or what is holding up the mining."""
    sealed_why: bytes | None
    """The box's reason, for the member that asks."""


class Jobs(Message, frozen=True):
    jobs: list[Status]


class FetchTree(Message, frozen=True):
    job: str


class Mined(Message, frozen=True):
    tree: bytes
    partials: dict[str, bytes]
    """From the other members that have opened it, sealed to the one that asks."""


class Share(Message, frozen=True):
    job: str
    partials: dict[str, bytes]


TableRequest = Begin | Piece | Commit | Fetch | Delete | ListTables
JobRequest = Propose | Give | Decline | ListJobs | FetchTree | Share
Request = TableRequest | JobRequest
Reply = Done | Piece | Tables | Jobs | Mined
