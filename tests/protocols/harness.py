"""Runs a function at several sites, over the real `shares` engine."""

import numpy as np

from veilmine.net.channel import LEAD
from veilmine.protocols.shares.engine import Engine
from veilmine.runs.helper import Done
from veilmine.runs.parties import run_together


def at_sites(count, function, tap=None):
    """Each site's `function(engine, site)`, and the channels."""

    def site(session):
        result = function(Engine(session), session.me)
        if session.me == LEAD:
            session.channel.send(session.channel.helper, Done())
        return result

    return run_together([f"s{i}" for i in range(count)], site, tap)


def split(values, count, seed=0):
    """Random additive shares of `values`."""
    values = np.asarray(values, np.int64)
    rng = np.random.default_rng(seed)
    parts = list(rng.integers(-(2**63), 2**63, (count - 1, *values.shape), np.int64))
    return [*parts, values - sum(parts)]
