"""JSON: the one format that holds a whole result, and that loads again."""

from itertools import repeat
from typing import Any

import msgspec

from veilmine.results import sets
from veilmine.results.base import Result
from veilmine.results.document import FORMAT, Document, Itemset, Rule
from veilmine.results.patterns import Itemsets, Patterns, Rules
from veilmine.results.tree import Tree


def export(result: Result) -> bytes:
    document = Document(FORMAT, run=msgspec.to_builtins(result.run))
    if isinstance(result, Tree):
        document = msgspec.structs.replace(document, **msgspec.structs.asdict(result.found))
    elif isinstance(result, Rules):
        itemsets = Itemsets(result.itemsets, msgspec.structs.replace(result.run, job={}))
        document.rows, document.itemsets = result.itemsets.rows, _entries(itemsets, Itemset)
        document.rules = _entries(result, Rule)
    elif isinstance(result, Itemsets):
        document.rows, document.itemsets = result.found.rows, _entries(result, Itemset)
    return msgspec.json.encode(document) + b"\n"


def _entries(result: Patterns, entry: type[Itemset | Rule]) -> list[Any]:
    rows, measures = result.order(), result.measures()
    sides = list(result.columns(sets.tuples, rows).values())
    numbers = [
        measures[name][rows].tolist() if name in measures else repeat(None)
        for name in entry.__struct_fields__[len(sides) :]
    ]
    return list(map(entry, *sides, *numbers))
