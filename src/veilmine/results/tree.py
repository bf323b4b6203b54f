"""A decision tree."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from veilmine.arrays import Array
from veilmine.mining.outcome import Evaluation, FoundTree
from veilmine.results import nodes
from veilmine.results.base import Result, canonical, pandas
from veilmine.results.run import Run

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Path(NamedTuple):
    """A leaf as a rule. What the result withholds is None."""

    conditions: tuple[str, ...]
    prediction: str
    rows: int | None
    confidence: float | None


class Tree(Result):
    """A decision tree. A `frame` is a pandas or Polars frame, or the path of a table."""

    found: FoundTree

    def __init__(self, found: FoundTree, run: Run) -> None:
        self.found, self.run = found, run

    @property
    def target(self) -> str:
        return self.found.target

    @property
    def classes(self) -> list[str]:
        return self.found.classes

    @property
    def columns(self) -> list[str]:
        """The target, and the columns that prediction needs."""
        return [self.target, *nodes.split_columns(self.found.root)]

    def class_numbers(self, frame: Any) -> Array:
        """Each row's predicted class, as an index into `classes`."""
        from veilmine.results.predict import route

        number = {name: place for place, name in enumerate(self.classes)}
        ends, places = route(self.found, frame)
        return np.array([number[node.label] for node in ends], np.intp).take(places)

    def predict(self, frame: Any) -> Array:
        """Each row's predicted class, as an array of strings."""
        return np.array(self.classes, object).take(self.class_numbers(frame))

    def predict_proba(self, frame: Any) -> Array:
        """A column for each of `classes`. A node that states no proportions gives 0 and 1."""
        from veilmine.results.predict import route

        ends, places = route(self.found, frame)
        table = np.zeros((len(ends), len(self.classes)))
        for row, node in zip(table, ends, strict=True):
            parts = nodes.proportions(node)
            parts = parts if any(parts.values()) else {node.label: 1}
            row[:] = [parts.get(name, 0) for name in self.classes]
        return (table / table.sum(axis=1, keepdims=True)).take(places, axis=0)

    def evaluate(self, frame: Any, *, positive: str | None = None) -> Evaluation:
        """Scores the tree on the rows that have a target.

        `positive` defaults to the job's, or else to the smaller of two classes, as in a holdout.
        """
        from veilmine.results.evaluate import evaluate

        chosen = self.run.job.get("positive") if positive is None else positive
        if chosen is None and len(self.classes) == 2:
            [chosen] = set(self.classes) - {self.found.root.label}
        return evaluate(self, frame, None if chosen is None else str(chosen))

    def paths(self) -> list[Path]:
        """A rule for each leaf."""
        paths: list[Path] = []
        trail: list[str] = []
        for step in nodes.walk(self.found):
            trail[step.depth :] = [step.condition]
            if (leaf := step.node).column is None:
                confidence = nodes.proportions(leaf).get(leaf.label)
                paths.append(Path(tuple(trail[1:]), leaf.label, nodes.rows(leaf), confidence))
        return paths

    def importances(self) -> dict[str, float]:
        """Each column's part of the information gained. Empty unless counts are known."""
        return nodes.importances(self.found)

    def _path_columns(self) -> dict[str, list[Any]]:
        columns = zip(Path._fields, zip(*self.paths(), strict=True), strict=True)
        return {name: list(cells) for name, cells in columns if set(cells) != {None}}

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        columns = self._path_columns()
        columns["conditions"] = list(map(list, columns["conditions"]))
        return pl.DataFrame(columns, schema_overrides={"conditions": pl.List(pl.String)})

    def to_pandas(self) -> "pd.DataFrame":
        return pandas().DataFrame(self._path_columns())

    def _content(self) -> Iterator[bytes]:
        yield b"tree"
        # Read back first, so that an edge held as 1 and loaded as 1.0 is one edge.
        yield canonical(msgspec.json.decode(canonical(self.found), type=FoundTree))
