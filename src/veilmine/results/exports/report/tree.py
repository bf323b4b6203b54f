"""The report's sections for a tree."""

from veilmine.mining.outcome import Evaluation
from veilmine.results import nodes, words
from veilmine.results.exports.drawing import class_colours
from veilmine.results.exports.markup import Html, bars, card, joined, table, tag
from veilmine.results.tree import Tree

_UNFOLDED = 60


def sections(tree: Tree) -> list[Html]:
    cards = []
    if tree.found.evaluation is not None:
        cards.append(_evaluation(tree.found.evaluation))
    if weights := words.weightiest(tree, 12):
        parts = bars({column: (part, f"{part:.0%}") for column, part in weights.items()})
        key = tag("p.aside", "Each column's part of the information gained, by the counts below.")
        cards.append(card("Columns that matter", key, parts))
    about = (
        "Follow the conditions that a row meets: the last label is its prediction. "
        "A row that meets none of a split's conditions keeps the label above them."
    )
    buttons = tag(
        "div.controls",
        tag("button", "Unfold all", id="unfold"),
        tag("button", "Fold all", id="fold"),
        hidden="",
    )
    folding = card("The tree", tag("p.aside", about), buttons, tag("div.tree", _folding(tree)))
    return [tag("div.pair", *cards), folding]


def _evaluation(evaluation: Evaluation) -> Html:
    scores = words.scores(evaluation).items()
    tiles = (tag("div", tag("strong", value), name) for name, value in scores)
    rows = "rows" if evaluation.rows is None else words.several(evaluation.rows, "row")
    parts = [tag("p.aside", f"On {rows} that it did not learn from."), tag("div.tiles", *tiles)]
    if evaluation.confusion:
        parts.append(tag("div.scroll", table(words.confusion_rows(evaluation.confusion), 1)))
    return card("How well it predicts", *parts)


def _folding(tree: Tree) -> Html:
    steps, colours = nodes.walk(tree.found), class_colours(tree.classes)
    unfolded = nodes.depth_that_fits(steps, _UNFOLDED)
    below: dict[int, list[Html]] = {}
    for place, step in reversed(list(enumerate(steps))):
        line = _line(step, colours)
        if step.node.column is None:
            element = tag("div.leaf", line)
        else:
            branches = tag("div.branches", *reversed(below.pop(place, [])))
            is_open = "" if step.depth < unfolded else None
            element = tag("details", tag("summary", line), branches, open=is_open)
        below.setdefault(step.parent, []).append(element)
    return below[-1][0]


def _line(step: nodes.Step, colours: dict[str, str]) -> Html:
    node = step.node
    mix = [
        tag("i", style=f"width:{part:.1%};background:{colours[name]}", title=f"{name}: {part:.0%}")
        for name, part in nodes.proportions(node).items()
        if part
    ]
    parts = [
        tag("span.test", f"{step.column} ", tag("b", step.test or "All rows")),
        tag("span.class", node.label, style=f"--class:{colours[node.label]}"),
    ]
    if mix:
        parts.append(tag("span.evidence", words.evidence(node), tag("span.mix", *mix)))
    return joined(parts)
