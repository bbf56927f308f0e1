"""WGSL templates go through the same params into the same registry."""

import json
import struct

import pytest

import shadergen
from support import FILL, TWO, doc_files, run, tree, watching

MAIN = "@compute @workgroup_size(1) fn main() {}\n"
GLSL = "#version 450\nvoid main() {}\n"
WIDE = """
    // REGISTER_FOR = ('wide', ['catchall'])
    @compute @workgroup_size(32, 32) fn main() {}
"""


@pytest.fixture
def scale(project):
    return project.write(doc_files("docs/wgsl.md"))


def wgsl(project, shader):
    return (project.output / "wgsl" / f"{shader}.wgsl").read_text()


def told(result):
    return [each for each in result["diagnostics"] if each["severity"] == "warning"]


@pytest.mark.parametrize("flags", [[], ["--compress", "--cpp-shards", "1"]])
@pytest.mark.posix
def test_the_manuals_example_in_python_and_cpp(scale, flags):
    assert scale.build("--compiler", "there-is-none", *flags)["shaders"] == 2
    info = scale.registry().lookup("scale", "half")
    assert (info.language, info.stage, info.entry_points) == ("wgsl", "compute", ("main",))
    assert info.source == wgsl(scale, "scale_half") and "array<f16>" in info.source
    assert info.required_features == {"shader-f16"}
    assert info.bindings[0].pack(count=3, shift=(0, 1, 0), gain=2.0) == struct.pack(
        "<I12x4f", 3, 0, 1, 0, 2
    )
    with pytest.raises(AttributeError, match="is WGSL and has no SPIR-V"):
        _ = info.spirv
    entry = json.loads((scale.output / "manifest.json").read_text())["shaders"]["scale_half"]
    assert (entry["language"], entry["source"]) == ("wgsl", "wgsl/scale_half.wgsl")
    body = """
        const auto& info = *shader_registry::lookup("scale", {"half"});
        CHECK(info.language == std::string_view("wgsl"));
        CHECK(info.entry_points[0] == std::string_view("main"));
        CHECK(offsetof(shader_registry::constants::scale_half::Sizes, gain) == 28);
        std::fwrite(info.source().data(), 1, info.source().size(), stdout);
    """
    assert scale.cpp(body, "-lz", head='#include "shader_registry_constants.h"') == info.source


def test_jinja_comments_and_entry_points(project):
    template = """
        {% import "parts.wgslt" as parts %}
        /* /* inner */ REGISTER_FOR = ('draw', ['catchall']) */
        /* /* inner */
        #include "absent.wgslh"
        */
        ${parts.corner(vector_type("f32"))}
        @fragment fn paint() -> @location(0) vec4f { return vec4f(1); }
    """
    parts = """
        {% macro corner(type) %}
        @vertex fn place() -> @builtin(position) ${type} { return ${type}(0); }
        {% endmacro %}
    """
    project.write({"templates/k.wgslt": template, "templates/parts.wgslt": parts}).build()
    info = project.registry().lookup("draw")
    assert (info.stage, info.entry_points) == ("vertex", ("place", "paint"))
    assert project.registry().names() == ["k"]


