"""The headline chart: each private run beside its peers, on a scale of its own."""

from collections.abc import Sequence
from html import escape
from itertools import groupby

from benchmarks.measure import Measured
from benchmarks.table import show_measured, show_ratio

_WIDTH, _LEFT, _BARS = 760, 240, 320
_LINE, _GAP, _TOP = 20, 14, 66
# An image cannot tell the colour of the page around it, so these tones suit both white and black.
_OURS, _THEIRS, _TEXT = "#1f8f82", "#8c959f", "#737c87"


def _text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(words)}</text>'


def draw(headlines: Sequence[tuple[str, Measured, str, Measured]]) -> str:
    title = "Mining in private, against mining the pooled data in the clear"
    note = (
        "Three sites and the helper on one machine. Shorter is faster; each case has its own scale."
    )
    parts = [_text(0, 18, title, 'font-size="17" font-weight="600"'), _text(0, 40, note)]
    y = _TOP
    for work, group in groupby(headlines, key=lambda row: row[0]):
        rows = list(group)
        ours, peers = rows[0][1], [(peer, theirs) for _, _, peer, theirs in rows]
        fastest = min((theirs for _, theirs in peers), key=lambda theirs: theirs.seconds)
        longest = max(run.seconds for _, run in [("", ours), *peers])
        parts.append(_text(0, y + 12, work, 'font-weight="600"'))
        for name, run in [("veilmine", ours), *peers]:
            width = max(_BARS * run.seconds / longest, 2)
            colour, label, style = _THEIRS, f"{name}, {show_measured(run)}", ""
            if run is ours:
                label += f": {show_ratio(fastest.seconds / ours.seconds, fastest.capped)}"
                colour, style = _OURS, f'fill="{_OURS}" font-weight="600"'
            size = f'width="{width:.1f}" height="15"'
            parts.append(f'<rect x="{_LEFT}" y="{y}" {size} rx="2" fill="{colour}"/>')
            parts.append(_text(_LEFT + width + 7, y + 12, label, style))
            y += _LINE
        y += _GAP
    size = f'width="{_WIDTH}" height="{y - _GAP}" viewBox="0 0 {_WIDTH} {y - _GAP}"'
    font = f'font-family="system-ui, sans-serif" font-size="13" fill="{_TEXT}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>'
    return "\n".join([start, f"<title>{title}</title>", *parts, "</svg>\n"])
