"""Layers that talk, and drivers that are particular about pipeline caches."""

import sys

import numpy as np
import pytest

import shadergen
from shadergen.runtime.vulkan import api
from support import run

PRINTS = """#version 450
#extension GL_EXT_debug_printf : require
void main() { debugPrintfEXT("from the shader"); }
"""
RUN = """
import shadergen
from shadergen.runtime.device import Device
for validation in (False, True):
    with Device(check=True, validation=validation) as device:
        shadergen.load(".", device=device).run("k", [], 1)
        assert device.validation_messages == []
"""


@pytest.mark.linux
def test_a_current_layer_says_nothing_about_itself(project, current_vulkan):
    project.write({"templates/k.comp": PRINTS})
    done = run([sys.executable, "-c", RUN], project.root, env=current_vulkan)
    assert (done.stdout, done.stderr) == ("", "from the shader\n" * 2)


@pytest.mark.parametrize("takes_empty", [True, False])
def test_a_pipeline_cache_that_the_driver_refuses_is_done_without(
    library, open_device, tmp_path, monkeypatch, takes_empty
):
    def restored():
        with open_device(cache_dir=tmp_path) as device:
            assert shadergen.load(library.module(), device=device).relu(np.float32([2])) == 2
            return device.pipelines.bytes_restored

    def create(kind, parent, **fields):
        if kind == "PipelineCache":
            info = api.new("PipelineCacheCreateInfo", **fields)
            given.append((info.initialDataSize > 0, info.pInitialData != api.NULL))
            if info.initialDataSize or not takes_empty:
                raise api.failure(api.vk.VK_ERROR_INITIALIZATION_FAILED, "vkCreatePipelineCache")
        return real(kind, parent, **fields)

    restored()
    real, given = api.create, []
    monkeypatch.setattr(api, "create", create)
    assert restored() == 0
    assert given == [(True, True), (False, False)]
