"""Linking the generated C++."""

import os
import random
import re
import time

import pytest

from shadergen.ops.definition import Op
from shadergen.ops.plan import plan
from shadergen.registry.internals import op_definitions
from support import CHECK, CXX, FILL, TWO, doc_files, run

LARGE = """layout(binding = 0) buffer O { uint y[]; };
void main() {
{% for i in range(9000) %}
  y[${i * i * 7919 % 1000003}] = ${(i * 2654435761 + i * i * i) % 4294967291}u;
{% endfor %}
}"""


@pytest.mark.parametrize(
    "flags", [[], ["--compress"], ["--cpp-shards", "3"], ["--compress", "--cpp-shards", "2"]]
)
@pytest.mark.posix
def test_every_byte_arrives_and_no_literal_is_too_long_for_msvc(project, flags):
    files = {"templates/k.glslt": FILL, "params/k.yaml": TWO, "templates/large.glslt": LARGE}
    project.write({**files, "templates/medium.glslt": LARGE.replace("9000", "600")}).build(*flags)
    body = """for (const auto& shader : shader_registry::shaders()) {
      CHECK(reinterpret_cast<std::uintptr_t>(shader.code()) % 4 == 0);
      for (std::size_t i = 0; i < shader.code_size(); ++i)
        std::printf("%02x", reinterpret_cast<const unsigned char*>(shader.code())[i]);
      std::puts("");
    }"""
    registry = project.registry()
    expected = [(project.output / f"spv/{name}.spv").read_bytes() for name in registry.names()]
    assert max(map(len, expected)) > 65_535
    assert [registry.shader(name).spirv for name in registry.names()] == expected
    assert project.cpp(body, *["-lz"] * ("--compress" in flags)).split() == [
        each.hex() for each in expected
    ]
    text = "".join(path.read_text() for path in project.output.glob("*.cpp"))
    assert max(map(len, text.split("\n"))) < 16_380
    assert max(literal.count("\\") for literal in re.findall(r'=\n("[^;]*);', text)) < 65_535


@pytest.mark.linux
def test_two_static_libraries_in_one_program_with_nothing_before_main(project):
    project.write({"templates/k.glslt": "// REGISTER_FOR = (op, catchall)\n" + FILL})
    for value, name in enumerate(("first", "second")):
        project.build("--name", name, "-o", name, "-D", f"V={value + 1}")
        run([*CXX, "-c", f"{name}/{name}.cpp"], project.root)
        assert "_GLOBAL__sub_I" not in run(["nm", f"{name}.o"], project.root).stdout
        run(["ar", "rc", f"lib{name}.a", f"{name}.o"], project.root)
    main = """#include "first/first.h"\n#include "second/second.h"
    int main() {
      CHECK(&VK_KERNEL(k) == first::lookup("op"));
      CHECK(std::memcmp(first::find("k")->code(), second::lookup("op")->code(), VK_KERNEL(k).code_size()));
    }"""
    project.write({"main.cpp": CHECK + main})
    run([*CXX, "main.cpp", "-L.", "-lfirst", "-lsecond"], project.root)
    run([project.root / "a.out"])


def test_the_size_budget_counts_what_is_embedded(project):
    project.write(
        {
            "templates/k.glslt": LARGE.replace("9000", "100"),
            "shadergen.toml": 'size_budget = "5 kB"',
        }
    )
    assert "over the size budget of 5,000" in project.fails()
    assert project.build("--compress")["shaders"] == 1


ODD_OP = """
switch:
  inputs: {x: "float[N, *R, N + 1]"}
  outputs: {y: "float[-N / k + 3, ceil_div(N - 3, k) + 9, *R, (N - 5) % k + 4]"}
  attrs: {k: int, wide: {type: bool, default: false}}
  sizes: {new: "max(N, 2, WIDTH) + wide"}
  requires: ["0 < N <= 3 or not wide"]
  global_size: new, numel(R)
  flops: (N > 2) + rank(x)
"""


def cpp_call(name, op, shapes, attrs):
    def literal(value):
        return (
            f"{{{', '.join(map(str, value))}}}" if isinstance(value, tuple) else str(value).lower()
        )

    arguments = [*shapes.values(), *(attrs[attr.name] for attr in op.attrs)]
    return f"show(shader_registry::ops::{name}({', '.join(map(literal, arguments))}));"


