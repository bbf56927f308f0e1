"""Updated tensors, views, `out=`, images, new attr values and recordings, on each kind of device."""

from pathlib import Path

import numpy as np
import pytest

import shadergen
from shadergen.runtime.device import Device, Image
from shadergen.runtime.work import Dispatch, barriers
from support import Project

FILES = {
    "templates/append.comp": """
        #version 450
        layout(binding = 0) buffer Cache { float cache[]; };
        layout(binding = 1) readonly buffer Row { float row[]; };
        layout(push_constant) uniform Push { uint width; uint pos; };
        void main() { cache[pos * width + gl_GlobalInvocationID.x] = row[gl_GlobalInvocationID.x]; }
    """,
    "templates/turn.comp": """
        #version 450
        layout(binding = 0) writeonly buffer Y { vec4 y[]; };
        layout(binding = 1) readonly buffer X { float x[]; };
        struct Part { vec2 gains; int n; };
        layout(binding = 2) uniform Block { Part parts[2]; };
        layout(constant_id = 0) const int SHIFT = 0;
        void main() {  // it writes the padding too
          const uint i = gl_GlobalInvocationID.x;
          for (int k = 0; k < 4; ++k) y[i][k] = x[(4 * i + k + SHIFT) % parts[0].n] * parts[1].gains.y;
        }
    """,
    "templates/twice.comp": """
        #version 450
        layout(binding = 0, rgba16f) uniform image2D y;
        layout(binding = 1) uniform texture2D x;
        layout(binding = 2) uniform sampler nearest;
        void main() {
          const ivec2 at = ivec2(gl_GlobalInvocationID);
          imageStore(y, at, imageLoad(y, at) + 2 * texelFetch(sampler2D(x, nearest), at, 0));
        }
    """,
    "params/k.ops.yaml": """
        append:
          inputs: {cache: "float[L, D]", row: "float[D]"}
          updates: [cache]
          attrs: {pos: int, count: {type: int, default: -1}}
          requires: [0 <= pos < L]
          constants: {width: D, pos: pos}
          global_size: (count + D + 1) % (D + 1)
          registers: {float: append}
        turn:
          inputs: {x: "float[N]"}
          outputs: {y: "float[N]"}
          attrs: {gain: {type: float, default: 1}, shift: {type: int, default: 0}}
          requires: [shift >= 0]
          constants: {parts: [0, 0, N, 0, gain, 0], SHIFT: shift}
          global_size: ceil_div(N, 4)
          registers: {float: turn}
        twice:
          inputs: {x: "half[H, W, C]"}
          outputs: {y: "half[H, W, C]"}
          global_size: W, H
          registers: {half: twice}
        four_times:
          inputs: {a: "half[R, Q, 4]"}
          temporaries: {t: "half[R, Q, 4]"}
          outputs: {b: "half[R, Q, 4]"}
          steps:
            - {op: twice, bindings: {a: x, t: y}}
            - {op: twice, bindings: {t: x, b: y}}
        turn_rows:
          inputs: {rows: "float[*B, K]"}
          outputs: {turned: "float[*B, K]"}
          attrs: {gain: float}
          steps: [{op: turn, bindings: {rows: x, turned: y}, constants: {SHIFT: K}}]
    """,
}
KINDS = {
    "plain": {},
    "staging": {"staging": True},
    "checking": {"check": True},
    "simulator": {"choice": "simulator"},
}


@pytest.fixture(scope="module")
def built(toolchain, tmp_path_factory):
    project = Project(*(tmp_path_factory.mktemp(name) for name in ("state", "cache")))
    project.write(FILES).build()
    return project


@pytest.fixture(params=KINDS)
def lib(request, built, open_device):
    return shadergen.load(built.module(), device=open_device(**KINDS[request.param]))


def test_an_update_reaches_every_kind_of_array(lib):
    row, wide = np.float32([1, 2, 3]), np.zeros((2, 6), "f4")
    assert lib.append(wide[:, ::2], row, 1) is None
    assert wide.tolist() == [[0] * 6, [1, 0, 2, 0, 3, 0]]
    cache = lib.device.array(np.zeros((5, 3), "f4"))
    lib.append(cache[1:3], row, 1)
    lib.append(cache, cache[2], 4)
    assert cache.numpy()[:, 2].tolist() == [0, 0, 3, 0, 3]
    wide.flags.writeable = False
    for wrong, error in ((wide[:, :3], ValueError), ([[0.0] * 3], TypeError)):
        with pytest.raises(error, match="updates cache"):
            lib.append(wrong, row, 0)


