"""The papers' protocols beside their peers, all in one run.

    python -m benchmarks.papers [--peers-python PATH]

The public data sets are found through VEILMINE_DATA. HEU has no wheels for the Pythons that
veilmine needs, so PATH is a Python 3.10 with `sf-heu==0.6.0b0`. Rows that lack either are left out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import numpy as np
import phe

from veilmine.data.readers import deal, read
from veilmine.net.channel import LEAD
from veilmine.options.job import ROW_LIMIT, ItemsetsJob, RulesJob, TreeJob
from veilmine.options.reading import Reading
from veilmine.protocols import fdm, paillier
from veilmine.protocols.shares.engine import Engine
from veilmine.runs.helper import Done
from veilmine.runs.parties import run_together
from veilmine.runs.rehearsal import rehearse

SITES = ("a", "b", "c")
CANDIDATES = 20_000
ITEMSET_BENCHMARKS = {"chess": "0.7", "mushroom": "0.1", "retail": "0.001", "T10I4D100K": "0.001"}

OUR_COMMAND = """
import sys, time
from veilmine.protocols import fdm
start = time.perf_counter()
fdm.initiator_key(3072)
print(time.perf_counter() - start, flush=True)
from veilmine.cli import main
sys.argv[1:] = ["rules", sys.argv[1], "--layout=onehot", "--protocol=fdm", "--min-support=0.4",
                "--min-confidence=0.6", "--format=csv"]
main()
"""
MLXTEND_SCRIPT = """
import sys
import pandas as pd
from mlxtend.frequent_patterns import apriori, association_rules
print(0)
matrix = pd.read_csv(sys.argv[1]).astype(bool)
itemsets = apriori(matrix, 0.4, use_colnames=True)
association_rules(itemsets, len(matrix), min_threshold=0.6).to_csv(sys.stdout, index=False)
"""
"""Each first prints the seconds that do not count. On this matrix `apriori` beats `fpgrowth`."""


def least(work, clock=time.perf_counter, times=3):
    def once():
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(times))


def row(work, ours, peer, theirs, target):
    """`target` is the least that the peer's time may be, as a multiple of ours."""
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "missed"
    return work, show(ours), peer, show(theirs), f"{ratio:,.2f}×", f"{target:.3g}×, {verdict}"


def show(seconds):
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def single_operations(heu, sample=100):
    for bits in (2048, 3072):
        key = paillier.lead_key(bits)
        ciphertexts = key.public.encrypt(range(600))[:sample]  # HEU too has its table by now
        work = {
            "encryption": lambda key=key: [key.public.encrypt([m]) for m in range(sample)],
            "decryption": lambda key=key, cs=ciphertexts: [key.decrypt([c]) for c in cs],
        }
        for name, each in work.items():
            ours = least(each, time.process_time) / sample
            yield row(f"One {name}, {bits} bits, one core", ours, "HEU", heu[str(bits)][name], 0.8)


def summing(heu):
    """Ours is the whole exchange: masks, messages and the helper's answers. The peers only sum."""
    counts = np.random.default_rng(0).integers(-1000, 1000, (len(SITES), CANDIDATES))
    job = ItemsetsJob(protocol="paillier", min_count=1)

    def site(session):
        Engine(session)  # as in every job, which the helper opens by dealing seeds
        answers = paillier.site(session, job).at_least_zero(counts[session.me], ROW_LIMIT)
        assert (answers == (counts.sum(axis=0) >= 0)).all()
        if session.me == LEAD:
            session.channel.send(session.channel.helper, Done())

    ours = least(lambda: run_together(SITES, site), times=4)
    public, private = phe.generate_paillier_keypair(n_length=job.key_bits)

    def as_in_the_thesis():
        for a, b, c in counts[:, :10].T.tolist():
            total = public.encrypt(a) + public.encrypt(b) + public.encrypt(c)
            assert private.decrypt(total) == a + b + c

    work = f"Summing {CANDIDATES:,} counts from three sites, 3072 bits"
    if heu:
        yield row(work, ours, "HEU, batch encoder", heu["sum"] * CANDIDATES, 15)
    yield row(work, ours, "python-paillier", least(as_in_the_thesis) / 10 * CANDIDATES, 200)
    yield "The same, for each candidate", show(ours / CANDIDATES), "The thesis, as printed", "1.5 s"


def sites(path, table=False):
    return dict(zip(SITES, deal(read(path, Reading(), table=table), len(SITES)), strict=True))


