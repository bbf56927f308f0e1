"""What a new attr value costs, and what a replay costs over Vulkan itself.

    python tests/benchmarks/replay.py

Exits 1 if either is over 1.3 times.
"""

import itertools
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from dispatch import microseconds

import shadergen
from shadergen.runtime.vulkan.api import vk

OPS, ROUNDS, CALLS, MOST = 20, 40, 100, 1.3


def ratio(label, base, other):
    rounds = [[microseconds(call, CALLS) for call in (base, other)] for _ in range(ROUNDS)]
    first, second = map(statistics.median, zip(*rounds, strict=True))
    print(f"{label}: {second:.1f} µs against {first:.1f} ({second / first:.2f} times)")
    return second / first


def main():
    with tempfile.TemporaryDirectory() as output:
        lib = shadergen.load(Path(__file__).parents[2] / "examples/decoder", output=output)
    cache, row = (lib.device.array(np.ones(shape, "f4")) for shape in ((20_000, 2, 32), (2, 32)))
    positions, pos = itertools.cycle(range(1, 4096)), lib.variable(0)
    with lib.record() as step:
        x = row
        for _ in range(OPS):
            x = lib.rope(x, pos)
    step.replay()
    queue, info = lib.device.queue, step._replay._commands._submit

    def bare():
        vk.vkQueueSubmit(queue._queue, 1, info, queue._fence)
        vk.vkWaitForFences(queue.device, 1, queue._fences, 1, 2**64 - 1)
        vk.vkResetFences(queue.device, 1, queue._fences)

    def moved():
        pos.value = next(positions)
        step.replay()

    def append(pos):
        lib.append(cache, row, pos=pos)

    print(f"on {lib.device.name}")
    new = ratio(
        "a new attr value, and a repeated one", lambda: append(0), lambda: append(next(positions))
    )
    replay = ratio(f"a replay of {OPS} ops, and its bare submission", bare, step.replay)
    ratio("the same with a new value for all of them", bare, moved)
    return max(new, replay) > MOST


if __name__ == "__main__":
    sys.exit(int(main()))
