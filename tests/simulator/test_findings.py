"""What the simulator finds, and where it stays silent."""

import json
import re
import shutil
import tracemalloc

import numpy as np
import pytest

import shadergen
from simulator import kernels
from support import REPOSITORY

KERNELS = {**kernels.SHARED, **kernels.OTHERS}
NO_DRIVER = {"VK_DRIVER_FILES": "none.json", "VK_ICD_FILENAMES": "none.json"}


def run(project, body, work=128):
    project.write({"templates/k.comp": kernels.source(body)})
    lib = shadergen.load(project.root, device="simulator", target_env="vulkan1.1")
    lib.run("k", [y := np.zeros(256, "u4"), np.arange(256, dtype="u4")], work)
    return y


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel(project, name):
    body, words = KERNELS[name]
    if words:
        with pytest.raises(shadergen.KernelFault, match=re.escape(words)):
            run(project, body)
    else:
        assert run(project, body).any() == (name != "a_workgroup_returns")


def test_a_race_between_batches_of_workgroups(project):
    with pytest.raises(
        shadergen.KernelFault, match=r"workgroup 0 reads it.*workgroup 999 writes it"
    ):
        run(project, "if (I == 0u) y[1] = y[0]; if (I == 63999u) y[0] = 1u;", 64000)


def test_steps_and_memory_are_bounded(project, monkeypatch):
    monkeypatch.setattr("shadergen.simulator.machine.MOST_STEPS", 50_000)
    with pytest.raises(
        shadergen.DeviceError, match=r"hung.*invocation 5 .* at templates/k.comp:10"
    ):
        run(project, "while (T == x[5]) s[T] = 1u;")
    tracemalloc.start()
    run(project, "uint a[4096]; a[T] = T; if (a[T] == 99u) y[0] = 1u;", 20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 << 20


TWICE = {
    "params/k.ops.yaml": """
        k:
          inputs: {x: "float[N]"}
          outputs: {y: "float[N]"}
          constants: {n: N}
          global_size: N
          registers: {float: k}
          reference: reference.py:k
    """,
    "params/reference.py": "def k(x): return 2 * x",
}


def twice(project, body, head=""):
    return project.write({**TWICE, "templates/k.comp": f"""#version 450
        {head}
        layout(local_size_x = 32) in;
        layout(binding = 0) writeonly buffer Y {{ float y[]; }};
        layout(binding = 1) readonly buffer X {{ float x[]; }};
        layout(push_constant) uniform Push {{ uint n; }};
        void main() {{
          const uint i = gl_GlobalInvocationID.x;
          {body}
        }}
    """})  # fmt: skip


def test_an_unknown_instruction_is_never_a_pass(project):
    body = "if (i < n) y[i] = clock2x32ARB().x == 1u ? 2 * x[i] : x[i] + x[i];"
    twice(project, body, "#extension GL_ARB_shader_clock : require")
    done = project.run("test", env=NO_DRIVER, status=1)
    assert "not simulated: OpReadClockKHR" in done.stdout and "0 passed" in done.stdout
    assert "not simulated: OpReadClockKHR" in project.run("test", "--cases=3").stdout


def test_subgroup_sizes_come_from_the_flag_the_profiles_or_the_shader(project):
    body = "if (i < n) y[i] = x[i] * (gl_SubgroupSize > 32 ? 3 : 2);"
    twice(project, body, "#extension GL_KHR_shader_subgroup_basic : require")
    few = ("test", "--cases=2")
    said = project.run(*few, status=1).stderr
    assert "subgroup size of 64 or 128, and not of 4, 8, 16 or 32" in said
    assert "this case passes" in said
    project.run(*few, "--subgroup-sizes", "4,32")
    assert "expected some of" in project.run(*few, "--subgroup-sizes", "5", status=2).stderr
    limits = "[profiles.a.limits]\nminSubgroupSize = 16\nmaxSubgroupSize = {}\n"
    project.write({"shadergen.toml": limits.format(32)}).run(*few)
    said = project.write({"shadergen.toml": limits.format(64)}).run(*few, status=1).stderr
    assert "subgroup size of 64, and not of 16 or 32" in said
    project.write({"shadergen.toml": "[defines]\nSUBGROUP_SIZE = 32\n"})
    assert "in the simulator only" in project.run(*few).stdout


def test_lines_that_never_ran(project):
    twice(project, "if (i < n) y[i] = doubled(x[i]);", '#include "far.h"')
    far = "float doubled(float v) {\n  if (v > 1e9) {\n    v += 1;\n    v -= 1;\n  }\n  return 2 * v;\n}\n"
    project.write({"templates/far.h": far})
    assert "lines never ran; --coverage lists them" in project.run("test", "--cases=2").stdout
    assert (
        "never ran: templates/far.h:3-4\n" in project.run("test", "--cases=2", "--coverage").stdout
    )


def test_each_needed_barrier_of_the_library_is_missed(project):
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    removed = 0
    for path in sorted((project.root / "templates").iterdir()):
        text = path.read_text()
        op, shader = ("softmax", "*") if path.stem == "reduce" else ("matmul", "*tiled_16*")
        for barrier in re.finditer(r"barrier\(\);", text):
            path.write_text(text[: barrier.start()] + text[barrier.end() :])
            done = project.run("test", op, "--shader", shader, "--dtype=float", "--json", status=1)
            (result,) = (each for each in json.loads(done.stdout)["results"] if each["failure"])
            assert f"{path.name}:" in result["failure"]["message"]
            assert "race" in result["failure"]["message"]
            removed += 1
        path.write_text(text)
    assert removed == 5