def pruning(data):
    fdm.initiator_key(3072)
    for name, support in ITEMSET_BENCHMARKS.items():
        datasets = sites(data / "baskets" / f"{name}.dat")
        jobs = [ItemsetsJob(protocol=p, min_support=Fraction(support)) for p in ("fdm", "shares")]
        # In turns, so that a busy moment on the machine falls on both.
        turns = [
            [least(lambda d=datasets, j=job: rehearse(d, j), times=1) for job in jobs]
            for _ in range(5)
        ]
        ours, shares = np.min(turns, axis=0)
        work = f"{name} at {float(support) * 100:g}%"
        yield row(f"`fdm` on {work}", ours, "`shares`", shares, 1 / 1.2)
        if name == "retail":
            union, candidates = shortlisted(datasets, jobs[0])
            verdict = "met" if 10 * union <= candidates else "missed"
            counted = f"Candidates in the second sum, {work}", f"{union:,}"
            yield (
                *counted,
                "Apriori",
                f"{candidates:,}",
                f"{candidates / union:.0f}×",
                f"10×, {verdict}",
            )


def shortlisted(datasets, job):
    shortlist, unions = fdm.Fdm.shortlist, []

    def counting(protocol, large_here):
        union = shortlist(protocol, large_here)
        if protocol.leads:
            unions.append(union)
        return union

    with patch.object(fdm.Fdm, "shortlist", counting):
        rehearse(datasets, job)
    return sum(map(np.count_nonzero, unions)), sum(map(len, unions))


def matrix():
    """The paper's data is not public. This has its size, and rules in the thousands as it does."""
    rng = np.random.default_rng(0)
    cells = rng.random((20_000, 50)) < np.linspace(0.02, 0.9, 50) ** 1.3
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matrix.csv")
        np.savetxt(path, cells, "%d", ",", header=",".join(f"i{i}" for i in range(50)), comments="")

        def command(script):
            start = time.perf_counter()
            aside, _header, *rules = output(sys.executable, "-c", script, path)
            return time.perf_counter() - start - float(aside), len(rules)

        # By turns, so that a busy spell on the machine slows both.
        turns = [(command(OUR_COMMAND), command(MLXTEND_SCRIPT)) for _ in range(5)]
        (ours, rules), (theirs, their_rules) = map(min, zip(*turns, strict=True))
    assert rules == their_rules
    work = f"`fdm`, the whole command, on a 2 MB 0/1 matrix ({rules:,} rules)"
    yield row(work, ours, "pandas and mlxtend", theirs, 1)


def costs(data):
    rules = {"min_support": Fraction("0.006"), "min_confidence": Fraction("0.25")}
    jobs = {
        "Rules: groceries at 0.6% and 25%": (
            sites(data / "baskets/groceries.csv"),
            RulesJob,
            rules,
        ),
        "Tree: car": (sites(data / "tables/car.csv", table=True), TreeJob, None),
    }
    for name, (datasets, kind, options) in jobs.items():
        options = options or {"target": datasets["a"].columns[-1]}
        for protocol in ("shares", "paillier", "fdm", "pooled"):
            job = kind(protocol=protocol, **options)
            run = min((rehearse(datasets, job).run for _ in range(3)), key=lambda run: run.seconds)
            sent = max(run.bytes_sent.values(), default=0), run.helper_bytes_sent
            yield name, f"`{protocol}`", show(run.seconds), run.rounds, *(f"{n:,}" for n in sent)


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def print_table(header, *parts):
    print("| " + " | ".join(header) + " |\n" + "| --- " * len(header) + "|")
    for part in parts:
        for cells in part:
            cells = [*map(str, cells), *[""] * (len(header) - len(cells))]
            print("| " + " | ".join(cells) + " |", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers-python", metavar="PATH", help="a Python that has sf-heu")
    python = parser.parse_args().peers_python
    heu = python and json.loads(output(python, Path(__file__).with_name("papers_heu.py"))[-1])
    data = (folder := os.environ.get("VEILMINE_DATA")) and Path(folder)
    print_table(
        ("Work", "veilmine", "Peer", "Peer's figure", "Peer's over ours", "Target"),
        single_operations(heu) if heu else (),
        summing(heu),
        pruning(data) if data else (),
        matrix(),
    )
    if data:
        header = "Job", "Protocol", "Time", "Rounds", "Bytes from the busiest site"
        print_table((*header, "Bytes from the helper"), costs(data))
    else:
        print("Without VEILMINE_DATA, the public data sets were left out.", file=sys.stderr)
    if not heu:
        print("Without --peers-python, HEU was left out.", file=sys.stderr)


if __name__ == "__main__":
    main()
