"""What the runtime and the C++ header find and enable, on an old lavapipe and a current one."""

import json
import os
import sys

import pytest

from shadergen.khronos.enabling import with_dependencies
from shadergen.khronos.vulkan import FEATURE_NAMES
from shadergen.registry.vulkan_tables import PROPERTY_FLAGS, SUBGROUP_BITS
from shadergen.runtime.shader_needs import SHADER_EXTENSIONS, SHADER_FEATURES, compatible
from support import Project, run


def shader(extensions, body, declarations="layout(binding = 0) buffer Y { float y[]; };"):
    lines = [f"#extension GL_{name} : require" for name in extensions.split()]
    return "\n".join(["#version 460", *lines, declarations, f"void main() {{ {body} }}\n"])


SHADERS = {
    "templates/sum.comp": shader("EXT_shader_atomic_float", "atomicAdd(y[0], 1.5);"),
    "templates/wide.comp": shader("", "y[0] = float(double(y[1]) * double(y[2]));"),
    "templates/bytes.comp": shader(
        "EXT_shader_explicit_arithmetic_types_int8",
        "y[0] = y[1] * y[2];",
        "layout(binding = 0) buffer Y { int8_t y[]; };",
    ),
    "templates/aliases.comp": shader(
        "",
        "one.v = many[2].v;",
        "layout(binding = 0) buffer A { float v; } one;\n"
        "layout(binding = 0) buffer B { float v; } many[3];",
    ),
    "templates/rays.comp": shader(
        "EXT_ray_query",
        "rayQueryEXT q; rayQueryInitializeEXT(q, scene, 0, 255, vec3(0), 0., vec3(1), 1.);",
        "layout(binding = 0) uniform accelerationStructureEXT scene;",
    ),
    "shadergen.toml": 'target_env = "vulkan1.2"',
}

PYTHON = """
import json, sys, numpy as np, shadergen, shader_registry
from shadergen.runtime.device import Device
with Device(validation=True, without=sys.argv[1:]) as device:
    profile, y = device.profile, np.zeros(1, np.float32)
    if "shaderBufferFloat32AtomicAdd" in profile.features:
        shadergen.load(shader_registry, device=device).run("sum", [y], 4)
print(json.dumps({
    "features": list(profile.features), "extensions": list(profile.extensions),
    "limits": profile.limits, "sum": float(y[0]), "messages": device.validation_messages,
}))
"""

CPP = r"""
#include <cstdio>
#include <cstdlib>

#include "shader_registry_vulkan.h"

namespace sr = shader_registry;

#define INFO(Type, name, TYPE) Type name{}; name.sType = VK_STRUCTURE_TYPE_##TYPE
static void ok(bool condition) { if (!condition) std::exit(2); }

static void make_pipeline(VkDevice device, const sr::ShaderInfo& shader) {
  VkDescriptorSetLayout set;
  ok(sr::create_descriptor_set_layout(device, shader, &set) == VK_SUCCESS);
  INFO(VkPipelineLayoutCreateInfo, layout, PIPELINE_LAYOUT_CREATE_INFO);
  layout.setLayoutCount = 1, layout.pSetLayouts = &set;
  INFO(VkComputePipelineCreateInfo, info, COMPUTE_PIPELINE_CREATE_INFO);
  ok(vkCreatePipelineLayout(device, &layout, nullptr, &info.layout) == VK_SUCCESS);
  INFO(VkShaderModuleCreateInfo, code, SHADER_MODULE_CREATE_INFO);
  code.pCode = shader.code(), code.codeSize = shader.code_size();
  info.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT, info.stage.pName = "main";
  ok(vkCreateShaderModule(device, &code, nullptr, &info.stage.module) == VK_SUCCESS);
  VkPipeline pipeline;
  ok(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline) == VK_SUCCESS);
  std::printf("made %s\n", shader.name);
}

int main(int, char** arguments) {
  INFO(VkApplicationInfo, app, APPLICATION_INFO);
  app.apiVersion = static_cast<uint32_t>(std::atol(arguments[1]));
  const char* layer = "VK_LAYER_KHRONOS_validation";
  INFO(VkInstanceCreateInfo, instance_info, INSTANCE_CREATE_INFO);
  instance_info.pApplicationInfo = &app;
  instance_info.enabledLayerCount = 1, instance_info.ppEnabledLayerNames = &layer;
  VkInstance instance;
  ok(vkCreateInstance(&instance_info, nullptr, &instance) == VK_SUCCESS);
  VkPhysicalDevice gpu;
  uint32_t one = 1;
  ok(vkEnumeratePhysicalDevices(instance, &one, &gpu) >= 0);

  const sr::DeviceProfile profile = sr::device_profile(gpu, app.apiVersion);
  for (const auto& each : profile.features) std::printf("feature %s\n", each.c_str());
  for (const auto& each : profile.extensions) std::printf("extension %s\n", each.c_str());
  for (const auto& each : profile.limits) std::printf("limit %s=%lu\n", each.name, each.value);

  // This one gets its doubles only if the second of its alternatives is taken.
  const char *wished[] = {"abacus"}, *others[] = {"slideRule", "shaderFloat64"};
  const sr::Alternative alternative{"abacus", {others, 2}};
  std::vector<sr::ShaderInfo> shaders(sr::shaders().begin(), sr::shaders().end());
  sr::ShaderInfo& second = shaders.emplace_back(VK_KERNEL(wide));
  second.name = "second";
  second.required_features = {wished, 1}, second.alternatives = {&alternative, 1};

  // A device for each shader, so that none lives on what another has enabled.
  for (const sr::ShaderInfo& shader : shaders) {
    sr::DeviceSetup setup(gpu, app.apiVersion);
    ok(setup.enable("timelineSemaphore") && !setup.enable("abacus"));
    const char* missing = setup.add(shader);
    const float priority = 1;
    INFO(VkDeviceQueueCreateInfo, queue, DEVICE_QUEUE_CREATE_INFO);
    queue.queueCount = 1, queue.pQueuePriorities = &priority;
    INFO(VkDeviceCreateInfo, info, DEVICE_CREATE_INFO);
    info.queueCreateInfoCount = 1, info.pQueueCreateInfos = &queue;
    VkPhysicalDeviceFeatures own{};
    own.robustBufferAccess = VK_TRUE;
    const char* extension = "VK_KHR_draw_indirect_count";
    info.pEnabledFeatures = &own;
    info.enabledExtensionCount = 1, info.ppEnabledExtensionNames = &extension;
    setup.apply(info);
    VkDevice device;
    ok(vkCreateDevice(gpu, &info, nullptr, &device) == VK_SUCCESS);
    if (missing == nullptr) make_pipeline(device, shader);
  }
  std::printf("aliases %u\n", sr::layout_bindings(VK_KERNEL(aliases))[0].descriptorCount);
}
"""


