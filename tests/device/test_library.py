"""The kernel library against its references, which test_torch.py holds to PyTorch."""

import runpy

import numpy as np
import pytest

from support import REPOSITORY

REFERENCES = runpy.run_path(str(REPOSITORY / "params/reference.py"))
convolve = REFERENCES["conv2d"]
both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float16])
ELEMENTWISE = ["relu", "exp", "sigmoid", "tanh", "add", "mul", "relu_backward"]
PRODUCT_KERNELS = ["", "_tiled_16", "_tiled_32", "_tiled_64", "_row"]


def assert_matches(result, expected, dtype):
    assert (result.dtype, result.shape) == (dtype, expected.shape)
    tolerance = 2e-3 if dtype == np.float16 else 1e-4
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)


def product(lib, name, kernel, dtype):
    return lib[name].using(f"{name}{kernel}_{'half' if dtype == np.float16 else 'float'}")


def sizes(rng, count, most=8):
    return rng.integers(1, most, count).tolist()


@both_dtypes
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(lib, normal, name, dtype):
    for shape in [(), (1,), (63,), (65,), (3, 5, 7), (2, 0, 3), (1001, 3)]:
        inputs = [normal(*shape, dtype=dtype) for _ in lib[name].definition.inputs]
        assert_matches(lib[name](*inputs), REFERENCES[name](*inputs), dtype)


def test_extreme_values(lib):
    x = np.float32([np.nan, np.inf, -np.inf, 1000, -1000])
    np.testing.assert_array_equal(lib.relu(x), [np.nan, np.inf, 0, 1000, 0])
    np.testing.assert_array_equal(lib.tanh(x[1:]), [1, -1, 1, -1])
    np.testing.assert_allclose(lib.sigmoid(x[3:]), [1, 0], atol=1e-30)


@pytest.mark.parametrize("name", ["exp", "sigmoid", "tanh"])
def test_the_relative_error_is_small_at_every_magnitude(lib, name):
    magnitudes = np.geomspace(1e-30, 80, 20_000)
    x = np.float32([1e-6, *magnitudes, *-magnitudes])
    np.testing.assert_allclose(lib[name](x), REFERENCES[name](x), rtol=1e-5)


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
                lib.concat(a, b, axis), REFERENCES["concat"](a, b, axis), strict=True
            )
    assert lib.concat(a, a).shape == (2 * len(a), *a.shape[1:])


@both_dtypes
def test_reshape(lib, normal, dtype):
    x = normal(3, 5, 7, dtype=dtype)
    for shape in [(105,), (-1,), -1, (7, -1), [5, -1, 1, 3]]:
        expected = REFERENCES["reshape"](x, shape)
        np.testing.assert_array_equal(lib.reshape(x, shape), expected, strict=True)
    assert lib.reshape(x[:1, :1, :1], ()).shape == ()
    assert lib.reshape(x[:0], (-1, 7)).shape == (0, 7)


@both_dtypes
@pytest.mark.parametrize("kernel", PRODUCT_KERNELS)
def test_matmul(lib, normal, dtype, kernel):
    shapes = [(0, 3, 2), (2, 0, 3), (3, 2, 0), (1, 1, 1), (1, 300, 5), (8, 16, 64), (7, 65, 67)]
    if kernel != "_row":
        shapes += [(64, 32, 64), (65, 17, 33), (131, 47, 15)]
    matmul = product(lib, "matmul", kernel, dtype)
    for m, k, n in shapes:
        a, b = normal(m, k, dtype=dtype), normal(k, n, dtype=dtype)
        assert_matches(matmul(a, b), REFERENCES["matmul"](a, b), dtype)


@both_dtypes
@pytest.mark.parametrize("kernel", PRODUCT_KERNELS)
def test_linear(lib, normal, dtype, kernel):
    cases = [((), 70, 3), ((0,), 3, 2), ((2, 3), 0, 5), ((2,), 3, 0), ((2, 1, 4), 33, 65)]
    if kernel != "_row":
        cases += [((5, 13), 19, 70)]
    linear = product(lib, "linear", kernel, dtype)
    for batch, k, o in cases:
        inputs = [normal(*shape, dtype=dtype) for shape in [(*batch, k), (o, k), (o,)]]
        assert_matches(linear(*inputs), REFERENCES["linear"](*inputs), dtype)


@pytest.mark.parametrize("kernel", PRODUCT_KERNELS)
def test_half_is_summed_in_float(lib, kernel):
    ones = np.ones((1, 16_000), np.float16)  # in half, 2048 + 1 is 2048
    assert product(lib, "matmul", kernel, np.float16)(ones, ones.T).item() == 16_000


@pytest.mark.parametrize(
    ("kernel", "columns"), [("", 2**21 + 1), ("_tiled_16", 2**19 + 1), ("_row", 2**15 + 1)]
)
def test_a_product_with_more_work_than_its_capped_grid(lib, normal, kernel, columns):
    b = normal(1, columns)
    assert np.array_equal(product(lib, "matmul", kernel, np.float32)(np.float32([[2]]), b), 2 * b)


@both_dtypes
def test_softmax(lib, normal, dtype):
    for shape in [(1,), (63,), (2, 64), (3, 2, 65), (0, 4), (4, 0), (2, 1001), (2**15 + 1, 2)]:
        x = normal(*shape, dtype=dtype)
        expected = REFERENCES["softmax"](x)
        assert_matches(lib.softmax(x), expected, dtype)
        np.testing.assert_allclose(lib.softmax(x), expected, rtol=2e-3, atol=1e-7)


@both_dtypes
def test_softmax_of_extreme_values(lib, dtype):
    most, inf, nan = np.finfo(dtype).max, np.inf, np.nan
    x = dtype([[most, most], [-most, -most], [most, -most], [-inf, 3], [-inf, -inf], [nan, 0]])
    expected = [[0.5, 0.5], [0.5, 0.5], [1, 0], [0, 1], [nan, nan], [nan, nan]]
    np.testing.assert_allclose(lib.softmax(x), expected, rtol=1e-6, atol=1e-30)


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
