"""The library's tiled matmul kernels against the plain one, at 512x512x512.

    python tests/benchmarks/matmul.py

Exits 1 if no tiled kernel is faster.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import shadergen

SIZE, ROUNDS = 512, 9
PLAIN = "matmul_float"
TILED = [f"matmul_tiled_{tile}_float" for tile in (16, 32, 64)]


def seconds(call, inputs):
    started = time.perf_counter()
    call(*inputs)
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as output:
        lib = shadergen.load(Path(__file__).parents[2], output=output)
    a, b = np.random.default_rng(0).standard_normal((2, SIZE, SIZE), np.float32)
    inputs = lib.device.array(a), lib.device.array(b)
    calls = {name: lib.matmul.using(name) for name in (PLAIN, *TILED)}
    for call in calls.values():
        np.testing.assert_allclose(call(*inputs).numpy(), a @ b, atol=1e-3)

    # The kernels take turns, so that a busy machine slows them alike.
    rounds = [{name: seconds(call, inputs) for name, call in calls.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in calls}

    print(f"matmul of {SIZE}x{SIZE}x{SIZE} on {lib.device.name}")
    for name, median in medians.items():
        print(f"{name:22} {median * 1e3:7.1f} ms  {medians[PLAIN] / median:5.2f} times as fast")
    return min(medians, key=medians.get) == PLAIN


if __name__ == "__main__":
    sys.exit(int(main()))
