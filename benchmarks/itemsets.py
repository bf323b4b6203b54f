"""Frequent itemsets, from three sites' lists to a frame.

The peers mine the pooled baskets in the clear. mlxtend's one-hot encoding is not counted. pyfim
is in C, and is timed only as far as a list of tuples.
"""

from itertools import combinations

from benchmarks.baskets import PUBLIC, SEEDED, Shop, counts, onehot, tally
from benchmarks.measure import PEER_SECONDS, Measured, best, ours, peer
from benchmarks.settings import Settings
from benchmarks.table import Table


def with_veilmine(shop: Shop) -> Measured:
    import pandas  # noqa: F401

    from benchmarks.private import with_traffic
    from veilmine import frequent_itemsets

    sites = shop.sites()

    def work():
        result = frequent_itemsets(sites, shop.support)
        return result, result.to_pandas()

    measured, (result, frame) = best(work)
    measured.answer = tally(frame.itemsets, counts(frame.support, sum(map(len, sites))))
    return with_traffic(measured, result)


def with_mlxtend(shop: Shop) -> Measured:
    from mlxtend.frequent_patterns import fpgrowth

    baskets, least = shop.pooled()
    matrix, rows = onehot(baskets), len(baskets)
    del baskets
    support = (least - 0.5) / rows  # it compares floats
    measured, frame = best(lambda: fpgrowth(matrix, support, use_colnames=True), PEER_SECONDS)
    measured.answer = tally(frame.itemsets, counts(frame.support, rows))
    return measured


def with_pyfim(shop: Shop) -> Measured:
    import fim

    baskets, least = shop.pooled()
    measured, found = best(lambda: fim.fpgrowth(baskets, supp=-least, report="a"), PEER_SECONDS)
    everywhere = set(baskets[0]).intersection(*baskets)  # it leaves their itemsets out
    for length in range(len(everywhere)):
        found += [(items, len(baskets)) for items in combinations(everywhere, length + 1)]
    measured.answer = tally((frozenset(items) for items, _ in found), (n for _, n in found))
    return measured


def level_rounds(shop: Shop) -> tuple[int, int]:
    from benchmarks.private import rounds_a_level
    from veilmine.options import ItemsetsJob

    return rounds_a_level(shop.sites(), ItemsetsJob, min_support=shop.support)


def run(table: Table, settings: Settings) -> None:
    over_mlxtend, over_pyfim = [], []
    for name in PUBLIC | SEEDED:
        shop = Shop(name, settings.quick)
        if not settings.wants(table, work := str(shop), public=shop.public):
            continue
        mine, theirs = ours(with_veilmine, shop), peer(with_mlxtend, shop)
        headline = f"Itemsets: {work}" if shop.public else None
        over_mlxtend.append(table.race(work, mine, "mlxtend", theirs, 2, headline=headline))
        over_pyfim.append(table.race(work, mine, "pyfim", peer(with_pyfim, shop), 1 / 3))
        if name == "retail" and mine.memory:
            table.memory(f"{work}: peak memory", mine.memory, 1e9)
        if shop.public:
            table.level_rounds(work, ours(level_rounds, shop), 6)
    table.mean("mlxtend", over_mlxtend, 4)
    table.mean("pyfim", over_pyfim, 1 / 3)