def test_includes_are_pasted_once_among_declarations_and_each_time_in_a_body(project):
    binding = "@group(0) @binding(${next_binding()}) var<storage, read_write> %s: u32;\n"
    files = {
        "k.wgsl": binding % "y" + '#include "a.wgsl"\n#include <b.wgslh> // again\n'
        '@compute @workgroup_size(1) fn main() {\n  #include "step.wgslh"\n'
        '  #include "step.wgslh"\n}\n',
        "a.wgsl": '#include "b.wgslh"\nconst a = b;',
        "b.wgslh": '#include "a.wgsl"\nconst b = $V;\n' + binding % "z",
        "step.wgslh": "y += a;\n",
        "k.yaml": TWO,
    }
    project.write({f"templates/{name}": text for name, text in files.items()}).build()
    text = wgsl(project, "k_2")
    assert [text.count(each) for each in ("const b = 2;", "const a", "y += a;")] == [1, 1, 2]
    bindings = project.registry().shader("k_2").bindings
    assert [(each.binding, each.name) for each in bindings] == [(0, "y"), (1, "z")]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"k.wgsl": "$for i in range(3):\n  const c${i} = 1;\nconst a = ;\n"}, ["k.wgsl:3:11: "]),
        ({"k.wgsl": "$if V == 2:\n  const a = ;\n" + MAIN}, ["k.wgsl:2:13: ", "with V=2: k_2"]),
        ({"k.wgslt": "{% for i in 'ab' %}\nconst ${i} = 1;\n{% endfor %}\n?\n"}, ["k.wgslt:4"]),
        ({"k.wgsl": '#include "h.wgslh"\n', "h.wgslh": "\n\n?"}, ["h.wgslh:3:1: ", "in all 2"]),
        ({"k.wgsl": '\n#include "h.wgslh" // c\n?\n', "h.wgslh": "\n\n\n\n"}, ["k.wgsl:3:1: "]),
        ({"k.wgsl": '//\n#include "h.wgslh"\n?\n', "h.wgslh": ""}, ["k.wgsl:3:1: "]),
        ({"k.wgsl": MAIN + '#include "no.wgslh"'}, ["k.wgsl:2: ", "cannot find the include"]),
        ({"k.wgsl": MAIN + "#pragma once"}, ["k.wgsl:2: ", "no #pragma"]),
        ({"k.wgsl": MAIN + "#include h"}, ["k.wgsl:2: ", "cannot understand"]),
        (
            {"k.wgsl": 'fn f() {\n#include "h.wgslh"\n}', "h.wgslh": '#include "h.wgslh"'},
            ["h.wgslh:1: ", "without end"],
        ),
        ({"k.wgsl": "alias A = ${scalar_type('double')};"}, ["k.wgsl:1", "cannot store"]),
        ({"k.wgsl": "fn f() {}"}, ["k.wgsl:1: error: this has no entry point"]),
        ({"k.wgsl": MAIN + "#define F(x) x"}, ["k.wgsl:2: ", "no arguments"]),
        ({"k.wgsl": MAIN + "#if 1\n"}, ["k.wgsl:2: ", "no #endif"]),
        ({"k.wgsl": MAIN + "#endif\n"}, ["k.wgsl:2: ", "no #if"]),
        ({"k.wgsl": "#if 0\n#else\n#elif 1\n#endif\n"}, ["k.wgsl:3: ", "follows an #else"]),
        ({"k.wgsl": "#if 1.5 >\n#endif\n"}, ["k.wgsl:1: ", "cannot work out"]),
        ({"k.wgsl": "#if 0\n\n#else\n#define A \\\n 1\n?\n#endif\n"}, ["k.wgsl:6:1: "]),
        (
            {"k.wgsl": MAIN + "#if V == 2\n#error two\n#endif", "k.yaml": TWO + "  macros: [V]\n"},
            ["k.wgsl:3: ", "#error two", "k_2"],
        ),
        ({"k.wgsl": MAIN, "other.wgsl": "garbage"}, ["other.wgsl:1"]),
    ],
)
def test_a_fault_is_told_at_its_line(project, files, expected):
    files = {f"templates/{name}": text.encode() for name, text in {"k.yaml": TWO, **files}.items()}
    said = project.write(files).fails()
    assert all(part in said for part in expected), said


def test_an_unused_file_of_declarations_is_no_shader(project):
    result = project.write({"templates/k.wgsl": MAIN, "templates/h.wgsl": "fn f() {}"}).build()
    assert result["shaders"] == 1 and "no entry point" in told(result)[0]["message"]


def test_glsl_wins_and_other_wgsl_changes_nothing(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO}).build()
    before = tree(project.output)
    project.write({"templates/k.wgsl": MAIN, "templates/w.wgsl": MAIN})
    assert project.build()["diagnostics"] == [] and tree(project.output) == before
    info = project.registry().shader("k_1")
    assert (info.language, info.source, info.entry_points) == ("glsl", None, ("main",))

    project.write({"params/w.yaml": TWO.replace("k:", "w:")})
    assert "skipped w" in project.build()["diagnostics"][0]["message"]
    assert "one target" in project.fails("--language", "glsl", "--language", "wgsl")
    project.build("--language", "wgsl")
    assert project.registry().names() == ["k_1", "k_2", "w_1", "w_2"]
    assert not (project.output / "spv").exists() and not (project.output / "glsl").exists()
    assert project.build("--language", "glsl")["diagnostics"] == []
    assert tree(project.output) == before


