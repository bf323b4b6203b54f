"""What may be asked. The consortium file has one policy, and each site may have a stricter one."""

from typing import Annotated

from msgspec import Struct

from veilmine.errors import InputError
from veilmine.options.job import ROW_LIMIT, Reveal
from veilmine.options.values import Names, about

PROTOCOLS = ("shares", "paillier", "fdm", "vault")


class _UnknownProtocolError(InputError, ValueError):
    """Also a `ValueError`, so that in a peer's message it counts as malformed."""


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    reveal: Annotated[
        Reveal, about("The most that a result may hold: patterns, rounded or exact.", "LEVEL")
    ] = "patterns"
    min_rows: Annotated[
        int, about("Nothing is reported that covers fewer pooled rows.", "K", ge=1, le=10**6)
    ] = 5
    protocols: Annotated[
        Names, about("The protocols allowed, of shares, paillier, fdm and vault.", "P,...")
    ] = ("shares",)
    max_rows: Annotated[
        int, about("A public bound on the pooled rows; lower is faster.", "N", ge=1, le=ROW_LIMIT)
    ] = ROW_LIMIT
    max_results: Annotated[
        int, about("The most itemsets or rules that a job may search for.", "N", ge=1, le=10**8)
    ] = 2_000_000
    askers: Annotated[Names, about("The members who may ask. By default, all.", "NAME,...")] = ()

    def __post_init__(self) -> None:
        if not self.protocols or not set(self.protocols) <= set(PROTOCOLS):
            raise _UnknownProtocolError(f"Choose the protocols from {', '.join(PROTOCOLS)}.")
