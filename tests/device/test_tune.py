"""`shadergen tune`. No test depends on which of two near shaders is really faster."""

import json
import shutil
from itertools import cycle

import numpy as np
import pytest
from click.testing import CliRunner

import shadergen
from shadergen.cli.group import commands as main
from shadergen.tuning import measure as tuning
from shadergen.tuning.contest import Timing, clear_winner
from support import REPOSITORY

FAILS = "it fails `shadergen test`"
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
def tune(project, monkeypatch, capfd):
    """The command, in this process, with a clock by which the shader `fastest` wins.

    A list gives one for each case.
    """
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("SHADERGEN_CACHE_DIR", str(project.cache))
    monkeypatch.setenv("SHADERGEN_VALIDATION", "1")

    def command(*arguments, fastest=None, status=0):
        winners = cycle(fastest if isinstance(fastest, list) else [fastest])

        def in_turns(names, sample, rounds):
            winner = next(winners)
            return {name: near(1 if name == winner else 2) for name in names}

        monkeypatch.setattr(tuning, "_in_turns", in_turns)
        done = CliRunner().invoke(main, ["tune", *arguments], catch_exceptions=False)
        assert done.exit_code == status, done.output
        assert "Validation" not in done.stderr + capfd.readouterr().err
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
    path.write_text(json.dumps({"format": 2, "note": "hi", "entries": [{**ours, "n": 1}, theirs]}))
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
        "capped": f"{FAILS}: its results differ from those of the registered plain",
        "silent": f"{FAILS}: silent never wrote y[0] (unwritten: 1 of 1 elements)",
        "twin": "it is registered for other",
        "whole": "'y' is float, but its buffer holds int",
    }


def test_another_ops_shader_from_the_same_template_is_not_printed(kernels, tune):
    arguments = "matmul --shape a=2,3 --shape b=3,2 --dry-run".split()
    printed = tune(*arguments, fastest="matmul_float")
    assert "matmul_row_float" in printed and "rejected" not in printed
    (contest,) = tune(*arguments, "--json", fastest="matmul_float")["ops"]
    assert "linear_float" in contest["rejected"]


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
    data["entries"][0]["cases"][0]["reference_digest"] = "0"
    path.write_text(json.dumps(data))
    assert "conv2d_pw_4x2, whose results it matched, has changed" in kernels.run("build").stderr


def test_wrong_calls(kernels, tune):
    assert "did you mean 'conv2d_pw'" in tune("conv2d_pv", status=1)
    assert "missing 'weight', 'bias'" in tune("conv2d_pw", *SHAPES[:2], status=2)
    assert "INPUT=SIZE" in tune("relu", "--shape", "1,2", status=2)
    assert "float; half" in tune("relu", "--shape", "x=1", "--dtype", "int", status=2)
    assert "an empty tensor" in tune("relu", "--shape", "x=0", status=2)
    assert "stride > 0" in tune("conv2d", *SHAPES, "--attr", "stride=0", status=2)
    thrice = ["--attr", "stride=1"] * 3
    assert "each of the 2 cases" in tune("conv2d", *SHAPES, *SHAPES, *thrice, status=2)


def test_each_step_is_measured_with_the_real_clock(kernels):
    shapes = "--shape x=1,2,5,5 --shape weight=2,2,3,3 --shape bias=2 --attr padding=1".split()
    done = kernels.run("tune", "conv2d_winograd", *shapes, "--rounds", "5", "--json")
    contests = json.loads(done.stdout)["ops"]
    steps = ["filters", "tiles", "products", "output"]
    assert [contest["op"] for contest in contests] == [f"winograd_{step}" for step in steps]
    for contest in contests:
        (timing,) = contest["seconds"].values()
        assert 0 < timing["low"] <= timing["median"] <= timing["high"]


FILE = "shadergen.tuning.json"
BODIES = {
    "plain": "y[i] = x[i]",
    "narrow": "y[i] = x[i] + 0.0 * n",
    "wide": "y[i] = x[i] + 0.00001",
    "short": "y[i] = x[i] - 0.00001",
}


def write_copy(project, more="", **bodies):
    """An op whose shaders all but agree. The one called `short` takes at most 16 elements."""
    variants = [{"NAME": name, "BODY": body} for name, body in {**BODIES, **bodies}.items()]
    variants[0]["REGISTER_FOR"] = ["copy", "catchall"]
    variants.append({"NAME": "whole", "T": "int", "BODY": "y[i] = 0"})
    defaults = {"T": "float", "BODY": ""}
    entry = {"parameter_names_with_default_values": defaults, "shader_variants": variants}
    project.write({
        "templates/k.glslt": """
            layout(binding = 0) writeonly buffer Y { $T y[]; };
            layout(binding = 1) readonly buffer X { float x[]; };
            layout(push_constant) uniform Push { uint n; };
            shared float near[4];
            void main() { const uint i = gl_GlobalInvocationID.x; $BODY; }
        """,
        "params/k.yaml": json.dumps({"k": entry}),
        "params/k.ops.yaml": f"""
            copy:
              inputs: {{x: "float[N]"}}
              outputs: {{y: "float[N]"}}
              attrs: {{level: {{type: int, default: 0}}}}
              constants: {{n: N}}
              global_size: N
              flops: N
              shaders: {{short: {{requires: [N <= 16]}}}}
              {more}
        """,
    })  # fmt: skip


def lengths(*sizes):
    return [word for size in sizes for word in ("--shape", f"x={size}")]


def picks(project, *sizes):
    with shadergen.load(project.root) as lib:
        profile = lib.device.profile
        asked = [size and {"N": size} for size in sizes]
        return [lib.registry.lookup("copy", "float", device=profile, sizes=n).name for n in asked]


