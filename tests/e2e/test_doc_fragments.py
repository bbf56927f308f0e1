"""The manual's examples that are no whole files, each with what it takes for granted."""

import json
import re
import shlex
import shutil

import click
import pytest

from shadergen.cli.group import commands
from support import FILL, REPOSITORY, doc_block, doc_blocks, doc_files, run

MAIN = "void main() {}"
PAGES = ["README.md", *sorted(f"docs/{each.name}" for each in (REPOSITORY / "docs").glob("*.md"))]


def command_lines():
    text = "".join(block for page in PAGES for block in doc_blocks(page, "sh|console"))
    lines = re.findall(r"^(?:\$ )?shadergen (.*)", text.replace("\\\n", ""), re.M)
    return [shlex.split(line.partition("&&")[0], comments=True) for line in lines]


def test_each_command_line_is_understood(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("base/generated", "generated", "shaders", "backends/webgpu"):
        (tmp_path / folder).mkdir(parents=True)
    for file in ("banner.txt", "phone.json"):
        (tmp_path / file).touch()
    lines = [words for words in command_lines() if words[0] != "gen-vulkan-spv"]
    assert len(lines) > 20
    for name, *words in lines:
        commands.get_command(click.Context(commands), name).make_context(name, words)


def test_the_stand_in_for_gen_vulkan_spv(project):
    project.write({f"{folder}/k.glsl": f"#version 450\n{MAIN}" for folder in ("ops/glsl", "glsl")})
    executorch, pytorch = (words for words in command_lines() if words[0] == "gen-vulkan-spv")
    for words in (executorch, [*pytorch[:-1], "-c", "glslc", "-t", "cache"]):
        project.run(*words)
        assert '"k"' in (project.root / "out/spv.cpp").read_text()
        shutil.rmtree(project.root / "out")


def test_a_combination_and_an_entry_with_controls(project):
    rows = "".join(f"    {line}\n" for line in doc_block("docs/params.md", "combos").splitlines())
    project.write(
        {
            "params/k.yaml": f"k:\n  shader_variants: [NAME: k]\n  generate_variant_forall:\n{rows}",
            "params/mul_mm.yaml": doc_block("docs/params.md", "mul_mm:"),
            "templates/k.glslt": MAIN,
            "templates/mul_mm.glslt": MAIN,
        }
    ).build()
    assert project.registry().names() == ["k_buffer_half", "k_image", "mul_mm", "mul_mm_coop"]


@pytest.mark.parametrize("line", doc_block("docs/params.md", "{conv:").splitlines())
def test_each_way_to_register(project, line):
    params = f"k:\n  parameter_names_with_default_values:\n    {line}\n  shader_variants: [NAME: k]"
    project.write({"templates/k.glslt": MAIN, "params/k.yaml": params}).build()
    assert project.registry().table() == {"conv": {"adreno": "k", "mali": "k"}}


def test_a_template_s_comment(project):
    project.write(
        {"templates/k.glslt": doc_block("docs/templates.md", "TILE_SIZE =") + MAIN}
    ).build()
    assert tuple(project.registry().lookup("conv2d_pw").tile_size) == (2, 2, 1)


@pytest.mark.posix
def test_a_database_and_its_arrays(project):
    calls = doc_block("docs/plain-trees.md", '"directory"').replace("/src", str(project.root))
    source = f"#version 450\n{FILL.replace('$V', 'T(1)')}"
    project.write({"calls.json": calls, "k.comp": source, "kernels/k.comp": source})
    assert project.build("--commands", "calls.json", "--arrays")["shaders"] == 2
    head = "#include <cstdint>\n" + doc_block("docs/plain-trees.md", "extern const")
    project.cpp("CHECK(k_i32_data[0] == 3 && k_i32_len > 20);", head=head)


@pytest.mark.posix
def test_other_compilers(project):
    """glslc plays DXC."""
    project.write(
        {
            "params/others.yaml": doc_block("docs/slang.md", "prebuilt"),
            "hlsl/fill.hlsl": "[numthreads(N, 1, 1)] void main() {}",
            "bin/dxc": '#!/bin/sh\nexec glslc -fshader-stage=comp "$4" "$5" -o "$7"\n',
        }
    )
    (project.root / "prebuilt").mkdir()
    for radius in (3, 5):
        words = f"bin/dxc - - - -DN={radius} hlsl/fill.hlsl - prebuilt/blur_{radius}.spv"
        run(words.split(), project.root)
    project.build(env={"PATH": f"{project.root / 'bin'}:{project.env['PATH']}"})
    registry = project.registry()
    sizes = {name: registry.shader(name).local_size[0] for name in registry.names()}
    assert sizes == {"blur_3": 3, "blur_5": 5, "fill_1": 1, "fill_2": 2}


def test_a_named_program(project):
    settings = doc_block("docs/engines.md", "[programs]")
    more = {"shadergen.toml": settings, "templates/depth.frag": f"#version 450\n{MAIN}"}
    project.write({**doc_files("docs/engines.md"), **more}).build()
    assert project.registry().program("shadow", "skin").shaders["vertex"].name == "lit_vert_skin"


@pytest.mark.posix
def test_hot_reload(project):
    project.write({"templates/k.glslt": FILL.replace("$V", "1")}).build()
    head = """
        using namespace shader_registry;
        void remake_pipelines_of(const ShaderInfo& shader) { std::puts(shader.name); }
    """
    assert (
        project.cpp(doc_block("docs/engines.md", "reload("), "-DSHADERGEN_HOT_RELOAD", head=head)
        == ""
    )
    project.replace("templates/k.glslt", "float(1)", "float(2)").build()
    assert run(["./main"], project.root).stdout == "k\n"


def test_a_profile_for_webgpu(project):
    settings = doc_block("docs/wgsl.md", "[profiles.desktop]")
    project.write({**doc_files("docs/wgsl.md"), "shadergen.toml": settings}).build()
    assert "scale_half" in project.run("explain", "scale", "half", "--device", "desktop").stdout


@pytest.mark.posix
def test_look_ups_and_a_tuning_file(project, library):
    """With the digests of today's shaders."""
    for folder in ("templates", "params"):
        shutil.copytree(library.root / folder, project.root / folder)
    tuning = doc_block("docs/tuning.md", '"format"')
    shaders = json.loads((library.output / "manifest.json").read_text())["shaders"]
    for short, name in (("17448d19", "matmul_tiled_64_float"), ("b8fb0963", "matmul_float")):
        tuning = tuning.replace(f"{short}...", shaders[name]["digest"])
    built = project.write({"shadergen.tuning.json": tuning}).build(
        "--only", "matmul*", "--only", "conv2d_pw*", "--only", "relu_[fh]*"
    )
    assert built["diagnostics"] == []

    name = json.loads(tuning)["entries"][0]["device"]
    *lines, last = doc_block("docs/tuning.md", "device_name").splitlines()
    scope = {**vars(project.module()), "device_name": name}
    exec("\n".join(lines), scope)
    assert eval(last, scope).name == "matmul_tiled_64_float"

    body = f"""
        const struct {{ const char* deviceName; }} properties{{"{name}"}};
        {doc_block("docs/tuning.md", "deviceName")}
        const shader_registry::DeviceProfile profile;
        const int m = 1, k = 1, n = 1;
        {doc_block("docs/cpp.md", "set_override")}
        std::printf("%s %s", shader->name, shader_registry::lookup("conv2d_pw")->name);
    """
    assert project.cpp(body) == "matmul_tiled_64_float conv2d_pw_1x1"
