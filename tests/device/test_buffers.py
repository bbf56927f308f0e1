"""What a shader finds in its buffers, and what comes back from them."""

import numpy as np
import pytest


def kernel(blocks, body, op="k"):
    bindings = "\n".join(f"layout(binding = {at}) {block};" for at, block in blocks)
    return (
        f"#version 450\n// REGISTER_FOR = ('{op}', ['catchall'])\n"
        f"layout(constant_id = 0) const int LENGTH = 4;\n{bindings}\n"
        f"void main() {{ const uint i = gl_GlobalInvocationID.x; {body} }}\n"
    )


Y, X = (0, "buffer Y { float y[]; }"), (1, "buffer X { float x[]; }")
WRITE_Y, READ_X = (0, f"writeonly {Y[1]}"), (1, f"readonly {X[1]}")


def test_one_array_in_two_bindings_is_one_buffer(load):
    counters = [(0, "buffer Y { uint y[]; }"), (1, "buffer X { uint x[]; }")]
    lib = load({"templates/k.glsl": kernel(counters, "atomicAdd(y[0], 1); atomicAdd(x[0], 10);")})
    a = np.zeros(4, np.uint32)
    lib.run("k", [a, a], 3)
    lib.run("k", [a.reshape(2, 2), a.view(np.uint8)], 1)
    lib.run("k", [a[::-2], a[::-2]], 2)
    assert a.tolist() == [44, 0, 0, 22]


def test_overlapping_views_keep_every_result(load):
    lib = load({"templates/k.glsl": kernel([Y, X], "y[i] = x[i] + 10.0;")})
    for target, source in [np.s_[1:, :-1], np.s_[:-1, 1:], np.s_[::-1, :], np.s_[::2, :3]]:
        a = np.float32([0, 1, np.nan, 3, 4, 5])
        expected = a.copy()
        expected[target] = a[source] + 10
        lib.run("k", [a[target], a[source]], len(a[target]))
        np.testing.assert_array_equal(a, expected)


def test_two_values_for_one_element_are_refused(load):
    lib = load({"templates/k.glsl": kernel([Y, X], "y[i] = 1.0; x[i] = 2.0;")})
    a = np.zeros(4, np.float32)
    with pytest.raises(ValueError, match="k: y: it overlaps another array"):
        lib.run("k", [a[1:], a[:-1]], 3)
    assert not a.any()
    lib.run("k", [a[::2], a[1::2]], 2)
    assert a.tolist() == [1, 2, 1, 2]


def test_a_readonly_binding_sees_the_array_as_it_was(load):
    lib = load({"templates/k.glsl": kernel([Y, READ_X], "y[i] = x[99 - i];")})
    a = np.arange(100, dtype=np.float32)
    lib.run("k", [a, a], 100)
    assert a.tolist() == list(range(99, -1, -1))


@pytest.mark.parametrize("staging", [False, True])
def test_the_padding_of_outputs_and_temporaries_is_zero(load, open_device, staging):
    vectors = (1, "readonly buffer X { vec4 x[]; }")
    files = {
        "templates/copy.glsl": kernel([WRITE_Y, READ_X], "y[i] = x[i];", "copy"),
        "templates/sum.glsl": kernel(
            [WRITE_Y, vectors], "y[0] = dot(x[0] + x[1], vec4(1));", "sum"
        ),
        "params/k.ops.yaml": """
            copy: {inputs: {x: "float[N]"}, outputs: {y: "float[N]"}, global_size: N}
            sum: {inputs: {x: "float[N]"}, outputs: {y: "float[1]"}, global_size: 1}
            both:
              inputs: {x: "float[N]"}
              outputs: {y: "float[1]"}
              temporaries: {t: "float[N]"}
              steps:
                - {op: copy, global_size: N, bindings: {t: y, y: null}}
                - {op: sum, global_size: 1, bindings: {t: x, x: null}}
        """,
    }
    lib = load(files, device=open_device(staging=staging))
    five = lib.device.array(np.float32([1, 2, 3, 4, 5]))
    for total in (lambda: lib.sum(lib.copy(five)), lambda: lib.both(five)):
        used = [lib.device.array(np.full(8, 100, np.float32)) for _ in range(6)]
        used.clear()
        assert total().numpy().tolist() == [15]


OP = """
    k:
      inputs: {x: "float[N]"}
      outputs: {y: "float[size]"}
      attrs: {size: int, length: {type: int, default: 4}}
      constants: {LENGTH: length}
      global_size: 1
"""


@pytest.mark.parametrize("optimize", ["none", "performance"])
def test_a_tensor_must_fill_a_block_of_fixed_size(load, optimize):
    blocks = [(0, "buffer Y { float y[8]; }"), (1, "readonly buffer X { float x[LENGTH]; }")]
    files = {"templates/k.glsl": kernel(blocks, "y[7] = x[LENGTH - 1];"), "params/k.ops.yaml": OP}
    lib, x = load(files, optimize=optimize), np.arange(16, dtype=np.float32)
    for count, size, length, message in [
        (4, 7, 4, "y has 28 bytes, but its block in k has 32"),
        (3, 8, 4, "x has 12 bytes, but its block in k has 16"),
        (15, 8, 16, "x has 60 bytes, but its block in k has 64"),
    ]:
        with pytest.raises(ValueError, match=message):
            lib.k(x[:count], size, length)
    assert [lib.k(x[:length], 8, length)[7] for length in (2, 4, 16)] == [1, 3, 15]
    with pytest.raises(ValueError, match="the block has 64 bytes, got 16"):
        lib.run("k", [x.copy(), x[:4]], 1, constants={"LENGTH": 16})


@pytest.mark.parametrize("body", ["y[0] = fixed_size[7];", "fixed_size[7] = y[0];"])
def test_the_largest_block_of_a_binding_counts(load, body):
    blocks = [(0, "buffer Fixed { float fixed_size[8]; }"), Y]
    lib = load({"templates/k.glsl": kernel(blocks, body)})
    with pytest.raises(ValueError, match="the block has 32 bytes, got 8"):
        lib.run("k", [np.zeros(2, np.float32)], 1)
