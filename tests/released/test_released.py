"""Today's shadergen keeps what each release stored and promised. See README.md here."""

import json
import os
import re
import shutil
import sys

import pytest

from support import CXX, REPOSITORY, Project, run, tree

FIRST, SECOND = (REPOSITORY / "tests/released" / name for name in ("0.1.0", "89e85e6"))
RELEASES = {release.name: release for release in (FIRST, SECOND)}
BUILD_FLAGS = {"plain": [], "compressed": ["--compress", "--cpp-shards", "2"]}
BUILDS = [f"{name} {age} {kind}" for name in RELEASES for age in ("old", "new") for kind in BUILD_FLAGS]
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


def copied(folder, source, output=None):
    """A copy of a stored project, perhaps with a stored output. Its cache is empty."""
    project = Project(folder / "project", folder / "cache")
    shutil.copytree(source, project.root, dirs_exist_ok=True)
    if output:
        shutil.copytree(output, project.output)
    return project


def released_project(folder, output=None, release=FIRST):
    project = copied(folder, release / "project", output and release / "outputs" / output)
    project.release = release
    return project


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


@pytest.fixture(scope="module", params=BUILDS)
def built(request, toolchain, tmp_path_factory):
    """A release's project with an output of that release, or of today."""
    name, age, kind = request.param.split()
    stored = kind if age == "old" else None
    project = released_project(tmp_path_factory.mktemp(age), stored, RELEASES[name])
    if age == "new":
        assert project.build(*BUILD_FLAGS[kind])["diagnostics"] == []
    return project


def python_program(project, name, *options):
    program = project.release / "programs" / name
    return run([sys.executable, *options, program, project.output], project.root, env=project.env).stdout


def cpp_program(project, main, *libraries):
    sources = [main, *sorted(project.output.glob("*.cpp"))]
    run([*CXX, "-Igenerated", *sources, *libraries, "-o", "main"], project.root)
    return run([project.root / "main"]).stdout


def as_far_as(stored, value):
    """`value` without the keys that were added after `stored` was written."""
    if isinstance(stored, dict) and isinstance(value, dict) and stored:
        return {key: as_far_as(stored[key], value[key]) for key in stored if key in value}
    if isinstance(stored, list) and isinstance(value, list) and len(stored) == len(value):
        return [as_far_as(*pair) for pair in zip(stored, value, strict=True)]
    return value


def test_the_python_program_reads_the_registry(built):
    assert python_program(built, "use_registry.py", "-S") == "ok\n"


@pytest.mark.linux
def test_the_python_program_runs_the_ops(built):
    assert python_program(built, "use_ops.py") == "ok\n"


@pytest.mark.torch
@pytest.mark.parametrize("built", [each for each in BUILDS if FIRST.name in each], indirect=True)
@pytest.mark.linux
def test_the_python_program_differentiates_an_op(built):
    assert python_program(built, "use_torch.py") == "ok\n"


@pytest.mark.linux
def test_the_python_program_builds(tmp_path, release):
    assert python_program(released_project(tmp_path, release=release), "use_build.py") == "ok\n"


# The second release's headers are slow to compile, and its own output has nothing of today's.
@pytest.mark.parametrize("built", [each for each in BUILDS if f"{SECOND.name} old" not in each], indirect=True)
@pytest.mark.linux
def test_the_cpp_program(built):
    assert cpp_program(built, built.release / "programs/main.cpp", "-lvulkan", "-lz") == "ok\n"


@pytest.mark.parametrize("age", ["old", "new"])
@pytest.mark.linux
def test_the_vulkan_helpers_fit_pointers_of_their_first_types(tmp_path, age):
    project = released_project(tmp_path, "plain")
    if age == "new":
        project.build()
    check_syntax(project, POINTERS + SHORT_CALLS)


@pytest.mark.parametrize(
    "head", ["", VOLK, "#define VK_NO_PROTOTYPES\n"], ids=["linked", "volk", "bare"]
)
@pytest.mark.linux
def test_the_vulkan_helpers_take_a_table_of_functions(tmp_path, head):
    project = released_project(tmp_path)
    project.build()
    has_global_names = head in ("", VOLK)
    check_syntax(project, head + LONG_CALLS + (POINTERS + SHORT_CALLS if has_global_names else ""))


def check_syntax(project, source):
    project.write({"calls.cpp": source})
    run([*CXX, "-Igenerated", "-fsyntax-only", "calls.cpp"], project.root)


