"""`tune --emit-cpp` and `--import`. Where a winner matters, the test writes the timings."""

import json
import os
import shutil

import pytest
from click.testing import CliRunner

from shadergen.cli.group import commands as main
from support import CXX, REPOSITORY, Project, run, tree

FILE = "shadergen.tuning.json"
CASES = ["--shape", "x=30000", "--shape", "x=8", "--attr", "gain=0.5", "--dtype", "half"]
BODIES = {
    "plain": "y[i] = x[i]",
    "near": "y[i] = x[i] * 1.001hf",
    "short": "y[i] = x[i] * 0.999hf",
    "rough": "y[i] = x[i] * 1.05hf",
    "silent": "",
    "capped": "y[i] = min(x[i], 6.0hf)",
    "tail": "y[i] = i < 64 ? x[i] : 0.0hf",
    "crash": "tile[n * 100000 + i * 4099] = x[i]; barrier(); y[i] = tile[i % 4]",
    # The device ends a loop after 65,535 passes, so this takes many invocations to last.
    "hang": "float s = x[i]; while (s != 12345.0) s = sin(cos(sin(s))); y[i] = float16_t(s)",
    "greedy": "tile[i] = x[i]; barrier(); y[i] = tile[i]",
}


def write_copy(project, **bodies):
    variants = {name: {"NAME": name, "BODY": body} for name, body in {**BODIES, **bodies}.items()}
    variants["plain"]["REGISTER_FOR"] = ["copy", "catchall"]
    variants["greedy"]["TILE"] = 1 << 20
    entry = {
        "parameter_names_with_default_values": {"BODY": "", "TILE": 4},
        "shader_variants": list(variants.values()),
    }
    return project.write({
        "templates/k.glslt": """
            #version 450
            #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
            layout(binding = 0) writeonly buffer Y { float16_t y[]; };
            layout(binding = 1) readonly buffer X { float16_t x[]; };
            layout(push_constant) uniform Push { uint n; };
            shared float16_t tile[$TILE];
            void main() { const uint i = gl_GlobalInvocationID.x; $BODY; }
        """,
        "params/k.yaml": json.dumps({"k": entry}),
        "params/k.ops.yaml": """
            copy:
              types: {T: [half]}
              inputs: {x: "T[N]"}
              outputs: {y: "T[N]"}
              attrs: {gain: {type: float, default: 1}}
              constants: {n: N}
              global_size: N
              shaders: {short: {requires: [N <= 16]}}
        """,
    })  # fmt: skip


def build_and_run(folder, *arguments):
    flags = " ".join(CXX[1:])
    run(["cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=None", f"-DCMAKE_CXX_FLAGS={flags}"], folder)
    run(["cmake", "--build", "build"], folder)
    layer = {
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
        "VK_LOADER_DEBUG": "layer",
    }
    done = run([folder / "build/tuner", *arguments], env={**os.environ, **layer})
    assert 'Insert instance layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    assert "Validation Error" not in done.stderr and "Validation Warning" not in done.stderr
    return done


@pytest.fixture(scope="module")
def measured(toolchain, tmp_path_factory):
    """The project, the tuner's folder far from it, and the tuner's run."""
    scratch = tmp_path_factory.mktemp("tuner")
    project = write_copy(Project(scratch / "project", scratch / "cache"))
    without_driver = {"VK_DRIVER_FILES": str(scratch / "none.json")}
    project.run("tune", "copy", *CASES, "--rounds", "5", "--emit-cpp", "out", env=without_driver)
    folder = (project.root / "out").rename(scratch / "else where")
    return project, folder, build_and_run(folder, "--timeout", "4")


