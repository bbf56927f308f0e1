"""The checking mode finds a shader's mistakes, and blames no sound one."""

import os
import subprocess
import sys

import numpy as np
import pytest

import shadergen
from shadergen import KernelFault

EXTENSIONS = ("shader_explicit_arithmetic_types", "shader_8bit_storage", "shader_16bit_storage")
PRINTS = 'if (i == 1) debugPrintfEXT("x is %.1f | at %u", x[i], i); if (i < n) y[i] = x[i];'


def kernel(body, op="k", y="writeonly", x="readonly", kind="float"):
    wanted = [*EXTENSIONS, "debug_printf"]
    extensions = "".join(f"#extension GL_EXT_{name} : enable\n" for name in wanted)
    return f"""#version 450
{extensions}// REGISTER_FOR = ('{op}', ['catchall'])
layout(local_size_x = 16) in;
layout(binding = 0) {y} buffer Y {{ {kind} y[]; }};
layout(binding = 1) {x} buffer X {{ {kind} x[]; }};
layout(push_constant) uniform Push {{ uint n; }};
void main() {{ const uint i = gl_GlobalInvocationID.x; {body} }}
"""


def files(body, dtype="float", **options):
    op = f"""k:
  inputs: {{x: "{dtype}[*S]"}}
  outputs: {{y: "{dtype}[*S]"}}
  constants: {{n: numel(x)}}
  global_size: numel(x)
"""
    return {"templates/k.glsl": kernel(body, **options), "params/k.ops.yaml": op}


def two_steps(first, second, **options):
    op = """both:
  inputs: {x: "float[N]"}
  outputs: {y: "float[N]"}
  temporaries: {t: "float[N]"}
  steps:
    - {op: one, global_size: N, constants: {n: N}, bindings: {t: y, y: null}}
    - {op: two, global_size: N, constants: {n: N}, bindings: {t: x, x: null}}
"""
    return {
        "templates/one.glsl": kernel(first, "one"),
        "templates/two.glsl": kernel(second, "two", **options),
        "params/both.ops.yaml": op,
    }


@pytest.fixture(params=[False, True], ids=["mapped", "staged"])
def staging(request):
    return request.param


@pytest.fixture
def device(open_device):
    return open_device(check=True)


def fault_of(call, *arguments, **named):
    with pytest.raises(KernelFault) as caught:
        call(*arguments, **named)
    assert isinstance(caught.value, shadergen.DeviceError)
    return str(caught.value)


COPY = "if (i < n) y[i] = x[i];"
PAST = "past the end of its shape [3, 4]"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if (i < 6) y[i] = x[i];", "never wrote y[1, 2] (unwritten: 6 of 12 elements)"),
        ("y[i] = x[i];", f"wrote out of bounds: y[3, 0], {PAST}"),
        (COPY + "y[1001] = 0;", f"wrote out of bounds: y[250, 1], {PAST}"),
        ("if (i < n) y[i] = x[i + 1];", f"read x[3, 0], {PAST}, and y[2, 3] depends on it"),
        ("if (i < n) y[i] = min(x[i], x[14]);", f"read x[3, 2], {PAST}, and y[0, 0] depends on it"),
        ("if (i < n) y[i] = max(x[i], x[14]);", f"read x[3, 2], {PAST}, and y[0, 0] depends on it"),
    ],
)
def test_a_fault_names_the_shader_the_tensor_and_the_index(load, normal, body, message):
    assert fault_of(load(files(body)).k, normal(3, 4)) == f"k: k {message}"


def test_a_changed_input_is_a_fault_and_the_array_keeps_its_content(load, open_device, staging):
    device = open_device(check=True, staging=staging)
    lib = load(files(COPY + "if (i == 5 && i < n) x[i] = 9;", x=""), device=device)
    x = device.array(np.ones((2, 4), np.float32))
    assert fault_of(lib.k, x) == "k: k changed its input x[1, 1]"
    assert (x.numpy() == 1).all()
    assert lib.k(device.array([1, 2], "float")).numpy().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("dtype", "kind"),
    [("bool", "uint8_t"), ("uint8", "uint8_t"), ("int8", "int8_t"), ("half", "float16_t")],
)
def test_a_result_may_be_any_bit_pattern(load, dtype, kind):
    lib = load(files("if (i < n && n != 3 || i < 2) y[i] = x[i];", dtype, kind=kind))
    width = np.dtype(dtype).itemsize
    x = np.arange(2 if dtype == "bool" else 256**width).astype(f"u{width}").view(dtype)
    np.testing.assert_array_equal(lib.k(x), x)
    assert "never wrote y[2]" in fault_of(lib.k, np.zeros(3, dtype))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (
            "if (i < 5) y[i] = x[i];",
            COPY,
            "one never wrote t[5], which two reads, and y[5] depends",
        ),
        ("y[i] = 1;", COPY, "one wrote out of bounds: t[8]"),
        ("if (i < n) y[i] = x[i + 2];", COPY, "one read x[8]"),
        (COPY, "if (i < n) y[i] = x[i + 2];", "two read t[8]"),
    ],
)
def test_the_step_at_fault_is_named(load, normal, first, second, message):
    assert fault_of(load(two_steps(first, second)).both, normal(8)).startswith(f"both: {message}")


