"""Decodes 64 steps with one transformer block, and holds each to NumPy.

python decode.py [FILE]     FILE gets the weights, the tokens and NumPy's results, for decode.cpp
"""

import sys
from pathlib import Path

import numpy as np
from params import reference

import shadergen

STEPS, HEADS, HEAD, HIDDEN = 64, 4, 32, 256
WIDTH = HEADS * HEAD


def block(ops, weights, keys, values, x, pos):
    """`ops` is the library, or the references."""
    gains, (wq, wk, wv, wo, gate, up, down) = weights
    normed = ops.rms_norm(x, gains[0])
    q, k, v = (ops.project(*w, normed).reshape((HEADS, HEAD)) for w in (wq, wk, wv))
    ops.append(keys, ops.rope(k, pos), pos)
    ops.append(values, v, pos)
    heard = ops.attend(ops.rope(q, pos), keys, values, pos)
    x = ops.add(x, ops.project(*wo, heard.reshape((WIDTH,))))
    normed = ops.rms_norm(x, gains[1])
    hidden = ops.swiglu(ops.project(*gate, normed), ops.project(*up, normed))
    return ops.add(x, ops.project(*down, hidden))


def made_up_weights(rng):
    def matrix(rows, columns):
        scales = rng.uniform(0.1, 0.3, (rows, columns // 32)) / np.sqrt(columns)
        return scales.astype("f2"), rng.integers(2**32, size=(rows, columns // 8), dtype="u4")

    shapes = [(WIDTH, WIDTH)] * 4 + [(HIDDEN, WIDTH)] * 2 + [(WIDTH, HIDDEN)]
    return rng.uniform(0.5, 1.5, (2, WIDTH)).astype("f4"), [matrix(*each) for each in shapes]


def main():
    rng = np.random.default_rng(0)
    gains, matrices = weights = made_up_weights(rng)
    tokens = rng.standard_normal((STEPS, WIDTH), "f4")
    caches = np.zeros((2, STEPS, HEADS, HEAD), "f4")

    lib = shadergen.load(Path(__file__).parent)
    array = lib.device.array
    on_device = array(gains), [[array(part) for part in each] for each in matrices]
    x, pos = array(tokens[0]), lib.variable(0)
    with lib.record() as step:
        y = block(lib, on_device, *map(array, caches), x, pos)

    expected = []
    for pos.value, token in enumerate(tokens):
        x[:] = token
        step.replay()
        expected.append(block(reference, weights, *caches, token, pos.value))
        np.testing.assert_allclose(y.numpy(), expected[-1], atol=1e-3)
    for shader, seconds in step.times():
        print(f"{shader:10} {seconds * 1e6:7.1f} us")
    print(f"{STEPS} steps agree with NumPy on {lib.device.name}")

    if len(sys.argv) > 1:
        parts = [gains, *(part for each in matrices for part in each), tokens, np.float32(expected)]
        Path(sys.argv[1]).write_bytes(b"".join(part.tobytes() for part in parts))


if __name__ == "__main__":
    main()