@pytest.fixture(scope="module")
def built(toolchain, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("features"), tmp_path_factory.mktemp("cache"))
    project.write(SHADERS).build()
    project.program(CPP, "-lvulkan")
    return project


@pytest.fixture(params=["system", "current"])
def driver(request):
    return os.environ if request.param == "system" else request.getfixturevalue("current_vulkan")


def from_python(built, driver, *without):
    done = run([sys.executable, "-Bc", PYTHON, *without], built.output, env=driver)
    found = json.loads(done.stdout)
    assert found["messages"] == []
    return found


def from_cpp(built, driver, version):
    """What the program printed, by each line's first word. The layer would print there too."""
    done = run([built.root / "main", str(version)], env=driver)
    found = {kind: set() for kind in ("feature", "extension", "limit", "made", "aliases")}
    assert "Validation" not in done.stdout + done.stderr
    for kind, name in map(str.split, done.stdout.splitlines()):
        found[kind].add(name)
    return found


def test_cpp_and_python_find_the_same_and_the_layer_is_silent(built, driver):
    python = from_python(built, driver)
    cpp = from_cpp(built, driver, python["limits"]["apiVersion"])
    for_shaders = SHADER_FEATURES | {*PROPERTY_FLAGS, *SUBGROUP_BITS}
    assert cpp["feature"] & for_shaders == set(python["features"])
    assert compatible(cpp["extension"] & SHADER_EXTENSIONS, ()) <= set(python["extensions"])
    assert set(python["extensions"]) <= cpp["extension"]
    assert cpp["limit"] == {f"{name}={value}" for name, value in python["limits"].items()}
    assert cpp["made"] >= {"aliases", "bytes", "second", "wide"}
    assert cpp["aliases"] == {"3"}


def test_what_is_newer_than_the_headers_is_found_and_enabled(built, current_vulkan):
    python = from_python(built, current_vulkan)
    assert python["sum"] == 6
    assert {"meshShader", "rayQuery", "shaderQuadControl"} <= set(python["features"])
    assert python["limits"]["maxMeshOutputVertices"] >= 256
    cpp = from_cpp(built, current_vulkan, 1 << 22 | 2 << 12)
    assert cpp["made"] == {"aliases", "bytes", "rays", "second", "sum", "wide"}


def test_the_instance_bounds_the_version(built, driver):
    version = 1 << 22 | 1 << 12
    cpp = from_cpp(built, driver, version)
    assert f"apiVersion={version}" in cpp["limit"]
    assert "shaderInt8" in cpp["feature"]  # through its extension
    assert cpp["made"] == set()


def test_what_depends_on_something_left_off_is_off_too(built, current_vulkan):
    found = from_python(built, current_vulkan, "VK_KHR_deferred_host_operations", "shaderInt8")
    assert not {"rayQuery", "shaderInt8"} & set(found["features"])
    assert "VK_KHR_ray_query" not in found["extensions"]


def test_the_header_compiles_with_current_vulkan_headers(built, current_vulkan):
    include = f"-I{current_vulkan['VULKAN_SDK']}/include"
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", include, "-Igenerated"]
    assert run(["g++", *flags, "main.cpp"], built.root).stderr == ""


def test_dependencies_follow_the_version():
    offered = {"VK_EXT_mesh_shader", "VK_KHR_spirv_1_4", "VK_KHR_shader_float_controls"}
    assert with_dependencies("VK_EXT_mesh_shader", 1, offered) == offered
    assert with_dependencies("VK_EXT_mesh_shader", 2, offered) == {"VK_EXT_mesh_shader"}
    assert with_dependencies("VK_EXT_mesh_shader", 1, {"VK_EXT_mesh_shader"}) is None


def test_features_that_exclude_each_other_are_not_both_enabled():
    offered = {"shadingRateImage", "pipelineFragmentShadingRate", "variablePointers"}
    assert compatible(offered, ["variablePointersStorageBuffer"]) == {"pipelineFragmentShadingRate"}
    assert SHADER_FEATURES <= FEATURE_NAMES
