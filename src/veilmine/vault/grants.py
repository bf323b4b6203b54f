"""Phase 3.1: a member proposes a job, and every member grants it.

A grant signs the proposal's hash. So it binds the members and their order, each upload down to its
last byte, and the job's text with its columns and merge rules, which the coordinator cannot read.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from veilmine.consortium.identity import Identity, Member
from veilmine.consortium.policy import check_asker, check_job
from veilmine.consortium.roster import SITE_LIMIT, Agreed, Consortium
from veilmine.crypto import elgamal
from veilmine.errors import InputError, RefusedError
from veilmine.labels import fold
from veilmine.net.messages import Message, encode
from veilmine.options import Declared, TreeJob, decode_job, encode_job, flag
from veilmine.options.policy import Policy
from veilmine.vault.forms import Signed, digest, pack, seal_to, secret_exponent, unseal
from veilmine.vault.seal import TableName, Time

DAY = 24 * 3600
_TERMS = "vault job"
_FOR_THE_COORDINATOR = (
    *("protocol", "reveal", "min_rows", "max_rows", "linked"),
    *("max_depth", "min_gain", "prune", "cutoff"),
)
_FOR_THE_BOX = ("target", "positive", "merge", "categorical", "ignore", "key_bits")
_INSTEAD = {
    "data": "Upload those rows as a table of their own, with --where and --name.",
    # Which linked records are kept back is a public function of their ids.
    "holdout": "Keep some rows out of your upload, and score them with `veilmine evaluate`.",
}


@dataclass(frozen=True)
class Agreement:
    """What the vault needs of the consortium file."""

    fingerprint: str
    owners: dict[str, Member]
    box: Member
    policy: Policy
    agreed: Agreed

    @classmethod
    def of(cls, consortium: Consortium) -> "Agreement":
        if consortium.box is None:
            raise InputError(
                "This consortium has no vault. "
                "Add one with `veilmine amend --vault-url URL --coordinator FILE --box FILE`."
            )
        if consortium.box.paillier is None:
            raise InputError(
                f"The box {consortium.box.name} has no Paillier key. Make its key with "
                "`veilmine vault keygen`, and put that in with `veilmine amend --box FILE`."
            )
        owners = {site.name: site for site in consortium.sites}
        agreed = consortium.agreed or Agreed()
        return cls(consortium.fingerprint, owners, consortium.box, consortium.policy, agreed)


class Source(Message, frozen=True):
    """A table as other owners may know it: without its size."""

    owner: str
    table: TableName
    upload: bytes
    linked: bool


class Terms(Message, frozen=True):
    """The part of a proposal that names columns and labels."""

    salt: bytes
    job: bytes
    declared: Declared
    forbid: tuple[str, ...]


class Proposal(Message, frozen=True):
    consortium: str
    created: Time
    sources: Annotated[list[Source], Meta(min_length=1, max_length=SITE_LIMIT)]
    terms_hash: bytes
    """So that the proposer cannot tell the members one job and the box another."""
    terms: dict[str, bytes]
    """Sealed to each member, and to the box."""
    keys: dict[str, bytes]
    """The members' signing keys, so that a released share outlives its giver's key."""

    @property
    def members(self) -> list[str]:
        return [source.owner for source in self.sources]


class Grant(Message, frozen=True):
    proposal: bytes
    expires: Time
    salt: bytes
    share: bytes
    """A fresh ElGamal key. The group key GP is the product of the members' shares."""
    proof: bytes


def job_id(proposal: Signed) -> str:
    return proposal.hash[:8].hex()


def date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def check_supported(job: TreeJob) -> None:
    """An option that the vault does not know would otherwise be ignored without a word."""
    plain = TreeJob(target=job.target)
    for name in sorted(set(job.__struct_fields__) - {*_FOR_THE_COORDINATOR, *_FOR_THE_BOX}):
        if getattr(job, name) != getattr(plain, name):
            mend = _INSTEAD.get(name, "Leave it out.")
            raise InputError(f"The vault does not take {flag(name)}. {mend}")


