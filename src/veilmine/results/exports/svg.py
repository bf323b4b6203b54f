"""SVG, laid out here: the whole tree, or the first rules between their items."""

from collections.abc import Iterable
from statistics import mean

from veilmine.results import nodes, words
from veilmine.results.exports import drawing
from veilmine.results.exports.drawing import INK, LINE, MUTED, Mark, escape
from veilmine.results.patterns import Patterns
from veilmine.results.tree import Tree

_MARGIN = 12
_LONGEST = 48
_LETTER = 7.4
"""A generous width for a letter at 13 pixels, since we cannot measure the reader's font."""


def export(result: Patterns | Tree) -> bytes:
    return (picture(result) + "\n").encode()


def picture(result: Patterns | Tree) -> str:
    width, height, shapes = _tree(result) if isinstance(result, Tree) else _patterns(result)
    width, height = round(width + 2 * _MARGIN), round(height + 2 * _MARGIN)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'viewBox="{-_MARGIN} {-_MARGIN} {width} {height}" fill="{INK}" font-size="13" '
        f'font-family="Helvetica, Arial, sans-serif" aria-label="{escape(words.headline(result))}">'
        f'\n<rect x="{-_MARGIN}" y="{-_MARGIN}" width="{width}" height="{height}" fill="#fff"/>\n'
        + "\n".join(shapes)
        + "\n</svg>"
    )


def _span(texts: Iterable[str]) -> float:
    shown = (words.visible(words.shortened(text, _LONGEST)) for text in texts)
    return _LETTER * max(map(words.breadth, shown), default=0)


def _text(x: float, y: float, text: str, look: str = "") -> str:
    shown = words.shortened(text, _LONGEST)
    whole = f"<title>{escape(text)}</title>" if shown != text else ""
    return f'<text x="{x:.1f}" y="{y + 4.5:.1f}" {look}>{escape(shown)}{whole}</text>'


def _curve(x: float, y: float, to_x: float, to_y: float, colour: str) -> str:
    middle = (x + to_x) / 2
    return (
        f'<path d="M{x:.1f} {y:.1f}C{middle:.1f} {y:.1f} {middle:.1f} {to_y:.1f} '
        f'{to_x:.1f} {to_y:.1f}" fill="none" stroke="{colour}" stroke-width="1.4"/>'
    )


def _tree(tree: Tree) -> tuple[float, float, list[str]]:
    """Left to right, with one leaf a row, so that long labels and wide splits stay readable."""
    box, row, gap = 42, 50, 44
    steps, colours = nodes.walk(tree.found), drawing.class_colours(tree.classes)
    texts = [(step.condition or tree.target, words.answer(step.node)) for step in steps]
    widths = [0.0] * (max(step.depth for step in steps) + 1)
    for step, lines in zip(steps, texts, strict=True):
        widths[step.depth] = max(widths[step.depth], _span(lines) + 26)
    xs = [sum(widths[:depth]) + gap * depth for depth in range(len(widths))]

    leaves = [place for place, step in enumerate(steps) if step.node.column is None]
    below = {place: [row * number + box / 2] for number, place in enumerate(leaves)}
    ys = [0.0] * len(steps)
    for place in reversed(range(len(steps))):
        ends = below.get(place, [box / 2])
        ys[place] = (ends[0] + ends[-1]) / 2
        below.setdefault(steps[place].parent, []).append(ys[place])

    shapes = []
    for step, y, (condition, answer) in zip(steps, ys, texts, strict=True):
        x, colour, leaf = xs[step.depth], colours[step.node.label], step.node.column is None
        if step.depth:
            shapes.append(_curve(x - gap, ys[step.parent], x, y, LINE))
        look = f'fill="{colour}" fill-opacity=".14" stroke="{colour}"'
        look = look if leaf else f'fill="#fff" stroke="{LINE}"'
        shapes += [
            f'<rect x="{x:.1f}" y="{y - box / 2:.1f}" width="{widths[step.depth]:.1f}" '
            f'height="{box}" rx="7" {look}/>',
            _text(x + 10, y - 9, condition),
            _text(x + 10, y + 9, answer, 'font-weight="bold"' if leaf else f'fill="{MUTED}"'),
        ]
    return xs[-1] + widths[-1], row * (len(leaves) - 1) + box, shapes


def _patterns(result: Patterns) -> tuple[float, float, list[str]]:
    """Three columns: the items on the left of a rule, the rules, and the items on the right."""
    top, row, reach = 26, 22, 110
    marks = sorted(drawing.marks(result), key=lambda mark: mark.right)  # fewer crossings
    left, right = _by_height([m.left for m in marks]), _by_height([m.right for m in marks])
    height = row * max(len(marks), len(left), len(right))

    def spread(labels: list[str] | list[Mark]) -> list[float]:
        return [top + height * (place + 0.5) / len(labels) for place in range(len(labels))]

    left_x = _span(left) + 8
    middle_x, right_x = left_x + reach, left_x + 2 * reach
    left_y = dict(zip(left, spread(left), strict=True))
    right_y = dict(zip(right, spread(right), strict=True))
    shapes = [_text(left_x - 8, y, label, 'text-anchor="end"') for label, y in left_y.items()]
    shapes += [_text(right_x + 8, y, label) for label, y in right_y.items()]
    if right:
        look = f'fill="{MUTED}" font-size="11" font-weight="bold"'
        shapes += [_text(left_x - 8, 8, "IF", look + ' text-anchor="end"')]
        shapes += [_text(right_x + 8, 8, "THEN", look)]
    for mark, y in zip(marks, spread(marks), strict=True):
        shapes += [
            f'<g class="mark"><title>{escape(mark.title)}</title><g opacity=".55">',
            *(_curve(left_x, left_y[label], middle_x, y, mark.colour) for label in mark.left),
            *(_curve(middle_x, y, right_x, right_y[label], mark.colour) for label in mark.right),
            f'</g><circle cx="{middle_x:.1f}" cy="{y:.1f}" r="{max(9 * mark.size, 3):.1f}" '
            f'fill="{mark.colour}"/></g>',
        ]
    caption, foot = drawing.caption(result), top + height + 22
    shapes.append(f'<text y="{foot}" fill="{MUTED}" font-size="12">{caption}</text>')
    width = right_x + 8 + _span(right) if right else middle_x + 10
    return max(width, 6.2 * len(caption)), foot, shapes


def _by_height(sides: list[tuple[str, ...]]) -> list[str]:
    """Labels in the order of the average place of the rows that hold them."""
    places: dict[str, list[int]] = {}
    for place, side in enumerate(sides):
        for label in side:
            places.setdefault(label, []).append(place)
    return sorted(places, key=lambda label: mean(places[label]))
