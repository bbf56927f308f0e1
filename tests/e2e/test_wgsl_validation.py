"""Dawn and wgpu as the build's validators."""

import json
import os
import sys

import pytest

TEMPLATE = """\
$if T == "f16":
  enable f16;
$for i in range(3):
  const pad${i} = ${i};
struct Sizes { count: u32, gain: f32 }
@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage, read> x: array<${T}>;
@group(0) @binding(2) var<storage, read_write> y: array<${T}>;
override step: u32 = 0u;
fn twice(a: u32) -> u32 { return 2u * a; }
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) at: vec3<u32>) {
  y[at.x] = x[at.x] * ${T}(sizes.gain);
  $if T == "f16":
    STATEMENT
}
$if T == "f16":
  DECLARATION
"""
STATEMENT, DECLARATION = 15, 18
FAULTS = {
    "unknown_name": (STATEMENT, "y[0] = missing;"),
    "wrong_type": (STATEMENT, "y[0] = sizes.gain;"),
    "unknown_member": (STATEMENT, "let a = sizes.width;"),
    "read_only": (STATEMENT, "x[0] = y[0];"),
    "assigned_let": (STATEMENT, "let a = 1; a = 2;"),
    "argument_count": (STATEMENT, "let a = twice(1u, 2u);"),
    "no_overload": (STATEMENT, "let a = dot(y[0], 1u);"),
    "divergent_barrier": (STATEMENT, "if (at.x > 0u) { workgroupBarrier(); }"),
    "mixed_operators": (STATEMENT, "let a = at.x > 0u && at.y > 0u || at.z > 0u;"),
    "beyond_f16": (STATEMENT, "y[0] = 100000.0;"),
    "constant_index": (STATEMENT, "let a = at[3];"),
    "override_divides_by_zero": (STATEMENT, "let a = 4u / step;"),
    "no_return": (DECLARATION, "fn f() -> u32 { }"),
    "huge_workgroup": (DECLARATION, "@compute @workgroup_size(64, 64) fn second() { }"),
    "shared_slot": (
        DECLARATION,
        "@group(0) @binding(2) var<uniform> z: f32; @compute @workgroup_size(1) fn second() { y[0] = f16(z); }",
    ),
}
PARAMS = (
    "{}: {{generate_variant_forall: {{T: [f32, f16], N: [1, 2]}}, shader_variants: [NAME: {}]}}"
)
EMPTY = "@compute @workgroup_size(1) fn main() {}\n"


def kernel(name, line=0, text=""):
    lines = TEMPLATE.replace("STATEMENT", text if line == STATEMENT else "// fine")
    lines = lines.replace("DECLARATION", text if line == DECLARATION else "// fine")
    return {f"templates/{name}.wgsl": lines, f"params/{name}.yaml": PARAMS.format(name, name)}


def diagnostics(project, *arguments, status=0, env=None):
    done = project.run("build", "--json", *arguments, status=status, env=env)
    return json.loads(done.stdout)["diagnostics"]


@pytest.fixture
def no_dawn(tmp_path):
    return {"PATH": str(tmp_path / "no programs")}


