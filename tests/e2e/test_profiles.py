import json
import shutil

import pytest

from shadergen.registry.device import DeviceProfile
from shadergen.registry.interface import Interface
from support import REPOSITORY, doc_files, run

TILED = """#version 450
// REGISTER_FOR = ('k', ['catchall'])
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint ROWS = 64;
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
shared float tile[gl_WorkGroupSize.x * ROWS];
void main() { tile[gl_LocalInvocationID.x] = x[0]; barrier(); y[0] = tile[1]; }
"""
PROFILES = {
    "capabilities": {
        "base": {
            "features": {"VkPhysicalDeviceFeatures": {"shaderInt16": True, "shaderInt64": False}},
            "properties": {
                "VkPhysicalDeviceProperties": {
                    "limits": {"maxComputeWorkGroupSize": [128, 128, 64]}
                }
            },
        },
        "left": {"features": {"F": {"shaderInt8": True, "shaderFloat16": True}}},
        "right": {"features": {"F": {"shaderInt8": True}}},
    },
    "profiles": {
        "VP_old": {"api-version": "1.0.68", "capabilities": ["base"]},
        "VP_new": {
            "api-version": "1.2.0",
            "profiles": ["VP_old"],
            "capabilities": [["left", "right"]],
        },
    },
}


def test_a_profile_inherits_and_promises_only_what_its_alternatives_share():
    profile = DeviceProfile.from_json(PROFILES, "VP_new")
    assert profile.features == {"shaderInt16", "shaderInt8"}
    assert (profile.limits["maxComputeWorkGroupSize[2]"], profile.limits["apiVersion"]) == (
        64,
        1 << 22 | 2 << 12,
    )
    with pytest.raises(ValueError, match="VP_old, VP_new"):
        DeviceProfile.from_json(PROFILES)


def promise(name, version="1.1.0", parents=(), **block):
    entry = {"api-version": version, "profiles": list(parents), "capabilities": ["own"]}
    return {"capabilities": {"own": block}, "profiles": {name: entry}}


def limited(**limits):
    return {"VkPhysicalDeviceProperties": {"limits": limits}}


def needing(features=(), extensions=(), alternatives=None, **limits):
    return Interface(
        required_features=features,
        required_extensions=extensions,
        alternatives=alternatives or {},
        required_limits=tuple(limits.items()),
    )


def test_a_version_guarantees_features_and_limits_and_no_more():
    elect, large = needing(["VK_SUBGROUP_FEATURE_BASIC_BIT"]), needing(maxPushConstantsSize=256)
    fits = {}
    for version in ("1.0.0", "1.1.0", "1.4.0"):
        data = promise("VP_a", version, properties=limited(maxPushConstantsSize=128))
        profile = DeviceProfile.from_json(data)
        fits[version] = [not profile.lacks(each) for each in (elect, large)]
        assert profile.lacks(needing(maxComputeSharedMemorySize=16385))
        assert profile.lacks(needing(), 32) == ["a subgroup size of 32 (it offers no choice)"]
    assert fits == {"1.0.0": [False, False], "1.1.0": [True, False], "1.4.0": [True, True]}
    assert {"scalarBlockLayout", "VK_SUBGROUP_FEATURE_ROTATE_BIT"} <= profile.guaranteed

    report = DeviceProfile.from_json(promise("VP_VULKANINFO_a"))
    for other in (report, DeviceProfile(limits={"apiVersion": "1.1"})):
        assert other.lacks(elect) and not other.lacks(large)


def test_alternative_blocks_promise_their_weakest_limit_and_shared_extensions():
    data = promise("VP_a")
    data["profiles"]["VP_a"]["capabilities"] = [["x", "y"]]
    for name, size in (("x", 32768), ("y", 65536)):
        data["capabilities"][name] = {
            "extensions": {"VK_both": 1, f"VK_{name}": 1},
            "properties": limited(maxComputeSharedMemorySize=size),
        }
    profile = DeviceProfile.from_json(data)
    assert (profile.extensions, profile.limits["maxComputeSharedMemorySize"]) == (
        {"VK_both"},
        32768,
    )


def test_a_vendors_twin_of_a_feature_is_not_that_feature():
    features = {"VkPhysicalDeviceMeshShaderFeaturesNV": {"meshShader": True}}
    assert DeviceProfile.from_json(promise("VP_a", features=features)).features == {"meshShaderNV"}


@pytest.mark.parametrize(
    ("profile", "fits"),
    [
        ({}, True),
        ({"extensions": []}, False),
        ({"extensions": ["VK_KHR_8bit_storage"]}, True),
        ({"extensions": ["VK_other"]}, True),
        ({"extensions": [], "limits": {"apiVersion": "1.1"}}, False),
        ({"extensions": [], "limits": {"apiVersion": "1.2"}}, True),
        ({"extensions": [], "features": ["storagePushConstant8"]}, True),
    ],
)
def test_the_ways_to_have_an_extension(profile, fits):
    name = "VK_KHR_8bit_storage"
    missing = DeviceProfile(**profile).lacks(needing((), [name], {name: ("VK_other",)}))
    assert missing == ([] if fits else [f"{name} (or VK_other)"])


def test_only_a_listed_extension_stands_in_for_a_feature():
    extension = "VK_KHR_shader_draw_parameters"
    shader = needing(["shaderDrawParameters"], (), {"shaderDrawParameters": (extension,)})
    assert DeviceProfile(limits={"apiVersion": "1.3"}).lacks(shader)
    assert not DeviceProfile(extensions=[extension]).lacks(shader)


