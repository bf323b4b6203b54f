"""The report's account of who took part, who could see what, and who signed."""

from veilmine.results import disclosure, words
from veilmine.results.base import Result
from veilmine.results.exports.markup import Html, card, facts, joined, tag


def section(result: Result) -> Html:
    run = result.run
    setting = (
        "This was a rehearsal: one person held every site's file on one machine. The protocol "
        "ran as it would between the sites."
        if run.rehearsal and run.protocol != "pooled"
        else ""
    )
    caveat = (
        "This holds while every party follows the protocol, and the helper or the cloud does not "
        "conspire with a site. The result is itself a disclosure: a site can set it against its "
        "own records."
        if run.protocol != "pooled"
        else ""
    )
    views = {
        party: f"{seen[0].upper()}{seen[1:]}." for party, seen in disclosure.views(run).items()
    }
    columns = tag(
        "div.pair",
        tag(
            "div",
            tag("h3", "Who could see what"),
            facts({**views, "You": disclosure.holds(run)}),
            tag("p.aside", caveat),
        ),
        tag("div", tag("h3", "The job"), facts(_job(result))),
    )
    return card("How this was made", tag("p.aside", setting), columns, _signatures(result))


def _job(result: Result) -> dict[str, str]:
    run = result.run
    entries = {"Sites": ", ".join(run.sites)}
    for name, value in run.job.items():
        if name not in ("task", "protocol", "reveal"):
            entries[name.replace("_", " ").capitalize()] = _option(result, name, value)
    if run.rounds:
        sent = sum(run.bytes_sent.values()) / 1000
        entries["Work"] = f"{run.seconds:,.2f} s, {run.rounds:,} round trips, {sent:,.0f} kB sent"
    entries |= {"Consortium": run.consortium or "", "Job": run.job_id or ""}
    return {name: value for name, value in entries.items() if value}


def _option(result: Result, name: str, value: object) -> str:
    if isinstance(value, list | tuple):
        return words.listed(tuple(map(str, value)))
    if isinstance(value, dict):
        return ", ".join(f"{key}: {entry}" for key, entry in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name in ("min_support", "min_confidence", "cutoff", "holdout"):
        return words.percent(words.threshold(result, name) or 0, exact=False)
    if name in ("min_lift", "min_gain", "prune"):
        return f"{words.threshold(result, name) or 0:g}"
    return str(value)


def _signatures(result: Result) -> Html:
    signatures = result.run.signatures
    status = (
        "Each site below signed the result with this digest. This page only quotes the "
        "signatures: a site can check the result's JSON file with veilmine audit --result."
        if signatures
        else "No site has signed this result."
    )
    lines = {"Digest (SHA-256)": result.digest().hex(), **signatures}
    quoted = facts({name: tag("code", value) for name, value in lines.items()})
    return joined([tag("h3", "Signatures"), tag("p.aside", status), quoted])
