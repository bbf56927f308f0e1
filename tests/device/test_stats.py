"""`shadergen stats` on real RADV, for an imitated chip. No test holds one version's numbers."""

import json
import os
import shlex
import shutil

import pytest

from shadergen.registry.device import DeviceProfile
from shadergen.runtime.device import Device
from shadergen.stats.drivers import figures
from support import REPOSITORY, doc_block

pytestmark = pytest.mark.linux
MESA = REPOSITORY / ".venv/mesa"
GPU = ("--gpu", "navi31")
# Each pass of the loop needs all SUMS numbers, so they cannot wait in memory for free.
SHADER = """
    #version 450
    #extension GL_EXT_control_flow_attributes : require
    layout(local_size_x = 64) in;
    layout(constant_id = 0) const uint SUMS = 8;
    layout(binding = 0) buffer Y { float y[]; };
    void main() {
      const uint i = gl_GlobalInvocationID.x;
      float sums[SUMS];
      [[unroll]] for (uint k = 0; k < SUMS; ++k) sums[k] = y[i + 64 * k];
      for (uint pass = 0; pass < y.length(); ++pass) {
        [[unroll]] for (uint k = 0; k < SUMS; ++k) sums[k] = sums[k] * y[pass] + sums[(k + 1) % SUMS];
      }
      [[unroll]] for (uint k = 0; k < SUMS; ++k) y[i + 64 * k] = sums[k];
    }
"""
MATRIX = """
    #version 450
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Y { float y[]; };
    void main() {
      coopMatStore(coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(1), y, 0, 16, 0);
    }
"""


@pytest.fixture(autouse=True)
def mesa(monkeypatch):
    if not (MESA / "usr").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "run scripts/install-mesa.sh .venv/mesa"
        )
    monkeypatch.setenv("SHADERGEN_MESA", str(MESA))


@pytest.fixture
def sums(project):
    return project.write({"templates/sums.comp": SHADER})


def results(project, *arguments, **options):
    return json.loads(project.run("stats", "--json", *arguments, **options).stdout)["results"]


def test_the_manual_s_table(project, library):
    for folder in ("templates", "params"):
        shutil.copytree(library.root / folder, project.root / folder)
    line, _, *table = doc_block("docs/stats.md", "$ shadergen").splitlines()
    said = project.run(*shlex.split(line)[2:]).stdout.splitlines()[1:5]
    assert said[0].split() == table[0].split()
    assert sorted(row.split()[0] for row in said) == sorted(row.split()[0] for row in table)


def test_the_manual_s_settings_and_baseline(project):
    baseline = doc_block("docs/stats.md", "shadergen_stats")
    project.write({"shadergen.toml": doc_block("docs/stats.md", "[stats]"), "stats.json": baseline})
    for name, constant in (("sums", "TILE"), ("matmul_sums", "ROWS")):
        project.write({f"templates/{name}.comp": SHADER.replace("SUMS", constant)})
    project.run("stats", *GPU, "--update")
    assert "TILE=32" in (project.root / "stats.json").read_text()


def test_a_spill_fails_the_gate_until_it_is_mended(sums):
    gate = ("stats", *GPU, "--baseline", "stats.json")
    assert "--update" in sums.run(*gate, status=1).stderr
    sums.run(*gate, "--update")
    written = (sums.root / "stats.json").read_text()
    shutil.copytree(sums.output, sums.root / "base")
    said = sums.replace("templates/sums.comp", "SUMS = 8", "SUMS = 400").run(*gate, status=1).stderr
    assert "sums on navi31: spills rose from 0" in said and "occupancy fell" in said
    assert "spills: 0 -> " in sums.run("diff", "base", "generated", "--markdown", *GPU).stdout
    page = sums.run("report", "-o", "-", *GPU).stdout
    assert "On navi31" in page and "No shader spills" not in page
    sums.replace("templates/sums.comp", "SUMS = 400", "SUMS = 8").run(*gate)
    sums.run(*gate, "--update")
    assert (sums.root / "stats.json").read_text() == written

    said = sums.replace("stats.json", "Mesa ", "Mesa 1").run(*gate, status=1).stderr
    assert "not compared" in said and "--update" in said
    assert "no baseline" in sums.write({"stats.json": "[]"}).run(*gate, "--update", status=1).stderr


def test_the_gate_sees_new_constants_scratch_and_a_shader_that_no_longer_fits(sums):
    gate = ("stats", *GPU, "--baseline", "stats.json")
    sums.run(*gate, "--constant=SUMS=8", "--update")
    assert "occupancy fell" in sums.run(*gate, "--constant=SUMS=100", status=1).stderr
    use = "for (uint k = 0; k < y.length(); ++k) a[k] = y[k]; y[0] = a[uint(y[1])]; }"
    for main, words in [
        ("void main() { float a[512];", "scratch memory rose"),
        ("shared float a[40000]; void main() {", "no longer compiled"),
    ]:
        sums.write({"templates/sums.comp": SHADER.partition("void main")[0] + main + use})
        assert words in sums.run(*gate, status=1).stderr


