"""Association rules, from three sites' lists to a frame.

The peers mine the pooled baskets in the clear. mlxtend's one-hot encoding is not counted, and
Efficient-Apriori is timed only as far as its list of rules.
"""

from benchmarks.baskets import Shop, counts, onehot, tally
from benchmarks.measure import PEER_SECONDS, Measured, best, ours, peer
from benchmarks.settings import Settings
from benchmarks.table import Table

CONFIDENCE = 0.8
_JUST_UNDER = CONFIDENCE - 1e-9
"""The peers compare floats, and would lose rules that lie on the threshold."""


def _answer(frame, rows: int) -> tuple[int, int]:
    return tally(frame.antecedents, frame.consequents, counts(frame.support, rows))


def with_veilmine(shop: Shop) -> Measured:
    import pandas  # noqa: F401

    from benchmarks.private import with_traffic
    from veilmine import association_rules

    sites = shop.sites()

    def work():
        result = association_rules(sites, shop.support, CONFIDENCE)
        return result, result.to_pandas()

    measured, (result, frame) = best(work)
    measured.answer = _answer(frame, sum(map(len, sites)))
    return with_traffic(measured, result)


def with_mlxtend(shop: Shop) -> Measured:
    from mlxtend.frequent_patterns import association_rules, fpgrowth

    baskets, least = shop.pooled()
    matrix, rows = onehot(baskets), len(baskets)
    del baskets

    def work():
        itemsets = fpgrowth(matrix, (least - 0.5) / rows, use_colnames=True)
        return association_rules(itemsets, rows, min_threshold=_JUST_UNDER)

    measured, frame = best(work, PEER_SECONDS)
    measured.answer = _answer(frame, rows)
    return measured


def with_efficient_apriori(shop: Shop) -> Measured:
    from efficient_apriori import apriori

    baskets, least = shop.pooled()
    support = (least - 0.5) / len(baskets)
    measured, (_, rules) = best(
        lambda: apriori(baskets, support, _JUST_UNDER, max_length=100), PEER_SECONDS
    )
    sides = ([frozenset(getattr(rule, side)) for rule in rules] for side in ("lhs", "rhs"))
    measured.answer = tally(*sides, (rule.count_full for rule in rules))
    return measured


def run(table: Table, settings: Settings) -> None:
    shop = Shop("T10I4D100K", settings.quick)
    if settings.wants(table, work := f"{shop} and {CONFIDENCE:.0%}", public=True):
        mine = ours(with_veilmine, shop)
        for name, case in {
            "mlxtend": with_mlxtend,
            "Efficient-Apriori": with_efficient_apriori,
        }.items():
            table.race(work, mine, name, peer(case, shop), 2, headline=f"Rules: {shop}")
