"""What can be asked again of a saved result, in the words of the job that made it."""

import msgspec

from veilmine.options.job import RulesJob

ITEMSET_FILTERS = ("min_support", "min_count", "top", "min_length", "max_length", "exclude")
RULE_FILTERS = ("min_confidence", "min_lift", "antecedent", "consequent", "drop_redundant")

Filters = msgspec.defstruct(
    "Filters",
    [
        (field.name, field.type, field.default)
        for field in msgspec.structs.fields(RulesJob)
        if field.name in (*ITEMSET_FILTERS, *RULE_FILTERS, "sort")
    ],
)