def test_views_and_out_leave_their_neighbours_alone(lib):
    numbers = np.arange(24, dtype="f4")
    for start, end in [(0, 24), (0, 3), (4, 8), (5, 11), (16, 24), (21, 24), (7, 7)]:
        whole, expected = lib.device.array(numbers), numbers.copy()
        view = whole[start:end]
        assert lib.turn(view, shift=1, out=view) is view
        expected[start:end] = np.roll(numbers[start:end], -1)
        assert whole.numpy().tolist() == expected.tolist()
    rows = whole.reshape(-1, 4)
    rows[-1] = 7
    assert (rows.shape, rows[1:][0].numpy().tolist()) == ((6, 4), [4, 5, 6, 7])
    assert whole.numpy()[19:].tolist() == [19, 7, 7, 7, 7]
    with pytest.raises(ValueError, match=r"y is float32\[24\], but its array is float32\[6, 4\]"):
        lib.turn(whole, out=rows)
    with pytest.raises(TypeError, match="out takes a device array"):
        lib.turn(whole, out=numbers)
    with pytest.raises(ValueError, match="step"):
        whole[::2]


def test_images_take_and_give_arrays_and_images(lib, normal):
    x = normal(3, 5, 4, dtype="f2")
    assert np.array_equal(lib.four_times(x), 4 * x)
    image = lib.twice(lib.device.array(x))
    assert isinstance(image, Image) and np.array_equal(lib.twice(image), 4 * x)
    flat = lib.device.array(np.zeros(61, "f2"))
    lib.twice(image, out=flat[1:].reshape(x.shape))
    lib.twice(image, out=image)
    assert np.array_equal(flat.numpy()[1:], 4 * x.ravel()) and np.array_equal(image, 4 * x)
    assert lib.twice(x[:0]).shape == (0, 5, 4)
    with pytest.raises(ValueError, match=r"image needs \(height, width, 4\)"):
        lib.twice(x[..., :2])


def test_a_step_inherits_in_its_own_terms(lib, normal):
    x = normal(2, 3, 5)
    assert np.allclose(lib.turn_rows(x, 3.0).ravel(), 3 * np.roll(x.ravel(), -5))


def test_a_step_s_own_words_add_to_what_it_inherits(project, device):
    shader = """
        #version 450
        layout(binding = 0) writeonly buffer Y { float y[]; };
        layout(binding = 1) readonly buffer X { float x[]; };
        layout(push_constant) uniform Push { float k; };
        void main() { y[gl_GlobalInvocationID.x] = k * x[gl_GlobalInvocationID.x]; }
    """
    params = "s: {parameter_names_with_default_values: {V: 2}, shader_variants: [{NAME: s}]}"
    tensors = 'inputs: {x: "float[N]"}, outputs: {y: "float[N]"}'
    ops = f"""
        s:
          {{{tensors}, requires: [N % V == 0], constants: {{k: 2}}, global_size: N,
            registers: {{float: s}}, shaders: {{s: {{constants: {{k: 3}}, requires: [N != 6]}}}}}}
        own: {{{tensors}, steps: [{{op: s, constants: {{k: 5}}}}]}}
        ruled: {{{tensors}, steps: [{{op: s, shaders: {{"s*": {{requires: [N != 8]}}}}}}]}}
        grid: {{{tensors}, steps: [{{op: s, global_size: N}}]}}
        later:
          {{{tensors}, temporaries: {{t: "float[N]"}},
            steps: [{{op: s, bindings: {{t: y}}, global_size: N}}, {{op: s, bindings: {{t: x}}}}]}}
    """
    project.write({"templates/s.comp": shader, "params/s.yaml": params, "params/k.ops.yaml": ops})
    project.build()
    lib = shadergen.load(project.module(), device=device)
    firsts = [lib[op](np.ones(2, "f4"))[0] for op in ("own", "ruled", "grid", "later")]
    assert firsts == [5, 3, 3, 9]
    for op, size, condition in [
        ("own", 3, "% V"),
        ("later", 3, "% V"),
        ("ruled", 6, "!= 6"),
        ("ruled", 8, "!= 8"),
    ]:
        with pytest.raises(ValueError, match=condition):
            lib[op](np.ones(size, "f4"))