def test_a_driver_s_debug_variables_do_not_reach_later_runs(sums):
    (slow,) = results(sums, *GPU, env={"ACO_DEBUG": "noopt"})
    assert results(sums, *GPU)[0]["instructions"] < slow["instructions"]


def test_constants_come_from_flags_settings_ops_or_defaults(sums):
    def told(*arguments):
        found = results(sums, *GPU, *arguments)
        return [(each["constants"]["SUMS"], each["constants_from"]["SUMS"]) for each in found]

    assert told() == [(8, "default")]
    op = 'k: {outputs: {y: "float[9]"}, constants: {SUMS: 4 * 5}, global_size: 1, registers: {float: sums}}'
    assert sums.write({"params/k.ops.yaml": op}) and told() == [(20, "op k")]
    sums.write({"shadergen.toml": '[stats.constants]\nSUMS = 2\n"su*" = {SUMS = [30]}\n'})
    assert told() == [(30, "settings")]
    worst, middle, best = results(sums, *GPU, "--constant", "0=4,400,100")
    assert [each["constants"]["SUMS"] for each in (worst, middle, best)] == [400, 100, 4]
    assert worst["spills"] > 0 == middle["spills"] and middle["registers"] > best["registers"]
    assert middle["occupancy"] < best["occupancy"] and worst["raw"]["VGPRs"] == worst["registers"]
    assert "SUMS=4 (--constant)" in sums.run("stats", *GPU, "--constant=SUMS=4").stdout
    assert "did you mean 'SUMS'" in sums.run("stats", *GPU, "--constant=SUM=4", status=1).stderr
    assert "does not fit" in sums.run("stats", *GPU, "--constant=SUMS=-1", status=1).stderr
    assert "s_endpgm" in sums.run("stats", *GPU, "--disassemble").stdout


def test_what_a_chip_lacks_is_not_compiled_and_its_profile_refuses_it(sums):
    settings = 'target_env = "vulkan1.3"\n[stats]\ngpus = ["navi31", "navi21"]\n'
    sums.write({"templates/matrix.comp": MATRIX, "shadergen.toml": settings})
    found = {each["gpu"]: each for each in results(sums, "mat*")}
    assert found["navi31"]["registers"] > 0 and found["navi21"]["registers"] is None
    assert "cooperativeMatrix" in found["navi21"]["problem"]
    op = 'k: {outputs: {y: "float[256]"}, global_size: 1, registers: {float: matrix}}'
    settings += '[profiles]\nchip = "chip.json"\n[coverage]\nk = ["float"]\n'
    sums.run("stats", *GPU, "--write-profile", "chip.json")
    sums.write({"params/k.ops.yaml": op, "shadergen.toml": settings}).build()
    sums.run("stats", "--gpu", "navi21", "--write-profile", "chip.json")
    assert "cooperativeMatrix" in sums.fails()


def test_a_profile_says_what_the_runtime_finds(sums):
    sums.run("stats", "--gpu", "llvmpipe", "--write-profile", "cpu.json")
    written = DeviceProfile.from_json(sums.root / "cpu.json")
    with Device("llvmpipe") as device:
        own = device.profile
    assert (written.name, written.vendor) == (own.name, own.vendor)
    assert own.features <= written.features and own.extensions <= written.extensions
    assert {**own.limits, "apiVersion": 0} == {**written.limits, "apiVersion": 0}


def test_a_hang_of_the_driver_costs_one_shader_and_the_rest_is_cached(sums):
    sums.write({"shadergen.toml": "[limits]\ncompile_seconds = 2\n"})
    hung, fine = results(sums, *GPU, "--constant", "SUMS=60000,4", status=1)
    assert "hung" in hung["problem"] and fine["registers"] > 0
    before = set(sums.cache.glob("objects/*/*"))
    assert results(sums, *GPU, "--constant", "SUMS=4") == [fine]
    assert set(sums.cache.glob("objects/*/*")) == before


def test_without_the_drivers_it_says_what_to_install(sums):
    nothing = {"SHADERGEN_MESA": str(sums.root)}
    assert "mesa-drm-shim" in sums.run("stats", *GPU, env=nothing, status=1).stderr
    assert "mesa-drm-shim" in sums.run("doctor", env=nothing).stdout
    assert "did you mean 'navi31'" in sums.run("stats", "--gpu", "navi13", status=1).stderr
    assert "navi31" in sums.run("stats", "--list").stdout.partition("for ")[0]
    assert figures("a new driver", {"VGPRs": 3}) == {}
