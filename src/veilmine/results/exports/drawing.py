"""What the pictures and pages share: colours, escaping, and which rows are drawn."""

import html
from typing import Any, NamedTuple

from veilmine.results import words
from veilmine.results.patterns import Patterns

INK, MUTED, LINE, ACCENT = "#1c2530", "#5d6b7a", "#c3ccd6", "#0f6f7f"
CLASS_COLOURS = ("#2f7fb8", "#e08214", "#3a9d6e", "#b8508f", "#7a68c4", "#b59b16", "#cf4f45")
LIFT_COLOURS = ("#8ec9c5", "#5aaebb", "#3d8ab3", "#4462a8", "#5a3a93", "#6d1466")
"""From the lowest lift to the highest, and from light to dark, so that it prints in grey."""
DRAWN = 20


def escape(text: str) -> str:
    """Text for an element or a quoted attribute of HTML or SVG."""
    return html.escape(words.visible(text))


def class_colours(classes: list[str]) -> dict[str, str]:
    return {name: CLASS_COLOURS[place % len(CLASS_COLOURS)] for place, name in enumerate(classes)}


class Mark(NamedTuple):
    """A rule or an itemset, as a dot between its labels."""

    left: tuple[str, ...]
    right: tuple[str, ...]
    size: float
    """From 0 to 1; its square is in proportion to the support."""
    colour: str
    title: str


def marks(result: Patterns) -> list[Mark]:
    rows = result.head(DRAWN)
    most = max((row.get("support", 1) for row in rows), default=1)
    lifts = [row["lift"] for row in rows if "lift" in row]

    def colour(row: dict[str, Any]) -> str:
        if not lifts or max(lifts) == min(lifts):
            return ACCENT
        part = (row["lift"] - min(lifts)) / (max(lifts) - min(lifts))
        return LIFT_COLOURS[round(part * (len(LIFT_COLOURS) - 1))]

    return [
        Mark(
            row.get("antecedents") or row["itemsets"],
            row.get("consequents", ()),
            (row.get("support", 0.4) / most) ** 0.5,
            colour(row),
            words.sentence(row, result.run.reveal == "exact"),
        )
        for row in rows
    ]


def caption(result: Patterns) -> str:
    shown, measures = min(len(result), DRAWN), result.measures()
    part = f"The first {shown} of " if shown < len(result) else ""
    key = " Larger: more support." * ("support" in measures)
    key += " Darker: more lift." * ("lift" in measures)
    return f"{part}{words.several(len(result), words.noun(result))}.{key if shown else ''}"