def numbers_of(job: TreeJob) -> TreeJob:
    """As much of a job as the coordinator needs to grow the tree."""
    numbers = {name: getattr(job, name) for name in _FOR_THE_COORDINATOR}
    return TreeJob(target="?", positive=None if job.positive is None else "?", **numbers)


def propose(me: Identity, agreement: Agreement, sources: Sequence[Source], job: TreeJob) -> Signed:
    check_supported(job)
    agreed = agreement.agreed
    terms = Terms(secrets.token_bytes(32), encode_job(job), agreed.declared, agreed.forbid)
    readers = [*(agreement.owners[source.owner] for source in sources), agreement.box]
    sealed = {reader.name: seal_to(reader, _TERMS, terms) for reader in readers}
    now, terms_hash = int(time.time()), digest(pack(terms))
    keys = {member.name: member.signing for member in readers[:-1]}
    proposal = Proposal(agreement.fingerprint, now, list(sources), terms_hash, sealed, keys)
    return Signed.by(me, proposal)


def check_proposal(signed: Signed, agreement: Agreement) -> Proposal:
    proposal = signed.verified(Proposal, agreement.owners)
    members = proposal.members
    keys = {name: owner.signing for name, owner in agreement.owners.items() if name in members}
    if (proposal.consortium, proposal.keys) != (agreement.fingerprint, keys):
        raise RefusedError("This job was proposed under another consortium file. Propose it again.")
    if signed.signer not in members or len(keys) != len(members):
        raise RefusedError("A job's members are different owners, and its proposer is among them.")
    return proposal


def read_terms(proposal: Proposal, me: Identity) -> tuple[TreeJob, Terms]:
    terms = unseal(me, _TERMS, proposal.terms.get(me.name, b""), Terms)
    job = decode_job(terms.job)
    if digest(pack(terms)) != proposal.terms_hash or not isinstance(job, TreeJob):
        raise RefusedError(f"{me.name}'s copy of this job is not the one that was proposed.")
    return job, terms


def check_policy(signed: Signed, job: TreeJob, agreement: Agreement, judge: str) -> None:
    check_supported(job)
    if job.protocol != "vault":
        raise RefusedError(f"The vault cannot run a job for --protocol {job.protocol}.")
    if not job.linked and any(source.linked for source in signed.claimed(Proposal).sources):
        raise RefusedError("Tables with ids are merged, or one person could count several times.")
    if fold(job.target) in map(fold, agreement.agreed.forbid):
        raise RefusedError("The consortium forbids that column. Choose another --target.")
    check_asker(agreement.policy, signed.signer, judge)
    check_job(agreement.policy, job, judge)


def grant(me: Identity, proposal: Signed, expires: float) -> Signed:
    salt = secrets.token_bytes(32)
    secret = share_secret(me, proposal.hash, salt)
    proof = elgamal.prove(secret, encode([proposal.hash, me.name]))
    return Signed.by(me, Grant(proposal.hash, int(expires), salt, elgamal.g_to(secret), proof))


def share_secret(me: Identity, proposal: bytes, salt: bytes) -> bytes:
    return secret_exponent(me, "key share", proposal + salt)


def check_grant(signed: Signed, proposal: Signed, agreement: Agreement, now: float) -> Grant:
    granted, member = signed.verified(Grant, agreement.owners), signed.signer
    if granted.proposal != proposal.hash:
        raise RefusedError(f"{member}'s grant is for another job. A grant serves one job.")
    if granted.expires <= now:
        raise RefusedError(
            f"{member}'s grant expired on {date(granted.expires)}. Propose the job again."
        )
    elgamal.check_proof(granted.share, granted.proof, encode([proposal.hash, member]), member)
    return granted


def group_key(
    proposal: Signed, grants: Sequence[Signed], agreement: Agreement, now: float
) -> bytes:
    """GP, once every member's grant is seen to hold."""
    by_member, shares = {signed.signer: signed for signed in grants}, []
    for member in check_proposal(proposal, agreement).members:
        if member not in by_member:
            raise RefusedError(f"{member}'s grant is missing. Every member must grant the job.")
        shares.append(check_grant(by_member[member], proposal, agreement, now).share)
    return elgamal.product(shares)
