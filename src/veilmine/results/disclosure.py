"""Who could see what in a run, in plain words."""

from veilmine.results.run import Run
from veilmine.results.words import several

_HOLDS = {
    "patterns": "only the patterns, with no count or proportion",
    "rounded": "the patterns, with proportions rounded down and no count",
    "exact": "the patterns and their pooled counts",
}
_BLIND_HELPER = (
    "how many questions were asked, roughly how many labels each site has, and which sites hold "
    "each reported label; but no label and no count"
)
_SITES = (
    "the result, its own records, the common labels and bin edges, and roughly how many labels "
    "there are in all"
)


def holds(run: Run) -> str:
    floor = f" Nothing that covers fewer than {run.min_rows:,} rows is reported."
    return f"The result holds {_HOLDS[run.reveal]}.{floor if run.min_rows > 1 else ''}"


def views(run: Run) -> dict[str, str]:
    """What each party could see."""
    if run.protocol == "pooled":
        return {"Whoever ran it": "every record: a pooled run has no privacy"}
    if run.protocol == "vault":
        return {
            "The stores": "the sizes of sealed tables",
            "The coordinator and workers": "which cells of a column are equal, the order of "
            "bands, which records overlap, and counts; but no value",
            "The box": "each column's values and how often they occur, but no row",
            "Each member": "the tree and its own records",
        }
    seen = {"Each site": _SITES, "The helper": _BLIND_HELPER}
    if run.protocol == "paillier" and run.job.get("helper"):
        seen[f"{run.job['helper']}, as helper"] = "every pooled count, however small"
    elif run.protocol == "paillier":
        seen["The helper"] = (
            "pooled counts without their names, roughly how many labels each site has, and which "
            "sites hold each reported label; but no label, and no single site's count"
        )
    elif run.protocol == "fdm":
        seen["Each site"] += "; also which candidates are frequent at some site"
        seen["The lead"] = "also the pooled count of every such candidate, however small"
    elif run.protocol != "shares":
        return {}
    if run.job.get("linked"):
        seen["The helper"] += ". It also saw how many records the sites have in common, but no id"
    return seen


def one_line(run: Run) -> str:
    """The same for a terminal."""
    helper = run.job.get("helper")
    sites = "each site saw the result and no other's record"
    seen = {
        "shares": f"{sites}; the helper saw sizes, but no label or count",
        "paillier": f"{sites}; {helper} saw every pooled count"
        if helper
        else f"{sites}; the helper saw pooled counts without their names",
        "fdm": f"{sites}; the lead saw the pooled counts of candidates that are frequent somewhere",
        "vault": "the cloud saw which cells are equal but no value; the box, values but no row",
        "pooled": "no privacy, since all the records were counted together",
    }.get(run.protocol, "what each party saw is not recorded")
    who = f" of {several(len(run.sites), 'site')}" if run.sites else ""
    kind = "Rehearsal" if run.rehearsal else "Run"
    return f"{kind}{who} ({run.protocol}, reveal {run.reveal}): {seen}."
