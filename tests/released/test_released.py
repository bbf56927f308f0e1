"""Today's shadergen keeps what the release stored and promised. See README.md here."""

import json
import os
import re
import shutil
import sys

import pytest

from support import CXX, REPOSITORY, Project, run, tree

RELEASE = REPOSITORY / "tests/released/0.1.0"
BUILD_FLAGS = {"plain": [], "compressed": ["--compress", "--cpp-shards", "2"]}
ANSWERS = json.loads((RELEASE / "answers.json").read_text())
POINTERS = """
#include "kernels_vulkan.h"
kernels::DeviceProfile (*profile)(VkPhysicalDevice) = &kernels::device_profile;
VkResult (*create)(VkDevice, const kernels::ShaderInfo&, VkDescriptorSetLayout*, std::uint32_t) =
    kernels::create_descriptor_set_layout;
"""
SHORT_CALLS = """
void device_profile(const char* of_the_program);
void short_calls(VkPhysicalDevice gpu, VkDevice device, const kernels::ShaderInfo& shader) {
  VkDescriptorSetLayout layout;
  kernels::create_descriptor_set_layout(device, shader, &layout, 1);
  create_descriptor_set_layout(device, shader, &layout);
  using namespace kernels;
  device_profile(gpu);
}
"""
LONG_CALLS = """
#include "kernels_vulkan.h"
void long_calls(VkPhysicalDevice gpu, VkDevice device, const kernels::ShaderInfo& shader,
                const kernels::VulkanFunctions& vk) {
  VkDescriptorSetLayout layout;
  kernels::device_profile(gpu, VK_API_VERSION_1_1, vk);
  kernels::create_descriptor_set_layout(device, shader, &layout, 0, vk);
}
"""
# What matters of volk.h: the functions are global pointers.
VOLK = """
#define VOLK_H_
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>
extern PFN_vkCreateDescriptorSetLayout vkCreateDescriptorSetLayout;
extern PFN_vkEnumerateDeviceExtensionProperties vkEnumerateDeviceExtensionProperties;
extern PFN_vkGetPhysicalDeviceFeatures2 vkGetPhysicalDeviceFeatures2;
extern PFN_vkGetPhysicalDeviceProperties vkGetPhysicalDeviceProperties;
extern PFN_vkGetPhysicalDeviceProperties2 vkGetPhysicalDeviceProperties2;
"""


def released_project(folder, output=None):
    """A copy of the project, perhaps with one of the stored outputs. Its cache is empty."""
    project = Project(folder / "project", folder / "cache")
    shutil.copytree(RELEASE / "project", project.root, dirs_exist_ok=True)
    if output:
        shutil.copytree(RELEASE / "outputs" / output, project.output)
    return project


@pytest.fixture(
    scope="module", params=["old plain", "old compressed", "new plain", "new compressed"]
)
def built(request, toolchain, tmp_path_factory):
    """The project with an output of the release, or of today."""
    age, kind = request.param.split()
    project = released_project(tmp_path_factory.mktemp(age), kind if age == "old" else None)
    if age == "new":
        assert project.build(*BUILD_FLAGS[kind])["diagnostics"] == []
    return project


def python_program(project, name, *options):
    command = [sys.executable, *options, RELEASE / "programs" / name, project.output]
    return run(command, project.root, env=project.env).stdout


def as_far_as(stored, value):
    """`value` without the keys that were added after `stored` was written."""
    if isinstance(stored, dict) and isinstance(value, dict) and stored:
        return {key: as_far_as(stored[key], value[key]) for key in stored if key in value}
    if isinstance(stored, list) and isinstance(value, list) and len(stored) == len(value):
        return [as_far_as(*pair) for pair in zip(stored, value, strict=True)]
    return value


def test_the_python_program_reads_the_registry(built):
    assert python_program(built, "use_registry.py", "-S") == "ok\n"


def test_the_python_program_runs_the_ops(built):
    assert python_program(built, "use_ops.py") == "ok\n"


@pytest.mark.torch
def test_the_python_program_differentiates_an_op(built):
    assert python_program(built, "use_torch.py") == "ok\n"


def test_the_python_program_builds(tmp_path):
    assert python_program(released_project(tmp_path), "use_build.py") == "ok\n"


def test_the_cpp_program(built):
    sources = [RELEASE / "programs/main.cpp", *sorted(built.output.glob("*.cpp"))]
    run([*CXX, "-Igenerated", *sources, "-lvulkan", "-lz", "-o", "main"], built.root)
    assert run([built.root / "main"]).stdout == "ok\n"


@pytest.mark.parametrize("age", ["old", "new"])
def test_the_vulkan_helpers_fit_pointers_of_their_first_types(tmp_path, age):
    project = released_project(tmp_path, "plain")
    if age == "new":
        project.build()
    check_syntax(project, POINTERS + SHORT_CALLS)


@pytest.mark.parametrize(
    "head", ["", VOLK, "#define VK_NO_PROTOTYPES\n"], ids=["linked", "volk", "bare"]
)
def test_the_vulkan_helpers_take_a_table_of_functions(tmp_path, head):
    project = released_project(tmp_path)
    project.build()
    has_global_names = head in ("", VOLK)
    check_syntax(project, head + LONG_CALLS + (POINTERS + SHORT_CALLS if has_global_names else ""))


def check_syntax(project, source):
    project.write({"calls.cpp": source})
    run([*CXX, "-Igenerated", "-fsyntax-only", "calls.cpp"], project.root)


def test_the_commands_answer_as_they_did(built):
    shutil.copytree(RELEASE / "outputs/plain", built.root / "before")
    for command, stored in ANSWERS.items():
        answer = json.loads(built.run(*command.split(), "--json").stdout)
        assert as_far_as(stored, answer) == stored, command
    assert "scale_wide_float" in built.run("report", "--from", "generated", "-o", "-").stdout


def test_the_manifest_says_all_that_it_did(tmp_path):
    project = released_project(tmp_path)
    project.build()
    stored = json.loads((RELEASE / "outputs/plain/manifest.json").read_text())
    manifest = json.loads((project.output / "manifest.json").read_text())
    assert as_far_as(stored, manifest) == stored


def test_every_flag_is_still_there(project):
    for command, flags in json.loads((RELEASE / "flags.json").read_text()).items():
        offered = re.findall(r"--?\w[\w-]*", project.run(command, "--help").stdout)
        assert set(flags) - set(offered) == set(), command


@pytest.mark.parametrize("output", BUILD_FLAGS)
def test_a_build_takes_an_old_output_over(tmp_path, output):
    project, fresh = released_project(tmp_path / "a", output), released_project(tmp_path / "b")
    project.write({"generated/spv/mine.spv": "a user's file"})
    for each in (project, fresh):
        (each.root / "templates/brighten.comp").unlink()
        assert each.build()["diagnostics"] == []
    files, expected = tree(project.output), {**tree(fresh.output), "spv/mine.spv": b"a user's file"}
    for each in (files, expected):
        each.pop(".shadergen-lock", None)
    assert files == expected and "spv/brighten.spv" not in files


@pytest.mark.parametrize("output", BUILD_FLAGS)
def test_clean_knows_an_old_output(tmp_path, output):
    project = released_project(tmp_path, output).write({"generated/notes.txt": "mine"})
    project.run("clean")
    assert os.listdir(project.output) == ["notes.txt"]