def random_call(op, rng):
    sizes = {}

    def shape(tensor):
        for dim in tensor.dims:
            if dim.text.startswith("*"):
                yield from sizes.setdefault(
                    dim.text, [rng.randrange(4) for _ in range(rng.randrange(3))]
                )
            else:
                right = (
                    dim.tree
                    if isinstance(dim.tree, int)
                    else sizes.setdefault(dim.text, rng.randrange(1, 7))
                )
                yield right if rng.random() < 0.97 else 2

    shapes = {tensor.name: tuple(shape(tensor)) for tensor in op.inputs}
    choices = {
        "int": [-2, -1, 0, 1, 1, 2],
        "bool": [False, True],
        "float": [0.5],
        "shape": [(-1,), (2, -1), (-1, -1), (1,)],
    }
    return shapes, {attr.name: rng.choice(choices[attr.type]) for attr in op.attrs}


def test_shapes_and_work_sizes_agree_with_python(project, library):
    shader = "layout(binding = 0) buffer X { float x[]; };\nlayout(binding = 1) buffer Y { float y[]; };\nvoid main() {}"
    params = (
        "odd: {parameter_names_with_default_values: {WIDTH: 0x3, REGISTER_FOR: [switch, float]}}"
    )
    project.write({"odd/odd.glslt": shader, "odd/odd.yaml": params, "odd/odd.ops.yaml": ODD_OP})
    project.build("odd", library.root / "templates", library.root / "params")
    registry, rng, calls, expected = project.registry(), random.Random(4), [], []
    for name, data in op_definitions(registry).items():
        op = Op.from_json(data)
        params = [
            registry.lookup(step.op, *op.tags(next(op.typings()))).params for step in op.steps
        ]
        for _ in range(150 if name == "switch" else 30):
            shapes, attrs = random_call(op, rng)
            calls.append(cpp_call(name.replace("switch", "switch_"), op, shapes, attrs))
            try:
                result = plan(op, shapes, attrs, params)
            except ValueError:
                expected.append("refused")
                continue
            grids = [(*step.global_size, 1, 1)[:3] for step in result.steps]
            rows = [*result.outputs.values(), *result.temporaries.values(), *grids]
            flops = -1 if result.flops is None else result.flops
            expected.append(
                "".join("".join(f"{n}," for n in row) + "|" for row in rows) + str(flops)
            )
    head = """#include "shader_registry_ops.h"
    void show(const shader_registry::ops::Plan& plan) {
      if (!plan) return void(std::puts("refused"));
      auto rows = plan.outputs;
      for (const auto& shape : plan.temporaries) rows.push_back(shape);
      for (const auto& step : plan.steps) rows.push_back(step.global_size);
      for (const auto& row : rows) { for (long n : row) std::printf("%ld,", n); std::printf("|"); }
      std::printf("%ld\\n", plan.flops);
    }"""
    printed = project.cpp("\n".join(calls), head=head).split()
    assert 0.2 < expected.count("refused") / len(expected) < 0.7
    assert [row for row in zip(calls, expected, printed, strict=True) if row[1] != row[2]] == []


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_cmake_project_of_the_docs(project, generator):
    def build():
        time.sleep(0.02)  # so that what follows is newer than the last edit
        output = run(["cmake", "--build", "build", "-j2"], project.root, env=project.env).stdout
        time.sleep(0.02)
        return sorted(
            re.findall(r"Building CXX.*/(\S+)\.cpp\.o", output)
        ), "Building the shaders" in output

    project.run("init", ".")
    project.write(doc_files("docs/cpp.md"))
    project.write(
        {
            "templates/k.glslt": '#include "a.h"\n' + FILL.replace("$V", "N"),
            "templates/a.h": '#include "sub/b.h"',
            "templates/sub/b.h": "#define N 1",
        }
    )
    run(["cmake", "-B", "build", "-G", generator], project.root)
    assert len(build()[0]) == 10
    validated = {**os.environ, "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
    assert run([project.root / "build/demo"], env=validated).stdout == "scale_float is right\n"
    assert build() == ([], False)

    for edit in (
        {"templates/sub/b.h": "#define N 2"},
        {"templates/k.glslt": FILL.replace("$V", "3")},
    ):
        project.write(edit)
        (shard,), _ = build()
        assert shard.startswith("shader_registry_spirv_")
    project.write({"templates/sub/new.glslt": "void main() {}"})
    assert "main" in build()[0] and (project.root / "build/shaders_generated/spv/new.spv").exists()
    (project.root / "templates/sub/new.glslt").unlink()
    assert build()[1] and not (project.root / "build/shaders_generated/spv/new.spv").exists()
    assert build()[0] == []
