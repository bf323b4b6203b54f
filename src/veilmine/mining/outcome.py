"""What the miners find, as plain arrays and nodes. A measure that is withheld is None."""

from dataclasses import dataclass

from msgspec import Struct

from veilmine.arrays import Array


@dataclass(frozen=True)
class FoundItemsets:
    """Itemsets, numbered from the shortest up, and in lexical order within a length."""

    labels: list[str]
    """The frequent items as most sites spell them, sorted by their folded form."""
    levels: list[Array]
    """`levels[k - 1]` has one row of k ascending indexes into `labels` for each k-itemset."""
    rows: int | None = None
    """The pooled number of baskets, at `exact`, unless it is below `min_rows`."""
    counts: Array | None = None
    """At `exact`."""
    supports: Array | None = None
    """At `rounded` and `exact`."""


@dataclass(frozen=True)
class FoundRules:
    """Rules, as the numbers of three itemsets: antecedent, consequent and their union."""

    itemsets: FoundItemsets
    whole: Array
    antecedent: Array
    consequent: Array
    confidences: Array | None = None
    """At `rounded` and `exact`."""


class Feature(Struct, omit_defaults=True):
    """A column that the tree could use: its labels, or its bin edges."""

    name: str
    labels: list[str] | None = None
    edges: list[float] | None = None


class Node(Struct, omit_defaults=True):
    """A tree's node. A row whose branch is absent takes this node's label.

    A numeric split has a `threshold` and the branches `<=` and `>`; text in it is missing. In a
    category split, a value that is not among the feature's labels goes to `other`.
    """

    label: str
    column: str | None = None
    threshold: int | float | None = None
    counts: dict[str, int] | None = None
    proportions: dict[str, float] | None = None
    branches: "dict[str, Node] | None" = None
    missing: "Node | None" = None
    other: "Node | None" = None


class Evaluation(Struct, omit_defaults=True):
    """A tree's score on rows that it did not learn from."""

    rows: int | None = None
    accuracy: float | None = None
    baseline: float | None = None
    """The accuracy of always answering the largest class."""
    positive: str | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    confusion: dict[str, dict[str, int]] | None = None
    """Rows by true class, then by predicted class."""


class FoundTree(Struct, omit_defaults=True):
    target: str
    classes: list[str]
    """Sorted by their folded form."""
    features: list[Feature]
    root: Node
    evaluation: Evaluation | None = None
