"""An itemsets or rules job: search, and then open what the reveal level allows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import compress
from typing import TypeVar

import numpy as np

from veilmine.arrays import Array
from veilmine.data.census import BasketRecords
from veilmine.errors import did_you_mean
from veilmine.mining.apriori import Level, apriori
from veilmine.mining.filters import filter_itemsets, filter_rules, keep_itemsets, label_mask
from veilmine.mining.items import Catalogue
from veilmine.mining.outcome import FoundItemsets, FoundRules
from veilmine.mining.rules import Lattice, confident_rules, has_superset
from veilmine.mining.support import Support, rounded_supports
from veilmine.mining.survey import Survey, rounded_percent
from veilmine.mining.vocabulary import near_duplicates
from veilmine.options import ItemsetsJob, PatternsJob, RulesJob
from veilmine.protocols.clear import Clear
from veilmine.protocols.interface import Protocol

Found = TypeVar("Found", FoundItemsets, FoundRules)


def find_itemsets(
    survey: Survey, records: BasketRecords, protocol: Protocol, job: ItemsetsJob
) -> FoundItemsets:
    search = _Search(survey, records, protocol, job)

    def attempt(share: Fraction | None) -> tuple[FoundItemsets, int]:
        found, levels, counts = search.frequent(share)
        if job.closed or job.maximal or job.min_length > 1:
            lattice = Lattice.of(levels)
            keep = lattice.lengths >= job.min_length
            if job.closed or job.maximal:
                ask = None if job.maximal else protocol
                keep &= ~has_superset(lattice, counts, ask, job.max_rows)
            found, counts = keep_itemsets(found, keep), counts[keep]
        return search.measured(found, counts), len(counts)

    found = search.run(attempt)
    search.note_items(job.exclude)
    return found if job.top is None else filter_itemsets(found, top=job.top)


def find_rules(
    survey: Survey, records: BasketRecords, protocol: Protocol, job: RulesJob
) -> FoundRules:
    search = _Search(survey, records, protocol, job)

    def attempt(share: Fraction | None) -> tuple[FoundRules, int]:
        itemsets, levels, counts = search.frequent(share)
        itemsets, lattice = search.measured(itemsets, counts), Lattice.of(levels)
        survey.progress(f"rules from {len(counts):,} itemsets")
        narrow = not job.drop_redundant  # a rule that is not shown can make another redundant
        wholes = lattice.lengths >= job.min_length * narrow
        if job.antecedent and narrow:
            named = np.append(label_mask(itemsets.labels, job.antecedent), False)
            wholes &= named[lattice.items].any(axis=1)
        right = label_mask(itemsets.labels, job.consequent) | (not job.consequent)
        known = itemsets.counts
        # Once the counts are open, confidence needs no more questions.
        ask, counts = (protocol, counts) if known is None else (Clear(), known)
        rules = FoundRules(itemsets, *confident_rules(lattice, counts, ask, job, wholes, right))
        if known is not None:
            rules = replace(rules, confidences=known[rules.whole] / known[rules.antecedent])
        rules = filter_rules(
            rules,
            min_length=job.min_length,
            antecedent=job.antecedent,
            min_lift=job.min_lift,
            drop_redundant=job.drop_redundant,
        )
        if job.reveal == "rounded":
            parts, totals = counts[rules.whole], counts[rules.antecedent]
            shares = rounded_percent(protocol, parts, totals, job.max_rows)
            rules = replace(rules, confidences=shares)
        return rules, len(rules.whole)

    rules = search.run(attempt)
    search.note_items(job.exclude + job.antecedent + job.consequent)
    return rules if job.top is None else filter_rules(rules, top=job.top)


class _Search:
    def __init__(
        self, survey: Survey, records: BasketRecords, protocol: Protocol, job: PatternsJob
    ) -> None:
        survey.progress("agreeing on the items")
        self._survey, self._protocol, self._job = survey, protocol, job
        self._catalogue = Catalogue(survey, records, job)
        self._total = self._catalogue.total

    def run(self, attempt: Callable[[Fraction | None], tuple[Found, int]]) -> Found:
        """One attempt; or for `--top`, lower and lower supports until enough is found."""
        job, protocol = self._job, self._survey.protocol
        if job.top is None:
            return attempt(job.min_support)[0]
        for share in _ladder():
            found, size = attempt(share)
            floor = protocol.constant([job.min_rows * share.denominator])
            slack = floor - share.numerator * self._total.part
            if (
                size >= job.top
                or protocol.at_least_zero(slack, share.denominator * job.max_rows)[0]
            ):
                break
        return found

    def note_items(self, named: Sequence[str]) -> None:
        """Points out named items that are not there, and items that may be one."""
        labels, notes = self._catalogue.passed, self._survey.notes
        for item in compress(named, ~label_mask(named, labels)):
            notes.append(f"{item!r} is not a frequent item.{did_you_mean(item, labels)}")
        notes += near_duplicates("The data", labels)[:3]

    def frequent(self, share: Fraction | None) -> tuple[FoundItemsets, list[Level], Array]:
        """The frequent itemsets without measures, their levels, and this site's counts."""
        support = Support(self._survey, self._protocol, self._job, self._total, share)
        labels, singles, counter = self._catalogue.frequent(support.bar)
        levels = apriori(singles, counter, support, self._job, self._survey.progress)
        found = FoundItemsets(labels, [level.items for level in levels], self._total.known)
        return found, levels, np.concatenate([level.counts for level in levels])

    def measured(self, found: FoundItemsets, counts: Array) -> FoundItemsets:
        if self._job.reveal == "exact":
            known = self._protocol.total(counts, self._job.max_rows)
            return replace(found, counts=known, supports=known / (found.rows or 1))
        if self._job.reveal == "rounded":
            supports = rounded_supports(self._survey, self._protocol, self._total, counts)
            return replace(found, supports=supports)
        return found


def _ladder() -> Iterator[Fraction]:
    """Supports of two significant digits, each about a fifth below the last."""
    for decade in range(2, 10):
        for digits in (100, 80, 63, 50, 40, 32, 25, 20, 16, 13):
            yield Fraction(digits, 10**decade)
    yield Fraction(1, 10**9)