def test_a_copy_on_the_device_is_recorded(lib, normal):
    x, rows = lib.device.array([1, 2, 3], "f4"), lib.device.array(np.zeros((2, 3), "f4"))
    image, texels = lib.device.image(np.zeros((2, 3, 4), "f2")), normal(2, 3, 4, dtype="f2")
    with lib.record() as step:
        rows[1] = lib.turn(x, 2.0)
        image[:] = lib.twice(image)
        with pytest.raises(TypeError, match="one shape and dtype"):
            rows[:] = x
    x[:], image[:] = [4, 5, 6], texels
    step.replay()
    assert rows.numpy().tolist() == [[0, 0, 0], [8, 10, 12]]
    assert np.array_equal(image, 2 * texels) and len(step.times()) == 2
    with pytest.raises(IndexError, match="2 rows has no row 2"):
        rows[2]


def test_a_new_attr_value_chooses_no_shader_again(lib, monkeypatch):
    x, cache = np.float32([1, 2, 3]), np.zeros((4, 3), "f4")
    lib.turn(x), lib.append(cache, x, 0)
    with monkeypatch.context() as patched:
        patched.delattr("shadergen.runtime.ops.select")
        assert lib.turn(x, gain=0.5).tolist() == [0.5, 1, 1.5]
        lib.append(cache, x, 3, count=2), lib.append(cache, x, 1, count=0)
    assert cache.tolist() == [[1, 2, 3], [0, 0, 0], [0, 0, 0], [1, 2, 0]]
    assert lib.turn(x, 2.0, shift=1).tolist() == [4, 6, 2]  # a specialization constant
    assert lib.turn(x, 3.0).tolist() == [3, 6, 9]
    with pytest.raises(ValueError, match="pos = 4, L = 4"):
        lib.append(cache, x, 4)
    with pytest.raises(ValueError, match="does not fit"):
        lib.turn(x, 1e300)


def test_a_recording_follows_its_variables(lib):
    x, cache = lib.device.array([1, 2, 3], "f4"), lib.device.array(np.zeros((3, 3), "f4"))
    pos, gain = lib.variable(0), lib.variable(1.0)
    with lib.record() as step:
        y = lib.turn(lib.turn(x, gain), shift=pos)
        lib.append(cache, y, pos)
        with pytest.raises(TypeError, match="only arrays that are on the device"):
            lib.turn(np.ones(3, "f4"))
    assert not cache.numpy().any() and not y.numpy().any()
    with pytest.raises(shadergen.DeviceError, match="once it has been replayed"):
        step.times()
    step.replay()
    pos.value, gain.value = 3, 10.0
    with pytest.raises(ValueError, match="pos < L"):
        step.replay()
    pos.value, x[0] = 2, 4
    step.replay()
    assert cache.numpy().tolist() == [[1, 2, 3], [0, 0, 0], [30, 40, 20]]
    assert [name for name, seconds in step.times() if seconds > 0] == ["turn", "turn", "append"]
    assert lib.turn(x, gain).numpy().tolist() == [40, 20, 30]


def test_barriers_stand_only_between_steps_that_depend_on_each_other(built, device):
    lib = shadergen.load(built.module(), device=device)
    x = device.array(np.ones((2, 64), "f4"))
    with lib.record() as step:
        a, b = lib.turn(x[0]), lib.turn(x[0])
        lib.turn(a, out=x[1]), lib.turn(b), lib.turn(a, out=x[0]), lib.turn(x[1])
    works = [each for call in step._calls for each in call.work]
    assert all(isinstance(each, Dispatch) for each in works)
    assert barriers(works) == [False, False, True, False, False, True]


