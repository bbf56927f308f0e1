"""Calling ops: arguments, refusals, and the parts of a definition that the library leaves out."""

import textwrap

import numpy as np
import pytest

import shadergen


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


CONV = (ones(1, 3, 5, 5), ones(2, 3, 3, 3), ones(2))
REFUSALS = [
    (lambda lib: lib.relu(np.ones(2)), TypeError, "x is float64, but must be float32 or float16"),
    (lambda lib: lib.add(ones(2), ones(2, dtype="f2")), TypeError, "b is float16, .* as a is"),
    (lambda lib: lib.relu(None), TypeError, "x is object"),
    (lambda lib: lib.relu(), TypeError, "missing 'x'"),
    (lambda lib: lib.relu(ones(1), 2), TypeError, "got 2 arguments"),
    (lambda lib: lib.relu(ones(1), x=ones(1)), TypeError, "'x' was given twice"),
    (lambda lib: lib.reshape(ones(1)), TypeError, "missing 'shape'"),
    (lambda lib: lib.reshape(ones(1), [1.0]), TypeError, "shape must be a sequence of whole"),
    (lambda lib: lib.conv2d(*CONV, strid=1), TypeError, "did you mean 'stride'"),
    (lambda lib: lib.conv2d(*CONV, stride=1.5), TypeError, "stride must be of type int"),
    (lambda lib: lib.conv2d(*CONV, stride=0), ValueError, "requires stride > 0, where stride = 0"),
    (lambda lib: lib.conv2d(*CONV, stride=2**40), ValueError, "stride: .* does not fit in int"),
    (lambda lib: lib.conv2d(*CONV[:2], ones(3)), ValueError, r"bias .*\(3,\).*T\[O\], where O = 2"),
    (lambda lib: lib.conv2d(ones(3, 5, 5), *CONV[1:]), ValueError, r"x .* must be T\[N, C, H, W\]"),
    (lambda lib: lib.conv2d(ones(1, 3, 2, 5), *CONV[1:]), ValueError, "H = 2, padding = 0, KH = 3"),
    (lambda lib: lib.conv2d_pw(*CONV), ValueError, r"weight .* must be T\[O, C, 1, 1\]"),
    (lambda lib: lib.add(ones(2, 3), ones(3, 2)), ValueError, r"b .* where S = \(2, 3\)"),
    (lambda lib: lib.concat(ones(2), ones(2), 1), ValueError, "axis = 1"),
    (lambda lib: lib.concat(ones(), ones()), ValueError, "axis = 0"),
    (lambda lib: lib.concat(ones(2, 3), ones(2, 4)), ValueError, r"b has the shape \(2, 4\)"),
    (lambda lib: lib.reshape(ones(7), (2, -1)), ValueError, "requires numel"),
    (lambda lib: lib.reshape(ones(4), (-2, -2)), ValueError, "y would have the shape"),
    (lambda lib: lib.relu.infer((-1,)), ValueError, r"x has the shape \(-1,\)"),
    (lambda lib: lib.rellu, AttributeError, "did you mean 'relu'"),
    (lambda lib: lib["winograd_tiles"], LookupError, "shaders but no definition"),
    (lambda lib: lib.linear(ones(2**20, 0), ones(2**20, 0), ones(2**20)), shadergen.DeviceError,
     "y has .* bytes, .*maxStorageBufferRange"),
]  # fmt: skip


def test_a_wrong_call_is_refused_before_it_reaches_the_device(fresh):
    for call, kind, message in REFUSALS:
        with pytest.raises(kind, match=message):
            call(fresh)
    assert (fresh.device.pipelines_created, fresh.device.bytes_allocated) == (0, 0)


def test_arrays_of_any_layout(lib, normal):
    x = normal(6, 10)
    for view in (x.T, x[::2, 1::3], x[::-1], x.astype(">f4"), np.broadcast_to(x[0], (4, 10))):
        np.testing.assert_array_equal(lib.relu(x=view), np.maximum(view, 0))


def test_device_arrays_chain_without_copies(lib, normal, monkeypatch):
    x = normal(5, 3)
    resident = lib.device.array(x)
    with monkeypatch.context() as patched:
        patched.delattr(type(lib.device.memory), "download")
        patched.setattr(type(lib.device.memory), "upload", None)
        y = lib.add(lib.relu(resident), resident)
    assert (y.shape, y.dtype, y.ndim, y.size) == ((5, 3), np.float32, 2, 15)
    np.testing.assert_array_equal(np.asarray(y), np.maximum(x, 0) + x)
    np.testing.assert_array_equal(lib.mul(x, resident).numpy(), x * x)


def test_an_array_of_another_device_is_refused(lib, device):
    with pytest.raises(ValueError, match="b is on another device"):
        lib.add(ones(2), device.array(ones(2)))


def test_an_override_takes_effect_between_equal_calls(lib):
    x = np.float32([-1, 0])
    assert lib.relu(x).tolist() == [0, 0]
    lib.registry.set_override("relu", "tanh_float")
    assert lib.relu(x)[0] == pytest.approx(np.tanh(-1), abs=1e-4)
    lib.registry.set_override("relu", "add_float")
    with pytest.raises(shadergen.DeviceError, match="relu does not fit the shader add_float"):
        lib.relu(x)
    lib.registry.clear_override("relu")
    assert lib.relu(x).tolist() == [0, 0]


