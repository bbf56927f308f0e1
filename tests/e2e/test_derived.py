"""What params compute: derived parameters, flags, sources, and variants that a compiler lacks."""

import json

import pytest

from support import doc_files, run

SOURCE = """#version 450
layout(binding = 0) buffer Y { int y[]; };
void main() {
#ifdef DATA_Q4
  y[0] = LOAD;
#else
  y[1] = LOAD;
#endif
}
"""
MUL = doc_files("docs/params.md")["params/mul.yaml"]
AXIS = "generate_variant_forall: {T: [a, b, c]}, shader_variants: [NAME: k]"


def spirv(project, name):
    return (project.output / f"spv/{name}.spv").read_bytes()


def test_the_manuals_example_gives_glslcs_bytes(project):
    project.write({"templates/mul.comp": SOURCE, "params/mul.yaml": MUL}).build()
    for name, flags in {"mul_q4": ["-DDATA_Q4", "-DLOAD=8"], "mul_q8": ["-DLOAD=4"]}.items():
        run(["glslc", "--target-env=vulkan1.1", *flags, "templates/mul.comp"], project.root)
        assert spirv(project, name) == (project.root / "a.spv").read_bytes()
    params = project.registry().shader("mul_q4").params
    assert params == {"TYPE": "q4", "DATA_Q4": 1, "LOAD": 8, "HAVE_DOT": True}


def test_a_rule_sees_a_name_that_only_some_variants_have(project):
    project.write({"templates/mul.comp": SOURCE, "params/m.yaml": MUL + "  exclude: [DATA_Q8]\n"})
    assert project.build()["shaders"] == 1 and spirv(project, "mul_q4")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("derived: {A: '${TYP}'}", "did you mean 'TYPE'"),
        ("derived: {A: '${B}', B: 1}", "'B'"),
        ("derived: {'${TYPE}-': 1}", "'q4-' cannot be the name"),
        ("derived: {NAME: x}", "'NAME' cannot be the name"),
        ("derived: {A: 'x${None}'}", "gives None"),
        ("parameter_names_with_default_values: {A: '${1}'}", "derived"),
        ("flags: ['${NOTHING}']", "NOTHING"),
    ],
)
def test_a_fault_is_told_at_its_line(project, line, said):
    start = "mul:\n  macros: true\n  generate_variant_forall: {TYPE: [q4]}\n"
    params = f"{start}  shader_variants: [NAME: mul]\n  {line}\n"
    stderr = project.write({"templates/mul.comp": SOURCE, "params/m.yaml": params}).fails()
    assert "params/m.yaml:5" in stderr and said in stderr


def test_flags_differ_by_variant(project):
    flags = """flags: ["${'-finvert-y' if T == 'a' else None}"]"""
    source = "#version 450\nvoid main() { gl_Position = vec4(gl_VertexIndex); }\n"
    project.write({"templates/k.vert": source, "params/k.yaml": f"k.vert: {{{AXIS}, {flags}}}"})
    project.build()
    assert spirv(project, "k_a") != spirv(project, "k_b") == spirv(project, "k_c")


def test_only_capitals_become_macros_and_no_value_of_a_variant_is_lost(project):
    axis = "generate_variant_forall: {y: [4]}, shader_variants: [{NAME: mul}]"
    params = f"mul: {{macros: uppercase, {axis}, derived: {{LOAD: '${{y}}'}}}}"
    project.write({"templates/mul.comp": SOURCE, "params/m.yaml": params}).build()
    assert "#define LOAD 4" in project.glsl("mul_4")
    assert "LOAD is derived" in project.replace("params/m.yaml", "mul}", "mul, LOAD: 2}").fails()


def test_one_entry_serves_several_sources(project):
    def source(number):
        return SOURCE.replace("LOAD", str(number))

    entry = f"k: {{glsl: '../src/${{T}}.comp', {AXIS}, exclude: [T: c]}}"
    project.write({"src/a.comp": source(1), "src/b.comp": source(2), "params/k.yaml": entry})
    assert project.build()["diagnostics"] == []
    before = spirv(project, "k_a")
    assert before != spirv(project, "k_b")
    assert project.write({"src/b.comp": source(3)}).build()["compiled"] == 1
    assert spirv(project, "k_a") == before

    project.replace("params/k.yaml", ", exclude: [T: c]", "")
    assert project.fails().count("cannot find the source ../src/c.comp of 'k_c'") == 1
    assert project.write({"src/c.comp": source(4)}).build()["shaders"] == 3
    (project.root / "src/b.comp").unlink()
    assert "params/k.yaml:1:5: error: cannot find the source ../src/b.comp" in project.fails()


def test_a_variant_that_needs_an_optional_extension_is_dropped(project):
    source = "$if T != 'a':\n  #extension GL_XX_none : require\nvoid main() {}\n"
    settings = 'optional_extensions = ["GL_XX_none", "GL_EXT_shader_16bit_storage"]'
    project.write(
        {"templates/k.glsl": "#version 450\n" + source, "params/k.yaml": f"k: {{{AXIS}}}"}
    )
    assert "GL_XX_none" in project.fails()
    project.write({"shadergen.toml": settings})
    for _ in ("cold", "again"):
        result = project.build()
        assert result["shaders"] == 1
        assert [each["severity"] for each in result["diagnostics"]] == ["note"]
    project.cpp(
        "static_assert(!SHADER_REGISTRY_HAS_GL_XX_none);"
        "static_assert(SHADER_REGISTRY_HAS_GL_EXT_shader_16bit_storage);"
    )
    assert "oops" in project.replace("templates/k.glsl", "{}", "{ oops; }").fails()


def test_a_dry_run_lists_and_writes_nothing(project):
    project.write({"templates/mul.comp": SOURCE + "no GLSL", "params/mul.yaml": MUL})
    listed = json.loads(project.run("list", "--dry-run", "--json").stdout)
    assert [each["name"] for each in listed] == ["mul_q4", "mul_q8"]
    assert not project.output.exists()


def test_a_note_names_the_parameter_that_is_set(project):
    values = "parameter_names_with_default_values: {A: null, B: null, C: null, Z: null}"
    rows = ", ".join(f"{{NAME: k_{name}, {name}: 1}}" for name in "ABCZ")
    params = f"k: {{macros: true, {values}, shader_variants: [{rows}]}}"
    source = "#version 450\n#ifdef Z\noops\n#endif\nvoid main() {}\n"
    stderr = project.write({"templates/k.comp": source, "params/k.yaml": params}).fails()
    assert "with Z=1" in stderr and "None" not in stderr
