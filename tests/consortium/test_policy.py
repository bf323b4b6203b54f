import random
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction

import pytest

from veilmine.consortium.policy import check_job, tightened, two_digits
from veilmine.errors import InputError, RefusedError
from veilmine.options import ItemsetsJob, RulesJob, TreeJob, build, flag
from veilmine.options.policy import Policy

TREE = {"target": "t", "positive": "yes"}


def test_two_digits_agrees_with_decimal():
    rng = random.Random(2)
    for _ in range(2000):
        top, bottom = (rng.randint(1, 10 ** rng.randint(1, 9)) for _ in range(2))
        for way, rounding in [("down", ROUND_FLOOR), ("up", ROUND_CEILING)]:
            expected = Fraction(Context(2, rounding).divide(top, bottom))
            assert two_digits(Fraction(top, bottom), way) == expected


@pytest.mark.parametrize(
    ("job_type", "base", "name", "value"),
    [
        (ItemsetsJob, {}, "min_support", "1/3"),
        (ItemsetsJob, {}, "min_count", 101),
        (ItemsetsJob, {}, "top", 101),
        (ItemsetsJob, {"top": 5}, "min_rows", 101),
        (ItemsetsJob, {"top": 5}, "max_rows", 1001),
        (ItemsetsJob, {"top": 5}, "max_results", 1001),
        (RulesJob, {"top": 5}, "min_confidence", "80.5%"),
        *((TreeJob, TREE, name, 0.123) for name in ("min_gain", "prune", "cutoff", "holdout")),
    ],
)
def test_three_digits_need_exact(job_type, base, name, value):
    keywords, policy = base | {name: value}, Policy(reveal="exact", min_rows=1)
    check_job(policy, build(job_type, keywords), "north")
    with pytest.raises(RefusedError, match=f"north refuses.*{flag(name)} may have two"):
        check_job(policy, build(job_type, keywords | {"reveal": "rounded"}), "north")


def test_a_site_can_only_be_stricter():
    agreed = Policy(reveal="rounded", protocols=("shares", "paillier"), askers=("a", "b"))
    own = {"reveal": "exact", "min_rows": 1, "protocols": "fdm,shares", "askers": "b,c"}
    assert tightened(agreed, own) == Policy(reveal="rounded", askers=("b",))
    assert tightened(agreed, {"min_rows": None}) == agreed
    with pytest.raises(InputError, match="leave nothing"):
        tightened(agreed, {"askers": "c"})