def test_each_case_has_its_winner_and_a_later_run_adds_more(project, tune):
    write_copy(project)
    printed = tune("copy", *lengths(8, 1000), fastest=["short", "wide"])
    assert "rejected short in case 2: " in printed and "N <= 16" in printed
    assert "GFLOP/s *" in printed and "whole" not in printed
    assert picks(project, 2, 80, 100, 10**9, None) == ["short", "short", "wide", "wide", "wide"]

    tune("copy", *lengths(100), fastest="narrow")
    tune("copy", *lengths(1000), fastest="plain")
    assert picks(project, 8, 100, 1000) == ["short", "narrow", "plain"]
    (entry,) = json.loads((project.root / FILE).read_text())["entries"]
    assert [case["sizes"]["N"] for case in entry["cases"]] == [8, 100, 1000]


def test_calls_and_the_cpp_plan_go_by_size(project, tune):
    write_copy(project)
    device = tune("copy", *lengths(8, 1000), "--json", fastest=["short", "wide"])["device"]
    with shadergen.load(project.root) as lib:
        signs = [np.sign(lib.copy(np.zeros(n, np.float32))[0]) for n in (9, 20, 900)]
    assert signs == [-1, 0, 1]  # at 20 the nearest winner refuses, and its runner-up serves
    body = f"""
        shader_registry::DeviceProfile device;
        device.name = {json.dumps(device)};
        for (int n : {{9, 20, 900}}) {{
          std::puts(shader_registry::ops::copy({{n}}, 0, {{}}, &device).steps[0].shader->name);
        }}"""
    printed = project.cpp(body, head='#include "shader_registry_ops.h"')
    assert printed.split() == ["short", "narrow", "wide"]


def test_an_attr_is_given_once_or_for_each_case(project, tune):
    write_copy(project)

    def cases(sizes, levels):
        attrs = [word for level in levels for word in ("--attr", f"level={level}")]
        contests = tune("copy", *lengths(*sizes), *attrs, "--json")["ops"]
        return [(each["sizes"]["N"], each["sizes"]["level"]) for each in contests]

    assert cases([4, 5], [7]) == [(4, 7), (5, 7)]
    assert cases([4, 5], [7, 8]) == [(4, 7), (5, 8)]
    assert cases([4], [7, 8]) == [(4, 7), (4, 8)]


def test_a_file_of_format_1_loses_nothing(project, tune):
    write_copy(project)
    tune("copy", *lengths(8), fastest="narrow")
    (ours,) = json.loads((project.root / FILE).read_text())["entries"]
    ours.update(cases="mine", by="Kim")
    theirs = {**ours, "device": "A phone"}
    del theirs["cases"]
    project.write({FILE: json.dumps({"format": 1, "note": "hi", "entries": [theirs, ours]})})
    assert picks(project, 1000, None) == ["narrow", "narrow"]

    tune("copy", *lengths(1000), fastest="wide")
    after = json.loads((project.root / FILE).read_text())
    assert (after["format"], after["note"], after["entries"][0]) == (2, "hi", theirs)
    entry = after["entries"][1]
    assert (entry["by"], entry["cases_of_format_1"]) == ("Kim", "mine")
    assert [case["shader"] for case in entry["cases"]] == ["narrow", "wide"]


def test_a_shader_that_is_wrong_at_one_case_wins_none(project, tune):
    write_copy(project, tail="y[i] = i < 9000 ? x[i] : 0")  # beyond the shapes of `test`
    tune("copy", *lengths(4), fastest="tail")
    assert picks(project, 4) == ["tail"]
    for contest in tune("copy", *lengths(8, 10000), "--json", fastest="tail")["ops"]:
        assert "differ" in contest["rejected"]["tail"] and "tail" not in contest["seconds"]
    assert "tail" not in (project.root / FILE).read_text()


def test_the_ops_tolerance_counts(project, tune):
    for more, accepted in (("", False), ("tolerance: {float: 0.02}", True)):
        write_copy(project, more, rough="y[i] = x[i] * 1.01")
        (contest,) = tune("copy", *lengths(50), "--json")["ops"]
        assert ("rough" in contest["seconds"]) == accepted


CRASH = "near[n * 100000 + i * 4099] = x[i]; barrier(); y[i] = near[i % 4]"
# The device ends a loop after 65,535 passes, so this takes many invocations to last.
HANG = "float s = x[i]; while (s != 12345.0) s = sin(cos(sin(s))); y[i] = s"


def test_the_cases_to_tune_are_simulated_too(project, tune):
    write_copy(project, far="float p[2]; p[n > 9000 ? 2 : 0] = 0; y[i] = x[i]")
    (contest,) = tune("copy", *lengths(9001), "--json", fastest="far")["ops"]
    assert "out of bounds" in contest["rejected"]["far"]


def test_a_crash_or_a_hang_rejects_only_that_shader(project):
    unseen = "if (n > 9000) {{ {}; }} else y[i] = x[i]"  # by `test`
    write_copy(project, crash=unseen.format(CRASH), hang=unseen.format(HANG))
    done = project.run("tune", "copy", *lengths(200000, 8), "--timeout", "4", "--json")
    first, second = json.loads(done.stdout)["ops"]
    assert "crashed" in first["rejected"]["crash"] and "hung" in second["rejected"]["hang"]
    assert set(first["seconds"]) == set(first["gflops"]) == {"plain", "narrow", "wide"}
    assert set(second["seconds"]) == set(BODIES)


def test_a_crash_of_the_registered_shader_ends_only_that_case(project, tune):
    write_copy(project, plain=f"if (n > 9000) {{ {CRASH}; }} else y[i] = x[i]")
    printed = tune("copy", *lengths(200000, 8), fastest="wide", status=1)
    assert "rejected plain in case 1: it crashed" in printed and "case 2, winner: wide" in printed
