"""All that the box can be asked, and its answers. A job is these calls in this order."""

from veilmine.consortium.relay import error_of
from veilmine.errors import VeilmineError
from veilmine.net.messages import Message
from veilmine.vault.forms import Signed
from veilmine.vault.seal import Codes
from veilmine.vault.tokens import Token


class Admit(Message, frozen=True):
    proposal: Signed
    grants: list[Signed]
    uploads: list[Signed]
    headers: list[bytes]


class Holding(Message, frozen=True):
    """Where one member keeps a column, and the key to its codes."""

    member: int
    place: int
    key: bytes


class Plan(Message, frozen=True):
    job: bytes
    """Its numbers only: no column or label."""
    target: int
    columns: list[list[Holding]]


class Match(Message, frozen=True):
    """For linked records: each member's sealed ids."""

    ids: list[bytes]


class Pseudonyms(Message, frozen=True):
    records: int
    rows: list[Codes]
    """For each member, the record that each of its rows belongs to."""


class Combine(Message, frozen=True):
    """One column: each holder's sealed values, and the distinct tuples of their codes."""

    column: int
    values: list[bytes]
    tuples: int
    codes: list[Codes]
    records: Codes
    """How many records have each tuple."""
    kept: Codes
    """How many of those the tree learns from: the ones whose target is a class."""


class Column(Message, frozen=True):
    name: Token
    numeric: bool
    labels: list[Token]
    """Bands and classes in their order, and other labels in none."""

    @property
    def size(self) -> int:
        """Its slots: the labels and "other", or the bands; and then "missing"."""
        return len(self.labels) + 2


class Combined(Message, frozen=True):
    column: Column | None = None
    """None for a column that is set aside."""
    slots: Codes | None = None
    """Of each tuple."""
    positive: int | None = None


class Annotate(Message, frozen=True):
    pass


class Notes(Message, frozen=True):
    common: Token
    private: dict[str, bytes]
    """Sealed to each member: what concerns its own table."""


class Close(Message, frozen=True):
    """The tree is safe on disk, so the box may forget the job's secret."""


class Done(Message, frozen=True):
    pass


class Words(Message, frozen=True):
    """Notes, or an error with its exit status."""

    lines: list[str]
    status: int = 0

    def error(self) -> VeilmineError:
        return error_of(self.status, " ".join(self.lines))


class Stopped(Message, frozen=True):
    """The tables do not suit the job. The reason may name a column, so only members can read it."""

    reasons: dict[str, bytes]


Call = Admit | Match | Combine | Annotate | Close
Answer = Plan | Pseudonyms | Combined | Notes | Done | Stopped
WORDS = "vault note"
