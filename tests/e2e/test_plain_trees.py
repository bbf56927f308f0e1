"""Trees that were written for plain glslc, and parameters as macros."""

import pytest

from support import CXX, FILL, TWO, run, tree

VERSION, MAIN = "#version 450\n", "void main() {}\n"
SWITCHED = """#version 450
layout(binding = 0) buffer Y { T y[]; };
void main() {
#ifdef FAST
  y[0] = T(FAST + 0);
#else
  y[0] = T(__LINE__);
#endif
}
"""
MISS = "#version 460\n#extension GL_EXT_ray_tracing : require\n" + MAIN


def assert_like(project, shader, *arguments, target="vulkan1.1"):
    run(["glslc", f"--target-env={target}", *arguments, "-o", "../like.spv"], project.root)
    expected = (project.root.parent / "like.spv").read_bytes()
    assert (project.output / f"spv/{shader}.spv").read_bytes() == expected


def test_parameters_as_macros(project):
    params = """
        k:
          macros: true
          optimize: "${'size' if FAST is True else 'default'}"
          register: {FAST: [null, 7]}
          parameter_names_with_default_values: {T: float, FAST: null, REGISTER_FOR: [k, "${NAME}"]}
          shader_variants: [NAME: unset, {NAME: "on", FAST: true}, {NAME: "off", FAST: false}, {NAME: empty, FAST: ""}, {NAME: seven, FAST: 7}]
    """
    project.write({"templates/k.comp": SWITCHED, "params/k.yaml": params}).build(
        "--macro", "FAST=5"
    )
    flags = {
        "unset": [],
        "on": ["-Os", "-DFAST=1"],
        "off": ["-DFAST=0"],
        "empty": ["-DFAST"],
        "seven": ["-DFAST=7"],
    }
    for name, arguments in flags.items():
        assert_like(project, name, "-DT=float", *arguments, "templates/k.comp")
    assert project.registry().table() == {"k": {"seven": "seven", "unset": "unset"}}
    assert "#define FAST 7\n" in project.glsl("seven")


@pytest.mark.parametrize(
    "start",
    [
        "#version 450 // a\n",
        "// a\n/* #version 100\n*/\n #version 450 /* b\n*/\n",
        "#version 150\n",
    ],
)
def test_macros_leave_the_lines_as_they_are(project, start):
    project.write(
        {"templates/k.vert": start + "void main() { gl_PointSize = float(__LINE__ + N); }\n"}
    )
    project.write({"shadergen.toml": "[macros]\nN = 3\n"}).build()
    assert_like(project, "k_vert", "-DN=3", "templates/k.vert")
    line = start.count("\n") + 1
    assert f"k.vert:{line}: error: 'oops'" in project.fails("--macro", "N=oops")


@pytest.mark.parametrize("compiler", ["glslc", "glslang"])
def test_a_prelude_sees_the_macros_and_has_lines_of_its_own(project, compiler):
    prelude = '#version 450\n#include "real.h"\n#ifdef BAD\n\n#error stop\n#endif\n'
    project.write({"inc/start.h": prelude, "inc/real.h": "#define REAL float\n"})
    body = "layout(binding = 0) buffer Y { REAL y[]; };\nvoid main() { y[0] = V; }\n"
    project.write(
        {
            "templates/bare.comp": body,
            "templates/own.comp": "#version 460\n" + body,
            "templates/j.glslt": body,
        }
    )
    flags = ["--prelude", "inc/start.h", "--compiler", compiler]
    assert project.build(*flags, "--macro", "V=2")["shaders"] == 3
    assert project.glsl("own").count("#version") == project.glsl("j").count("#version") == 1
    stderr = project.fails(*flags)
    assert "bare.comp:2: error: 'V'" in stderr and "own.comp:3: error: 'V'" in stderr
    assert "inc/start.h:5: error" in project.fails(*flags, "--macro", "BAD")
    project.write({"inc/real.h": "#define REAL double\n"}).build(*flags, "--macro", "V=2")
    assert "shaderFloat64" in project.registry().shader("bare").required_features


