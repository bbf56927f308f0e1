// Uses all four generated headers. Link with Vulkan's loader.
#include <cstdio>
#include <cstring>

#include "kernels.h"
#include "kernels_constants.h"
#include "kernels_ops.h"
#include "kernels_vulkan.h"

#define CHECK(x) if (!(x)) return std::fprintf(stderr, "line %d: %s\n", __LINE__, #x), 1

using Text = std::string_view;
using kernels::ops::Shape;

static int shaders() {
  const kernels::Span<kernels::ShaderInfo> all = kernels::shaders();
  CHECK(all.size() == 6 && !all.empty() && Text(all[0].name) == "brighten");
  for (const kernels::ShaderInfo& shader : all) {
    CHECK(shader.code()[0] == 0x07230203 && shader.code_size() % 4 == 0);
    CHECK(kernels::find(shader.name) == &shader && shader.stage == kernels::Stage::compute);
  }
  const kernels::ShaderInfo& fill = VK_KERNEL(fill_2x2);
  CHECK(fill.tile_size[1] == 2 && fill.local_size[0] == 8 && fill.local_size_ids[0] == -1);
  CHECK(Text(fill.weight_storage) == "TEXTURE_2D" && Text(fill.bias_storage) == "BUFFER");
  CHECK(Text(fill.param("W")) == "2" && !fill.param("X") && fill.params.size() == 2);
  const kernels::Entry& author = fill.metadata[0];
  CHECK(Text(author.name) == "AUTHOR" && Text(author.value) == "lab" && fill.shared_memory == 0);
  const kernels::Binding& block = fill.bindings[1];
  CHECK(block.set == 0 && block.binding == 1 && block.count == 1 && Text(block.name) == "settings");
  CHECK(block.type == kernels::DescriptorType::uniform_buffer);
  CHECK(block.access == kernels::Access::read);
  const kernels::Member& steps = block.members[1];
  CHECK(Text(steps.name) == "steps" && Text(steps.type) == "float");
  CHECK(steps.offset == 16 && steps.size == 32 && steps.array_stride == 16);
  const kernels::SpecConstant& bias = fill.spec_constants[0];
  CHECK(Text(bias.name) == "BIAS" && Text(bias.type) == "int");
  CHECK(bias.id == 3 && bias.default_value == 7);
  const kernels::ShaderInfo& half = VK_KERNEL(scale_f16);
  CHECK(half.push_constants.size() == 2 && half.push_constant_size == 8);
  CHECK(Text(half.required_features[0]) == "storageBuffer16BitAccess");
  const kernels::Limit& version = half.required_limits[0];
  CHECK(Text(version.name) == "apiVersion" && version.value == VK_API_VERSION_1_1);
  return 0;
}

static int lookups() {
  const kernels::DeviceProfile old{"mali", {"shaderInt16"}, {{"maxPushConstantsSize", 128}}, "Old"};
  kernels::DeviceProfile phone;
  phone.vendor = "adreno";
  phone.name = "Lab Phone";
  const Text tags[] = {"small"};
  CHECK(kernels::lookup("fill") == &VK_KERNEL(fill_2x2) && !kernels::lookup("nothing"));
  CHECK(kernels::lookup("fill", tags, 1, &phone) == &VK_KERNEL(fill_1x1));
  CHECK(kernels::lookup("scale", {"float"}, phone) == &VK_KERNEL(scale_wide_float));  // tuned
  CHECK(kernels::lookup("scale", {"float"}, &old) == &VK_KERNEL(scale_float));
  CHECK(!kernels::lookup("scale", {"half"}, old));
  CHECK(Text(kernels::lacks(old, VK_KERNEL(scale_f16))) == "storageBuffer16BitAccess");
  CHECK(kernels::set_override("fill", "fill_1x1") && !kernels::set_override("fill", "nothing"));
  CHECK(&VK_REGISTRY_KERNEL(fill) == &VK_KERNEL(fill_1x1));
  CHECK(kernels::clear_override("fill") && &VK_LOOKUP_KERNEL(fill) == &VK_KERNEL(fill_2x2));
  return 0;
}

static int constants() {
  const kernels::constants::scale_float::PushConstants push{3, 0.5f};
  CHECK(sizeof push == 8 && push.count == 3 && push.factor == 0.5f);
  kernels::constants::fill_2x2::Settings settings;
  settings.range[1] = 2;
  settings.steps[1].value = 4;
  float words[12];
  static_assert(sizeof words == sizeof settings);
  std::memcpy(words, &settings, sizeof words);
  CHECK(words[0] == 0 && words[1] == 2 && words[8] == 4);
  return 0;
}

static int ops() {
  const kernels::ops::Shaders wide = {&VK_KERNEL(scale_wide_float)};
  const kernels::ops::Plan plan = kernels::ops::scale({2, 9}, 3.0, wide);
  CHECK(plan && !plan.error && plan.flops == 18 && plan.outputs[0] == Shape({2, 9}));
  const kernels::ops::Step& step = plan.steps[0];
  CHECK(step.shader == wide[0] && step.global_size == Shape({9, 1, 1}));
  CHECK(step.local_size == Shape({4, 1, 1}) && step.group_count == Shape({3, 1, 1}));
  const kernels::ops::Constant& factor = step.constants[1];
  CHECK(Text(factor.name) == "factor" && factor.values[0] == 3);
  const kernels::ops::Plan twice = kernels::ops::twice({2, 3}, {3, -1}, 1, true);
  CHECK(twice.outputs[0] == Shape({3, 2}) && twice.temporaries[0] == Shape({6}));
  CHECK(twice.steps.size() == 2 && twice.flops == -1);
  CHECK(Text(kernels::ops::twice({101}, {-1}).error).find("A <= 100") != Text::npos);
  return 0;
}

static int vulkan() {
  VkApplicationInfo app{};
  app.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO;
  app.apiVersion = VK_API_VERSION_1_3;
  VkInstanceCreateInfo instance_info{};
  instance_info.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
  instance_info.pApplicationInfo = &app;
  VkInstance instance;
  CHECK(vkCreateInstance(&instance_info, nullptr, &instance) == VK_SUCCESS);
  VkPhysicalDevice gpu;
  std::uint32_t count = 1;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, &gpu) >= 0 && count == 1);
  const kernels::DeviceProfile profile = kernels::device_profile(gpu);
  CHECK(!profile.name.empty() && !profile.features.empty() && !profile.limits.empty());
  const kernels::ShaderInfo* shader = kernels::lookup("fill", {}, profile);
  CHECK(kernels::layout_bindings(*shader)[1].descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER);
  CHECK(kernels::layout_bindings(*shader, 1).empty());

  const float priority = 1;
  VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  VkDeviceCreateInfo device_info{};
  device_info.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO;
  device_info.queueCreateInfoCount = 1;
  device_info.pQueueCreateInfos = &queue;
  VkDevice device;
  CHECK(vkCreateDevice(gpu, &device_info, nullptr, &device) == VK_SUCCESS);
  VkDescriptorSetLayout layout;
  CHECK(kernels::create_descriptor_set_layout(device, *shader, &layout, 0) == VK_SUCCESS);
  vkDestroyDescriptorSetLayout(device, layout, nullptr);
  vkDestroyDevice(device, nullptr);
  vkDestroyInstance(instance, nullptr);
  return 0;
}

int main() {
  if (shaders() || lookups() || constants() || ops() || vulkan()) return 1;
  std::puts("ok");
}
