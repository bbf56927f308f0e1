"""What each op computes, in NumPy."""

import numpy as np


def rms_norm(x, gain):
    return x / np.sqrt(np.mean(x.astype(float) ** 2) + 1e-5) * gain


def project(scales, words, x):
    codes = words[..., None] >> np.arange(0, 32, 4, dtype=np.uint32) & 15
    weights = (codes.reshape(*scales.shape, 32) - 8.0) * scales[..., None]
    return weights.reshape(len(words), len(x)) @ x


def rope(x, pos):
    pairs = x.shape[1] // 2
    turned = (x[:, ::2] + 1j * x[:, 1::2]) * np.exp(
        1j * pos * 10000.0 ** (-np.arange(pairs) / pairs)
    )
    return np.stack([turned.real, turned.imag], axis=2).reshape(x.shape)


def append(cache, row, pos):
    cache[pos] = row
    return cache


def attend(q, keys, values, pos):
    scores = np.einsum("hd,phd->ph", q, keys[: pos + 1], dtype=float) / np.sqrt(q.shape[1])
    shares = np.exp(scores - scores.max(axis=0))
    return np.einsum("ph,phd->hd", shares / shares.sum(axis=0), values[: pos + 1])


def add(a, b):
    return a + b


def swiglu(a, b):
    return a / (1 + np.exp(-a)) * b
