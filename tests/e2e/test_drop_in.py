"""`gen-vulkan-spv`, linked against small stand-ins for the runtimes' registries."""

import pytest

from support import CXX, run

RUNTIME = """
#include <vulkan/vulkan.h>
#include <array>
#include <iostream>
#include <string>
#include <vector>
namespace NAMESPACE::api {
enum class DispatchKey { CATCHALL, ADRENO, MALI, OVERRIDE };
enum StorageType { TEXTURE_2D, TEXTURE_3D, BUFFER, UNKNOWN };
struct ShaderInfo {
  explicit ShaderInfo(std::string name, const uint32_t* code, uint32_t size,
                      std::vector<VkDescriptorType> layout, TILE tile, PARAMETERS) {
    std::cout << name << " " << (code[0] == 0x07230203 && code[size / 4 - 1] == 0x10038) << " ";
    for (auto type : layout) std::cout << type;
    std::cout << " ";
    for (auto size : tile) std::cout << size;
    std::cout << " " << PRINTED << "\\n";
  }
};
struct Registry {
  void register_shader(ShaderInfo&&) {}
  const ShaderInfo& get_shader_info(const std::string&);
  void register_op_dispatch(std::string op, DispatchKey key, std::string shader) {
    std::cout << op << " " << int(key) << " " << shader << "\\n";
  }
};
inline Registry shader_registry() { return {}; }
struct ShaderRegisterInit { ShaderRegisterInit(void (*run)()) { run(); } };
}
"""
TREE = {
    "a/k.glsl": """
        #version 450
        #define PRECISION ${PRECISION}
        #include "dot.glslh"
        #extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
        #extension GL_EXT_shader_8bit_storage : require
        /*
         * TILE_SIZE = (4, 2, 1)
         * WEIGHT_STORAGE = TEXTURE_3D
         * REGISTER_FOR = ('op', ['adreno', 'mali'])
         */
        layout(set = 0, binding = 1) buffer Out { PRECISION int y[]; };
        layout(set = 0, binding = 0) uniform Unused { int x; };
        void main() { y[0] = dotPacked4x8EXT(y[1], y[2]) + int(u16vec2(y[3]).x + uint16_t(y[4])); }
    """,
    "a/k.yaml": "k: {parameter_names_with_default_values: {DTYPE: half, SUBGROUP_SIZE: 32}, shader_variants: [NAME: k]}",
    "b/deep/dot.glslh": "#extension GL_EXT_integer_dot_product : require\n",
    "b/plain.glsl": "#version 450\nvoid main() {}\n",
}


def generate(project, *flags):
    common = ["--glsl-path", "a", "b", "--output-path", "out", "--glslc-path=glslc", "-t", "tmp"]
    return project.write(TREE).run("gen-vulkan-spv", *common, "--env", *flags).stdout


def link(project, header, namespace, tile, parameters):
    printed = " << ".join(parameter.split()[1] for parameter in parameters)
    text = RUNTIME.replace("NAMESPACE", namespace).replace("TILE", tile)
    text = text.replace("PARAMETERS", ", ".join(parameters)).replace("PRINTED", printed)
    project.write({f"{header}/api/ShaderRegistry.h": text, "main.cpp": "int main() {}"})
    run([*CXX, "-I.", "out/spv.cpp", "main.cpp"], project.root)
    return run([project.root / "a.out"]).stdout.splitlines()


@pytest.mark.parametrize(("count", "flags"), [(3, "100"), (6, "100100"), (7, "10010032")])
@pytest.mark.linux
def test_executorch_runtimes_of_several_releases(project, count, flags):
    generate(project, "--optimize", "--nthreads", "1")
    parameters = [*(f"bool flag{i}" for i in range(6)), "uint32_t subgroup = 0"][:count]
    header = "executorch/backends/vulkan/runtime"
    assert link(project, header, "vkcompute", "std::array<uint32_t, 3>", parameters) == [
        f"k 1 67 421 {flags}",
        f"plain 1  111 {'0' * count}",
        "op 1 k",
        "op 2 k",
    ]


@pytest.mark.linux
def test_the_pytorch_runtime(project):
    generate(project, "--preset", "pytorch")
    parameters = ["StorageType weight", "StorageType bias"]
    lines = link(
        project, "ATen/native/vulkan", "at::native::vulkan", "std::vector<uint32_t>", parameters
    )
    assert lines[:2] == ["k 1 67 421 13", "plain 1   33"]


def test_the_switches(project):
    def glsl(*flags):
        generate(project, *flags)
        return (project.root / "out/k.glsl").read_text()

    assert "PRECISION highp" in glsl() and "u16vec2" in glsl()
    assert "0 compiled" in generate(project) and "2 compiled" in generate(project, "-f")
    assert "PRECISION mediump" in glsl("--auto-use-mediump")
    assert "PRECISION lowp" in glsl("PRECISION=lowp", "--auto-use-mediump")
    assert "int16" not in glsl("--replace-u16vecn") and "ivec2" in glsl("--replace-u16vecn")
    generate(project, "--optimize_size", "--spv_debug")
    assert b"void main" in (project.root / "out/k.spv").read_bytes()


def test_params_can_make_variants_of_a_header(project):
    project.write(
        {
            "g/size.glslh": "layout(local_size_x = ${N}) in;",
            "g/size.yaml": "size: {generate_variant_forall: {N: [VALUE: 2, VALUE: 8]}, shader_variants: [NAME: size]}",
            "g/k.glsl": '#version 450\n#include "size_8.glslh"\nvoid main() {}',
        }
    ).build("g", "--preset", "executorch")
    assert project.registry().names() == ["k"]
    assert project.registry().shader("k").local_size[0] == 8


def test_a_tree_of_pytorch_2_0_gets_one_error_with_the_command_that_builds_it(project):
    text = "#version 450\n#define PRECISION $precision\nvoid main() { PRECISION float v%d; }\n"
    project.write({f"glsl/k{number}.glsl": text % number for number in range(3)})
    done = project.run("gen-vulkan-spv", "--preset", "pytorch", "-i", "glsl", "-o", "o", status=1)
    assert done.stderr.count("error:") == 1
    project.run(*done.stderr.split("`")[1].split()[1:])
