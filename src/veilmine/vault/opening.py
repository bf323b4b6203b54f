"""Phase 5.1 (Algorithm 5): the tree opens only with every member's partial decryption."""

from collections.abc import Mapping, Sequence

import numpy as np

from veilmine.crypto import elgamal
from veilmine.data.cells import cell_key
from veilmine.errors import PartyError, PeerError
from veilmine.mining.id3 import Level
from veilmine.mining.nodes import name_nodes
from veilmine.mining.outcome import Feature, FoundTree
from veilmine.net.messages import Message, to_array
from veilmine.options import Reveal
from veilmine.protocols.gain import SplitRule
from veilmine.results.nodes import nodes
from veilmine.vault.calls import Column, Notes
from veilmine.vault.tokens import Content, Token, read_token


class FlatLevel(Message, frozen=True):
    labels: list[int]
    splits: list[int]
    measures: bytes


class UsedColumn(Message, frozen=True):
    name: Token
    labels: dict[int, Token]
    """By slot: a category column's labels, or the edges at which the tree splits."""


class SealedTree(Message, frozen=True):
    """Numbers, and the tree's own tokens. A column that no node splits on has none here."""

    rule: SplitRule
    levels: list[FlatLevel]
    target: UsedColumn
    columns: dict[int, UsedColumn]
    notes: Notes

    @property
    def tokens(self) -> list[Token]:
        used = (self.target, *self.columns.values())
        return [self.notes.common, *(t for c in used for t in (c.name, *c.labels.values()))]


class Partials(Message, frozen=True):
    """One member's (g**r)**s for each token. It signs these, and seals them to the others."""

    proposal: bytes
    tree: bytes
    """The hash of the sealed tree, so that members know they are opening the same one."""
    elements: list[bytes]


def seal_tree(
    levels: Sequence[Level], rule: SplitRule, target: Column, columns: list[Column], notes: Notes
) -> SealedTree:
    used: dict[int, UsedColumn] = {}
    for split in np.setdiff1d(np.concatenate([level.splits for level in levels]), -1):
        number, edge = int(rule.columns[split]), int(rule.edges[split])
        column = columns[number]
        labels = {edge: column.labels[edge]} if column.numeric else dict(enumerate(column.labels))
        used.setdefault(number, UsedColumn(column.name, {})).labels.update(labels)
    flat = [
        FlatLevel(each.labels.tolist(), each.splits.tolist(), each.measures.astype("<f8").tobytes())
        for each in levels
    ]
    classes = UsedColumn(target.name, dict(enumerate(target.labels)))
    return SealedTree(rule, flat, classes, used, notes)


def partials(tree: SealedTree, secret: bytes) -> list[bytes]:
    return [elgamal.raised(token.g_r, secret) for token in tree.tokens]


def open_tree(
    tree: SealedTree, by_member: Mapping[str, Sequence[bytes]], reveal: Reveal
) -> tuple[FoundTree, list[str]]:
    """The tree and the job's notes."""
    tokens = tree.tokens
    for member, elements in by_member.items():
        if len(elements) != len(tokens):
            raise PartyError(f"{member}'s share does not fit this tree. It must open it again.")
    shares = zip(*by_member.values(), strict=True)
    contents = dict(zip(tokens, map(read_token, tokens, shares), strict=True))
    try:
        return _named(tree, contents, reveal), list(contents[tree.notes.common].notes)
    except (IndexError, KeyError, ValueError):
        raise PeerError("The coordinator's tree is malformed. Propose the job again.") from None


def _named(tree: SealedTree, contents: Mapping[Token, Content], reveal: Reveal) -> FoundTree:
    classes = [contents[token].text for token in tree.target.labels.values()]
    features = [Feature("") for _ in tree.rule.sizes]
    for number, column in tree.columns.items():
        labels = {slot: contents[token] for slot, token in column.labels.items()}
        feature = features[number] = Feature(contents[column.name].text)
        if tree.rule.numeric[number]:
            feature.edges = [labels.get(slot, Content()).edge for slot in range(max(labels) + 1)]
        else:
            feature.labels = [label.text for label in labels.values()]
    levels = [
        Level(
            np.array(flat.labels),
            to_array(flat.measures, "<f8", (len(flat.labels), len(classes)), "The coordinator"),
            np.array(flat.splits),
        )
        for flat in tree.levels
    ]
    root = name_nodes(levels, tree.rule, features, classes, reveal)

    # The box shuffled each column's labels, and edges that no node uses were never opened.
    for number, column in tree.columns.items():
        if (feature := features[number]).labels is not None:
            feature.labels.sort(key=_in_order)
        else:
            feature.edges = sorted(contents[token].edge for token in column.labels.values())
    ranks = {f.name: {label: n for n, label in enumerate(f.labels)} for f in features if f.labels}
    for node in nodes(root):
        if node.branches and node.column in ranks:
            order = sorted(node.branches, key=ranks[node.column].__getitem__)
            node.branches = {label: node.branches[label] for label in order}
    used = [features[number] for number in sorted(tree.columns)]
    return FoundTree(contents[tree.target.name].text, classes, used, root)


def _in_order(label: str) -> str:
    return cell_key(label) or ""
