"""The measures of a rule, as mlxtend defines and names them."""

import numpy as np

from veilmine.arrays import Array
from veilmine.mining.outcome import FoundRules


def main_measures(found: FoundRules) -> dict[str, Array]:
    """Count, support, confidence and lift, as far as they are known."""
    itemsets = found.itemsets
    if itemsets.supports is None or found.confidences is None:
        return {}
    known = {"support": itemsets.supports[found.whole], "confidence": found.confidences}
    if itemsets.counts is None:
        return {**known, "lift": found.confidences / itemsets.supports[found.consequent]}
    # One division of whole numbers, so that equal lifts are equal floats and tie in a sort.
    counts = itemsets.counts.astype(np.int64, copy=False)
    count = counts[found.whole]
    lift = count * (itemsets.rows or 0) / (counts[found.antecedent] * counts[found.consequent])
    return {"count": count, **known, "lift": lift}


def all_measures(found: FoundRules) -> dict[str, Array]:
    """mlxtend's columns. From rounded supports, all but the first four are estimates."""
    main, supports = main_measures(found), found.itemsets.supports
    if supports is None or not main:
        return {}
    both, confidence = main["support"], main["confidence"]
    left, right = supports[found.antecedent], supports[found.consequent]
    leverage = both - left * right
    return {
        "antecedent support": left,
        "consequent support": right,
        "support": both,
        "confidence": confidence,
        "lift": main["lift"],
        "representativity": np.ones(len(both)),
        "leverage": leverage,
        "conviction": _ratio(1 - right, 1 - confidence, np.inf),
        "zhangs_metric": _ratio(leverage, np.maximum(both * (1 - left), left * (right - both)), 0),
        "jaccard": both / (left + right - both),
        "certainty": _ratio(confidence - right, 1 - right, 0),
        "kulczynski": (confidence + both / right) / 2,
    }


def _ratio(above: Array, below: Array, undefined: float) -> Array:
    return np.divide(above, below, out=np.full(len(above), undefined, float), where=below != 0)
