"""The shape of a result's JSON."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from veilmine.mining.outcome import Evaluation, Feature, Node
from veilmine.options import ROW_LIMIT

FORMAT = 1

Labels = Annotated[tuple[str, ...], Meta(min_length=1)]
Count = Annotated[int, Meta(ge=1, le=ROW_LIMIT)]


class Itemset(Struct, omit_defaults=True, gc=False):
    items: Labels
    count: Count | None = None
    support: Annotated[float, Meta(gt=0, le=1)] | None = None


class Rule(Struct, omit_defaults=True, gc=False):
    antecedent: Labels
    consequent: Labels
    count: Count | None = None
    support: float | None = None
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    lift: float | None = None


class Document(Struct, omit_defaults=True):
    """A tree has a `root`, rules have `rules` and their `itemsets`, and itemsets only those."""

    format: int
    rows: Count | None = None
    itemsets: list[Itemset] | None = None
    rules: list[Rule] | None = None
    target: str | None = None
    classes: list[str] | None = None
    features: list[Feature] | None = None
    root: Node | None = None
    evaluation: Evaluation | None = None
    run: dict[str, Any] | None = None
