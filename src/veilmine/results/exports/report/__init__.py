"""The HTML report: one file that fetches nothing, and that still reads with scripts off."""

import base64
import hashlib
from importlib.resources import files

from veilmine.results import disclosure, words
from veilmine.results.exports.markup import Html, tag
from veilmine.results.exports.report import account, patterns, tree
from veilmine.results.patterns import Patterns
from veilmine.results.tree import Tree


def export(result: Patterns | Tree) -> bytes:
    if isinstance(result, Tree):
        kind, sections, script = "Decision tree", tree.sections(result), _asset("tree.js")
    else:
        kind = "Association rules" if words.noun(result) == "rule" else "Frequent itemsets"
        sections, script = patterns.sections(result), _asset("patterns.js", "scatter.js")
    # The browser then runs our script alone, and fetches nothing, whatever a label may hold.
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{allowed}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{words.headline(result)} · veilmine"),
        tag("style", _asset("report.css")),
    )
    run = result.run
    sites = [words.several(len(run.sites), "site")] if run.sites else []
    badges = [*sites, f"protocol: {run.protocol}", f"reveal: {run.reveal}"]
    badges += ["rehearsal"] * run.rehearsal
    header = tag(
        "header",
        tag("p.kind", kind),
        tag("h1", words.headline(result)),
        tag("p", disclosure.holds(run)),
        tag("p", *(tag("span.badge", badge) for badge in badges)),
    )
    notes = [tag("p.note", note) for note in (words.hint(result), *run.notes) if note]
    body = tag(
        "body",
        header,
        tag("main", *notes, *sections, account.section(result)),
        tag("footer", "Made by veilmine."),
        tag("script", script, type="module"),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n".encode()


def _asset(*names: str) -> Html:
    return Html("\n".join((files(__name__) / name).read_text("utf-8") for name in names))
