"""Results made by plain Python, so that these tests do not lean on the miners."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np

from veilmine.labels import fold
from veilmine.mining.outcome import Evaluation, Feature, FoundItemsets, FoundRules, FoundTree, Node
from veilmine.results import Itemsets, Rules, Run, Tree

REVEALS = ["patterns", "rounded", "exact"]
HOSTILE = [
    "a, b",
    'say "hi"',
    "<script>alert(1)</script>",
    "=1+1",
    "é",
    "中文",
    "back\\N\\",
    "[red]x & y",
    "</title><img src=x onerror=alert(1)>",
]


def run(reveal="exact", **fields):
    return Run(protocol="shares", reveal=reveal, sites=["north", "south", "west"], **fields)


def baskets(seed=0, labels=("Apple", "bread", "Cheese", "dates", "eggs", "figs"), rows=60):
    draw = random.Random(seed)
    return [draw.sample(labels, draw.randint(1, min(len(labels), 5))) for _ in range(rows)]


def two_digits(part):
    scale = 1
    while part * scale < 10:
        scale *= 10
    return int(part * scale) / scale


def rules(data=None, reveal="exact", min_count=3, min_confidence=Fraction(3, 10)):
    data = baskets() if data is None else data
    labels = sorted({label for basket in data for label in basket}, key=fold)
    coded = [sorted(map(labels.index, basket)) for basket in data]
    counts = Counter(s for b in coded for k in range(1, len(b) + 1) for s in combinations(b, k))
    kept = sorted((s for s in counts if counts[s] >= min_count), key=lambda s: (len(s), s))
    number = {items: place for place, items in enumerate(kept)}
    exact, measured = reveal == "exact", reveal != "patterns"
    supports = [(float if exact else two_digits)(Fraction(counts[s], len(data))) for s in kept]
    found = FoundItemsets(
        labels,
        [
            np.array([s for s in kept if len(s) == k], np.int32)
            for k in range(1, max(map(len, kept), default=0) + 1)
        ],
        len(data) if exact and kept else None,
        np.array([counts[s] for s in kept], np.int64) if exact else None,
        np.array(supports) if measured else None,
    )
    sides, confidences = [], []
    for whole in kept:
        for left in (s for k in range(1, len(whole)) for s in combinations(whole, k)):
            if (part := Fraction(counts[whole], counts[left])) >= min_confidence:
                right = tuple(item for item in whole if item not in left)
                sides.append([number[whole], number[left], number[right]])
                confidences.append(float(part) if exact else int(part * 100) / 100)
    columns = np.array(sides, np.int64).reshape(-1, 3).T
    return Rules(
        FoundRules(found, *columns, np.array(confidences) if measured else None), run(reveal)
    )


def itemsets(data=None, reveal="exact", min_count=3):
    return Itemsets(rules(data, reveal, min_count).itemsets, run(reveal))


def tree(reveal="exact"):
    """Quinlan's weather, with a number, a left-out branch, and both spare branches."""

    def node(label, no, yes, **split):
        counts = {"no": no, "yes": yes}
        parts = {name: 100 * count // (no + yes) / 100 for name, count in counts.items()}
        return Node(
            label,
            counts=counts if reveal == "exact" else None,
            proportions=parts if reveal == "rounded" else None,
            **split,
        )

    sides = {"<=": node("yes", 0, 2), ">": node("no", 3, 0)}
    sunny = node(
        "no", 3, 3, column="humidity", threshold=75, branches=sides, missing=node("yes", 0, 1)
    )
    rain = node(
        "yes", 3, 3, column="wind", branches={"1": node("no", 2, 0)}, other=node("no", 1, 0)
    )
    branches = {"overcast": node("yes", 0, 4), "rain": rain, "Sunny": sunny}
    root = node("yes", 7, 10, column="outlook", branches=branches, missing=node("no", 1, 0))
    features = [
        Feature("outlook", labels=list(branches)),
        Feature("humidity", edges=[70, 75, 80.5]),
        Feature("wind", labels=["0", "1"]),
    ]
    confusion = {"no": {"no": 3, "yes": 1}, "yes": {"no": 1, "yes": 5}}
    evaluation = {
        "exact": Evaluation(10, 0.8, 0.6, "yes", 5 / 6, 0.75, confusion),
        "rounded": Evaluation(accuracy=0.8, baseline=0.6),
    }.get(reveal)
    return Tree(FoundTree("play", ["no", "yes"], features, root, evaluation), run(reveal))


def hostile_rules(reveal="exact"):
    return rules([[label, "plain"] for label in HOSTILE] * 3, reveal)


def hostile_tree():
    branches = {label: Node(label) for label in HOSTILE}
    root = Node("=1+1", HOSTILE[2], branches=branches)
    features = [Feature(HOSTILE[2], labels=HOSTILE)]
    return Tree(FoundTree("@target<b>", sorted(HOSTILE, key=fold), features, root), run("patterns"))


def every_kind():
    return [
        *(make(reveal=reveal) for make in (itemsets, rules, tree) for reveal in REVEALS),
        *(make(reveal=r, min_count=999) for make in (itemsets, rules) for r in REVEALS),
        Tree(FoundTree("play", ["yes"], [], Node("yes")), run("patterns")),
        hostile_rules(),
        hostile_tree(),
    ]
