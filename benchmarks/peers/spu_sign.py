"""Prints the seconds that SecretFlow's SPU takes to answer COUNT sign questions of BITS bits.

Its three parties are threads with links in memory, as ours are. SEMI2K has its default dealer,
the first party. Compiling, sharing the input and opening the answers are not counted.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import spu
from spu import libspu
from spu.utils import frontend

protocol, count, bits = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
field, dtype = ("FM32", np.int32) if bits < 32 else ("FM64", np.int64)
config = libspu.RuntimeConfig(
    protocol=getattr(libspu.ProtocolKind, protocol), field=getattr(libspu.FieldType, field)
)
values = np.random.default_rng(0).integers(-(2**bits) + 1, 2**bits, count).astype(dtype)
secret = libspu.Visibility.VIS_SECRET
program, _ = frontend.compile(
    frontend.Kind.JAX, lambda x: x < 0, [values], {}, ["x"], [secret], lambda _: ["negative"]
)
io = spu.Io(3, config)
shares = io.make_shares(values, secret)
links = libspu.link.Desc()
for rank in range(3):
    links.add_party(f"party {rank}", f"thread_{rank}")


def party(rank):
    runtime = spu.Runtime(libspu.link.create_mem(links, rank), config)
    runtime.set_var("x", shares[rank])
    times = []
    for _ in range(3):
        start = time.perf_counter()
        runtime.run(program)
        times.append(time.perf_counter() - start)
    return times, runtime.get_var("negative")


with ThreadPoolExecutor(3) as pool:
    times, answers = zip(*pool.map(party, range(3)), strict=True)
assert (io.reconstruct(list(answers)) == (values < 0)).all()
print(np.max(times, axis=0).min())
