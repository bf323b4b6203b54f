"""Filtering a finished result again."""

from collections.abc import Mapping
from copy import copy
from fractions import Fraction
from typing import Any, TypeVar

import msgspec

from veilmine.errors import InputError, did_you_mean
from veilmine.mining.filters import filter_itemsets, filter_rules, label_mask
from veilmine.options import build, flag
from veilmine.options.filters import RULE_FILTERS, Filters
from veilmine.results.patterns import Patterns, Rules

Narrowed = TypeVar("Narrowed", bound=Patterns)
_FLOORS = "min_support", "min_count", "min_confidence", "min_lift"


def narrow(result: Narrowed, options: Mapping[str, Any]) -> Narrowed:
    chosen, defaults = msgspec.structs.asdict(build(Filters, options)), Filters()
    filters = {name: value for name, value in chosen.items() if value != getattr(defaults, name)}
    narrowed = copy(result)
    narrowed.sort = filters.pop("sort", result.sort)
    for name, value in filters.items():
        _check(result, name, value)
    if filters:
        keep: Any = filter_rules if isinstance(result, Rules) else filter_itemsets
        narrowed.found = keep(result.found, **filters)
        note = f"Filtered after the run: {' '.join(map(_typed, filters.items()))}."
        if result.run.signatures:
            note += " The sites signed the whole result, not this part."
        notes = [*result.run.notes, note]
        narrowed.run = msgspec.structs.replace(result.run, notes=notes, signatures={})
    narrowed.order()  # refuses a sort by what is withheld
    return narrowed


def _check(result: Patterns, name: str, value: Any) -> None:
    if name in RULE_FILTERS and not isinstance(result, Rules):
        raise InputError(f"{flag(name)} is for rules, and this result holds itemsets.")
    if name in ("min_support", "min_confidence") and not 0 <= value <= 1:
        raise InputError(f"{flag(name)} is a proportion. Write ten per cent as 0.1 or 10%.")
    if name in _FLOORS and value < (mined := Fraction(str(result.run.job.get(name) or 0))):
        raise InputError(
            f"This result was mined with {_typed((name, mined))}, and holds nothing "
            "below that. Mine again with the lower threshold."
        )
    labels = result.itemsets.labels
    if isinstance(value, tuple):
        for item, known in zip(value, label_mask(value, labels), strict=True):
            if not known:
                raise InputError(f"This result has no item {item!r}.{did_you_mean(item, labels)}")


def _typed(option: tuple[str, Any]) -> str:
    name, value = option
    if isinstance(value, tuple):
        return " ".join(f"{flag(name)} {item!r}" for item in value)
    shown = f"{float(value):g}" if isinstance(value, Fraction) else value
    return flag(name) if value is True else f"{flag(name)} {shown}"
