"""The examples of the pages on ops."""

import re
import shutil
import sys

import numpy as np
import pytest

import shadergen
from support import REPOSITORY, doc_block, doc_files, run


def script(project, name):
    env = {**project.env, "SHADERGEN_VALIDATION": "1", "PYTHONPATH": str(project.output)}
    done = run([sys.executable, name], project.root, env=env)
    assert "Validation" not in done.stderr
    return done.stdout


def test_write_your_own_op(project):
    project.write(doc_files("docs/ops.md"))
    assert f"```text\n{script(project, 'try_it.py')}```" in (REPOSITORY / "docs/ops.md").read_text()
    shutil.rmtree(project.root / "templates")
    assert script(project, "shipped.py") == ""


def test_running_any_shader(project):
    assert script(project.write(doc_files("docs/op-reference.md")), "brighten.py") == ""


@pytest.mark.torch
def test_pytorch(project):
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    assert script(project.write(doc_files("docs/op-reference.md")), "with_torch.py") == ""


KERNEL = """
    #version 450
    {head}
    layout(binding = 0) {access} buffer Y {{ float y[]; }};
    layout(binding = 1) readonly buffer X {{ float x[]; }};
    layout(push_constant) uniform Push {{ uint pos; }};
    // REGISTER_FOR = ('{op}', ['float'])
    void main() {{ const uint i = gl_GlobalInvocationID.x; {body} }}
"""
VECTORS = "inputs: {x: 'float[N]'}, outputs: {y: 'float[N]'}, global_size: N"


def kernel(op, body, access="writeonly", head=""):
    return {f"templates/{op}.glslt": KERNEL.format(**locals())}


def test_several_steps_and_a_recording(project):
    attr = "attrs: {pos: int}, constants: {pos: pos}"
    ops = f"""
increment: {{{VECTORS}, constants: {{pos: 0}}}}
rope: {{{VECTORS}, {attr}}}
append: {{inputs: {{y: 'float[T, N]', x: 'float[N]'}}, updates: [y], global_size: N, {attr}}}
"""
    project.write({"params/k.ops.yaml": ops + doc_block("docs/op-reference.md", "plus_two")})
    project.write(kernel("increment", "y[i] = x[i] + 1;") | kernel("rope", "y[i] = x[i] * pos;"))
    project.write(kernel("append", "y[2 * pos + i] = x[i];", access="")).build()
    lib, token = shadergen.load(project.module()), np.float32([1, 2])
    assert lib.plus_two(token).tolist() == [3, 4]

    x, cache = lib.device.array(0 * token), lib.device.array(np.zeros((8, 2), "f4"))
    exec(doc_block("docs/op-reference.md", "lib.record()"), locals())
    assert cache.numpy().tolist() == [[0, 0]] * 7 + [[7, 14]]

    scope = {"shadergen": shadergen}
    exec(doc_block("docs/simulator.md", "load(").replace('"."', repr(str(project.root))), scope)
    assert scope["lib"].plus_two(token).tolist() == [3, 4]


def test_a_reference_and_its_draws(project):
    project.run("init", ".")
    files = doc_files("docs/testing.md")
    unread = ("uint q", "int ids", "float mask")
    buffers = "".join(
        f"layout(binding = {n}) readonly buffer B{n} {{ {each}[]; }};\n"
        for n, each in enumerate(unread, 2)
    )
    inputs = "inputs: {x: 'float[N]', q: 'uint[N]', ids: 'int[N]', mask: 'float[N]'}"
    lines = [inputs, "outputs: {y: 'float[N]'}", "global_size: N", "constants: {pos: 0}"]
    lookup = doc_block("docs/testing.md", "draw:").replace("# ...", "\n  ".join(lines))
    own = (project.root / "params/scale.ops.yaml").read_text().partition("scale:\n")[2]
    own = re.sub(r"  reference:.*", "", own)
    project.write(
        {
            "params/scale.ops.yaml": files["params/scale.ops.yaml"].replace("  # ...\n", own),
            "params/lookup.ops.yaml": lookup,
            "params/reference.py": files["params/reference.py"]
            + "def make_mask(rng, shape, dtype): return rng.integers(0, 2, shape).astype(dtype)",
            **kernel("lookup", "y[i] = x[i];", head=buffers),
        }
    )
    assert "2 passed, 0 failed" in project.run("test", "--cases=4").stdout


def test_printing(project):
    extension, _, line = doc_block("docs/testing.md", "debugPrintfEXT(").splitlines()
    project.write(kernel("k", f"{line} y[i] = 0;", head=extension))
    project.write({"params/k.ops.yaml": f"k: {{{VECTORS}, constants: {{pos: 0}}}}"})
    assert "x[0] is " in project.run("test", "--shape", "x=2").stderr