def test_a_sum_onto_an_unset_output_is_a_fault(load, normal):
    project = two_steps("if (i < 3) y[i] = 0;", "if (i < n) y[i] += x[i];", y="")
    plain = project["params/both.ops.yaml"].replace("{t: y, y: null}", "{}")
    project["params/both.ops.yaml"] = plain.replace("{t: x, x: null}", "{}").replace(
        '  temporaries: {t: "float[N]"}\n', ""
    )
    assert "one never wrote y[3], which two reads" in fault_of(load(project).both, normal(8))


def test_a_temporary_may_be_partly_unused(load, normal):
    lib = load(two_steps("if (i == 0) y[0] = x[0];", "if (i < n) y[i] = x[0];"))
    x = normal(8)
    assert (lib.both(x) == x[0]).all()


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("if (4 * i < n) y[i] = x[i] + dot(x[(n - 1) / 4].zw, vec2(1));", {"kind": "vec4"}),
        ("if (i < y.length()) y[i] = x[i] + float(x.length() - 8);", {}),
        ("if (i < n) y[i] += x[i];", {"y": ""}),
    ],
    ids=["padding", "length", "starts-as-zeros"],
)
def test_what_the_manual_allows_is_no_fault(load, normal, body, options):
    lib, x = load(files(body, **options)), normal(6)
    assert lib.k(x).tolist() == x.tolist()
    assert lib.k(normal(0, 3)).shape == (0, 3)


def test_the_order_of_atomics_may_vary(load):
    body = "if (i > 0 && i < n) y[1 + atomicAdd(y[0], 1)] = x[i];"
    lib = load(files(body, "uint", y="", kind="uint"))
    x = np.arange(50_000, dtype=np.uint32)
    for _ in range(5):
        assert (np.sort(lib.k(x)[1:]) == x[1:]).all()


def test_the_library_is_sound(fresh, normal):
    x = fresh.device.array(normal(5, 3))
    assert (fresh.add(x, x).numpy() == 2 * x.numpy()).all()
    arguments = normal(1, 3, 7, 5), normal(2, 3, 3, 3), normal(2)
    expected = fresh.conv2d(*arguments)
    np.testing.assert_allclose(fresh.conv2d_winograd(*arguments), expected, atol=1e-4)


def test_a_run_checks_the_guard_zones(load, open_device, staging):
    lib = load(files(COPY), device=open_device(check=True, staging=staging))
    x, y = np.ones(16, np.float32), np.zeros((2, 4), np.float32)
    message = fault_of(lib.run, "k", [y, x], 16, constants={"n": 16})
    assert message == "k wrote out of bounds: y[2, 0], past the end of its shape [2, 4]"
    assert not y.any()
    lib.run("k", [y, x], 16, constants={"n": 8})
    assert y.all()


@pytest.mark.parametrize("optimize", ["none", "performance"])
def test_a_shader_prints_once_for_a_call(load, capfd, optimize):
    lib = load(files(PRINTS), optimize=optimize)
    capfd.readouterr()
    lib.k(np.array([1, 2.5], np.float32))
    assert capfd.readouterr() == ("", "x is 2.5 | at 1\n")


@pytest.mark.parametrize("has_layer", [True, False])
def test_the_variable_turns_it_on_and_a_missing_layer_is_told_once(project, tmp_path, has_layer):
    root = project.write(files(PRINTS)).root
    script = "import shadergen, numpy\nk = shadergen.load().k\nfor n in 2, 3: k(numpy.ones(n, 'f'))"
    env = {**os.environ, "SHADERGEN_CHECK": "1"}
    if not has_layer:
        env["VK_LAYER_PATH"] = str(tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=root, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("x is 1.0") == (2 if has_layer else 0)
    assert done.stderr.count("k calls debugPrintfEXT, which prints nothing") == (not has_layer)


def test_nothing_is_checked_unless_asked(load, open_device, normal):
    lib = load(files("if (i < 2) y[i] = x[i];"), device=open_device(check=False))
    assert lib.k(normal(4)).shape == (4,)
