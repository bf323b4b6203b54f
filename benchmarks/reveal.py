"""The reveal levels, from three sites' lists or frames to a result. Each equals `pooled`'s."""

from benchmarks.baskets import Shop
from benchmarks.frames import Study
from benchmarks.measure import Measured, ours
from benchmarks.rules import CONFIDENCE
from benchmarks.settings import Settings
from benchmarks.table import Table
from benchmarks.trees import with_veilmine as tree


def itemsets(shop: Shop, reveal: str) -> Measured:
    from benchmarks.private import checked
    from veilmine import frequent_itemsets

    sites = shop.sites()
    return checked(lambda **more: frequent_itemsets(sites, shop.support, reveal=reveal, **more))[0]


def rules(shop: Shop, reveal: str) -> Measured:
    from benchmarks.private import checked
    from veilmine import association_rules

    arguments = shop.sites(), shop.support, CONFIDENCE
    return checked(lambda **more: association_rules(*arguments, reveal=reveal, **more))[0]


def run(table: Table, settings: Settings) -> None:
    for task, case, data in (
        ("Itemsets", itemsets, Shop("mushroom", settings.quick)),
        ("Itemsets", itemsets, Shop("retail", settings.quick)),
        ("Rules", rules, Shop("T10I4D100K", settings.quick)),
        ("Tree", tree, Study("adult", min_rows=20)),
    ):
        if settings.wants(table, work := f"{task}: {data}", public=True):
            exact = ours(case, data, reveal="exact")
            for level, slower in {"rounded": 3, "patterns": 1.2}.items():
                mine = ours(case, data, reveal=level)
                table.race(f"{work}, `{level}`", mine, "`exact`", exact, 1 / slower)
