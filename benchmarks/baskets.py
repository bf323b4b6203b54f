"""Baskets to mine: public files, and seeded shapes unlike them."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from benchmarks.settings import public

Baskets = list[list[str]]
PUBLIC = {"chess": "70%", "mushroom": "10%", "retail": "0.1%", "T10I4D100K": "0.1%"}
SEEDED = {"long baskets": "4%", "100,000 items": "0.05%", "skewed sites": "0.2%"}
_QUICK = {"chess": "85%", "mushroom": "30%", "retail": "1%", "T10I4D100K": "1%"}
_QUICK |= {"long baskets": "8%", "100,000 items": "0.2%", "skewed sites": "0.5%"}


class Shop(NamedTuple):
    """A data set and its threshold. `quick` raises the threshold, and shrinks a shape."""

    name: str
    quick: bool

    @property
    def public(self) -> bool:
        return self.name in PUBLIC

    @property
    def support(self) -> str:
        return (_QUICK if self.quick else PUBLIC | SEEDED)[self.name]

    def __str__(self) -> str:
        return f"{self.name} at {self.support}"

    def sites(self) -> list[Baskets]:
        if self.public:
            lines = public(f"baskets/{self.name}.dat").read_text().splitlines()
            return [[line.split() for line in lines[site::3]] for site in range(3)]
        scale = 10 if self.quick else 1
        if self.name == "long baskets":
            return [planted(site, 2_000 // scale, 4_000, 150, 16) for site in range(3)]
        if self.name == "100,000 items":
            return [planted(site, 50_000 // scale, 100_000, 15, 400) for site in range(3)]
        sizes = 90_000, 9_000, 1_000
        return [
            planted(site, rows // scale, 3_000, 8, 150, shift=50 * site)
            for site, rows in enumerate(sizes)
        ]

    def pooled(self) -> tuple[Baskets, int]:
        """All the baskets, and the least count of a frequent itemset."""
        baskets = [basket for site in self.sites() for basket in site]
        return baskets, math.ceil(Fraction(self.support.rstrip("%")) / 100 * len(baskets))


def planted(seed: int, rows: int, items: int, length: int, themes: int, shift: int = 0) -> Baskets:
    """Each basket has most of two themes of six items, and about `length` long-tailed draws.

    All sites have the same themes. `shift` gives a site other favourite items.
    """
    catalogue = np.random.default_rng(items).integers(items, size=(themes, 6))
    rng = np.random.default_rng([seed, items])
    popularity = np.roll(1 / (np.arange(items) + 20.0 + length) ** 0.8, shift)
    lengths = rng.poisson(length, rows) + 1
    draws = rng.choice(items, lengths.sum(), p=popularity / popularity.sum())
    chosen = catalogue[rng.integers(themes, size=(rows, 2))].reshape(rows, -1)
    kept = rng.random(chosen.shape) < 0.8
    labels = [f"item {number}" for number in range(items)]
    return [
        [labels[item] for item in {*drawn.tolist(), *theme[keep].tolist()}]
        for drawn, theme, keep in zip(
            np.split(draws, lengths.cumsum()[:-1]), chosen, kept, strict=True
        )
    ]


def tally(*columns: object) -> tuple[int, int]:
    """The number of rows, and a hash of them in any order. Needs a fixed PYTHONHASHSEED."""
    hashes = list(map(hash, zip(*columns, strict=True)))
    return len(hashes), sum(hashes)


def counts(supports: object, rows: int) -> list[int]:
    return np.rint(np.asarray(supports) * rows).astype(int).tolist()


def onehot(baskets: Baskets) -> object:
    """mlxtend's input, in the form that it mines fastest: dense and by rows, where that fits."""
    import pandas as pd
    from mlxtend.preprocessing import TransactionEncoder

    encoder = TransactionEncoder().fit(baskets)
    cells = encoder.transform(baskets, sparse=True)
    if math.prod(cells.shape) < 2**31:
        return pd.DataFrame(cells.toarray(), columns=encoder.columns_, copy=False)
    return pd.DataFrame.sparse.from_spmatrix(cells, columns=encoder.columns_)
