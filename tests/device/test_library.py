"""The kernel library against NumPy."""

import numpy as np
import pytest

both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float16])
ELEMENTWISE = {
    "relu": lambda x: np.maximum(x, 0),
    "exp": np.exp,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "add": np.add,
    "mul": np.multiply,
    "relu_backward": lambda x, grad: grad * (x > 0),
}


def convolve(x, weight, bias, stride=1, padding=0):
    x = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(x, weight.shape[2:], axis=(2, 3))
    sums = np.einsum("nchwij,ocij->nohw", windows[:, :, ::stride, ::stride], weight)
    return sums + bias[:, None, None]


def assert_matches(result, expected, dtype):
    assert (result.dtype, result.shape) == (dtype, expected.shape)
    tolerance = 2e-3 if dtype == np.float16 else 1e-4
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


def sizes(rng, count, most=8):
    return rng.integers(1, most, count).tolist()


@both_dtypes
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(lib, normal, name, dtype):
    for shape in [(), (1,), (63,), (65,), (3, 5, 7), (2, 0, 3), (1001, 3)]:
        inputs = [normal(*shape, dtype=dtype) for _ in lib[name].definition.inputs]
        expected = ELEMENTWISE[name](*(x.astype(np.float64) for x in inputs))
        assert_matches(lib[name](*inputs), expected, dtype)


def test_extreme_values(lib):
    x = np.float32([np.nan, np.inf, -np.inf, 1000, -1000])
    np.testing.assert_array_equal(lib.relu(x), [np.nan, np.inf, 0, 1000, 0])
    np.testing.assert_array_equal(lib.tanh(x[1:]), [1, -1, 1, -1])
    np.testing.assert_allclose(lib.sigmoid(x[3:]), [1, 0], atol=1e-30)


@pytest.mark.parametrize("name", ["exp", "sigmoid", "tanh"])
def test_the_relative_error_is_small_at_every_magnitude(lib, name):
    magnitudes = np.geomspace(1e-30, 80, 20_000)
    x = np.float32([1e-6, *magnitudes, *-magnitudes])
    np.testing.assert_allclose(lib[name](x), ELEMENTWISE[name](x.astype(np.float64)), rtol=1e-5)


def test_relu_of_16_million_elements(lib, rng):
    x = rng.random(2**24 + 1, np.float32) - 0.5
    assert np.array_equal(lib.relu(x), np.maximum(x, 0))


@both_dtypes
def test_concat(lib, rng, normal, dtype):
    for rank in (1, 2, 3, 4):
        for axis in range(-rank, rank):
            shape = sizes(rng, rank)
            a = normal(*shape, dtype=dtype)
            shape[axis] = rng.integers(0, 6)
            b = normal(*shape, dtype=dtype)
            np.testing.assert_array_equal(
                lib.concat(a, b, axis), np.concatenate([a, b], axis), strict=True
            )
    assert lib.concat(a, a).shape == (2 * len(a), *a.shape[1:])


@both_dtypes
def test_reshape(lib, normal, dtype):
    x = normal(3, 5, 7, dtype=dtype)
    for shape in [(105,), (-1,), -1, (7, -1), [5, -1, 1, 3]]:
        np.testing.assert_array_equal(lib.reshape(x, shape), x.reshape(shape), strict=True)
    assert lib.reshape(x[:1, :1, :1], ()).shape == ()
    assert lib.reshape(x[:0], (-1, 7)).shape == (0, 7)


@both_dtypes
def test_linear(lib, rng, normal, dtype):
    for rank in (0, 1, 1, 2, 3):
        batch, (k, o) = sizes(rng, rank), sizes(rng, 2, 70)
        x, weight, bias = (normal(*s, dtype=dtype) for s in [(*batch, k), (o, k), (o,)])
        assert_matches(lib.linear(x, weight, bias), x.astype(np.float64) @ weight.T + bias, dtype)
    assert_matches(lib.linear(x[..., :0], weight[:, :0], bias), np.zeros((*batch, o)) + bias, dtype)