@pytest.mark.parametrize(
    ("head", "params", "flags", "hint"),
    [
        ("", "", ["-D", "FAST=1"], "--macro FAST"),
        ("", "k: {parameter_names_with_default_values: {FAST: 1}}", [], "macros: [FAST]"),
        ("#define FAST $FAST\n", "", ["-D", "FAST=1"], None),
        ("", "k: {macros: [FAST], parameter_names_with_default_values: {FAST: null}}", [], None),
        ("", "", ["-D", "OTHER=1"], None),
        (
            "$if FAST:\n  #define FAST\n",
            "k: {parameter_names_with_default_values: {FAST: false}}",
            [],
            None,
        ),
    ],
)
def test_a_variable_that_was_meant_as_a_macro(project, head, params, flags, hint):
    header = "// #if OTHER\n#if defined(A) || defined(FAST)\n#endif\n"
    project.write(
        {"templates/k.comp": f'{VERSION}{head}#include "h.h"\n{MAIN}', "templates/h.h": header}
    )
    found = project.write({"params/k.yaml": params}).build(*flags)["diagnostics"]
    assert [(each["path"], each["line"]) for each in found] == [("templates/h.h", 2)] * bool(hint)
    assert all(hint in each["hint"] for each in found)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("macros: [FATS]", "unknown parameter 'FATS'"),
        ("macros: FAST", "macros must be a list"),
        ("macros: [{GL_X: FAST}]", "keeps the macro name"),
        ("macros: [LINES]", "must end on its line"),
        ("optimize: fast", "unknown optimize level 'fast'"),
        ("register: {FATS: 1}", "unknown parameter 'FATS'"),
        ("glsl: gone.comp", "cannot find the source gone.comp"),
    ],
)
def test_a_wrong_control_is_named_at_its_line(project, entry, said):
    params = f'k:\n  {entry}\n  parameter_names_with_default_values: {{FAST: 1, LINES: "a\\nb"}}\n'
    stderr = project.write({"templates/k.comp": VERSION + MAIN, "params/k.yaml": params}).fails()
    assert said in stderr and "k.yaml:" in stderr


def test_a_parameter_may_be_called_as_a_control_is(project):
    params = "k: {parameter_names_with_default_values: {NAME: k, optimize: 1, macros: 2, debug: 3}}"
    project.write(
        {
            "templates/k.glslt": FILL.replace("$V", "$optimize + $macros + $debug"),
            "params/k.yaml": params,
        }
    ).build()
    assert "1 + 2 + 3" in project.glsl("k")


@pytest.mark.posix
def test_compiler_supports_is_asked_once(project):
    source = (
        VERSION
        + "// ${compiler_supports('GL_EXT_mesh_shader')} ${compiler_supports('GL_X_y')}\n"
        + MAIN
    )
    script = '#!/bin/sh\ncase "$*" in *probe*) echo >> "$0.log";; esac\nexec glslc "$@"\n'
    project.write({"templates/k.comp": source, "bin/cc": script})
    for output in ("generated", "other"):
        project.build("--compiler", "bin/cc", "-o", output)
    assert (
        "// true false" in project.glsl("k") and (project.root / "bin/cc.log").read_text() == "\n\n"
    )


def test_exclude_has_the_syntax_of_gitignore(project):
    names = ["a", "old/b", "sub/old/c", "sub/d_test", "sub/keep_test", "top", "sub/top2"]
    project.write({f"templates/{name}.comp": VERSION + MAIN for name in names})
    project.write(
        {
            "templates/a.comp": VERSION + '#include "old/body.glsl"\n',
            "templates/old/body.glsl": MAIN,
        }
    )
    project.write(
        {
            "templates/old/p.yaml": "gone: {shader_variants: []}",
            "params/p.yaml": "top: {shader_variants: [NAME: t]}",
        }
    )
    project.write({"shadergen.toml": 'exclude = ["old/", "*_test.comp", "/top*"]'}).build(
        "--exclude", "!keep*"
    )
    assert project.registry().names() == ["a", "keep_test", "top2"]


def test_names_with_their_folders(project):
    files = {
        f"templates/{folder}/draw.frag": VERSION + MAIN for folder in ("sky", "sea/deep", "land")
    }
    stderr = project.write(files).fails()
    assert stderr.count("error:") == 1 and "--names path" in stderr
    project.write(
        {"params/p.yaml": "sky/draw.frag: {parameter_names_with_default_values: {V: 1}}"}
    ).build("--names", "path")
    assert project.registry().names() == ["land_draw_frag", "sea_deep_draw_frag", "sky_draw_frag_1"]


@pytest.mark.parametrize("ending", ["comp", "glslt"])
@pytest.mark.parametrize(
    "comment",
    [
        "// $Id: k 12 $",
        "/* ${VULKAN_SDK}/bin $(HOME) ${ and\n$x = \\sum_i a_i$\n*/",
        "// ${a b} $x^2$",
    ],
)
def test_a_stray_dollar_in_a_comment_is_text(project, ending, comment):
    text = f'{VERSION}{comment}\n// $precision\n#include "h.h"\n{MAIN}'
    project.write({f"templates/k.{ending}": text, "templates/h.h": comment}).build()
    assert project.glsl("k") == text.replace("$precision", "highp")
    assert (
        "unknown name 'N'" in project.write({f"templates/k.{ending}": text + "int n = $N;"}).fails()
    )


