"""The Vulkan helpers as values and in each kind of call, as the releases let programs use them."""

import shutil

import pytest

from support import CXX, REPOSITORY, Project, run

pytestmark = pytest.mark.linux

FIRST = REPOSITORY / "tests/released/0.1.0"
INCLUDE = '#include "kernels_vulkan.h"\n'
HEADS = {
    "alone": INCLUDE,
    "vulkan first": "#include <vulkan/vulkan.h>\n" + INCLUDE + "#include <vulkan/vulkan.h>\n",
    "two registries": '#include "other/other_vulkan.h"\n' + INCLUDE,
}
VALUES = """
#include <functional>
#include <type_traits>
template <int, int> VkPhysicalDevice pick();
struct Own {
  int device_profile();
  void create_descriptor_set_layout(int, int);
};
bool values(VkPhysicalDevice gpu, VkDevice device, VkDescriptorSetLayout* layout, Own own) {
  using namespace kernels;
  auto profile = &device_profile;
  auto create = &kernels::create_descriptor_set_layout;
  static_assert(std::is_same_v<decltype(profile), DeviceProfile (*)(VkPhysicalDevice)>);
  const std::function<DeviceProfile(VkPhysicalDevice)> held = device_profile;
  own.create_descriptor_set_layout(own.device_profile(), 0);
  DeviceProfile picked = device_profile(pick<1, 2>());
  return profile(gpu).name == held(gpu).name && create(device, shaders()[0], layout, 0) == VK_SUCCESS;
}
"""
CALLS = """
void calls(VkPhysicalDevice gpu, VkDevice device, const kernels::VulkanFunctions& vk) {
  VkDescriptorSetLayout layout;
  kernels::DeviceProfile profile = kernels::device_profile(gpu, VK_API_VERSION_1_1);
  profile = device_profile(gpu, VK_API_VERSION_1_1, vk);
  create_descriptor_set_layout(device, kernels::shaders()[0], &layout, 0, vk);
  kernels::device_profile(gpu, VK_API_VERSION_1_1, {vkGetInstanceProcAddr, VkInstance{}});
  kernels::create_descriptor_set_layout(device, kernels::shaders()[0], &layout, 0,
                                        {vkGetInstanceProcAddr, VkInstance{}, device});
  using namespace kernels;
  profile = device_profile(gpu, VK_API_VERSION_1_1);
}
void declared(VkPhysicalDevice gpu) {
  using kernels::device_profile;
  device_profile(gpu, VK_API_VERSION_1_1);
}
"""
OVERLOADS = """
using namespace kernels;
DeviceProfile (*with_table)(VkPhysicalDevice, std::uint32_t, const VulkanFunctions&) = device_profile;
DeviceProfile explicitly(VkPhysicalDevice gpu) { return device_profile<>(gpu); }
"""


@pytest.fixture(scope="module")
def built(toolchain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pointers")
    project = Project(folder / "project", folder / "cache")
    shutil.copytree(FIRST / "project", project.root, dirs_exist_ok=True)
    project.build()
    project.build("--name", "other", "--output", "other")
    return project


def check(project, source, *flags, compiler="g++", headers="generated"):
    project.write({"main.cpp": source})
    run([compiler, *CXX[1:], f"-I{headers}", *flags, "-fsyntax-only", "main.cpp"], project.root)


def test_the_first_release_took_these_values(built):
    check(built, INCLUDE + VALUES, headers=FIRST / "outputs/plain")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("head", HEADS)
def test_one_program_can_have_the_values_and_the_long_calls(built, head, compiler):
    check(built, HEADS[head] + VALUES + CALLS, compiler=compiler)


def test_overloads_can_be_asked_for(built):
    check(built, INCLUDE + CALLS + OVERLOADS, "-DSHADERGEN_OVERLOADS")