@pytest.fixture
def tune(project, measured, monkeypatch):
    """The command, in this process, in a copy of the measured project."""
    write_copy(project)
    shutil.copytree(measured[0].cache, project.cache)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("SHADERGEN_CACHE_DIR", str(project.cache))

    def command(*arguments, status=0):
        done = CliRunner().invoke(main, ["tune", *arguments], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return command


def won_by(measured, *winners):
    results = json.loads(measured[2].stdout)
    results["device"]["name"] = "A phone"
    for outcome, winner in zip(results["contests"]["copy"], winners, strict=True):
        outcome["seconds"] = {name: [1 if name == winner else 2] * 5 for name in outcome["seconds"]}
    return json.dumps(results)


def test_it_times_only_the_shaders_that_run_and_agree(project, measured, tune):
    project.write({"r.json": measured[2].stdout})
    first, second = tune("--import", "r.json", "--dry-run", "--json")["ops"]
    assert set(first["seconds"]) == {"plain", "near"}
    assert set(second["seconds"]) == {"plain", "near", "short"}
    assert (first["sizes"], first["attrs"], first["tags"]) == ({"N": 30000}, {"gain": 0.5}, "half")
    causes = {"crash": "it crashed", "hang": "it hung", "greedy": "the device lacks"}
    causes |= dict.fromkeys(
        ["rough", "silent", "capped", "tail"], "differ from those of the registered plain"
    )
    assert all(cause in second["rejected"][name] for name, cause in causes.items())
    assert "N <= 16" in first["rejected"]["short"]
    assert not (project.root / FILE).exists()


def test_imported_winners_come_back_from_both_languages(project, measured, tune):
    project.write({"r.json": won_by(measured, "near", "short").replace("A phone", "A tablet")})
    tune("--import", "r.json")
    (theirs,) = json.loads((project.root / FILE).read_text())["entries"]
    through_adb = f"{measured[2].stderr}{won_by(measured, 'near', 'short')}\nlate {{\n"
    project.write({"r.json": through_adb.replace("\n", "\r\r\n").encode()})
    assert "case 2, winner: short (it was plain)" in tune("copy", "--import", "r.json")
    assert theirs in json.loads((project.root / FILE).read_text())["entries"]

    module, features = project.module(), ["shaderFloat16", "storageBuffer16BitAccess"]
    asked = [("A phone", 9), ("A phone", 9999), ("another", 9)]
    found = [
        module.registry.lookup(
            "copy", "half", device=module.DeviceProfile(None, features, name=name), sizes={"N": n}
        ).name
        for name, n in asked
    ]
    lines = [
        f'std::puts(shader_registry::lookup("copy", {{"half"}}, {{"", has, {{}}, "{name}"}}, {{{{"N", {n}}}}})->name);'
        for name, n in asked
    ]
    has = f"const std::vector<std::string> has{{{', '.join(map(json.dumps, features))}}};"
    assert found == project.cpp(has + "\n".join(lines)).split() == ["short", "near", "plain"]

    project.write({"r.json": won_by(measured, None, None).encode("utf-16")})
    again = tune("--import", "r.json", "--json")
    assert again["file"] is None and [each["current"] for each in again["ops"]] == ["near", "short"]


def test_results_that_cannot_be_trusted_are_refused(project, measured, tune):
    whole = won_by(measured, "near", "short")
    for text, complaint in [
        ("", "holds no results of a tuner"),
        ('{"format": 2, "entries": []}', "holds no results of a tuner"),
        (f"copy, case 1 of 2\n{whole[:-20]}", "r.json:2: error: these results are cut off"),
        (f"{whole}\n{whole}", "a second run"),
        (whole.replace('tuner": 1', 'tuner": 2'), "another version"),
        (whole.replace('"faulty"', '"other"'), "damaged: 'faulty' is missing"),
        (whole.replace("[1, 1,", "[1, NaN,"), "damaged: near needs at least 5 timings"),
    ]:
        project.write({"r.json": text})
        assert complaint in tune("--import", "r.json", status=1)
    project.write({"r.json": whole})
    assert "results of copy, not of relu" in tune("relu", "--import", "r.json", status=1)
    write_copy(project, near="y[i] = -x[i]")
    assert "SPIR-V that was measured for near" in tune("--import", "r.json", status=1)
    assert not (project.root / FILE).exists()


def test_wrong_calls_write_nothing(project, tune):
    project.write({"mine/CMakeLists.txt": "project(mine)", "r.json": ""})
    assert "will not replace it" in tune("copy", *CASES, "--emit-cpp", "mine", status=1)
    assert tree(project.root / "mine") == {"CMakeLists.txt": b"project(mine)"}
    assert "Missing argument" in tune("--emit-cpp", "out", status=2)
    assert "missing 'x'" in tune("copy", "--emit-cpp", "out", status=2)
    assert "an empty tensor" in tune("copy", "--shape", "x=0", "--emit-cpp", "out", status=2)
    assert "must be T[N]" in tune("copy", "--shape", "x=1,2", "--emit-cpp", "out", status=2)
    assert "takes no --rounds" in tune("--import", "r.json", "--rounds", "9", status=2)
    assert not (project.root / "out").exists()
    for _ in range(2):
        assert "main.cpp" in tune("copy", *CASES, "--emit-cpp", "out", "--json")["files"]


def test_the_program_explains_its_own_failures(measured):
    program = measured[1] / "build/tuner"
    assert "usage" in run([program, "--rounds", "2"], status=2).stderr
    done = run([program, "--device", "no such"], status=1)
    assert "matches 'no such'" in done.stderr and done.stdout == ""


def test_each_step_of_an_op_is_measured_from_compressed_shards(project, library):
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    shutil.copytree(library.cache, project.cache)
    project.write({"shadergen.toml": 'name = "job"\ncompress = true\ncpp_shards = 2\n'})
    shapes = "--shape x=1,2,5,5 --shape weight=2,2,3,3 --shape bias=2 --attr padding=1".split()
    project.run("tune", "conv2d_winograd", *shapes, "--emit-cpp", "tuner")
    printed = build_and_run(project.root / "tuner", "--rounds", "5").stdout
    contests = json.loads(project.run("tune", "--import", "-", "--json", input=printed).stdout)[
        "ops"
    ]
    steps = ["filters", "tiles", "products", "output"]
    assert [contest["op"] for contest in contests] == [f"winograd_{step}" for step in steps]
    assert all(len(contest["seconds"]) == 1 for contest in contests)
