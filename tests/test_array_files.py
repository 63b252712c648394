import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from simgen.array_files import read_npy, read_npz


def test_threads_read_arrays_while_the_collector_hands_over_between_them(tmp_path):
    np.save(tmp_path / "a.npy", [1, 2])
    np.savez(tmp_path / "b.npz", x=[3, 4])

    def read(depth):
        if depth:
            return read(depth - 1)
        return [*read_npy(tmp_path / "a.npy"), *read_npz(tmp_path / "b.npz")["x"]]

    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.sleep(1e-5))
    gc.set_threshold(1, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(read, [*range(20)] * 45)) == [[1, 2, 3, 4]] * 900
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
