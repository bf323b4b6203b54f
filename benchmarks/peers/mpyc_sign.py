"""Prints the seconds that MPyC takes to answer COUNT sign questions of BITS bits."""

import sys
import time

import numpy as np
from mpyc.runtime import mpc


async def main(count: int, bits: int) -> None:
    parts = np.random.default_rng(0).integers(-(2**bits // 3), 2**bits // 3, (3, count))
    await mpc.start()
    a, b, c = mpc.input(mpc.SecInt(bits + 1).array(parts[mpc.pid].astype(object)))
    sums = a + b + c
    await mpc.gather(sums)
    start = time.perf_counter()
    negative = await mpc.output(sums < 0)
    seconds = time.perf_counter() - start
    await mpc.shutdown()
    assert (negative == (parts.sum(axis=0) < 0)).all()
    print(seconds)


mpc.run(main(*map(int, sys.argv[1:])))
