"""Finding a compiler, and compilers that misbehave."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import FILL, MANY, alive, heed_ctrl_c, tree, wait_for, wrapper

pytestmark = pytest.mark.linux


def test_the_order_of_the_search(project, tmp_path):
    def found(**env):
        done = project.run("doctor", "--json", status=None, env=env)
        return json.loads(done.stdout)["compiler"].get("path", "")

    wrapper(project, ":", "sdk/bin/glslc")
    project.write({"path/glslc": "#!/bin/sh\necho an unrelated program\n"})
    (project.root / "path/glslang").symlink_to(shutil.which("glslang"))
    path, elsewhere = str(project.root / "path"), str(tmp_path / "data")
    assert found(PATH=path, VULKAN_SDK=str(project.root / "sdk")).endswith("sdk/bin/glslc")
    assert found(PATH=path, VULKAN_SDK="") == shutil.which("glslc")
    assert found(PATH=path, VULKAN_SDK="", XDG_DATA_HOME=elsewhere).endswith("path/glslang")


def test_with_no_compiler_the_pinned_one_is_installed_unless_offline(project, tmp_path):
    project.write({"templates/k.glslt": "void main() {}"}).build("--compiler", "pinned")
    bare = {"PATH": "", "VULKAN_SDK": "", "XDG_DATA_HOME": str(tmp_path / "data")}
    refusal = project.fails(env={**bare, "SHADERGEN_OFFLINE": "1"})
    assert all(way in refusal for way in ("apt install", "brew install", "Vulkan SDK"))
    done = project.run("build", "--json", env=bare)
    assert done.stderr.count("\n") == 1 and "installing the pinned compiler" in done.stderr
    assert json.loads(done.stdout)["compiled"] == 0, (
        "two installations are one compiler to the cache"
    )


def test_glslc_runs_in_a_few_batches(project):
    log = project.root / "calls"
    assert project.build("-j", "2", *wrapper(project, f'echo >> "{log}"'))["compiled"] == 30
    assert len(log.read_text()) <= 3


def test_another_compiler_at_the_same_path_compiles_again(project):
    flags = wrapper(project, ":")
    project.build(*flags)
    wrapper(project, ": another")
    assert project.build(*flags)["compiled"] == 30


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ("kill -SEGV $$", "crashed (SIGSEGV)"),
        ("kill -9 $$", "was killed (SIGKILL)"),
        ("exit 0", "exited with status 0 and wrote no valid SPIR-V"),
        ("sleep 600", "did not finish within 5 s"),
    ],
)
def test_the_one_shader_at_fault_is_found_in_its_batch(project, action, said):
    flags = wrapper(project, f'case "$*" in *k_17.glsl*) {action};; esac')
    if "sleep" in action:
        project.write({"shadergen.toml": "[limits]\ncompile_seconds = 5\n"})
    stderr = project.fails(*flags, "--only", "k_1[5-9]")
    assert stderr.count("error:") == 1
    assert said in stderr and "1 of 5 variants, with V=17: k_17" in stderr


def test_a_truncated_result_is_not_taken(project):
    flags = wrapper(project, f'{shutil.which("glslc")} "$@"; truncate -s 100 *.spv; exit 0')
    assert "no valid SPIR-V" in project.fails(*flags)


def test_a_failing_optimizer_falls_back_with_a_warning(project):
    refusal = (
        'echo "shaderc: internal error: compilation succeeded but failed to optimize" >&2; exit 1'
    )
    flags = wrapper(project, f'case "$*" in *" -O "*k_2.glsl*) {refusal};; esac')
    project.build(*flags)
    plain = tree(project.output / "spv")
    (warning,) = project.build(*flags, "-O", "performance")["diagnostics"]
    assert "unoptimized" in warning["message"] and "k_2" in warning["notes"][-1]
    assert [name for name, data in tree(project.output / "spv").items() if data == plain[name]] == [
        "k_2.spv"
    ]


def test_a_message_about_a_header_goes_to_the_variants_that_cause_it(project):
    wrapper(project, ":")
    project.write(
        {
            "templates/k.glslt": '#define N $V\n#include "h.h"\n' + FILL,
            "templates/h.h": "#if N % 10 == 0\n#error round\n#elif N == 7\n#extension GL_X_y : enable\n#endif\n",
        }
    )
    for _ in ("compiled", "cached"):
        stderr = project.fails()
        assert "h.h:2: error" in stderr and "3 of 30 variants: k_10, k_20, k_30" in stderr
        assert "h.h:4: warning" in stderr and "with V=7: k_7" in stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, 9])
def test_no_child_and_no_scratch_file_outlives_the_build(project, tmp_path, number):
    pids, scratch = project.root / "pids", tmp_path / "tmp"
    scratch.mkdir()
    flags = wrapper(project, f'sleep 600 & sleep 1; echo $$ $! >> "{pids}"; wait')
    build = subprocess.Popen(
        [sys.executable, "-m", "shadergen", "build", "-j", "1", *flags],
        cwd=project.root,
        env={**project.env, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=heed_ctrl_c,
    )
    wait_for(lambda: pids.exists() and pids.read_text())
    build.send_signal(number)
    assert b"Traceback" not in build.communicate()[1] and build.returncode != 0
    wait_for(lambda: not any(map(alive, pids.read_text().split())) and not os.listdir(scratch))


def test_a_wrapper_that_strips_names_is_named(project):
    flags = wrapper(project, 'set -- -O "$@"')
    (warning,) = project.build(*flags)["diagnostics"]
    assert warning["severity"] == "warning" and "strips names" in warning["message"]


def test_a_target_that_the_compiler_lacks_is_one_fault(project):
    flags = wrapper(project, 'set -- --target-env=vulkan9.9 "$@"')
    stderr = project.write({"templates/other.glslt": "void main() {}"}).fails(*flags)
    assert stderr.count("error:") == 1
    assert "shadergen: error: glslc does not know the target vulkan1.1" in stderr


def test_a_batch_file_gets_command_lines_that_cmd_takes(project):
    flags = wrapper(project, '[ $(echo "$0 $*" | wc -c) -le 8191 ] || touch "$0.long"', "b/c.bat")
    project.write(
        {"params/k.yaml": MANY.replace("30", "120").replace("NAME: k", "NAME: " + "k" * 190)}
    )
    assert project.build("-j", "1", *flags)["compiled"] == 120
    assert not (project.root / "b/c.bat.long").exists()
