"""Holding a job to a policy."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, Literal

import msgspec

from veilmine.errors import InputError, RefusedError
from veilmine.options import REVEALS, AnyJob, build, flag
from veilmine.options.policy import Policy

SHOWS = {
    "shares": "",
    "paillier": "Under it the hub also sees the pooled counts, without their names. ",
    "fdm": "Under it the sites also see which itemsets are large at some site, and the first "
    "site sees their pooled counts, however small. ",
    "vault": "Under it the cloud sees which cells are equal and which records overlap. ",
}
_HOLDS = {"patterns": "no measure", "rounded": "rounded measures", "exact": "pooled counts"}


def check_asker(policy: Policy, asker: str, site: str) -> None:
    if policy.askers and asker not in policy.askers:
        raise RefusedError(f"Site {site} refuses: it takes no job from {asker}.")


def check_job(policy: Policy, job: AnyJob, site: str) -> None:
    """Raises `RefusedError`, naming the site and the reason, unless the job is allowed."""
    if reason := _objection(policy, job):
        raise RefusedError(f"Site {site} refuses: {reason}")


def _objection(policy: Policy, job: AnyJob) -> str | None:
    if job.protocol == "pooled":
        return "--protocol pooled has no privacy, and is for rehearsals only."
    if job.protocol not in policy.protocols:
        return (
            f"it does not allow --protocol {job.protocol}. {SHOWS[job.protocol]}"
            f"Use {' or '.join(policy.protocols)}, or have it added to the protocols allowed."
        )
    if REVEALS.index(job.reveal) > REVEALS.index(policy.reveal):
        return (
            f"--reveal {job.reveal} shows {_HOLDS[job.reveal]}, "
            f"and it allows at most --reveal {policy.reveal}."
        )
    if job.min_rows < policy.min_rows:
        return f"it needs --min-rows {policy.min_rows} or more, not {job.min_rows}."
    for name in ("max_rows", "max_results"):
        if getattr(job, name, 0) > getattr(policy, name):
            return f"it allows {flag(name)} up to {getattr(policy, name):,}."
    return None if job.reveal == "exact" else _too_precise(policy, job)


def _too_precise(policy: Policy, job: AnyJob) -> str | None:
    # Every number counts, so that an option added later is limited too. A public constant
    # cannot be varied from job to job, and so shows nothing.
    for field in msgspec.structs.fields(job):
        value = getattr(job, field.name)
        fixed = field.name == "key_bits" or (field.name, value) == ("max_rows", policy.max_rows)
        if isinstance(value, int | Fraction) and not fixed and value != two_digits(value):
            return (
                f"below --reveal exact, {flag(field.name)} may have two significant digits at "
                f"most, or a few jobs would find exact counts. Try {float(two_digits(value)):g}."
            )
    return None


def two_digits(value: int | Fraction, way: Literal["down", "up"] = "down") -> Fraction:
    """`value` rounded to two significant digits."""
    if value <= 0:
        return Fraction(value)
    unit = Fraction(1)
    while value >= 100 * unit:
        unit *= 10
    while value < 10 * unit:
        unit /= 10
    return (value // unit if way == "down" else -(-value // unit)) * unit


def strictest(policies: Iterable[Policy]) -> Policy:
    """The limits on a job that satisfy all of `policies`. Protocols and askers are the first's."""
    policies = list(policies)
    return msgspec.structs.replace(
        policies[0],
        reveal=min((policy.reveal for policy in policies), key=REVEALS.index),
        min_rows=max(policy.min_rows for policy in policies),
        max_rows=min(policy.max_rows for policy in policies),
        max_results=min(policy.max_results for policy in policies),
    )


def tightened(agreed: Policy, own: Mapping[str, Any]) -> Policy:
    """A site's policy: the consortium's, and the site's `own` options where those are stricter."""
    given = {name: value for name, value in own.items() if value is not None}
    mine = build(Policy, msgspec.structs.asdict(agreed) | given)
    protocols = tuple(name for name in mine.protocols if name in agreed.protocols)
    askers = tuple(name for name in mine.askers if name in (agreed.askers or mine.askers))
    if not protocols or (mine.askers and not askers):
        raise InputError(
            "This site's --protocols or --askers leave nothing that the consortium file allows."
        )
    return msgspec.structs.replace(strictest([mine, agreed]), protocols=protocols, askers=askers)