@pytest.mark.parametrize(
    ("files", "flags", "language"),
    [
        ({"templates/h.glsl": "float f();"}, [], "wgsl"),
        ({}, ["--language", "glsl", "--language", "wgsl"], "wgsl"),
        ({"templates/g.comp": GLSL}, ["--exclude", "*.comp"], "wgsl"),
        ({"far/g.comp": GLSL, "params/g.yaml": "g: {glsl: ../far/g.comp}"}, [], "glsl"),
    ],
)
def test_the_language_is_that_of_the_shaders(project, files, flags, language):
    project.write({"templates/k.wgsl": MAIN, **files}).build(*flags)
    (name,) = project.registry().names()
    assert project.registry().shader(name).language == language


def test_an_edit_redoes_only_what_it_touches(scale):
    scale.write({"templates/other.wgsl": MAIN}).build("--depfile", "out.d")
    assert "templates/sizes.wgslh" in (scale.root / "out.d").read_text()
    assert scale.build()["compiled"] == 0
    scale.run("build", "--check")
    scale.write({"templates/sizes.wgslh": "struct Sizes { gain: f32, count: u32 }"})
    assert "out of date" in scale.fails("--check")
    assert sorted(scale.build("--explain")["reasons"]) == ["scale_float", "scale_half"]
    scale.build("-o", "fresh", env={"SHADERGEN_CACHE_DIR": str(scale.root / "empty")})
    assert tree(scale.output) == tree(scale.root / "fresh")
    (scale.output / "wgsl/other.wgsl").unlink()
    scale.build()
    assert tree(scale.output) == tree(scale.root / "fresh")
    scale.run("clean")
    assert not scale.output.exists()


def test_watch_follows_headers_and_new_files(scale):
    with watching(scale) as expect:
        expect("scale_float, scale_half")
        scale.write({"templates/sizes.wgslh": "struct {"})
        expect("sizes.wgslh:1")
        scale.write({"templates/sizes.wgslh": "struct Sizes { gain: f32, count: u32 }"})
        expect("scale_float, scale_half")
        scale.write({"templates/new.wgslt": MAIN})
        expect("): new")


def test_coverage_starts_from_the_default_limits(project):
    project.write({"templates/k.wgsl": WIDE})
    assert "maxComputeWorkGroupInvocations of 1024" in told(project.build())[0]["message"]
    coverage = "coverage.wide = []\n"
    assert "on the profile 'webgpu'" in project.write({"shadergen.toml": coverage}).fails()
    own = coverage + "[profiles.mine]\n"
    assert "(it has 256)" in project.write({"shadergen.toml": own}).fails()
    project.write({"shadergen.toml": own + 'features = ["shader_f16"]'})
    assert "did you mean 'shader-f16'" in project.fails()
    project.write({"shadergen.toml": own + "limits.maxComputeWorkGroupInvocations = 1024"})
    assert told(project.build()) == []


def test_the_commands_that_read_an_output(scale):
    scale.build("-o", "old")
    scale.write({"templates/sizes.wgslh": "struct Sizes { gain: f32, count: u32 }"}).build()
    assert "scale_float" not in scale.run("list", "--feature", "shader-f16").stdout
    shown = scale.run("show", "scale_half").stdout
    assert "array<f16>" in shown and "uniform_buffer sizes" in shown
    assert "2 changed. WGSL: " in scale.run("diff", "old", "generated").stdout
    assert "scale_half" in scale.run("explain", "scale", "half").stdout
    scale.run("report", "-o", "report.html")
    assert "distinct WGSL" in (scale.root / "report.html").read_text()


@pytest.mark.linux
def test_what_needs_spirv_or_vulkan_says_so(scale):
    for flags in (["-O", "size"], ["-g"], ["--target-env", "vulkan1.2"]):
        assert "is for GLSL and SPIR-V" in scale.fails(*flags)
    scale.write({"shadergen.toml": 'optimize = "size"', "params/a.ops.yaml": "a: {}"})
    assert [each["path"] for each in told(scale.build())] == ["shadergen.toml", "params/a.ops.yaml"]
    for command in (["test"], ["tune", "scale"]):
        assert "only on Vulkan" in scale.run(*command, status=1).stderr
    assert "no SPIR-V" in scale.run("show", "scale_half", "-d", status=1).stderr
    with pytest.raises(shadergen.DeviceError, match="WGSL, and ops run only on Vulkan"):
        shadergen.load(scale.module())
    header = scale.output / "shader_registry_vulkan.h"
    assert "these shaders are WGSL" in run(["g++", "-E", header], status=1).stderr
