"""Commands on a saved result: predict, evaluate and show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from veilmine.cli import output
from veilmine.cli.output import Format, Outputs
from veilmine.cli.parameters import with_options
from veilmine.errors import InputError
from veilmine.options import Reading, build, flag
from veilmine.options.filters import Filters
from veilmine.options.reading import MEANING

if TYPE_CHECKING:
    import polars as pl

    from veilmine.results import Tree

app = typer.Typer()

TreeFile = Annotated[Path, typer.Argument(metavar="TREE.json", help="A saved tree.")]
TableFile = Annotated[str, typer.Argument(metavar="FILE", help="A table with the tree's columns.")]
_reading = with_options(
    Reading, only=("columns", "encoding", "separator", "skip_lines", "sheet", "query", *MEANING)
)


def _inputs(
    tree: Path, file: str, options: dict[str, Any]
) -> "tuple[Tree, pl.DataFrame, pl.DataFrame]":
    """The tree, and the table both as it was written and as training would have read it."""
    from veilmine.data.readers import understand
    from veilmine.results import Tree, load

    result, reading = load(tree), build(Reading, options)
    if not isinstance(result, Tree):
        raise InputError(f"{tree} is not a tree. Save one with: veilmine tree ... -o tree.json")
    return result, *understand(file, reading, result.columns)


@app.command()
@_reading
def predict(tree: TreeFile, file: TableFile, **options: Any) -> None:
    """Print a table's rows as CSV, each with the tree's prediction.

    Example: veilmine predict tree.json patients.csv > scored.csv
    """
    import polars as pl

    from veilmine.results.exports.csv import with_predictions

    result, written, frame = _inputs(tree, file, options)
    predictions = pl.Series(result.classes).gather(result.class_numbers(frame))
    output.write(with_predictions(written, predictions))


@app.command()
@_reading
def evaluate(
    tree: TreeFile,
    file: TableFile,
    *,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class for sensitivity and specificity.")
    ] = None,
    format: Annotated[str, typer.Option(metavar="FORMAT", help="text or json.")] = "text",
    **options: Any,
) -> None:
    """Score a tree on a table that has the true classes.

    Example: veilmine evaluate tree.json heldout.csv --positive yes
    """
    import msgspec

    from veilmine.results import text

    if format not in ("text", "json"):
        raise InputError(f"--format cannot be {format!r}. Use text or json.")
    result, _, frame = _inputs(tree, file, options)
    score = result.evaluate(frame, positive=positive)
    output.write(text.evaluation(score) if format == "text" else msgspec.json.encode(score) + b"\n")


@app.command()
@with_options(Filters)
def show(
    result: Annotated[Path, typer.Argument(metavar="RESULT.json", help="A saved result.")],
    *,
    format: Format = "text",
    outputs: Outputs = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only the result.")] = False,
    **options: Any,
) -> None:
    """Filter, sort and export a saved result. No site is asked anything.

    Example: veilmine show rules.json --consequent insulin --min-lift 2 -o report.html
    """
    from veilmine.results import Itemsets, Rules, load

    output.check(format, outputs, [result])
    loaded = load(result)
    if isinstance(loaded, Itemsets | Rules):
        loaded = loaded.filter(**options)
    elif given := [name for name, value in options.items() if value]:
        raise InputError(f"{flag(given[0])} is for itemsets and rules, and {result} is a tree.")
    output.emit(loaded, format, outputs, quiet)
