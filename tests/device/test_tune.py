"""`shadergen tune`. No test depends on which of two near shaders is really faster."""

import json
import shutil

import pytest
from click.testing import CliRunner

from shadergen.cli.group import commands as main
from shadergen.tuning import measure as tuning
from shadergen.tuning.contest import Timing, clear_winner
from support import REPOSITORY

SHAPES = "--shape x=1,3,5,7 --shape weight=2,3,1,1 --shape bias=2".split()


def near(median, spread=0.01):
    return Timing(median * (1 - spread), median, median * (1 + spread))


@pytest.mark.parametrize(
    ("timings", "winner"),
    [
        ({"old": near(10), "new": near(8)}, "new"),
        ({"old": near(8), "new": near(10)}, "old"),
        ({"old": near(10), "new": near(8), "newer": near(8.01)}, "new"),
        ({"old": near(10, 0.2), "new": near(8, 0.2)}, None),
        ({"old": near(10, 0), "new": near(9.9, 0)}, None),
        ({"old": near(10)}, None),
    ],
)
def test_only_a_clear_win_counts(timings, winner):
    assert clear_winner(timings, "old") == winner


@pytest.fixture
def kernels(project, library):
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    shutil.copytree(library.cache, project.cache)
    return project


@pytest.fixture
def tune(project, monkeypatch):
    """The command, in this process, with a clock by which the shader `fastest` wins."""
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("SHADERGEN_CACHE_DIR", str(project.cache))
    monkeypatch.setenv("SHADERGEN_VALIDATION", "1")

    def command(*arguments, fastest=None, status=0):
        def measure(calls, inputs, rounds):
            return {name: near(1 if name == fastest else 2) for name in calls}

        monkeypatch.setattr(tuning, "_measure", measure)
        done = CliRunner().invoke(main, ["tune", *arguments], catch_exceptions=False)
        assert done.exit_code == status, done.output
        assert "Validation" not in done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return command


def test_python_and_cpp_return_the_winner_for_that_device_and_no_other(kernels, tune):
    device = tune("conv2d_pw", *SHAPES, "--json", fastest="conv2d_pw_1x1")["device"]
    module = kernels.module()
    for name, winner in [(device, "conv2d_pw_1x1"), ("another", "conv2d_pw_2x2")]:
        profile = module.DeviceProfile(name=name)
        assert module.registry.lookup("conv2d_pw", "float", device=profile).name == winner
    printed = kernels.cpp(f"""
        shader_registry::DeviceProfile ours, other;
        ours.name = {json.dumps(device)};
        other.name = "another";
        std::puts(shader_registry::lookup("conv2d_pw", {{"float"}}, ours)->name);
        std::puts(shader_registry::lookup("conv2d_pw", {{"float"}}, other)->name);
        std::puts(shader_registry::lookup("conv2d_pw", {{"float"}})->name);
    """)
    assert printed.split() == ["conv2d_pw_1x1", "conv2d_pw_2x2", "conv2d_pw_2x2"]
    assert tune("conv2d_pw", *SHAPES, "--json")["ops"][0]["current"] == "conv2d_pw_1x1"


def test_the_file_keeps_all_that_was_not_measured(kernels, tune):
    path = kernels.root / "shadergen.tuning.json"
    assert "within the noise" in tune("conv2d_pw", *SHAPES)
    assert "winner: conv2d_pw_1x1" in tune(
        "conv2d_pw", *SHAPES, "--dry-run", fastest="conv2d_pw_1x1"
    )
    assert not path.exists()

    tune("conv2d_pw", *SHAPES, fastest="conv2d_pw_1x1")
    (ours,) = json.loads(path.read_text())["entries"]
    theirs = {**ours, "device": "A phone", "by": "Kim"}
    path.write_text(json.dumps({"format": 1, "note": "hi", "entries": [{**ours, "n": 1}, theirs]}))
    before = path.read_bytes()
    tune("conv2d_pw", *SHAPES)
    assert path.read_bytes() == before

    tune("conv2d_pw", *SHAPES, fastest="conv2d_pw_2x2")
    tune("conv2d_pw", *SHAPES, "--dtype", "half", fastest="conv2d_pw_half_1x1")
    after = json.loads(path.read_text())
    assert after["note"] == "hi"
    assert after["entries"][0] == theirs
    assert [(entry["tags"], entry["shader"], entry.get("n")) for entry in after["entries"][1:]] == [
        ("float", "conv2d_pw_2x2", 1),
        ("half", "conv2d_pw_half_1x1", None),
    ]


