"""An owner's side of all five phases. It keeps nothing between commands but its key."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from veilmine.consortium.identity import Identity
from veilmine.crypto.paillier import PublicKey
from veilmine.data.dataset import Table
from veilmine.errors import (
    InputError,
    PeerError,
    RefusedError,
    VeilmineError,
    did_you_mean,
)
from veilmine.mining.survey import silent
from veilmine.net.messages import M
from veilmine.options import TreeJob
from veilmine.results import Tree
from veilmine.runs.mine import describe_run
from veilmine.vault import calls, grants, opening, requests
from veilmine.vault.calls import Done, Words
from veilmine.vault.catalogue import no_table, source_of
from veilmine.vault.forms import Signed, digest, seal_to, unpack, unseal
from veilmine.vault.grants import DAY, Agreement, Grant, Proposal, Source
from veilmine.vault.opening import Partials, SealedTree
from veilmine.vault.requests import Reply, Request, Status
from veilmine.vault.seal import TABLE_NAME, OwnTable, Upload, seal
from veilmine.vault.shelf import Log, no_log

MAIN = "main"
"""The name of a table that was given none."""
GRANT_DAYS = 14
_PARTIALS = "vault partial decryption"


@dataclass(frozen=True)
class OwnJob:
    """A job as one of its members reads it."""

    status: Status
    proposal: Proposal
    job: TreeJob
    terms: grants.Terms
    failure: VeilmineError | None
    """Why it ended without a tree."""

    @property
    def id(self) -> str:
        return grants.job_id(self.status.proposal)

    @property
    def awaited(self) -> list[str]:
        """The members whose grant, or whose partial decryption, is still to come."""
        done = self.status.opened if self.status.stage == "mined" else self.status.grants
        return [member for member in self.proposal.members if member not in done]


class Owner:
    def __init__(
        self,
        me: Identity,
        agreement: Agreement,
        ask: Callable[[Request], Reply],
        log: Log = no_log,
        charge: Callable[[], None] = lambda: None,
    ) -> None:
        self.me, self.agreement = me, agreement
        self._send, self._log, self._charge = ask, log, charge

    def _ask(self, request: Request, expected: type[M]) -> M:
        if not isinstance(reply := self._send(request), expected):
            raise PeerError("The coordinator answered out of turn.")
        return reply

    @cached_property
    def _box_key(self) -> PublicKey:
        return PublicKey.from_bytes(self.agreement.box.paillier or b"", "The box")

    def upload(
        self,
        table: Table,
        name: str = MAIN,
        *,
        id_column: str = "id",
        filters: tuple[str, ...] = (),
        replace: bool = False,
        file: str = "",
    ) -> int:
        """Returns the bytes sent, once every piece is in two stores. `file` is for the log."""
        if not re.match(TABLE_NAME, name):
            raise InputError(f"{name!r} cannot name a table. Use letters, digits and hyphens.")
        signed, pieces = seal(table, name, self.me, self._box_key, id_column, filters)
        self._ask(requests.Begin(signed, replace), Done)
        for piece in pieces:
            self._ask(requests.Piece(signed.hash, piece), Done)
        self._ask(requests.Commit(signed.hash), Done)
        self._log("vault table uploaded", table=name, upload=signed.hash.hex(), file=file)
        return sum(map(len, pieces))

    def tables(self) -> requests.Tables:
        return self._ask(requests.ListTables(), requests.Tables)

    def read(self, name: str = MAIN) -> OwnTable:
        own = {signed.claimed(Upload).table: signed for signed in self.tables().own}
        if name not in own:
            raise no_table(self.me.name, name, list(own))
        try:
            upload = own[name].verified(Upload, {self.me.name: self.me.member})
        except RefusedError:
            raise RefusedError(
                f"{self.me.name}/{name} was altered, or sealed with an earlier key. "
                "Use `veilmine vault replace` or `delete`."
            ) from None
        source = source_of(own[name])

        def fetch(piece: bytes) -> bytes:
            return self._ask(requests.Fetch(source, piece), requests.Piece).data

        return OwnTable(upload, self.me, fetch)

    def delete(self, name: str) -> None:
        self._ask(requests.Delete(name), Done)
        self._log("vault table deleted", table=name)

    def sources(self, wanted: Sequence[tuple[str, str]]) -> list[Source]:
        """The present uploads, by owner and table."""
        every, found = self.tables().every, []
        for owner, table in wanted:
            if owner not in self.agreement.owners:
                hint = did_you_mean(owner, self.agreement.owners)
                raise InputError(f"No owner is named {owner!r}.{hint}")
            held = {source.table: source for source in every if source.owner == owner}
            if table not in held:
                raise no_table(owner, table, list(held))
            found.append(held[table])
        return found

    def propose(self, sources: Sequence[Source], job: TreeJob, days: float = GRANT_DAYS) -> str:
        """Proposes the job and grants it. Returns its id."""
        if len({source.linked for source in sources}) > 1:
            lacking = next(source.owner for source in sources if not source.linked)
            raise InputError(
                f"{lacking}'s table has no ids, so it cannot be matched with those that do. "
                "It must run `veilmine vault replace` with --id-column."
            )
        proposal = grants.propose(self.me, self.agreement, sources, job)
        grants.check_proposal(proposal, self.agreement)
        self._ask(requests.Propose(proposal, self._granted(proposal, days)), Done)
        return grants.job_id(proposal)

    def grant(self, own: OwnJob, days: float = GRANT_DAYS) -> None:
        """Does nothing if this member has granted the job already."""
        if own.failure:
            raise own.failure
        if self.me.name not in own.status.grants:
            grants.check_proposal(own.status.proposal, self.agreement)
            self._ask(requests.Give(own.id, self._granted(own.status.proposal, days)), Done)

    def _granted(self, signed: Signed, days: float) -> Signed:
        """A grant, once the job is within the policy and has been charged to the budget."""
        if not 0 < days <= 366:
            raise InputError(f"--days cannot be {days:g}. A grant lasts up to 366 days.")
        proposal, agreed = signed.claimed(Proposal), self.agreement.agreed
        job, terms = grants.read_terms(proposal, self.me)
        grants.check_policy(signed, job, self.agreement, self.me.name)
        if (terms.declared, terms.forbid) != (agreed.declared, agreed.forbid):
            raise RefusedError("This job's agreed labels or forbidden columns are not the file's.")
        (source,) = (source for source in proposal.sources if source.owner == self.me.name)
        if source not in map(source_of, self.tables().own):
            raise RefusedError(f"This job does not name {self.me.name}'s table as it is now.")
        self._charge()
        self._log(
            "vault job granted",
            job=grants.job_id(signed),
            members=proposal.members,
            upload=source.upload.hex(),
            options=describe_run(job, [], []).job,
        )
        return grants.grant(self.me, signed, time.time() + days * DAY)

    def decline(self, job: str) -> None:
        self._ask(requests.Decline(job), Done)
        self._log("vault job declined", job=job)

    def statuses(self) -> list[Status]:
        return self._ask(requests.ListJobs(), requests.Jobs).jobs

    def job(self, job: str) -> OwnJob:
        found = self._ask(requests.ListJobs(job), requests.Jobs).jobs
        if [grants.job_id(status.proposal) for status in found] != [job]:
            raise PeerError(f"The coordinator sent something other than job {job}.")
        return self.understand(found[0])

    def understand(self, status: Status) -> OwnJob:
        if status.stage == "mined":  # this member checked it on granting, under the keys of then
            if self._own_grant(status).proposal != status.proposal.hash:
                raise PeerError("The coordinator sent a grant for another job.")
            proposal = status.proposal.claimed(Proposal)
        else:
            proposal = status.proposal.verified(Proposal, self.agreement.owners)
        failure = None
        if status.stage == "ended":
            why = Words([status.why], RefusedError.status)
            if status.sealed_why is not None:
                why = unseal(self.me, calls.WORDS, status.sealed_why, Words)
            job = grants.job_id(status.proposal)
            failure = replace(why, lines=[f"Job {job} has ended.", *why.lines]).error()
        return OwnJob(status, proposal, *grants.read_terms(proposal, self.me), failure)

    def open(self, own: OwnJob, tell: Callable[[str], None] = silent) -> Tree | None:
        """Gives this member's partial decryption. Returns the tree, if the others have too."""
        if own.failure:
            raise own.failure
        me, proposal = self.me, own.status.proposal.hash
        mined = self._ask(requests.FetchTree(own.id), requests.Mined)
        sealed: SealedTree = unpack(mined.tree, SealedTree, "The coordinator")
        secret = grants.share_secret(me, proposal, self._own_grant(own.status).salt)
        mine = Partials(proposal, digest(mined.tree), opening.partials(sealed, secret))
        then, now = own.proposal.keys, self.agreement.owners
        others = [name for name in own.proposal.members if name != me.name]
        for name in others:
            if name not in mined.partials and (name not in now or now[name].signing != then[name]):
                raise RefusedError(
                    f"{name} left the consortium or changed its key before it released this "
                    "tree, which cannot now be opened. Propose the job again."
                )
        if me.name not in own.status.opened:
            signed = Signed.by(me, mine)
            self._log("vault tree opened", job=own.id, tree=mine.tree.hex())
            copies = {n: seal_to(now[n], _PARTIALS, signed) if n in now else b"" for n in others}
            self._ask(requests.Share(own.id, copies), Done)
        if not mined.partials.keys() >= set(others):
            return None

        by_member = {me.name: mine.elements}
        for name in others:
            signed = unseal(me, _PARTIALS, mined.partials[name], Signed)
            theirs = signed.verified_by(Partials, name, then[name])
            if replace(theirs, elements=mine.elements) != mine:
                raise PeerError(f"The coordinator showed {name} another tree.")
            by_member[name] = theirs.elements
        found, notes = opening.open_tree(sealed, by_member, own.job.reveal)
        for note in unseal(me, calls.WORDS, sealed.notes.private.get(me.name, b""), Words).lines:
            tell(note)
        run = describe_run(own.job, own.proposal.members, notes)
        run.rehearsal, run.consortium, run.job_id = False, own.proposal.consortium, own.id
        tree = Tree(found, run)
        self._log("vault tree read", job=own.id, result=tree.digest().hex())
        return tree

    def _own_grant(self, status: Status) -> Grant:
        try:
            return status.grants[self.me.name].verified(Grant, {self.me.name: self.me.member})
        except (KeyError, RefusedError):
            raise RefusedError(
                f"This job was not granted with {self.me.name}'s present key, which cannot read it."
            ) from None
