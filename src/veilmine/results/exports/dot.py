"""Graphviz's DOT: the whole tree, or the first rules as a graph of their items."""

from collections.abc import Iterator

from veilmine.results import nodes, words
from veilmine.results.exports import drawing
from veilmine.results.patterns import Patterns
from veilmine.results.tree import Tree


def export(result: Patterns | Tree) -> bytes:
    lines = [
        "rankdir=LR",
        'graph [fontname="Helvetica"]',
        f'node [fontname="Helvetica", shape=box, style=rounded, color="{drawing.LINE}"]',
        f'edge [fontname="Helvetica", color="{drawing.MUTED}"]',
        *(_tree(result) if isinstance(result, Tree) else _patterns(result)),
    ]
    return ("digraph veilmine {\n" + "".join(f"  {line};\n" for line in lines) + "}\n").encode()


def _quoted(*lines: str) -> str:
    """Graphviz reads backslashes and entities in a label, and refuses a very long one."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    safe = [words.shortened(words.visible(line), 1000).translate(escapes) for line in lines if line]
    return '"' + "\\n".join(safe) + '"'


def _tree(tree: Tree) -> Iterator[str]:
    colours = drawing.class_colours(tree.classes)
    for place, step in enumerate(nodes.walk(tree.found)):
        node = step.node
        if node.column is None:
            look = f'style="rounded,filled", fillcolor="{colours[node.label]}40"'
            yield f"n{place} [label={_quoted(node.label, words.evidence(node))}, {look}]"
        else:
            yield f"n{place} [label={_quoted(node.column)}]"
        if step.depth:
            yield f"n{step.parent} -> n{place} [label={_quoted(step.test)}]"


def _patterns(result: Patterns) -> Iterator[str]:
    marks = drawing.marks(result)
    labels = dict.fromkeys(label for mark in marks for label in mark.left + mark.right)
    names = {label: f"item{place}" for place, label in enumerate(labels)}
    yield f"label={_quoted(drawing.caption(result))}"
    yield from (f"{name} [label={_quoted(label)}]" for label, name in names.items())
    for place, mark in enumerate(marks):
        look = f'shape=point, width={0.08 + 0.2 * mark.size:.2f}, color="{mark.colour}"'
        yield f"row{place} [{look}, style=filled, tooltip={_quoted(mark.title)}]"
        yield from (f"{names[label]} -> row{place} [arrowhead=none]" for label in mark.left)
        yield from (f"row{place} -> {names[label]}" for label in mark.right)
