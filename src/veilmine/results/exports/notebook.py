"""How a result draws itself in a notebook: no script, and no style that could leak out."""

from veilmine.results import text, words
from veilmine.results.base import Result
from veilmine.results.exports.markup import Html, table, tag
from veilmine.results.exports.svg import picture
from veilmine.results.patterns import Patterns
from veilmine.results.tree import Tree


def fragment(result: Result) -> str:
    parts = [tag("p", tag("strong", words.headline(result)))]
    if isinstance(result, Tree):
        parts.append(tag("div", Html(picture(result)), style="max-height:40em;overflow:auto"))
        if (evaluation := result.found.evaluation) is not None:
            scores = words.scores(evaluation)
            parts.append(table([["On held-out rows", ""], *map(list, scores.items())], 1))
    elif isinstance(result, Patterns) and len(result):
        parts.append(table(words.first_rows(result, text.ROWS), len(result.sides())))
        if len(result) > text.ROWS:
            parts.append(tag("p", f"… and {len(result) - text.ROWS:,} more, in to_pandas()."))
    parts += [tag("p", tag("small", remark)) for remark in text.remarks(result)]
    # MathJax would take labels between two dollar signs for a formula.
    return str(tag("div.tex2jax_ignore.mathjax_ignore", *parts))
