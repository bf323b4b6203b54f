"""What members and the hub say to each other. This is all that the hub can read."""

import asyncio
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from veilmine.consortium.roster import Consortium, load_consortium
from veilmine.consortium.stored import StrPath
from veilmine.errors import InputError, PartyError, RefusedError, VeilmineError
from veilmine.net.endpoints import log, printable
from veilmine.net.messages import Message
from veilmine.net.streams import Batch, JobId, PartyNumber

RELAY_WINDOW = 2**21
"""Bytes that a site may have at the hub on their way to other sites."""


def helper_window(sites: int) -> int:
    """Bytes that a site may have at the hub that the helper has yet to read."""
    return max(2**21, min(2**24, 2**26 // sites))


class Join(Message, frozen=True):
    """A member's first word: it comes to serve as a site, or to ask."""

    serving: bool


class Presence(Message, frozen=True):
    online: frozenset[PartyNumber]
    news: str = ""
    """How a site was lost, if one just was."""


class Letter(Message, frozen=True):
    """Sealed words between a site and the asker on one of the hub's lines."""

    site: PartyNumber
    line: int
    box: bytes


class Ready(Message, frozen=True):
    """A site has accepted a job. It starts when all have, and its turn comes."""

    job: JobId


class Start(Message, frozen=True):
    job: JobId


class Credit(Message, frozen=True):
    """The hub has room for so many more bytes."""

    job: str
    for_helper: bool
    size: Annotated[int, Meta(ge=0)]


class Finished(Message, frozen=True):
    job: JobId
    party: PartyNumber


class Withdraw(Message, frozen=True):
    """A site leaves a job. It tells only the asker why."""

    job: JobId


class Stop(Message, frozen=True):
    job: JobId
    status: int
    reason: str


FromSite = Batch | Letter | Ready | Finished | Withdraw
ToSite = Batch | Credit | Letter | Presence | Start | Finished | Stop
ToAsker = Letter | Presence


def error_of(status: int, text: str) -> VeilmineError:
    """The error that a peer reports."""
    kinds = {kind.status: kind for kind in (InputError, RefusedError)}
    return kinds.get(status, PartyError)(printable(text))


async def amended(path: StrPath, old: Consortium) -> None:
    """Returns once the file at `path` is another consortium's."""
    seen = None
    while True:
        await asyncio.sleep(1)
        try:
            touched = seen != (seen := Path(path).stat().st_mtime_ns)
            if touched and load_consortium(path).fingerprint != old.fingerprint:
                log.info("The consortium file has changed.")
                return
        except OSError:
            continue  # it is being replaced
        except InputError:  # its text could quote a label
            log.warning("The changed consortium file is not valid, so the old one still holds.")
