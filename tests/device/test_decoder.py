"""examples/decoder, by the commands of its README."""

import re
import shutil

import pytest

from support import REPOSITORY, run

CHECKS = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_VALIDATE_SYNC": "1",
    "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
}


@pytest.mark.linux
def test_it_decodes_from_python_and_cpp_with_a_silent_layer(project, current_vulkan):
    ignored = shutil.ignore_patterns("generated")
    shutil.copytree(
        REPOSITORY / "examples/decoder", project.root, dirs_exist_ok=True, ignore=ignored
    )
    (commands,) = re.findall("```sh\n(.*?)```", (project.root / "README.md").read_text(), re.S)
    test, python, build, cpp = commands.splitlines()
    assert "7 passed, 0 failed" in run(["sh", "-c", test], project.root, env=project.env).stdout
    run(["sh", "-c", f"{build} -Wall -Wextra -Werror"], project.root)
    for command in (python, cpp):
        env = {**current_vulkan, **CHECKS, "SHADERGEN_CACHE_DIR": str(project.cache)}
        done = run(["sh", "-c", command], project.root, env=env)
        assert "64 steps agree" in done.stdout and "Validation" not in done.stdout + done.stderr
