"""Linked records: one more way of counting, for sites that hold some of the same people.

Ids are aligned to random slots, records are merged on shares, and the counts come out as additive
shares for the same questions as ever. No site learns which of its records another holds.

    gadgets.py   sums of bits, oblivious tallies and matrix products
    rows.py      those gadgets over all aligned rows, and the limits on their cost
    counters.py  itemsets and tree levels, by products with a row matrix that is masked once
    baskets.py   baskets merged by union
    tables.py    tables merged by a rule a column; sums.py, the rule `sum`
"""
