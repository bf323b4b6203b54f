"""The vault's five phases beside the pooled command, and beside the paper's way.

    python -m benchmarks.vault

Adult is found through VEILMINE_DATA, and left out without it. Needs a POSIX system, for the peak
memory. Each figure is the median of its runs, since the time to find a Paillier key varies.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from veilmine.crypto import elgamal
from veilmine.crypto.paillier import PrivateKey

ADULT = (
    "age,workclass,fnlwgt,education,education-num,marital-status,occupation,relationship,race,sex,"
    "capital-gain,capital-loss,hours-per-week,native-country,income"
)
ROWS = 1_000_000
SAMPLE = 200


def command(arguments, folder):
    """Seconds, CPU seconds, peak megabytes and the tree of one whole command."""
    line = [sys.executable, "-m", "veilmine", "tree", *map(str, arguments)]
    with (folder / "tree.json").open("w+b") as output:
        start = time.perf_counter()
        process = subprocess.Popen([*line, "--max-depth=6", "--format=json", "-q"], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        if status:
            sys.exit(f"This failed: {' '.join(line)}")
        output.seek(0)
        root = json.load(output)["root"]
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return seconds, usage.ru_utime + usage.ru_stime, megabytes, root


def papers_cpu_per_cell():
    """Algorithms 2 and 3 for each cell, with our own primitives: seal it, and unify it."""
    key = PrivateKey.generate()
    h, partial_key = (elgamal.g_to(elgamal.exponent()) for _ in range(2))
    key.public.encrypt([0] * 4096)  # so that building its table is not charged to the sample
    start = time.process_time()
    for _ in range(SAMPLE):
        cell = secrets.token_bytes(8)
        r, d = elgamal.exponent(cell), elgamal.g_to(elgamal.exponent(cell))
        c1 = key.public.encrypt([int.from_bytes(r)])
        c2 = elgamal.product([d, elgamal.raised(h, r)])
        r = key.decrypt(c1)[0].to_bytes(32)
        assert elgamal.decrypt(c2, [elgamal.raised(h, r)]) == d
        elgamal.product([c2, elgamal.raised(partial_key, r)])
    return (time.process_time() - start) / SAMPLE


def write_synthetic(folder):
    """Ten columns, as three owners' own rows and as three that overlap in rows and columns."""
    rng = np.random.default_rng(0)
    columns = {
        f"c{n}": pl.Series(list("abcdefgh")).gather(rng.integers(0, n + 3, ROWS)) for n in range(5)
    }
    columns |= {"age": rng.integers(18, 90, ROWS), "visits": rng.poisson(3, ROWS)}
    columns |= {"loan": rng.integers(0, 500, ROWS), "income": rng.lognormal(10, 1, ROWS).round(2)}
    frame = pl.DataFrame(columns)
    risk = (frame["c0"] == "a").to_numpy() + columns["age"] / 50 + columns["loan"] / 400
    frame = frame.with_columns(late=np.where(risk + rng.normal(0, 0.5, ROWS) > 2, "yes", "no"))
    with_ids = frame.with_row_index("id", 10**7)
    for n in range(3):
        frame.gather_every(3, n).write_csv(folder / f"own{n}.csv")
        with_ids.slice(n * ROWS // 4, ROWS // 2).drop(f"c{n}").write_csv(folder / f"linked{n}.csv")


def cases(folder):
    """Each one's name, arguments, cells and runs."""
    if data := os.environ.get("VEILMINE_DATA"):
        arguments = [Path(data, "tables/adult.data"), f"--columns={ADULT}", "--target=income"]
        yield "adult", arguments, 32_561 * 15, 5
    # In another process, since a child's peak memory starts from its parent's.
    write = f"from benchmarks.vault import *; write_synthetic(Path({str(folder)!r}))"
    subprocess.run([sys.executable, "-c", write], check=True)
    own, linked = (sorted(folder.glob(f"{kind}?.csv")) for kind in ("own", "linked"))
    yield "1,000,000 × 10", [*own, "--target=late"], ROWS * 10, 3
    arguments = [*linked, "--target=late", "--id-column=id", "--merge=loan=sum"]
    yield "1,000,000 × 10, overlapping", arguments, 3 * ROWS // 2 * 9, 3


def main():
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for title, arguments, cells, runs in cases(folder := Path(name)):
            figures, roots = {}, []
            for protocol in ("pooled", "vault"):
                done = [
                    command([*arguments, f"--protocol={protocol}"], folder) for _ in range(runs)
                ]
                figures[protocol] = [median(run[n] for run in done) for n in range(3)]
                roots += [run[3] for run in done]
            if any(root != roots[0] for root in roots):
                sys.exit(f"The trees differ on {title}.")
            rows.append((title, cells, figures["pooled"], figures["vault"]))
    per_cell = papers_cpu_per_cell()
    print(
        "| Depth 6, three owners | `pooled` (CPU) | `vault` (CPU) | Ratio (CPU) "
        "| Peak memory of `vault` | The paper's way, CPU | Times `vault`'s CPU |"
    )
    print("| --- |" + " ---: |" * 6)
    for title, cells, (wall, cpu, _), (our_wall, our_cpu, megabytes) in rows:
        print(
            f"| {title} | {wall:.2f} s ({cpu:.2f}) | {our_wall:.2f} s ({our_cpu:.2f}) "
            f"| {our_wall / wall:.1f} ({our_cpu / cpu:.1f}) | {megabytes:,.0f} MB "
            f"| {cells * per_cell / 3600:,.1f} h | {cells * per_cell / our_cpu:,.0f} |"
        )
    print(f"\nThe paper's way is scaled from {SAMPLE} cells, at {per_cell * 1000:.1f} ms each.")


if __name__ == "__main__":
    main()
