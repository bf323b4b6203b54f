"""Times SecretFlow's HEU for `benchmarks.papers`. It runs in HEU's own environment.

Prints seconds for each encryption, decryption and summed count, as one line of JSON.
"""

import json
import time

import numpy as np
from heu import numpy as hnp
from heu import phe


def least(work, clock):
    times = []
    for _ in range(3):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def single(bits, sample=100):
    kit = phe.setup(phe.SchemaType.ZPaillier, bits)
    encrypt, decrypt = kit.encryptor().encrypt_raw, kit.decryptor().decrypt_raw
    ciphertexts = [encrypt(m) for m in range(sample)]
    return {
        "encryption": least(lambda: list(map(encrypt, range(sample))), time.process_time) / sample,
        "decryption": least(lambda: list(map(decrypt, ciphertexts)), time.process_time) / sample,
    }


def summing(sample=1000):
    """Like ours, on every core, and with the lead's own counts added after it decrypts."""
    kit = hnp.setup(phe.SchemaType.ZPaillier, 3072)
    encoder = kit.batch_integer_encoder()
    counts = np.random.default_rng(0).integers(1000, size=(3, sample // 2, 2))

    def work():
        a, b = (kit.encryptor().encrypt(kit.array(part, encoder)) for part in counts[1:])
        others = kit.decryptor().decrypt(kit.evaluator().add(a, b)).to_numpy(encoder)
        assert (others + counts[0] == counts.sum(axis=0)).all()

    return least(work, time.perf_counter) / sample


print(json.dumps({"2048": single(2048), "3072": single(3072), "sum": summing()}))
