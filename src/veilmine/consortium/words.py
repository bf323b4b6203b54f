"""Jobs, limits and the state of a consortium, in plain words."""

import shlex
from collections.abc import Mapping
from fractions import Fraction

import msgspec

from veilmine.consortium.letters import Listed, Terms
from veilmine.consortium.policy import SHOWS, strictest
from veilmine.consortium.roster import Consortium
from veilmine.errors import VeilmineError
from veilmine.labels import fold
from veilmine.net.endpoints import printable
from veilmine.options import AnyJob, ItemsetsJob, TreeJob, decode_job, flag
from veilmine.options.policy import Policy

REVEALED = {
    "patterns": "which patterns pass, or the tree's splits and labels, and no count or share",
    "rounded": "the patterns or the tree, with their shares of the pooled rows, rounded",
    "exact": "the patterns or the tree, with their exact counts over all sites together",
}


def command(text: str) -> str:
    """A job's text as it would be typed. Nothing in it is left out."""
    try:
        job = decode_job(text.encode())
    except VeilmineError:
        return "(a malformed job)"
    words = [job.task]
    for field in msgspec.structs.fields(job):
        value = getattr(job, field.name)
        if value == field.default and field.name not in ("reveal", "min_rows"):
            continue
        if isinstance(value, dict):
            value = tuple(f"{key}={entry}" for key, entry in value.items())
        for entry in value if isinstance(value, tuple) else [value]:
            words += [flag(field.name)] if entry is True else [flag(field.name), _shown(entry)]
    return " ".join(printable(shlex.quote(word)) for word in words)


def _shown(value: object) -> str:
    return f"{float(value):.10g}" if isinstance(value, Fraction) else str(value)


def explain(job: AnyJob) -> list[str]:
    """What a job asks, for somebody who must approve it."""
    if isinstance(job, TreeJob):
        asks = f"a decision tree that predicts the column {job.target!r} from the others"
    else:
        asks = "the sets of items that occur together"
        asks += "" if isinstance(job, ItemsetsJob) else ", and the rules between them"
        if job.min_support is not None:
            asks += f", in at least {_shown(job.min_support * 100)}% of all sites' rows"
        elif job.min_count is not None:
            asks += f", in at least {job.min_count:,} of all sites' rows"
        else:
            asks += f": the {job.top:,} commonest"
    lines = [
        f"It asks for {asks}.",
        f"It uses the data set {job.data!r}." if job.data else "It uses this site's main data set.",
        f"The asker and every site learn {REVEALED[job.reveal]}.",
        f"Nothing is reported that covers fewer than {job.min_rows:,} pooled rows.",
    ]
    if job.linked:
        lines.append("It matches records by id. Every party learns roughly how many overlap.")
    if job.protocol != "shares":
        lines.append(f"It uses the protocol {job.protocol}. {SHOWS[job.protocol]}".strip())
    if job.helper is not None:
        lines.append(f"Site {job.helper!r} plays helper, and sees every total, however small.")
    return lines


def limits(policy: Policy) -> str:
    askers = f"; asked by {', '.join(policy.askers)}" if policy.askers else ""
    return printable(
        f"reveal {policy.reveal}; min rows {policy.min_rows}; "
        f"protocols {', '.join(policy.protocols)}{askers}"
    )


def listing(jobs: list[Listed]) -> list[str]:
    lines = [f"{each.job}  {each.time}  {each.stage:9}  {each.command}" for each in jobs]
    return list(map(printable, lines)) or ["You have asked for no job yet."]


def status(consortium: Consortium, sites: Mapping[str, Terms | str]) -> list[str]:
    lines = [f"Consortium {consortium.fingerprint}", f"The hub is online at {consortium.url}", ""]
    width = max(map(len, sites))
    for name, terms in sites.items():
        if isinstance(terms, Terms):
            asks = "; its operator approves each job" * terms.asks
            unread = [data for data, offer in terms.offers.items() if offer.kind == "unreadable"]
            asks += printable(f"; cannot read {', '.join(unread)}") * bool(unread)
            terms = f"online; {terms.runs_left:,} runs left; {limits(terms.policy)}{asks}"
        lines.append(f"{name:{width}}  {terms}")
    known = [terms for terms in sites.values() if isinstance(terms, Terms)]
    if not known:
        return lines
    who = "All sites" if len(known) == len(sites) else "The sites that answered"
    policy = strictest([consortium.policy, *(terms.policy for terms in known)])
    shared = [p for p in policy.protocols if all(p in terms.policy.protocols for terms in known)]
    allowed = f"reveal {policy.reveal}; min rows {policy.min_rows}; protocols "
    lines += ["", f"{who} allow: {allowed}{', '.join(shared) or 'none'}", f"{who} offer:"]
    names = [name for name in known[0].offers if all(name in terms.offers for terms in known)]
    return lines + ([_offered(name, known) for name in names] or ["  no data set in common"])


def _offered(name: str, known: list[Terms]) -> str:
    offers = [terms.offers[name] for terms in known]
    said = [" or ".join(dict.fromkeys(offer.kind for offer in offers))]
    held = [set(map(fold, offer.columns)) for offer in offers if offer.columns]
    every = {fold(column): column for offer in offers for column in offer.columns}
    common = [column for key, column in every.items() if all(key in keys for keys in held)]
    if held:
        said.append(f"columns {', '.join(common) or 'none'}")
    if all(offer.linked for offer in offers):
        said.append("can be linked by id")
        if others := [column for column in every.values() if column not in common]:
            said[-1] += f", which adds {', '.join(others)}"
    return printable(f"  {name}: {'; '.join(said)}")
