"""A mistake is not passed over, its hint points the right way, and many of them cost little."""

import json
import sys

import pytest

import shadergen
from support import run, warnings_of, watching

MAIN = "#version 450\nlayout(binding = 0) buffer Y { float y[]; };\nvoid main() { y[0] = 1; }\n"
OP = "{inputs: {}, outputs: {y: 'float[1]'}, global_size: 1}"


@pytest.fixture
def build(project, monkeypatch):
    """In this process. Gives all that the build says, whether it fails or not."""
    monkeypatch.chdir(project.root)

    def said(**settings):
        try:
            return "\n".join(map(str, shadergen.build(**settings).diagnostics))
        except shadergen.BuildError as error:
            return str(error)

    return said


def profile(name, parents=(), **limits):
    entry = {"api-version": "1.1.0", "profiles": list(parents), "capabilities": ["own"]}
    block = {"properties": {"VkPhysicalDeviceProperties": {"limits": limits}}}
    return json.dumps({"capabilities": {"own": block}, "profiles": {name: entry}})


def with_a_parent(folder):
    return {
        "templates/k.comp": MAIN,
        f"{folder}/phone.json": profile("VP_phone", ["VP_base"]),
        f"{folder}/z.json": profile("VP_base", maxPushConstantsSize=256),
        "shadergen.toml": f"[profiles]\nphone = '{folder}/phone.json'",
    }


@pytest.mark.parametrize("folder", ["devices", "."])
def test_a_new_file_beside_a_profile_is_noticed_and_a_second_parent_is_named(project, folder):
    assert project.write(with_a_parent(folder)).build("--depfile", "d.d")["diagnostics"] == []
    project.write({f"{folder}/VP_b.json": profile("VP_base", maxPushConstantsSize=512)})
    (warning,) = warnings_of(project.build())
    assert "VP_base is also defined in" in warning and "z.json" in warning
    assert "512" in json.dumps(
        json.loads((project.output / "manifest.json").read_text())["profiles"]
    )
    assert "\n:" not in (project.root / "d.d").read_text()


def test_a_watcher_notices_a_new_file_beside_a_profile(project):
    with watching(project.write(with_a_parent("devices"))) as expect:
        expect("1 shader")
        project.write({"devices/b.json": profile("VP_base")})
        expect("also defined")


def test_explain_knows_a_profile_that_only_lacks_a_build(project):
    project.write({"templates/k.comp": MAIN}).build()
    project.write({"shadergen.toml": "[profiles]\nphone = {vendor = 'arm'}"})
    stderr = project.run("explain", "k", "--device", "phone", status=1).stderr
    assert "shadergen.toml:2" in stderr and "run `shadergen build`" in stderr


def test_only_tells_a_misspelled_op_from_a_dropped_one(project, build):
    ops = ("by_params", "by_comment", "by_compiler")
    project.write(
        {
            "templates/kept.comp": MAIN,
            "templates/a.glsl": MAIN,
            "templates/a.yaml": "a: {parameter_names_with_default_values: "
            "{W: params, REGISTER_FOR: ['by_${W}', [catchall]]}}",
            "templates/b.glsl": MAIN + "// REGISTER_FOR = ('by_${'comment'}', ['catchall'])\n",
            "templates/c.glsl": MAIN + "$if not compiler_supports('GL_X_y'):\n"
            "  // REGISTER_FOR = ('by_compiler', ['catchall'])\n",
            "templates/k.ops.yaml": "".join(f"{op}: {OP}\n" for op in ops),
        }
    )
    assert build(only=["kept"]) == ""
    project.replace("templates/b.glsl", "comment", "coment")
    said = build(only=["kept"])
    assert "k.ops.yaml:2" in said and "did you mean 'by_coment'" in said
    project.replace("templates/b.glsl", "= 1", "= ${UNKNOWN}")
    assert build(only=["kept"]) == ""


FRAGMENT = "#version 450\nlayout(location = 0) in vec2 UV;\nlayout(location = 0) out vec4 C;\n"


@pytest.mark.parametrize(
    ("ending", "source", "causes"),
    [
        ("glsl", FRAGMENT + "void main() { discard; }", ["another stage"]),
        ("comp", "#version 450\nvoid main() {\nAA;\nBB;\nCC;\nDD;\n}", ["--macro"]),
        ("comp", "#version 450\nvoid main() {\naa;\nbb;\ncc;\ndd;\n}", []),
        ("wgsl", "@compute @workgroup_size(1) fn main() { AA BB }", []),
    ],
    ids=["stage", "macros", "neither", "wgsl"],
)
def test_a_tree_that_fails_all_over_is_told_only_a_likely_cause(
    project, build, ending, source, causes
):
    count = 21 if ending == "wgsl" else 6
    project.write({f"templates/k{n}.{ending}": source for n in range(count)})
    _, summary = build().split(f"{count} templates fail")
    assert [cause for cause in ("another stage", "--macro") if cause in summary] == causes


def variants(size, more=""):
    axis = f"generate_variant_forall: {{V: [RANGE: [1, {size}]]}}"
    defaults = "parameter_names_with_default_values: {V: 0, REGISTER_FOR: ['op${V}', [x]]}"
    entry = f"k: {{{axis}, {defaults}, shader_variants: [NAME: k], {more}}}"
    return {"templates/k.glsl": MAIN, "templates/k.yaml": entry}


def each(form, size):
    return "".join(form.replace("#", str(number)) for number in range(size))


MANY = {
    "coverage": lambda n: {
        **variants(n),
        "shadergen.toml": "[coverage]\n" + each("'*po#' = []\n", n),
    },
    "exclude": lambda n: variants(n, f"exclude: [{each('{V: 1#0, VARIANT_NAME: k}, ', n)}]"),
    "only": lambda n: {**variants(n), "shadergen.toml": f"only = {each('q_# ', n).split()}"},
    "steps": lambda n: {**variants(n), "templates/k.ops.yaml": each(f"po#: {OP}\n", n)},
    "params": lambda n: {
        **{f"templates/k{number}.comp": MAIN for number in range(n)},
        "templates/k.yaml": each("q#: {shader_variants: [NAME: q#]}\n", n),
    },
}
# Counts the calls of Python functions that match names and values, or make hints.
COUNT = """
import sys, shadergen

def count(frame, event, argument):
    global work
    work += frame.f_code.co_filename.endswith(("difflib.py", "fnmatch.py", "rules.py"))

work = 0
for size in sys.argv[1:]:
    sys.settrace(count)
    try:
        shadergen.build(config=f"{size}/shadergen.toml")
    except shadergen.BuildError:
        pass
    sys.settrace(None)
    print(work)
    work = 0
"""


@pytest.mark.parametrize("kind", MANY)
def test_twice_the_entries_that_match_nothing_are_twice_the_work(project, kind):
    for size in (25, 50):
        files = {"shadergen.toml": "", **MANY[kind](size)}
        project.write({f"{size}/{name}": text for name, text in files.items()})
    done = run([sys.executable, "-c", COUNT, 25, 50], project.root, env=project.env)
    small, large = map(int, done.stdout.split())
    assert 0 < large < 2.5 * small
