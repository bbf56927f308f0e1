"""A second driver, and Khronos's layer as the judge of races. `make test-swiftshader` runs these."""

import json
import shutil
import sys

import pytest

from simulator import kernels
from support import REPOSITORY, run

pytestmark = pytest.mark.swiftshader
PREFIX = REPOSITORY / ".venv/swiftshader"
ENV = {
    "LD_LIBRARY_PATH": str(PREFIX),
    "VK_DRIVER_FILES": str(PREFIX / "vk_swiftshader_icd.json"),
    "VK_LAYER_PATH": str(PREFIX),
    "VK_LOADER_LAYERS_DISABLE": "~implicit~",
}
RACES = """
import json, sys
import numpy as np, shadergen
from shadergen.runtime.device import Device

racing = []
for name in sys.argv[1:]:
    with Device(validation=True) as device:
        resources = [np.zeros(256, "u4"), np.arange(256, dtype="u4")]
        shadergen.load(".", device=device, target_env="vulkan1.1").run(name, resources, 128)
    racing += [name] * any("data race" in each for each in device.validation_messages)
print(json.dumps(racing))
"""


def test_the_layer_finds_the_races_that_the_simulator_finds(project):
    sources = {
        f"templates/{n}.comp": kernels.source(body) for n, (body, _) in kernels.SHARED.items()
    }
    env = {**project.write(sources).env, **ENV, "VK_LAYER_GPUAV_ENABLE": "1"}
    done = run([sys.executable, "-c", RACES, *kernels.SHARED], project.root, env=env)
    assert json.loads(done.stdout) == [name for name, (_, words) in kernels.SHARED.items() if words]


def test_the_library_passes_on_swiftshader(project):
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    command = [sys.executable, "-m", "shadergen", "test", "--json", "--dtype=float", "--cases=15"]
    found = json.loads(run(command, project.root, env={**project.env, **ENV}).stdout)
    assert "SwiftShader" in found["device"] and len(found["results"]) == 27
    assert {(each["status"], "simulator only" in each["note"]) for each in found["results"]} == {
        ("passed", False)
    }
