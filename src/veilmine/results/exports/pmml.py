"""PMML 4.4: a TreeModel, or an AssociationModel."""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.sax.saxutils import quoteattr

import numpy as np

from veilmine.labels import MISSING
from veilmine.mining.outcome import Node
from veilmine.results import nodes, sets, words
from veilmine.results.patterns import Patterns, Rules
from veilmine.results.tree import Tree

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MISSING = sorted({*MISSING, *map(str.upper, MISSING), "NaN", "Null"})


def export(result: Patterns | Tree) -> bytes:
    about = words.headline(result)
    if isinstance(result, Patterns) and result.run.reveal != "exact":
        about += ". Counts are withheld, and each support and confidence is only a lower bound"
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">',
        f"<Header description={_quoted(about + '.')}>",
        '<Application name="veilmine"/></Header>',
        *(_tree(result) if isinstance(result, Tree) else _patterns(result)),
        "</PMML>\n",
    ]
    return "\n".join(lines).encode()


def _quoted(text: str) -> str:
    return quoteattr(_NOT_XML.sub(lambda match: words.visible(match[0]), text))


def _field(name: str, labels: list[str] | None, missing: list[str]) -> str:
    kind = '"continuous" dataType="double"' if labels is None else '"categorical" dataType="string"'
    values = [f"<Value value={_quoted(label)}/>" for label in labels or ()]
    values += [f'<Value value={_quoted(text)} property="missing"/>' for text in missing]
    return f"<DataField name={_quoted(name)} optype={kind}>{''.join(values)}</DataField>"


def _tree(tree: Tree) -> Iterator[str]:
    known = nodes.known_labels(tree.found)
    columns = nodes.split_columns(tree.found.root)
    yield f'<DataDictionary numberOfFields="{len(columns) + 1}">'
    yield _field(tree.target, tree.classes, [])
    # No label is listed as valid, since a scorer may then take an unseen one for missing.
    yield from (_field(column, [] if column in known else None, _MISSING) for column in columns)
    yield "</DataDictionary>"
    # A row that no child takes stays with its node, as in our own prediction.
    yield (
        '<TreeModel functionName="classification" algorithmName="ID3" '
        'missingValueStrategy="none" noTrueChildStrategy="returnLastPrediction">'
    )
    yield f'<MiningSchema><MiningField name={_quoted(tree.target)} usageType="target"/>'
    for column in columns:
        treatment = "asIs" if column in known else "asMissing"
        yield f'<MiningField name={_quoted(column)} invalidValueTreatment="{treatment}"/>'
    yield "</MiningSchema>"
    yield from _node(tree.found.root, "<True/>", known)
    yield "</TreeModel>"


def _node(node: Node, predicate: str, known: dict[str, list[str]]) -> Iterator[str]:
    rows = nodes.rows(node)
    yield f"<Node score={_quoted(node.label)}" + (f' recordCount="{rows}">' if rows else ">")
    yield predicate
    for name, count in (node.counts or {}).items():
        yield f'<ScoreDistribution value={_quoted(name)} recordCount="{count}"/>'
    for test, child in _branches(node, known):
        yield from _node(child, test, known)
    yield "</Node>"


def _branches(node: Node, known: dict[str, list[str]]) -> Iterator[tuple[str, Node]]:
    column, branches = node.column or "", node.branches or {}

    def test(operator: str, value: object = None) -> str:
        operand = "" if value is None else f" value={_quoted(str(value))}"
        return f'<SimplePredicate field={_quoted(column)} operator="{operator}"{operand}/>'

    if node.missing is not None:
        yield test("isMissing"), node.missing
    for label, child in branches.items():
        if node.threshold is None:
            yield test("equal", label), child
        else:
            yield test("lessOrEqual" if label == "<=" else "greaterThan", node.threshold), child
    if node.other is not None and node.threshold is None:
        # The first true child wins, so known labels with no branch are caught before `other`.
        same = Node(node.label, counts=node.counts)
        yield from ((test("equal", one), same) for one in known[column] if one not in branches)
        yield test("isNotMissing"), node.other


def _patterns(result: Patterns) -> Iterator[str]:
    """PMML requires every measure. Where one is withheld, the job's threshold bounds it."""
    found, rules = result.itemsets, len(result) if isinstance(result, Rules) else 0
    measures = result.measures() if len(result) else {}
    least = {
        name: words.threshold(result, f"min_{name}") or float(min(measures.get(name, [0])))
        for name in ("support", "confidence")
    }
    references = [f'<ItemRef itemRef="{place}"/>' for place in range(len(found.labels))]
    itemsets = sets.tuples(replace(found, labels=references))
    yield (
        '<DataDictionary numberOfFields="2">'
        + "".join(_field(name, [], []) for name in ("basket", "item"))
        + "</DataDictionary>\n"
        f'<AssociationModel functionName="associationRules" algorithmName="Apriori" '
        f'numberOfTransactions="{found.rows or 0}" minimumSupport="{least["support"]}" '
        f'minimumConfidence="{least["confidence"]}" numberOfItems="{len(found.labels)}" '
        f'numberOfItemsets="{len(itemsets)}" numberOfRules="{rules}">\n'
        '<MiningSchema><MiningField name="basket" usageType="group"/>'
        '<MiningField name="item"/></MiningSchema>'
    )
    yield from (f'<Item id="{n}" value={_quoted(label)}/>' for n, label in enumerate(found.labels))
    supports = None if found.supports is None else found.supports.tolist()
    for number, items in enumerate(itemsets):
        support = "" if supports is None else f' support="{supports[number]}"'
        yield f'<Itemset id="{number}"{support}>{"".join(items)}</Itemset>'
    if rules:
        bounds = {name: np.full(rules, value) for name, value in least.items()}
        columns = dict(zip(("antecedent", "consequent"), result.sides().values(), strict=True))
        columns |= bounds | {name: measures[name] for name in measures if name != "count"}
        template = "<AssociationRule " + " ".join(f'{name}="{{}}"' for name in columns) + "/>"
        order = result.order()
        yield from map(template.format, *(column[order].tolist() for column in columns.values()))
    yield "</AssociationModel>"
