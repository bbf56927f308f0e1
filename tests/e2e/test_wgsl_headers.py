"""`shadergen gen-wgsl-headers`, on a small tree in the shape of ExecuTorch's WebGPU backend."""

import hashlib

import pytest

from support import run, tree

BACKEND = "executorch/backends/webgpu"
OPS = f"{BACKEND}/runtime/ops"
REGISTRY = f"{BACKEND}/runtime/WebGPUShaderRegistry.cpp"
PLAIN = "// NOLINT\noverride w: u32 = 8u;\n@compute @workgroup_size(w, 2) fn main() {}"
TREE = {
    "banner.txt": "/* Ours. */\n",
    f"{OPS}/idle/do_nothing.wgsl": PLAIN,
    f"{OPS}/total/total.wgsl": """
        $if DTYPE == "half":
          enable f16;
        @group(0) @binding(0) var<storage, read_write> y: array<${buffer_gvec_type(DTYPE, 4)}>;
        @compute @workgroup_size(64)
        fn main() {
          y[0].x = ${buffer_scalar_type(DTYPE)}(${accum_scalar_type(DTYPE)}(y[0].y) * 2.0);
        }
    """,
    f"{OPS}/total/total.yaml": """
        total:
          parameter_names_with_default_values: {DTYPE: float}
          generate_variant_forall: {DTYPE: [{VALUE: float, SUFFIX: ""}, {VALUE: half}]}
          shader_variants: [NAME: total]
    """,
    f"{BACKEND}/runtime/WebGPUShaderRegistry.h": """
        #include <cstdint>
        #include <string_view>
        namespace executorch::backends::webgpu {
        struct WebGPUShaderInfo { std::string_view name; const char* source; uint32_t x, y, z; };
        const WebGPUShaderInfo& get_webgpu_shader_info(std::string_view name);
        }
    """,
}


@pytest.fixture
def generate(project, dawn):
    project.write(TREE)
    command = ("gen-wgsl-headers", "executorch", "--banner", "banner.txt")
    return lambda *more, status=0: project.run(*command, *more, status=status, env=dawn)


def test_headers_and_registry(project, generate):
    assert generate().stdout == "3 shaders, 4 files written\n"
    header = (project.root / OPS / "idle/do_nothing_wgsl.h").read_text()
    assert header.startswith("/* Ours. */\n\n#pragma once\n")
    assert f"// wgsl-sha256: {hashlib.sha256(PLAIN.encode()).hexdigest()}\n" in header
    assert f'kDoNothingWGSL = R"(\n{PLAIN})";' in header
    main = """
        #include <cstdio>
        #include <executorch/backends/webgpu/runtime/WebGPUShaderRegistry.h>
        int main() {
          for (auto name : {"do_nothing", "total_half"}) {
            auto& info = executorch::backends::webgpu::get_webgpu_shader_info(name);
            std::printf("[%u %u %u]%s", info.x, info.y, info.z, info.source);
          }
        }
    """
    project.write(
        {"main.cpp": main.replace("<cstdio>", "<cstdio>\n        #include <initializer_list>")}
    )
    run(["g++", "-std=c++17", "-Wall", "-Werror", "-I.", "main.cpp", REGISTRY], project.root)
    printed = run([project.root / "a.out"]).stdout
    assert printed.startswith(f"[8 2 1]\n{PLAIN}[64 1 1]\nenable f16;\n")
    assert "array<vec4<f16>>" in printed and "f16(f32(y[0].y) * 2.0)" in printed


def test_check_names_what_is_missing_or_stale_and_writes_nothing(project, generate):
    assert "total_half_wgsl.h: error: this file is missing" in generate("--check", status=1).stderr
    generate()
    assert generate("--check").stdout == "3 shaders, up to date\n"
    before = tree(project.write({f"{OPS}/idle/do_nothing.wgsl": f"{PLAIN}\n"}).root)
    assert generate("--check", status=1).stderr.count("out of date") == 1
    assert tree(project.root) == before
    assert generate().stdout == "3 shaders, 1 file written\n"


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        (f"{OPS}/total/total_wgsl.h", "// by hand\n", "not a generated file"),
        (REGISTRY, "// by hand\n", "not a generated file"),
        (f"{OPS}/total/gone_wgsl.h", "", "no shader makes this header"),
        (f"{OPS}/idle/do__nothing.wgsl", PLAIN, "would both be kDoNothingWGSL"),
        (f"{OPS}/idle/k.wgsl", f'// )"\n{PLAIN}', "would end its string"),
        (f"{OPS}/idle/k.wgsl", PLAIN.replace(" = 8u", ""), "no workgroup size"),
        (f"{OPS}/idle/k.wgsl", PLAIN.replace("{}", "{ let a: u32 = 1.5f; }"), "k.wgsl:3: error"),
        (f"{OPS}/idle/k.wgsl", PLAIN.replace("8u", "${W}"), "k.wgsl:2"),
        ("banner.txt", "Ours.", "must be a C++ comment"),
    ],
)
def test_a_fault_leaves_the_tree_as_it_is(project, generate, name, text, told):
    before = tree(project.write({name: text}).root)
    assert told in generate(status=1).stderr
    assert tree(project.root) == before


def test_a_link_in_a_headers_place_stays(project, generate):
    link = project.root / OPS / "total/total_wgsl.h"
    link.symlink_to(project.root / "banner.txt")
    assert "not a generated file" in generate(status=1).stderr
    assert link.is_symlink() and link.read_text() == TREE["banner.txt"]
