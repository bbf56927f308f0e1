"""What each op of the library computes, in NumPy. `shadergen test` holds the kernels to these."""

import functools

import numpy as np


def in_double(function):
    """Computes in float64, and rounds the result once, to the dtype of the inputs."""

    def widen(value):
        return value.astype(np.float64) if isinstance(value, np.ndarray) else value

    @functools.wraps(function)
    def rounded(*args, **kwargs):
        dtype = next(v.dtype for v in (*args, *kwargs.values()) if isinstance(v, np.ndarray))
        with np.errstate(over="ignore", invalid="ignore"):  # inf and NaN are results too
            result = function(*map(widen, args), **{k: widen(v) for k, v in kwargs.items()})
            return np.asarray(result).astype(dtype)

    return rounded


@in_double
def relu(x):
    return np.maximum(x, 0)


@in_double
def relu_backward(x, grad_y):
    return np.where(x <= 0, 0, grad_y)


@in_double
def exp(x):
    return np.exp(x)


@in_double
def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@in_double
def tanh(x):
    return np.tanh(x)


@in_double
def add(a, b):
    return a + b


@in_double
def mul(a, b):
    return a * b


def concat(a, b, axis=0):
    return np.concatenate([a, b], axis)


def reshape(x, shape):
    return x.reshape(shape)


@in_double
def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis=-1, keepdims=True)


@in_double
def matmul(a, b):
    return a @ b


@in_double
def linear(x, weight, bias):
    return x @ weight.T + bias


@in_double
def conv2d(x, weight, bias, stride=1, padding=0):
    x = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(x, weight.shape[2:], axis=(2, 3))
    sums = np.einsum("nchwij,ocij->nohw", windows[:, :, ::stride, ::stride], weight)
    return sums + bias[:, None, None]
