"""The report's sections for itemsets and rules."""

import msgspec
import numpy as np

from veilmine.mining.filters import lengths
from veilmine.results import sets, words
from veilmine.results.exports.drawing import LIFT_COLOURS
from veilmine.results.exports.markup import Html, bars, card, table, tag
from veilmine.results.exports.svg import picture
from veilmine.results.patterns import Patterns

_PAGE = 25
_MEANINGS = {
    "support": "Support is the part of all baskets that hold every item of the {noun}.",
    "confidence": "Confidence is how often the rule holds.",
    "lift": "Lift is how many times likelier the If items make the Then items; 1 is no link.",
}


def sections(result: Patterns) -> list[Html]:
    if not len(result):
        return []
    noun, measures = words.noun(result), result.measures()
    graph = card(f"The first {noun}s", tag("div.scroll.graph", Html(picture(result))))
    overview = _scatter() if "lift" in measures else _commonest(result)
    meanings = " ".join(text for name, text in _MEANINGS.items() if name in measures)
    if noun == "rule":
        meanings = f"Baskets with the If items often have the Then items too. {meanings}"
    if result.run.reveal == "rounded":
        meanings += " Each is rounded down" + (
            "; lift is an estimate." if "lift" in measures else "."
        )
    rows = table(words.first_rows(result, _PAGE), len(result.sides()), id="rows")
    shown = f"Showing {min(_PAGE, len(result))} of {len(result):,}"
    listing = card(
        f"All {noun}s",
        tag("p.aside", meanings.format(noun=noun)),
        _controls(result),
        tag("div.scroll", rows),
        tag(
            "div.foot",
            tag("span", shown, id="shown", role="status"),
            tag("button", "Show more", id="more", hidden=""),
        ),
        tag("script", _data(result), type="application/json", id="data"),
    )
    return [tag("div.pair", overview, graph), listing]


def _scatter() -> Html:
    ramp = tag("i", style=f"background:linear-gradient(90deg,{','.join(LIFT_COLOURS)})")
    return card(
        "Support and confidence",
        tag("canvas", id="scatter", role="img", aria_label="Support against confidence"),
        tag("p.legend", "Lift", tag("span", id="low"), ramp, tag("span", id="high")),
        tag("p.aside", "Each dot is a rule of the table. Point at one to read it.", id="pointed"),
        tag("noscript", tag("p.aside", "Open this file in a browser to see the chart.")),
    )


def _commonest(result: Patterns) -> Html:
    found, noun = result.itemsets, words.noun(result)
    uses = np.bincount(
        np.concatenate(list(result.sides().values())), minlength=sum(map(len, found.levels))
    )
    items = np.concatenate([level.ravel() for level in found.levels])
    counts = np.bincount(items, np.repeat(uses, lengths(found))).astype(int)
    first = [label for label in np.argsort(-counts, kind="stable")[:16] if counts[label]]
    parts = {found.labels[label]: (counts[label], f"{counts[label]:,}") for label in first}
    return card(f"Items in the most {noun}s", bars(parts))


def _controls(result: Patterns) -> Html:
    """Hidden until the script, which works them, has run."""
    search = tag(
        "input", type="search", id="search", placeholder="Search items", aria_label="Search"
    )
    fields = [search]
    if len(result.sides()) > 1:
        places = {"": "on either side", "0": "under If", "1": "under Then"}
        options = (tag("option", text, value=value) for value, text in places.items())
        fields.append(tag("select", *options, id="side", aria_label="Where to search"))
    for name in result.measures():
        if name != "count":
            box = tag("input", type="number", min=0, step="any", data_least=name)
            fields.append(
                tag("label", f"{words.heading(name)} ≥", box, "" if name == "lift" else "%")
            )
    return tag("div.controls", *fields, hidden="")


def _data(result: Patterns) -> Html:
    """Columns of numbers, in the order shown, and each itemset once."""
    order = result.order()
    used, numbers = sets.only(result.itemsets, *result.sides().values())
    with sets.collector_paused():
        data = {
            "labels": list(map(words.visible, used.labels)),
            "itemsets": [items for level in used.levels for items in level.tolist()],
            "sides": [numbers[side[order]].tolist() for side in result.sides().values()],
            "measures": {name: cells[order].tolist() for name, cells in result.measures().items()},
            "exact": result.run.reveal == "exact",
            "page": _PAGE,
            "colours": LIFT_COLOURS,
        }
    return Html(msgspec.json.encode(data).decode().replace("<", "\\u003c"))
