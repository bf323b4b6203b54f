"""Results for a terminal. This is plain text, so a label can never act as markup."""

from veilmine.mining.outcome import Evaluation
from veilmine.results import disclosure, nodes, words
from veilmine.results.base import Result
from veilmine.results.patterns import Patterns
from veilmine.results.tree import Tree
from veilmine.results.words import breadth, visible

ROWS = 20
TREE_LINES = 60
_REST = "See them all with --format csv, or -o report.html."


def describe(result: Result, width: int = 100) -> str:
    """The result with its remarks."""
    return "\n".join([body(result, width), "", *remarks(result)])


def body(result: Result, width: int = 100) -> str:
    lines = [words.headline(result)]
    if isinstance(result, Patterns) and len(result):
        lines += ["", *_patterns(result, width)]
    elif isinstance(result, Tree):
        lines += ["", *_tree(result)]
        if weights := words.weightiest(result, 5):
            parts = ", ".join(f"{visible(column)} {part:.0%}" for column, part in weights.items())
            lines += ["", f"Importance: {parts}"]
        if result.found.evaluation is not None:
            lines += ["", evaluation(result.found.evaluation, "held-out row")]
    return "\n".join(lines)


def remarks(result: Result) -> list[str]:
    """A hint, the run's notes, and who could see what."""
    lines = [words.hint(result), *result.run.notes, disclosure.one_line(result.run)]
    return [visible(line) for line in lines if line]


def evaluation(score: Evaluation, noun: str = "row") -> str:
    lines = [f"On {noun + 's' if score.rows is None else words.several(score.rows, noun)}:"]
    lines += _table([[name, value] for name, value in words.scores(score).items()], 1, ruled=False)
    if score.confusion:
        lines += ["", *_table(words.confusion_rows(score.confusion), 1)]
    return "\n".join(lines)


def _patterns(result: Patterns, width: int) -> list[str]:
    lines = _table(words.first_rows(result, ROWS), len(result.sides()), width=width)
    if len(result) > ROWS:
        lines.append(f"  … and {len(result) - ROWS:,} more. {_REST}")
    return lines


def _tree(tree: Tree) -> list[str]:
    """As many whole levels as fit."""
    steps = nodes.walk(tree.found)
    deepest = nodes.depth_that_fits(steps, TREE_LINES)
    last_child = {step.parent: place for place, step in enumerate(steps)}
    lines: list[str] = []
    stems: list[str] = []
    for place, step in enumerate(steps):
        if step.depth > deepest:
            continue
        last = last_child[step.parent] == place
        del stems[max(step.depth - 1, 0) :]
        line = "".join(stems) + ("└─ " if last else "├─ ") + step.condition
        if step.depth:
            stems.append("   " if last else "│  ")
        else:
            line = "all rows"
        if step.node.column is None or step.depth in (0, deepest):
            line += f": {words.answer(step.node)}"
            line += " …" if step.depth and step.node.column is not None else ""
        lines.append(visible(line))
    if hidden := len(steps) - len(lines):
        lines.append(f"… and {words.several(hidden, 'deeper node')}. {_REST}")
    return lines


def _wrapped(text: str, most: int) -> list[str]:
    """Breaks between labels only, so that each can be searched for and copied."""
    lines: list[str] = []
    for part in text.replace(", ", ",\n").split("\n"):
        if lines and breadth(lines[-1]) + 1 + breadth(part) <= most:
            lines[-1] += " " + part
        else:
            lines.append(part)
    return lines


def _table(
    rows: list[list[str]], texts: int, *, width: int = 1000, ruled: bool = True
) -> list[str]:
    """The first `texts` columns are text, which wraps to fit `width`; the rest are numbers."""
    rows = [[visible(words.shortened(cell, 2000)) for cell in row] for row in rows]
    widths = [max(map(breadth, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + 2 * len(widths) > width and (widest := max(widths[:texts])) > 16:
        widths[widths.index(widest)] -= 1
    cells = [[_wrapped(*pair) for pair in zip(row, widths, strict=True)] for row in rows]
    widths = [
        max(breadth(line) for cell in column for line in cell)
        for column in zip(*cells, strict=True)
    ]
    if ruled:
        cells.insert(1, [["─" * size] for size in widths])
    lines = []
    for row in cells:
        for number in range(max(map(len, row))):
            line = ""
            for column, (cell, size) in enumerate(zip(row, widths, strict=True)):
                text = cell[number] if number < len(cell) else ""
                gap = " " * (size - breadth(text))
                line += "  " + (text + gap if column < texts else gap + text)
            lines.append(line.rstrip())
    return lines