@both_dtypes
def test_conv2d(lib, rng, normal, dtype):
    for _ in range(20):
        (n, c, o, h, w), (kh, kw, stride, padding) = sizes(rng, 5), sizes(rng, 4, 4)
        shapes = [(n, c, h + kh - 1, w + kw - 1), (o, c, kh, kw), (o,)]
        inputs = [normal(*shape, dtype=dtype) for shape in shapes]
        assert_matches(lib.conv2d(*inputs), convolve(*inputs), dtype)
        result = lib.conv2d(*inputs, stride=stride, padding=padding)
        assert_matches(result, convolve(*inputs, stride, padding), dtype)


@pytest.mark.parametrize("tile", ["2x2", "1x1"])
@both_dtypes
def test_conv2d_pw(lib, rng, normal, dtype, tile):
    if tile == "1x1":
        lib.registry.set_override("conv2d_pw", f"conv2d_pw{'_half' * (dtype == np.float16)}_1x1")
    for _ in range(20):
        n, c, o, h, w = sizes(rng, 5, 12)
        inputs = [normal(*shape, dtype=dtype) for shape in [(n, c, h, w), (o, c, 1, 1), (o,)]]
        assert_matches(lib.conv2d_pw(*inputs), convolve(*inputs), dtype)


@both_dtypes
@pytest.mark.parametrize(("h", "w", "padding"), [(3, 3, 0), (7, 10, 0), (8, 5, 1), (1, 2, 2)])
def test_conv2d_winograd(lib, rng, normal, dtype, h, w, padding):
    for _ in range(3):
        n, c, o = sizes(rng, 3)
        inputs = [normal(*shape, dtype=dtype) for shape in [(n, c, h, w), (o, c, 3, 3), (o,)]]
        result = lib.conv2d_winograd(*inputs, padding=padding)
        assert_matches(result, convolve(*inputs, padding=padding), dtype)


def test_no_shape_of_relu_needs_a_pipeline_after_prepare(fresh, rng, normal):
    fresh.prepare()
    prepared = fresh.device.pipelines_created
    fresh.prepare()
    for rows in range(1, 101):
        x = normal(rows, *sizes(rng, rows % 3), dtype=[np.float32, np.float16][rows % 2])
        assert np.array_equal(fresh.relu(x), np.maximum(x, 0))
    assert fresh.device.pipelines_created == prepared > 0


@pytest.mark.parametrize(
    ("name", "side"), [("conv2d", 3), ("conv2d_pw", 1), ("conv2d_winograd", 3)]
)
def test_a_new_batch_size_needs_no_pipeline(fresh, normal, name, side):
    weight, bias = normal(4, 3, side, side), normal(4)
    counts = set()
    for batch in (1, 2, 7, 0, 33):
        x = normal(batch, 3, 9, 8)
        assert_matches(fresh[name](x, weight, bias), convolve(x, weight, bias), np.float32)
        counts.add(fresh.device.pipelines_created)
    assert len(counts) == 1


def test_an_op_is_prepared_for_its_static_sizes(fresh, normal):
    fresh.conv2d_winograd.prepare(x=(None, 3, 8, 8), weight=(4, 3, 3, 3), bias=(4,))
    prepared = fresh.device.pipelines_created
    fresh.conv2d_winograd(normal(5, 3, 8, 8), normal(4, 3, 3, 3), normal(4))
    assert fresh.device.pipelines_created == prepared == 7  # 3 typed steps twice, and the products


def test_open_sizes(lib):
    rest = {"weight": (4, 3, 3, 3), "bias": (4,)}
    for op in (lib.conv2d, lib.conv2d_winograd):
        assert op.infer(x=(None, 3, 8, 9), **rest) == {"y": (None, 4, 6, 7)}
        assert op.flops(x=(None, 3, 8, 9), **rest) is None
        assert op.flops(x=(2, 3, 8, 9), **rest) == 2 * (2 * 4 * 6 * 7) * 27
    assert lib.conv2d.infer(x=(1, 3, None, 9), **rest, stride=2) == {"y": (1, 4, None, 4)}
    assert lib.add.infer((None, 2), (3, None)) == {"y": (3, 2)}
    assert lib.reshape.infer((None, 6), shape=(-1, 2)) == {"y": (None, 2)}
    assert lib.concat.infer((None, 2), (5, 3), axis=1) == {"y": (5, 5)}
    for ask in (lib.conv2d_winograd.infer, lib.conv2d_winograd.prepare):
        with pytest.raises(ValueError, match=r"size H of x .* is static"):
            ask(x=(1, 3, None, 8), **rest)
