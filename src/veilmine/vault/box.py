"""The Black Box: the only holder of its key, and the only judge of the grants.

It takes each step of a job once. So that a crash costs no new grants, it repeats its answer to the
very same call, which tells the coordinator nothing new; once the job is closed, not even that.
"""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from veilmine.consortium.identity import Identity, generate
from veilmine.crypto.paillier import PrivateKey
from veilmine.errors import PeerError, RefusedError, VeilmineError
from veilmine.net.messages import Message, encode
from veilmine.vault import calls, grants
from veilmine.vault.calls import Admit, Annotate, Answer, Call, Close, Match, Words
from veilmine.vault.forms import digest, seal_to
from veilmine.vault.grants import Agreement, Grant, Proposal
from veilmine.vault.seal import Upload
from veilmine.vault.shelf import Log, Shelf, no_log
from veilmine.vault.unify import Unifier


def box_identity(name: str, bits: int = 3072) -> Identity:
    key = PrivateKey.generate(bits)
    return generate(name, paillier=key.public.to_bytes(), paillier_secret=key.to_bytes())


class Ledger(Message, frozen=True):
    secret: bytes | None
    """Behind the job's pseudonyms and tokens. None once the job is closed."""
    steps: dict[str, bytes]
    """The hash of each call that was taken."""


@dataclass(frozen=True)
class _Admitted:
    id: str
    expires: int
    members: list[str]


class Box:
    def __init__(
        self,
        me: Identity,
        agreement: Agreement,
        state: Path | None = None,
        log: Log = no_log,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._me, self._agreement, self._log, self._clock = me, agreement, log, clock
        self._key = PrivateKey.from_bytes(me.paillier_secret or b"")
        self._ledgers = Shelf(Ledger, state and state / "jobs")
        self._job: _Admitted | None = None
        self._unifier: Unifier | None = None

    def answer(self, call: Call) -> Answer:
        if isinstance(call, Admit):
            return self._admit(call)
        job, unifier = self._job, self._unifier
        if job is None or unifier is None:
            raise RefusedError("The box has no granted job in hand.")
        if isinstance(call, Close):
            self._close(job, "closed")
            return calls.Done()
        if self._clock() >= job.expires:
            raise RefusedError("A grant expired while the job ran. Propose it again.")
        if isinstance(call, Annotate):
            notes = unifier.private_notes.items()
            return calls.Notes(unifier.notes(), self._sealed({m: Words(n) for m, n in notes}))
        if isinstance(call, Match):
            return self._confidentially(job, lambda: unifier.match(call))
        self._once(job.id, f"column {call.column}", call)
        return self._confidentially(job, lambda: unifier.combine(call))

    def _admit(self, call: Admit) -> Answer:
        self._job = self._unifier = None
        agreement, name = self._agreement, grants.job_id(call.proposal)
        gp = grants.group_key(call.proposal, call.grants, agreement, self._clock())
        proposal = call.proposal.claimed(Proposal)
        granted = [(source.owner, source.upload) for source in proposal.sources]
        if [(signed.signer, signed.hash) for signed in call.uploads] != granted:
            raise RefusedError("These are not the tables that the members granted.")
        if not len(call.headers) == len(call.grants) == len(granted):
            raise PeerError("The box takes one grant and one header for each member.")
        for signed in call.uploads:
            signed.verified(Upload, agreement.owners)
        job, terms = grants.read_terms(proposal, self._me)
        grants.check_policy(call.proposal, job, agreement, self._me.name)
        secret = self._once(name, "admit", call)
        self._log("vault job admitted", job=name, members=proposal.members)
        expires = min(signed.claimed(Grant).expires for signed in call.grants)
        self._job = _Admitted(name, expires, proposal.members)

        def plan() -> calls.Plan:
            self._unifier = Unifier(self._key, call, job, terms, gp, secret)
            return self._unifier.plan()

        return self._confidentially(self._job, plan)

    def _once(self, job: str, step: str, call: Call) -> bytes:
        """Notes a step on disk before it is taken, and returns the job's secret."""
        ledger = self._ledgers.get(job) or Ledger(secrets.token_bytes(32), {})
        asked = digest(encode(call))
        if ledger.secret is None:
            raise RefusedError(f"The grants for job {job} are used up. Propose it again.")
        if step not in ledger.steps:
            self._ledgers[job] = Ledger(ledger.secret, ledger.steps | {step: asked})
        elif ledger.steps[step] != asked:
            self._log("vault call refused", job=job, step=step)
            raise RefusedError(f"The box takes the step '{step}' of job {job} only once.")
        return ledger.secret

    def _close(self, job: _Admitted, how: str) -> None:
        self._ledgers[job.id] = Ledger(None, {})
        self._job = self._unifier = None
        self._log(f"vault job {how}", job=job.id)

    def _confidentially(self, job: _Admitted, work: Callable[[], Answer]) -> Answer:
        """An error met among the values may quote them, so it goes to the members alone."""
        try:
            return work()
        except VeilmineError as error:
            self._close(job, "stopped")
            reason = Words([str(error)], error.status)
            return calls.Stopped(self._sealed(dict.fromkeys(job.members, reason)))

    def _sealed(self, words: dict[str, Words]) -> dict[str, bytes]:
        owners = self._agreement.owners
        return {name: seal_to(owners[name], calls.WORDS, each) for name, each in words.items()}