def test_many_arrays_share_few_allocations():
    with Device() as device:
        arrays = [device.array([number], "f4") for number in range(5000)]
        assert len({each.buffer.storage.block.slot.slab for each in arrays}) < 10
        assert [each.numpy()[0] for each in arrays] == list(range(5000))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("updates: [cache]", "updates: [cash]", "did you mean 'cache'"),
        ("updates: [cache]", "updates: [cache, row]", "nothing writes 'row'"),
        ("{float: append}", "{float: apend}", "no shader is named 'apend'"),
        ('x: "half[H, W, C]"', 'x: "int[H, W, C]"', "its image holds float texels"),
        ('y: "half[H, W, C]"', 'y: "half[1, H, W, C]"', "its image is 2D"),
        ("{a: x, t: y}", "{t: y}", "no tensor is its 'x'"),
        (
            "- {op: twice, bindings: {t: x, b: y}}",
            "- {op: twice, bindings: {b: x, t: y}}",
            "already holds",
        ),
        (
            "turn_rows:",
            'lost: {inputs: {cache: "float[2, 2]", row: "float[2]"}, outputs: {y: "float[2]"}, attrs: {pos: int}, steps: [{op: append}]}\nturn_rows:',
            "would be lost",
        ),
        ("{op: turn, bindings", "{op: four_times, bindings", "it has several steps"),
    ],
)
def test_a_definition_that_cannot_work(project, old, new, words):
    said = project.write(FILES).replace("params/k.ops.yaml", old, new).fails()
    assert words in said and "k.ops.yaml:" in said


def test_only_tells_of_an_op_that_it_drops(project):
    project.write({**FILES, "shadergen.toml": 'only = ["turn"]'})
    assert "'twice' is defined, but" in project.run("test", "twice", status=1).stderr
    with pytest.raises(AttributeError, match="'twice' is defined, but"):
        shadergen.load(project.root, device="simulator").twice  # noqa: B018


def test_a_fixed_dtype_does_not_lead_to_another_typing_s_shader(project, device):
    project.write({
        "templates/k.glslt": """
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(binding = 0) writeonly buffer Y { $T y[]; };
            layout(binding = 1) readonly buffer X { $T x[]; };
            layout(binding = 2) readonly buffer S { float16_t s[]; };
            void main() { y[0] = x[0] * s[0]; }
        """,
        "params/k.yaml": """
            k:
              parameter_names_with_default_values: {T: float}
              shader_variants: [{NAME: plain}, {NAME: fast, T: float16_t}]
        """,
        "params/k.ops.yaml": """
            k:
              types: {T: [float, half]}
              inputs: {x: "T[1]", s: "half[1]"}
              outputs: {y: "T[1]"}
              global_size: 1
              registers: {catchall: plain, half: fast}
        """,
    })  # fmt: skip
    lib = shadergen.load(project.root, device=device)
    assert [lib.k(np.ones(1, each), np.float16([3]))[0] for each in ("f4", "f2")] == [3, 3]
    body = 'std::puts(ops::k({1}, {1}, {}, {nullptr, {"float"}}).steps[0].shader->name);'
    head = '#include "shader_registry_ops.h"\nusing namespace shader_registry;'
    assert project.cpp(body, head=head) == "plain\n"


def test_images_updates_and_recordings_from_cpp(built, monkeypatch):
    monkeypatch.setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
    monkeypatch.setenv(
        "VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
    )
    head = '#include "shader_registry_device.h"\nusing namespace shader_registry;'
    body = Path(__file__).with_name("state.inc").read_text()
    told, before, after = map(str.split, built.cpp(body, "-lvulkan", head=head).splitlines())
    assert told == ["append", "append", "|", "append", "|"]
    assert set(before) == {"shaderInt64", "shaderFloat16"}
    assert set(after) == {*before, "shaderInt8", "shaderInt16"}


def test_an_op_names_the_shader_that_its_usage_lacks(project, device, monkeypatch):
    project.write({**FILES, "used.txt": "turn\n"}).build("--used", "used.txt")
    lib = shadergen.load(project.module(), device=device)
    monkeypatch.setenv("SHADERGEN_USAGE", str(project.root / "asked.txt"))
    lib.prepare(["turn  # the first run\n"])
    assert (project.root / "asked.txt").read_text() == "turn\n"
    assert lib.turn(np.float32([1, 2]), 2.0).tolist() == [2, 4]
    with pytest.raises(shadergen.DeviceError, match="needs twice, which was dropped"):
        lib.four_times(np.zeros((1, 1, 4), "f2"))
    body = "CHECK(shader_registry::ops::turn({2}) && !shader_registry::ops::twice({1, 1, 4}));"
    project.cpp(body, head='#include "shader_registry_ops.h"')