@pytest.fixture
def neither(tmp_path, no_dawn):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import sys\nsys.modules['wgpu'] = None\n")
    return {**no_dawn, "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *sys.path])}


def wrap_dawn(project, dawn, hook):
    """A `webgpu` in the project that is Dawn, with `hook` run on each module's `code`."""
    index = f"""
        import {{ appendFileSync, existsSync }} from "node:fs";
        import {{ globals }} from "{dawn["NODE_PATH"]}/webgpu/index.js";
        export * from "{dawn["NODE_PATH"]}/webgpu/index.js";
        const root = {json.dumps(str(project.root))}, device = globals.GPUDevice.prototype;
        const real = device.createShaderModule;
        device.createShaderModule = function ({{ code }}) {{ {hook}; return real.call(this, {{ code }}); }};
    """
    about = json.dumps({"version": "1.0", "type": "module"})
    project.write(
        {"node_modules/webgpu/index.js": index, "node_modules/webgpu/package.json": about}
    )


def test_dawn_reports_each_seeded_fault_at_its_line_with_its_variants(project, dawn):
    for name, fault in {**FAULTS, "sound": ()}.items():
        project.write(kernel(name, *fault))
    found = diagnostics(project, status=1, env=dawn)
    assert {(each["path"], each["line"]) for each in found} == {
        (f"templates/{name}.wgsl", line) for name, (line, _) in FAULTS.items()
    }
    for each in found:
        name = each["path"].removeprefix("templates/").removesuffix(".wgsl")
        assert each["severity"] == "error" and each["source"].strip() == FAULTS[name][1]
        assert each["notes"][-1] == f"in 2 of 4 variants, all T=f16: {name}_f16_1, {name}_f16_2"
    assert not project.output.exists() or not list(project.output.rglob("*.wgsl"))


def test_wgpu_stands_in_for_dawn(project, no_dawn):
    names = ["unknown_name", "wrong_type", "argument_count", "read_only", "huge_workgroup"]
    for name in names:
        project.write(kernel(name, *FAULTS[name]))
    found = diagnostics(project.write(kernel("sound")), status=1, env=no_dawn)
    assert {(each["path"], each["line"], each["severity"]) for each in found} == {
        (f"templates/{name}.wgsl", FAULTS[name][0], "error") for name in names
    }


def test_a_fault_in_a_header_is_told_there(project, dawn):
    project.write({"templates/k.wgsl": f'#include "h.wgslh"\n{EMPTY}'})
    project.write({"templates/h.wgslh": "//\nfn f() -> u32 { return 1.5f; }\n"})
    assert "h.wgslh:2: error" in project.fails(env=dawn)


@pytest.mark.parametrize("validator", ["dawn", "no_dawn"])
def test_pipelines_that_depend_on_the_application_do_not_fail(project, request, validator):
    env = request.getfixturevalue(validator)
    project.write(
        {
            "templates/wide.wgsl": "\n@compute\n@workgroup_size(512)\nfn main() {}\n",
            "templates/open.wgsl": "@id(7) override n: u32;\noverride m: u32;\n@compute @workgroup_size(n, m) fn main() {}\n",
            "templates/draw.wgsl": "@vertex fn v() -> @builtin(position) vec4f { return vec4f(); }\n",
        }
    )
    (found,) = diagnostics(project, "--validate", "require", env=env)
    assert (found["path"], found["severity"]) == ("templates/wide.wgsl", "warning")


def test_what_wgpu_cannot_judge_is_no_fault(project, no_dawn, dawn):
    project.write({"templates/k.wgsl": f"enable subgroups;\n{EMPTY}"})
    (found,) = diagnostics(project, env=no_dawn)
    assert (found["severity"], found["message"]) == ("note", "not validated: wgpu lacks subgroups")
    assert diagnostics(project, env=dawn) == []


def test_without_a_validator_the_build_says_so_once_until_one_appears(project, neither, dawn):
    project.write({**kernel("k", *FAULTS["wrong_type"]), **kernel("other")})
    assert project.run("build", env=neither).stderr.count("were not validated") == 1
    assert "k.wgsl:15: error" in project.fails(env=dawn)
    assert "error: the shaders were not validated" in project.fails(
        "--validate=require", env=neither
    )
    project.write({"shadergen.toml": 'validate = "off"'})
    assert diagnostics(project, env=neither) == diagnostics(project, env=dawn) == []


def test_a_text_is_judged_once(project, dawn):
    wrap_dawn(
        project.write(kernel("k")), dawn, 'appendFileSync(root + "/log", process.pid + "\\n")'
    )
    project.build(env=dawn)
    judged = (project.root / "log").read_text().split()
    assert len(judged) == 2 and len(set(judged)) == 1
    project.write({"templates/new.wgsl": EMPTY}).build("-o", "elsewhere", env=dawn)
    assert len((project.root / "log").read_text().split()) == 3


@pytest.mark.parametrize(
    ("breakdown", "told"),
    [
        ('process.kill(process.pid, "SIGKILL")', "crashed (signal 9)"),
        ("for (;;);", "gave no answer"),
    ],
)
def test_a_breakdown_is_not_the_shaders_fault_and_is_not_remembered(project, dawn, breakdown, told):
    hook = f'if (code.includes("fatal") && !existsSync(root + "/mended")) {{ {breakdown} }}'
    wrap_dawn(project, dawn, hook)
    if told == "gave no answer":  # the limit also holds for Dawn's start
        project.write({"shadergen.toml": "[limits]\ncompile_seconds = 8"})
    unreachable = "@compute @workgroup_size(1) fn main() { return; let a = 1; }\n"
    project.write({"templates/a.wgsl": f"// fatal\n{EMPTY}", "templates/b.wgsl": unreachable})
    note, warning = diagnostics(project, env=dawn)
    assert note["severity"] == "note" and f"not validated: Dawn {told}" in note["message"]
    assert warning["path"] == "templates/b.wgsl"
    assert diagnostics(project.write({"mended": ""}), env=dawn) == [warning]


def test_a_dawn_that_does_not_start_gives_way_to_wgpu(project, dawn):
    wrap_dawn(project.write(kernel("k", *FAULTS["unknown_name"])), dawn, "not JavaScript")
    assert "k.wgsl:15" in project.fails(env=dawn)
    told = project.run("doctor", env=dawn).stdout
    assert "Dawn does not start" in told and "validated by wgpu" in told


def test_doctor_names_the_validator(project, dawn, neither):
    facts = json.loads(project.run("doctor", "--json", env=dawn).stdout)
    assert [each["name"] for each in facts["wgsl_validators"]] == ["Dawn"]
    assert "no validator" in project.run("doctor", env=neither, status=None).stdout
