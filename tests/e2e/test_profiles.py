import json
import shutil

import pytest

from shadergen.registry.device import DeviceProfile
from support import REPOSITORY, doc_files, run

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
