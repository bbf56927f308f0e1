"""The commands around the build."""

import json
import os
import queue
import shutil
import subprocess
import sys
import threading

import pytest

from shadergen.cli.group import _COMMANDS
from support import FILL, TWO

REGISTERED = TWO + "      REGISTER_FOR: [op, fast]\n"


def data(project, *arguments, **options):
    return json.loads(project.run(*arguments, "--json", **options).stdout)


@pytest.mark.parametrize("command", _COMMANDS)
def test_help_has_an_example(project, command):
    assert f"shadergen {command}" in project.run(command, "--help").stdout.partition("Example")[2]


def test_shell_completion(project):
    words = {
        "_SHADERGEN_COMPLETE": "bash_complete",
        "COMP_WORDS": "shadergen build --preset e",
        "COMP_CWORD": "3",
    }
    assert project.run(env=words).stdout.split() == ["plain,executorch", "plain,executorch-webgpu"]


def test_list_and_show(library):
    assert [row["name"] for row in data(library, "list", "conv2d_pw_[12]*")] == [
        "conv2d_pw_1x1",
        "conv2d_pw_2x2",
    ]
    assert [row["key"] for row in data(library, "list", "--ops", "--op", "relu")] == [
        "float",
        "half",
    ]
    half = data(library, "list", "--feature", "storageBuffer16*", "--sort", "size")
    assert all("half" in row["name"] for row in half) and half[0]["size"] > half[-1]["size"]
    assert "conv2d_pw:catchall" in library.run("list").stdout
    shown = library.run("show", "conv2d_pw_2x2", "-d").stdout
    assert all(
        part in shown for part in ("TILE_SIZE_X = 2", "storage_buffer", "void main", "OpEntryPoint")
    )
    assert "did you mean 'conv2d'" in library.run("show", "conv2e", status=1).stderr


def test_reading_commands_need_a_build(project):
    assert "run `shadergen build`" in project.run("list", status=1).stderr


def test_explain(project, library):
    project.write(
        {"old.json": json.dumps({"VkPhysicalDeviceProperties": {"apiVersion": 1 << 22 | 1 << 12}})}
    )
    answer = data(
        project, "explain", "conv2d", "half", "--device", "old.json", "--from", library.output
    )
    assert answer["winner"] == "conv2d" and "storageBuffer16BitAccess" in answer["keys"][0]["lost"]
    assert "half has more tags" in library.run("explain", "conv2d", "half").stdout
    assert "was not asked for" in library.run("explain", "relu", status=1).stdout


def test_diff(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": REGISTERED}).build("-o", "old")
    assert project.run("diff", "old", "old").stdout == "No changes.\n"
    wide = FILL.replace("float y", "double y")
    project.write(
        {"templates/k.glslt": wide, "params/k.yaml": REGISTERED.replace("2", "3")}
    ).build()
    changes = data(project, "diff", "old/manifest.json", "generated")
    assert (changes["added"], changes["removed"]) == (["k_3"], ["k_2"])
    assert changes["changed"]["k_1"].keys() == {"code", "size", "interface", "features"}
    assert changes["dispatch"] == [{"op": "op", "key": "fast", "old": "k_2", "new": "k_3"}]
    markdown = project.run("diff", "old", "generated", "--markdown").stdout
    assert "### Added\n\n- `k_3`" in markdown and "  - `features: + shaderFloat64`" in markdown


def test_the_report_keeps_text_as_text(project):
    nasty = "</script><img src=x>"
    axes = f"  generate_variant_forall: {{W: [{{VALUE: '{nasty}', SUFFIX: w}}]}}\n"
    settings = f'[profiles."{nasty}"]\nlimits = {{apiVersion = "1.0"}}\n'
    project.write(
        {"templates/k.glslt": FILL, "params/k.yaml": REGISTERED + axes, "shadergen.toml": settings}
    )
    project.build()
    project.run("report", "-o", "page.html")
    page = (project.root / "page.html").read_text()
    assert "<img" not in page and page.count("&lt;img src=x&gt;") >= 4
    assert "none: the device lacks Vulkan 1.1" in page and "http" not in page


@pytest.mark.posix
def test_the_report_goes_through_a_link_a_pipe_or_stdout(project, library):
    page = library.run("report", "-o", "-").stdout
    link, pipe = project.root / "link", project.root / "pipe"
    link.symlink_to("page.html")
    library.run("report", "-o", link)
    assert link.is_symlink() and (project.root / "page.html").read_text() == page
    os.mkfifo(pipe)
    with subprocess.Popen(["timeout", "60", "cat", pipe], stdout=subprocess.PIPE, text=True) as cat:
        library.run("report", "-o", pipe)
        assert cat.stdout.read() == page and pipe.is_fifo()


def test_a_manifest_with_parts_missing(project):
    project.write({"generated/manifest.json": '{"format": 1, "shaders": {"a": {}}, "table": {}}'})
    assert "this is not a manifest" in project.run("list", status=1).stderr


def test_diff_sees_matrix_order_and_the_target(project):
    shader = "layout(binding = 0, %s_major) uniform U { mat4 m; };\nvoid main() {}"
    project.write({"templates/k.glslt": shader % "row"}).build("-o", "old")
    project.write({"templates/k.glslt": shader % "column"}).build("--target-env", "vulkan1.3")
    change = data(project, "diff", "old", "generated")["changed"]["k"]["interface"]
    assert "row_major mat4 m" in change["removed"][0] and "needs Vulkan 1.3" in change["added"]


def test_doctor_and_clean(project):
    project.write({"templates/k.glslt": "void main() {}"}).build()
    facts = data(project, "doctor")
    assert facts["compiler"]["batches"] and facts["vulkan"]["devices"] and facts["cache"]["size"]
    assert project.run("doctor").stdout.count("fastest: its library") == 2  # with Slang's
    assert "slang" in facts["slang"]["library"]
    project.write({"shadergen.toml": 'slang_compiler = "gone"'})
    assert "the Slang compiler gone was not found" in project.run("doctor").stdout
    assert data(project, "clean", "--cache")["cache_bytes"] == facts["cache"]["size"]
    assert not project.output.exists() and project.build()["compiled"] == 1


def test_watch_survives_errors_and_finds_new_files(project):
    project.write({"templates/k.glslt": FILL, "params/k.yaml": TWO})
    command = [sys.executable, "-m", "shadergen", "build", "--watch"]
    watcher = subprocess.Popen(
        command,
        cwd=project.root,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    lines = queue.Queue()
    threading.Thread(target=lambda: list(map(lines.put, watcher.stdout)), daemon=True).start()

    def expect(text):
        while text not in lines.get(timeout=60):
            pass

    try:
        expect("k_1, k_2")
        project.write({"templates/k.glslt": FILL + "oops"})
        expect("k.glslt:3: error")
        project.write({"templates/k.glslt": FILL, "templates/new/deep/a.glslt": "void main() {}"})
        expect("): a")
        project.write({"templates/new/deep/a.glslt": "void main() { int x = 1; }"})
        expect("): a")
        project.write({"shadergen.toml": 'only = ["k_1"]'})
        expect("1 shader in")
        project.write({"shadergen.toml": 'only = ["k_1"]\nprofiles.a = "devices/a.json"'})
        expect("a.json: error")
        project.write({"devices/a.json": '{"VkPhysicalDeviceProperties": {"apiVersion": "1.1"}}'})
        expect("1 shader in")
        shutil.rmtree(project.root / "templates")
        expect("found no shaders")
        project.write({"templates/k.glslt": FILL + "// back"})
        expect("1 shader in")
    finally:
        watcher.kill()
        watcher.wait()