def test_parents_are_read_from_beside_a_file_and_their_edits_are_noticed(project):
    def base(size, parents=()):
        limits = limited(maxComputeSharedMemorySize=size)
        return {"devices/z.json": json.dumps(promise("VP_base", "1.1", parents, properties=limits))}

    files = {
        "templates/k.comp": TILED.replace("gl_WorkGroupSize.x * ROWS", "8192"),
        "devices/phone.json": json.dumps(promise("VP_phone", parents=["VP_base"])),
        "devices/notes.json": "not JSON",
        "shadergen.toml": "[profiles]\nphone = 'devices/phone.json'\n[coverage]\nk = []",
    }
    assert "VP_base, which is not in the same file or in one beside" in project.write(files).fails()
    project.write(base(32768)).build()
    profile = project.module().DeviceProfile.from_json(project.root / "devices/phone.json")
    assert profile.limits["maxComputeSharedMemorySize"] == 32768
    assert "maxComputeSharedMemorySize of 32768" in project.write(base(20000)).fails()
    assert "VP_phone → VP_base → VP_phone" in project.write(base(32768, ["VP_phone"])).fails()


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ("local_size: WIDTH", None),
        ("local_size: N, constants: {ROWS: N}", None),
        ("local_size: WIDTH * 4", "maxComputeWorkGroupInvocations of 256"),
        ("local_size: W, sizes: {W: WIDTH * 4}", "maxComputeWorkGroupInvocations of 256"),
        ("local_size: WIDTH * 2", "maxComputeSharedMemorySize of 32768"),
        ("local_size: WIDTH, constants: {ROWS: WIDTH + 1}", "maxComputeSharedMemorySize of 16640"),
    ],
)
def test_coverage_uses_the_ops_own_values(project, values, problem):
    project.write(
        {
            "templates/k.glsl": TILED,
            "params/k.yaml": "k: {parameter_names_with_default_values: {WIDTH: 64}, shader_variants: [{NAME: k}]}",
            "params/k.ops.yaml": f'k: {{inputs: {{x: "float[N]"}}, outputs: {{y: "float[N]"}}, global_size: N, {values}}}',
            "shadergen.toml": "[profiles.p.limits]\nmaxComputeWorkGroupInvocations = 128\n"
            "maxComputeSharedMemorySize = 16384\n[coverage]\nk = []",
        }
    )
    if problem:
        assert problem in project.fails()
    else:
        assert project.build()["diagnostics"] == []


def test_explain_and_coverage_say_what_the_device_lacks(project):
    settings = (
        "target_env = 'vulkan1.2'\noutput = 'out'\n[profiles.old]\nlimits = {apiVersion = '1.1'}\n"
    )
    shader = TILED.replace("['catchall']", "['catchall', 'shaderInt64']")
    project.write({"templates/k.comp": shader, "other.toml": settings})
    project.run("build", "--config", "other.toml")
    printed = project.run("explain", "k", "--device", "old", "--config", "other.toml", status=1)
    assert "the device lacks shaderInt64" in printed.stdout
    assert 'target_env = "vulkan1.1"' in printed.stdout
    stderr = project.write({"shadergen.toml": settings + "[coverage]\nk = []"}).fails()
    assert "the device lacks shaderInt64" in stderr and 'target_env = "vulkan1.1"' in stderr


@pytest.mark.linux
def test_vulkaninfo_and_the_cpp_header_describe_the_device_alike(project):
    project.write({"templates/k.glslt": "void main() {}"}).build()
    run(["vulkaninfo", "--json", "-o", "device.json"], project.root)
    profile = project.module().DeviceProfile.from_json(project.root / "device.json")
    body = """
        VkApplicationInfo app{};
        app.apiVersion = VK_API_VERSION_1_3;
        VkInstanceCreateInfo info{};
        info.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, info.pApplicationInfo = &app;
        VkInstance instance;
        VkPhysicalDevice device;
        uint32_t one = 1;
        CHECK(vkCreateInstance(&info, nullptr, &instance) == VK_SUCCESS);
        CHECK(vkEnumeratePhysicalDevices(instance, &one, &device) >= 0 && one == 1);
        const auto profile = shader_registry::device_profile(device);
        std::printf("%s\\n%s\\n", profile.name.c_str(), profile.vendor.c_str());
        for (const auto& limit : profile.limits) std::printf("%s=%lu ", limit.name, limit.value);
        for (const auto& feature : profile.features) std::printf("\\n%s", feature.c_str());
    """
    name, vendor, limits, *features = project.cpp(
        body, "-lvulkan", head='#include "shader_registry_vulkan.h"'
    ).split("\n")
    limits = {key: int(value) for key, value in (item.split("=") for item in limits.split())}
    limits["apiVersion"] &= ~0xFFF
    assert (name, vendor, limits) == (profile.name, profile.vendor, profile.limits)
    assert (
        {"VK_SUBGROUP_FEATURE_BASIC_BIT", "storageBuffer16BitAccess"}
        <= set(features)
        <= profile.features
    )


def test_the_coverage_example_of_the_docs(project):
    for folder in ("templates", "params"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    settings = doc_files("docs/registry.md")["shadergen.toml"]
    lab = {**PROFILES, "profiles": {"VP_new": {"api-version": "1.1.0", "capabilities": ["left"]}}}
    project.write({"shadergen.toml": settings, "devices/lab_phone.json": json.dumps(lab)}).build()
    lab["profiles"]["VP_new"]["api-version"] = "1.0.0"
    stderr = project.write({"devices/lab_phone.json": json.dumps(lab)}).fails()
    assert (
        "'relu' with tags float on the profile 'lab_phone'" in stderr
        and "lacks Vulkan 1.1" in stderr
    )
