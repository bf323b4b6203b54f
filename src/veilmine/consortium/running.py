"""One running job at a site: its link over the hub, and the thread that mines."""

import hashlib
import secrets
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any

from veilmine.consortium.holdings import UnreadableError, commitment
from veilmine.consortium.records import Record
from veilmine.consortium.relay import RELAY_WINDOW, Credit, Finished, helper_window
from veilmine.consortium.seat import Seat
from veilmine.errors import PartyError, PeerError, VeilmineError
from veilmine.files import write_atomic
from veilmine.net.channel import Channel
from veilmine.net.messages import Message, encode
from veilmine.net.session import Credentials, Session
from veilmine.net.streams import Chunk, Courier, Inbox, Outbox, chunks
from veilmine.options import TreeJob
from veilmine.runs.site import run_site

_BACKLOG = 2**32
"""Unread bytes that a site takes in. No honest job comes near it."""


class SiteLink:
    """Neither call waits on the hub: what it has no room for yet is held here, in order.

    The helper's traffic and the other sites' have separate credit, so neither holds up the other.
    """

    def __init__(self, job: str, names: list[str], me: int, outbox: Outbox) -> None:
        self.job = job
        self.bytes_from_helper = 0
        self._me = me
        self._helper = len(names)
        self._outbox = outbox
        self._courier = Courier(self._hold)
        parties = [*(f"Site {name}" for name in names), "The helper"]
        self._inbox = Inbox(parties, self._taken, self._courier.hurry)
        self._held: dict[bool, deque[Chunk]] = {True: deque(), False: deque()}
        self._credit = {True: helper_window(len(names)), False: RELAY_WINDOW}
        self._arrived = self._read = 0
        self._finishing = self._stopped = False

    def send(self, to: int, frame: bytes) -> None:
        self._inbox.check()
        for chunk in chunks(self.job, to, frame):
            self._courier.post(chunk)

    def receive(self, sender: int) -> bytes:
        frame = self._inbox.receive(sender)
        self.bytes_from_helper += len(frame) * (sender == self._helper)
        return frame

    def _taken(self, chunk: Chunk) -> None:
        self._read += chunk.cost

    def _hold(self, chunk: Chunk) -> None:
        self._held[chunk.party == self._helper].append(chunk)
        self._release()

    def _release(self) -> None:
        if self._stopped:
            return
        for lane, held in self._held.items():
            while held and held[0].cost <= self._credit[lane]:
                self._credit[lane] -= held[0].cost
                self._outbox.put(held.popleft(), 0)
        if self._finishing and not any(self._held.values()):
            self._stopped = True
            self._outbox.put(Finished(self.job, self._me))

    def hear(self, message: Chunk | Credit | Finished) -> None:
        if isinstance(message, Credit):
            self._credit[message.for_helper] += message.size
            self._release()
        elif message.party > self._helper or self._arrived - self._read > _BACKLOG:
            raise PeerError("The hub sent what is no part of the job.")
        elif isinstance(message, Chunk):
            self._arrived += message.cost
            self._inbox.put(message)
        else:
            self._inbox.close(message.party)

    def finish(self) -> None:
        """Tells the hub, once all that is held has gone."""
        self._courier.collect()
        self._courier.close()
        self._finishing = True
        self._release()

    def stop(self) -> None:
        self._stopped = True
        self._courier.close()
        self._inbox.fail(PartyError("The job has stopped."))
        self._outbox.drop_chunks()


class _Context(Message, frozen=True):
    """Sites that differ on any of this agree no key. The fingerprint covers the list of sites."""

    consortium: str
    job: str
    asker: str
    text: str


def mine(
    seat: Seat, record: Record, link: SiteLink, progress: Callable[[str], None], notes: list[str]
) -> dict[str, Any]:
    """Runs the job, stores its result, and gives the fields of this site's report."""
    consortium = seat.consortium
    job = seat.judge(record.asker, record.text.encode(), {})  # days may have passed
    data = seat.holdings.resolve(job.data)
    loaded = seat.holdings.load(data, isinstance(job, TreeJob), job.linked)
    context = _Context(consortium.fingerprint, record.job, record.asker, record.text)
    credentials = Credentials(
        seat.identity.signing_key,
        [site.verifying_key for site in consortium.sites],
        hashlib.sha256(encode(context)).digest(),
    )
    channel = Channel(link, seat.number, consortium.site_names)
    session = Session(channel, credentials)
    # Every site is here for this very job, and nothing that depends on the data has left.
    salt = secrets.token_hex(16)
    details = {"data": data, "commitment": commitment(salt, loaded.digest)}
    with seat.state.lock:
        seat.budget.check()
        if not seat.records.move(
            record.job, ["queued"], stage="running", salt=salt, details=details
        ):
            raise PartyError("The job has stopped.")
        seat.budget.charge()
    progress("")
    declared = seat.agreed.declared
    result = run_site(
        session, loaded.dataset, job, declared=declared, progress=progress, tell=notes.append
    )
    run = result.run
    run.consortium, run.job_id, run.rehearsal = consortium.fingerprint, record.job, False
    digest, stored = result.digest(), result.to_json()
    write_atomic(seat.records.result_path(record.job), stored, private=True)
    return {
        "details": {"result": digest.hex()},
        "signature": seat.identity.sign("result", digest),
        "size": len(stored),
        "rounds": channel.rounds,
        "bytes_sent": channel.bytes_sent,
        "bytes_from_helper": link.bytes_from_helper,
    }


def for_outsiders(error: Exception, site: str) -> VeilmineError:
    """What others may be told of an error.

    Code that handles rows may quote one, and so may any error that we did not word ourselves.
    """
    modules = {
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)
    }
    modules.discard("veilmine.data.merge")  # its checks are worded for every site to read
    on_rows = any(module.startswith("veilmine.data") for module in modules)
    where = "Its operator can see why with `veilmine site --check` or `veilmine audit`."
    if not isinstance(error, VeilmineError):
        return PartyError(f"Site {site} met an internal error: {type(error).__name__}. {where}")
    if on_rows or isinstance(error, UnreadableError):
        return type(error)(f"Site {site} cannot use its data for this job. {where}")
    return error