def test_half_only_where_the_device_has_it(library, open_device, fresh):
    lesser = open_device(without=["shaderFloat16", "storageBuffer16BitAccess"])
    lib = shadergen.load(library.module(), device=lesser)
    lib.prepare()
    fresh.prepare()
    assert 0 < lesser.pipelines_created < fresh.device.pipelines_created
    assert lib.conv2d(*CONV).max() == 28
    halves = [array.astype(np.float16) for array in CONV]
    for call in (lambda: lib.relu(halves[0]), lambda: lib.conv2d(*halves)):
        with pytest.raises(shadergen.DeviceError, match=r"(?s)cannot run as half.*lacks .*16"):
            call()


TALLY = {
    "templates/tally.glsl": """
        #version 450
        // REGISTER_FOR = ('run', ['catchall'])
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const bool twice = false;
        layout(binding = 0) buffer Counts { uint counts[]; };
        layout(binding = 1) readonly buffer X { int x[]; };
        layout(set = 1, binding = 0) writeonly buffer Y { float y[]; };
        layout(set = 1, binding = 1) uniform Options { uint n; float weights[2]; mat2 m; };
        void main() {
          const uint i = gl_GlobalInvocationID.x;
          if (i >= n) return;
          atomicAdd(counts[x[i]], twice ? 2 : 1);
          y[i] = x[i] * weights[1] + m[1][0];
        }
    """,
    "params/tally.ops.yaml": """
        run:
          inputs: {x: "int[N]"}
          outputs: {counts: "uint[bins]", y: "float[N]"}
          attrs: {bins: int, twice: {type: bool, default: false}, w: {type: float, default: 0.5}}
          constants: {n: N, twice: twice, weights: [0, w], m: [1, 2, 3, 4]}
          global_size: N
          local_size: 32 / (bins / 3)
    """,
}


def test_uniform_blocks_several_outputs_and_results_that_accumulate(load):
    lib = load(TALLY)
    x = np.int32([0, 2, 2, 1, 2])
    for _ in range(3):  # the second call gets the first one's buffers
        counts, y = lib["run"](x, 3)
        assert (counts.tolist(), y.tolist()) == ([1, 1, 3], (x * 0.5 + 3).tolist())
    counts, y = lib["run"](x, w=2, twice=True, bins=4)
    assert (counts.tolist(), y.tolist()) == ([2, 2, 6, 0], (x * 2 + 3).tolist())
    assert lib["run"](x[:0], 3)[0].tolist() == [0, 0, 0]
    assert lib["run"].flops(x, 3) is None
    with pytest.raises(ValueError, match="divides by zero"):
        lib["run"](x, 1)


STEP = """
    #version 450
    // REGISTER_FOR = ('increment', ['catchall'])
    layout(local_size_x_id = 0) in;
    layout(binding = 0) writeonly buffer Y { float y[]; };
    layout(binding = 1) readonly buffer X { float x[]; };
    void main() { y[gl_WorkGroupID.x] = x[gl_WorkGroupID.x] + 1.0; }
"""
ONE_STEP = """
    {name}:
      inputs: {{x: "float[N]"}}
      outputs: {{y: "float[N]"}}
      steps: [{{op: increment, global_size: N, local_size: {size}}}]
"""


def test_two_steps_can_share_a_shader(load):
    ops = """
        plus_two:
          inputs: {x: "float[N]"}
          outputs: {y: "float[N]"}
          temporaries: {t: "float[N]"}
          steps:
            - {op: increment, global_size: N, bindings: {t: y, y: null}}
            - {op: increment, global_size: N, bindings: {t: x, x: null}}
    """
    lib = load({"templates/step.glsl": STEP, "params/a.ops.yaml": ops})
    assert lib.plus_two(np.float32([1, 5])).tolist() == [3, 7]


def test_prepare_is_all_or_nothing(load):
    ops = ONE_STEP.format(name="fine", size=1) + ONE_STEP.format(name="huge", size=2**20)
    lib = load({"templates/step.glsl": STEP, "params/a.ops.yaml": ops})
    with pytest.raises(shadergen.DeviceError, match="too large"):
        lib.prepare()
    assert lib.device.pipelines_created == 0
    assert lib.fine(ones(2)).tolist() == [2, 2]


def test_a_shader_that_writes_its_input_gets_a_copy(load):
    shader = STEP.replace("readonly ", "").replace("+ 1.0", "*= 2.0")
    lib = load(
        {"templates/step.glsl": shader, "params/a.ops.yaml": ONE_STEP.format(name="f", size=1)}
    )
    x = lib.device.array(np.float32([1, 2]))
    assert [lib.f(x).numpy().tolist() for _ in range(2)] == [[2, 4], [2, 4]]
    assert x.numpy().tolist() == [1, 2]


def test_an_override_must_bind_every_tensor(load):
    idle = "layout(binding = 0) readonly buffer X { float x[]; };\nvoid main() {}"
    ops = ONE_STEP.format(name="f", size=1)
    lib = load(
        {"templates/step.glsl": STEP, "templates/idle.glslt": idle, "params/a.ops.yaml": ops}
    )
    lib.registry.set_override("increment", "idle")
    with pytest.raises(
        shadergen.DeviceError, match="does not fit idle: the tensor 'y' is not bound"
    ):
        lib.f(ones(2))


def test_shared_memory_is_checked_at_the_constants_in_use(load):
    scratch = (
        "layout(constant_id = 1) const uint S = 1;\nshared float s[2 * S];\nvoid main() { s[0] = 0;"
    )
    shader = textwrap.dedent(STEP).replace("void main() {", scratch)
    ops = ONE_STEP.format(name="f", size="1, constants: {S: N}")
    lib = load({"templates/step.glsl": shader, "params/a.ops.yaml": ops})
    assert lib.f(ones(2)).tolist() == [2, 2]
    with pytest.raises(shadergen.DeviceError, match="needs 800,000 bytes of shared memory"):
        lib.f(ones(100_000))