def test_the_commands_answer_as_they_did(built):
    shutil.copytree(built.release / "outputs/plain", built.root / "before")
    for command, stored in read_json(built.release / "answers.json").items():
        answer = json.loads(built.run(*command.split(), "--json").stdout)
        assert as_far_as(stored, answer) == stored, command
    assert "scale_wide_float" in built.run("report", "--from", "generated", "-o", "-").stdout


def test_the_manifest_says_all_that_it_did(tmp_path, release):
    project = released_project(tmp_path, release=release)
    project.build()
    stored = read_json(release / "outputs/plain/manifest.json")
    assert as_far_as(stored, read_json(project.output / "manifest.json")) == stored


def test_every_flag_is_still_there(project, release):
    for command, flags in read_json(release / "flags.json").items():
        offered = re.findall(r"--?\w[\w-]*", project.run(command, "--help").stdout)
        assert set(flags) - set(offered) == set(), command


@pytest.mark.parametrize("output", BUILD_FLAGS)
def test_a_build_takes_an_old_output_over(tmp_path, release, output):
    project = released_project(tmp_path / "a", output, release)
    fresh = released_project(tmp_path / "b", release=release)
    project.write({"generated/spv/mine.spv": "a user's file"})
    for each in (project, fresh):
        (each.root / "templates/brighten.comp").unlink()
    assert fresh.build()["diagnostics"] == []
    told = [each["severity"] for each in project.build()["diagnostics"]]
    assert told == ["note"] * (release == SECOND)
    drop_kept_copies(project, release)
    files, expected = tree(project.output), {**tree(fresh.output), "spv/mine.spv": b"a user's file"}
    for each in (files, expected):
        each.pop(".shadergen-lock", None)
    assert files == expected and "spv/brighten.spv" not in files


@pytest.mark.parametrize("output", BUILD_FLAGS)
def test_clean_knows_an_old_output(tmp_path, release, output):
    project = released_project(tmp_path, output, release).write({"generated/notes.txt": "mine"})
    project.run("clean")
    drop_kept_copies(project, release)
    assert os.listdir(project.output) == ["notes.txt"]


def drop_kept_copies(project, release):
    """That release listed no digest for a header, so one with an edit would look the same."""
    if release == SECOND:
        shutil.rmtree(project.output / ".shadergen-kept")


def test_a_tuners_result_is_imported_as_it_was(tmp_path):
    project = released_project(tmp_path, release=SECOND)
    tuning = "shadergen.tuning.json"
    (project.root / tuning).unlink()
    answer = project.run("tune", "--import", SECOND / "tuner/result.json", "--json").stdout
    stored = [read_json(SECOND / "tuner/answer.json"), read_json(SECOND / "project" / tuning)]
    assert as_far_as(stored, [json.loads(answer), read_json(project.root / tuning)]) == stored


@pytest.mark.parametrize(("flags", "count"), [([], 5), (["--commands", "commands.json"], 2)])
def test_adopted_params_and_a_list_of_calls_give_the_scripts_bytes(tmp_path, flags, count):
    project = copied(tmp_path, SECOND / "adopted")
    if flags:  # the params define the list's two shaders too
        (project.root / "params/shaders.yaml").unlink()
    assert project.build(*flags)["diagnostics"] == []
    modules = tree(project.output / "spv")
    assert len(modules) == count and modules.items() <= tree(project.root / "spv").items()


def test_a_wgsl_output_is_read_and_taken_over(tmp_path):
    wgsl = SECOND / "wgsl"
    project = copied(tmp_path, wgsl / "project", wgsl / "output")
    assert "enable f16;" in json.loads(project.run("show", "scale_half", "--json").stdout)["source"]
    # Its list has no digest of the C++ files, so their content is kept.
    assert [each["severity"] for each in project.build()["diagnostics"]] == ["note"]
    assert (wgsl / "output/web.h").read_bytes() in tree(project.output / ".shadergen-kept").values()
    stored = read_json(wgsl / "output/manifest.json")
    assert as_far_as(stored, read_json(project.output / "manifest.json")) == stored
    assert run([sys.executable, "-S", wgsl / "use_registry.py", project.output]).stdout == "ok\n"
    assert cpp_program(project, wgsl / "main.cpp") == "ok\n"


def test_wgsl_headers_are_still_current_and_are_replaced_after_an_edit(tmp_path):
    project = copied(tmp_path, SECOND / "headers")
    command = ("gen-wgsl-headers", ".", "--banner", "banner.txt", "--validate", "off")
    project.run(*command, "--check")
    project.replace("runtime/ops/total/total.wgsl", "64", "32").run(*command)
    assert "@workgroup_size(32)" in (project.root / "runtime/ops/total/total_wgsl.h").read_text()