def test_other_yaml_is_skipped_with_one_warning(project):
    stray = {
        "list": "- a\n- b\n",
        "tagged": "a: !env X\n",
        "broken": "a: [\n",
        "ci": "lint: {exclude: [x], run: y}\n",
    }
    project.write({f"templates/{name}.yaml": text for name, text in stray.items()})
    (warning,) = project.write({"templates/k.comp": VERSION + MAIN}).build()["diagnostics"]
    assert all(f"{name}.yaml" in warning["message"] for name in stray)
    assert "invalid YAML" in project.write({"templates/broken.yaml": "k: [\n"}).fails()


def test_the_stage_is_glslcs(project):
    both = (
        VERSION
        + "#if V == 1\n#pragma shader_stage(vertex)\n#elif V == 2\n#pragma shader_stage(fragment)\n#endif\n"
        + MAIN
    )
    project.write(
        {
            "templates/k.comp": both,
            "params/k.yaml": "k: {macros: [V], generate_variant_forall: {V: [1, 2, 3]}, shader_variants: [NAME: k]}",
            "templates/a.vert": VERSION
            + "// #pragma shader_stage(compute)\n#pragma shader_stage(fragment)\n"
            + MAIN,
            "templates/b.glsl": VERSION + '#include "stage.h"\n' + MAIN,
            "templates/stage.h": "#pragma shader_stage(vertex)\n",
        }
    ).build()
    registry = project.registry()
    stages = {name: registry.shader(name).stage[:4] for name in registry.names()}
    assert stages == {"k_1": "vert", "k_2": "frag", "k_3": "comp", "a_vert": "frag", "b": "vert"}


def test_targets(project):
    project.write(
        {"templates/a.rmiss": MISS, "templates/b.rgen": MISS, "templates/k.comp": VERSION + MAIN}
    ).build()
    assert_like(project, "a_rmiss", "templates/a.rmiss", target="vulkan1.2")
    stderr = project.fails("--target-env", "vulkan1.1")
    assert stderr.count("error:") == 1 and "--target-env vulkan1.2" in stderr
    project.build("--target-spv", "1.4")
    assert_like(project, "k", "--target-spv=spv1.4", "templates/k.comp")
    assert_like(project, "b_rgen", "--target-spv=spv1.4", "templates/b.rgen")


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("void main() { %s; }", "--prelude"),
        (VERSION + "void main() { %s; }", "--macro"),
        (VERSION + '#include "far.h" // %s\n' + MAIN, "-I"),
    ],
)
def test_a_refused_tree_gets_a_few_errors_that_name_a_flag(project, text, flag):
    stderr = project.write({f"templates/k{n}.comp": text % f"T{n}" for n in range(25)}).fails()
    assert stderr.count("error:") <= 5 and flag in stderr


@pytest.mark.parametrize("shards", ["0", "2"])
@pytest.mark.posix
def test_arrays_link_against_plain_declarations(project, shards):
    project.write(
        {
            "templates/k.glslt": FILL,
            "params/k.yaml": TWO,
            "templates/same.glslt": FILL.replace("$V", "1"),
        }
    )
    project.write({"shadergen.toml": 'array_names = ["spv_{name}", "{name}_size"]'}).build(
        "--arrays", "--cpp-shards", shards
    )
    main = """#include <cstdint>
        #include <cstdio>
        extern const unsigned char spv_same[];
        #include "shader_registry_arrays.h"
        int main() {
          std::fwrite(spv_k_2, 1, k_2_size, stdout);
          return reinterpret_cast<std::uintptr_t>(spv_same) % 4 != 0 || same_size != k_1_size;
        }"""
    sources = sorted(project.write({"main.cpp": main}).output.glob("*_arrays*.cpp"))
    run([*CXX, "-Igenerated", "main.cpp", *sources], project.root)
    run(["sh", "-c", "./a.out > printed"], project.root)
    assert (project.root / "printed").read_bytes() == project.registry().shader("k_2").spirv
    project.build()
    assert not [name for name in tree(project.output) if "arrays" in name]


def test_a_header_in_another_folder_and_a_missing_macro_name_their_flags(project):
    project.write(
        {
            "templates/k.comp": VERSION + '#include "x/h.h"\n' + MAIN,
            "templates/inc/x/h.h": "int n = SIZE;",
        }
    )
    assert "add -I templates/inc" in project.fails()
    assert "--macro SIZE=" in project.fails("-I", "templates/inc")


def test_a_half_constant_that_the_compiler_made_infinite_draws_a_warning(project):
    source = """#version 450
        #extension GL_EXT_shader_16bit_storage : require
        layout(binding = 0) buffer Y { float16_t y[]; };
        void main() { y[0] = float16_t(%s); }""".replace("        ", "")
    project.write({"templates/bad.comp": source % "0", "templates/good.comp": source % "0.0"})
    # Unset memory then reads as a huge number.
    said = project.run("build", env={"MALLOC_PERTURB_": "170"}).stderr
    assert "float16_t constant infinite" in said
    assert "bad.comp" in said
    assert "good.comp" not in said
