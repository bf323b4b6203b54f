"""Is the sum of three sites' numbers at least zero? All parties run on this machine.

Our time includes the key exchange, the masks, the helper's dealing and opening the answers.
MPyC's is scaled up from a sample.
"""

from benchmarks.measure import PEER_SECONDS, Measured, best, ours
from benchmarks.processes import PEERS, mpyc, together
from benchmarks.settings import Settings
from benchmarks.table import Table

_SAMPLE = 2_000


def with_veilmine(count: int, bits: int) -> Measured:
    import numpy as np

    from tests.protocols.harness import at_sites
    from veilmine.protocols.shares.questions import Shares

    parts = np.random.default_rng(0).integers(-(2**bits // 3), 2**bits // 3, (3, count))

    def ask(engine, site):
        return Shares(engine).at_least_zero(parts[site], 2**bits - 1)

    measured, (answers, (*sites, _helper)) = best(lambda: at_sites(3, ask))
    if not (np.array(answers) == (parts.sum(axis=0) >= 0)).all():
        raise AssertionError("an answer is wrong")
    measured.rounds = max(site.rounds for site in sites)
    measured.sent = max(site.bytes_sent for site in sites)
    return measured


def _as_printed(measured: Measured, output: str, scale: float = 1) -> Measured:
    """A peer's own time for the questions alone. One that never got there has none."""
    if measured.capped:
        return Measured(error=f"no answer in {PEER_SECONDS} s")
    return measured if measured.error else Measured(float(output.split()[-1]) * scale)


def run(table: Table, settings: Settings) -> None:
    count, sample = settings.rows(1_000_000), settings.rows(_SAMPLE)
    for bits in (31, 63):
        if not settings.wants(table, work := f"{count:,} questions, {bits} bits"):
            continue
        mine = ours(with_veilmine, count, bits)
        theirs = _as_printed(*mpyc(PEERS / "mpyc_sign.py", sample, bits), count / sample)
        table.race(work, mine, "MPyC", theirs, 500)
        for protocol in ("ABY3", "SEMI2K"):
            if not settings.spu_python:
                table.skip(f"{work}, against SPU's {protocol}", "--spu-python")
                continue
            words = [settings.spu_python, PEERS / "spu_sign.py", protocol, str(count), str(bits)]
            theirs = _as_printed(*together(words, cap=PEER_SECONDS))
            table.race(work, mine, f"SPU, {protocol}", theirs, 2)
        if mine.sent:
            each = mine.sent / count
            table.line(f"{work}: rate", f"{count / mine.seconds / 1e6:.3g} million a second")
            table.figure(f"{work}: bytes a site for each", f"{each:.2f}", "at most 32", each <= 32)