def test_shaders_that_disagree_or_do_not_fit_are_rejected(project, tune):
    project.write({
        "templates/k.glslt": """
            layout(binding = 0) writeonly buffer Y { $T y[]; };
            layout(binding = 1) readonly buffer X { float x[]; };
            void main() { const uint i = gl_GlobalInvocationID.x; $BODY; }
        """,
        "params/k.yaml": """
            k:
              parameter_names_with_default_values: {T: float, BODY: "y[i] = x[i]"}
              shader_variants:
                - {NAME: plain, REGISTER_FOR: [copy, [catchall]]}
                - {NAME: same, BODY: "y[i] = x[i] * 2 / 2"}
                - {NAME: twin, REGISTER_FOR: [other, [catchall]]}
                - {NAME: silent, BODY: ""}
                - {NAME: capped, BODY: "y[i] = min(x[i], 6)"}
                - {NAME: whole, T: int, BODY: "y[i] = 0"}
        """,
        "params/k.ops.yaml": """
            copy: {inputs: {x: "float[N]"}, outputs: {y: "float[N]"}, global_size: N}
        """,
    })  # fmt: skip
    (contest,) = tune("copy", "--shape", "x=100", "--json", fastest="silent")["ops"]
    assert (set(contest["seconds"]), contest["winner"]) == ({"plain", "same"}, None)
    assert contest["rejected"] == {
        "capped": "its results differ from those of plain",
        "silent": "its results differ from those of plain",
        "twin": "it is registered for other",
        "whole": "'y' is float, but its buffer holds int",
    }


def test_a_winner_is_dropped_when_the_shader_that_it_matched_changes(kernels, tune):
    tune("conv2d_pw", *SHAPES, fastest="conv2d_pw_1x1")
    assert kernels.build()["diagnostics"] == [] and kernels.registry()._tuned
    params = kernels.root / "params/conv2d_pw.yaml"
    params.write_text(params.read_text().replace("X: 2", "X: 4").replace("2x2", "4x2"))
    assert "conv2d_pw_2x2, whose results it matched, has changed" in kernels.run("build").stderr
    assert not kernels.registry()._tuned

    tune("conv2d_pw", *SHAPES, fastest="conv2d_pw_1x1")
    path = kernels.root / "shadergen.tuning.json"
    data = json.loads(path.read_text())
    assert kernels.build()["diagnostics"] == []
    data["entries"][0]["reference_digest"] = "0"
    path.write_text(json.dumps(data))
    assert "conv2d_pw_4x2, whose results it matched, has changed" in kernels.run("build").stderr


def test_wrong_calls(kernels, tune):
    assert "did you mean 'conv2d_pw'" in tune("conv2d_pv", status=1)
    assert "missing 'weight', 'bias'" in tune("conv2d_pw", *SHAPES[:2], status=2)
    assert "INPUT=SIZE" in tune("relu", "--shape", "1,2", status=2)
    assert "float; half" in tune("relu", "--shape", "x=1", "--dtype", "int", status=2)
    assert "an empty tensor" in tune("relu", "--shape", "x=0", status=2)
    assert "stride > 0" in tune("conv2d", *SHAPES, "--attr", "stride=0", status=2)


def test_each_step_is_measured_with_the_real_clock(kernels):
    shapes = "--shape x=1,2,5,5 --shape weight=2,2,3,3 --shape bias=2 --attr padding=1".split()
    done = kernels.run("tune", "conv2d_winograd", *shapes, "--rounds", "5", "--json")
    contests = json.loads(done.stdout)["ops"]
    steps = ["filters", "tiles", "products", "output"]
    assert [contest["op"] for contest in contests] == [f"winograd_{step}" for step in steps]
    for contest in contests:
        (timing,) = contest["seconds"].values()
        assert 0 < timing["low"] <= timing["median"] <= timing["high"]
