// Uses the headers for arrays and for running. Link with Vulkan's loader.
#include <cstdio>
#include <cstring>

#include "kernels_arrays.h"
#include "kernels_device.h"

#define CHECK(x) if (!(x)) return std::fprintf(stderr, "line %d: %s\n", __LINE__, #x), 1

using Text = std::string_view;
using Floats = std::vector<float>;
namespace run = kernels::run;

static int shaders() {
  const kernels::ShaderInfo& draw = VK_KERNEL(draw_frag);
  CHECK(draw_frag_size == draw.code_size() && !std::memcmp(draw_frag_bytes, draw.code(), draw_frag_size));
  const kernels::Variable& at = draw.inputs[0];
  CHECK(at.location == 1 && at.component == 0 && Text(at.name) == "at" && Text(at.type) == "vec2");
  CHECK(Text(draw.outputs[0].name) == "color" && Text(draw.template_name) == "draw.frag");
  CHECK(Text(draw.language) == "glsl" && Text(draw.entry_points[0]) == "main");
  const kernels::Binding& block = VK_KERNEL(brighten).bindings[1];
  CHECK(Text(block.block) == "Settings" && block.size == 48 && !*block.dim && !*block.format && !*block.scalar);
  const kernels::Member& turn = block.members[0].members[1];
  CHECK(Text(turn.scalar) == "float" && turn.shape[1] == 2 && turn.matrix_stride == 16 && !turn.row_major);
  CHECK(turn.array.empty() && turn.array_strides.empty());

  const kernels::ShaderInfo& clock = VK_KERNEL(clock);
  CHECK(clock.subgroup_size == 32 && !clock.required_extensions.empty());
  kernels::DeviceProfile phone{"adreno", {"shaderInt16"}, {}, "Lab Phone", {"VK_KHR_8bit_storage"}};
  CHECK(kernels::lacks(phone, clock) && !kernels::lacks(phone, draw));
  CHECK(kernels::lookup("scale", {"float"}, phone, {{"N", 2}}) == &VK_KERNEL(scale_float));
  const kernels::Size large{"N", 1000};
  CHECK(kernels::lookup("scale", {"float"}, &phone, {large}) == &VK_KERNEL(scale_wide_float));

  const kernels::ops::Plan plan = kernels::ops::scale({1000}, 3.0, {}, {phone, {"float"}});
  CHECK(Text(plan.op) == "scale" && plan.steps[0].shader == &VK_KERNEL(scale_wide_float));
  const kernels::ops::Tensor& y = plan.tensors[1];
  CHECK(Text(y.name) == "y" && y.shape[0] == 1000 && y.bytes == 4000 && Text(y.scalar) == "float");
  CHECK(plan.steps[0].constants[0].wholes[0] == 1000 && run::padded(17) == 32);
  return 0;
}

static int running() {
  run::Device device;
  CHECK(device.result() && !run::Device("no such device").result().error.empty());
  const run::Buffer x = device.buffer(Floats{1, 2, 3}), y = device.buffer(x.size());
  const kernels::ops::Plan plan = kernels::ops::scale({3}, 3.0, {}, device.profile());
  const run::Result done = device.run(plan, {x, y});
  CHECK(done && done.code == VK_SUCCESS && y.data() && y.read<float>() == Floats({3, 6, 9}));
  const auto brighten = run::dispatch(VK_KERNEL(brighten), {3}, {{"bias", {1.0}}});
  const run::Buffer settings = device.buffer(Floats(12, 2.0f));
  CHECK(device.run(brighten, {y, settings}) && y.read<float>() == Floats({8, 14, 20}));

  const kernels::VulkanFunctions vk(vkGetInstanceProcAddr, device.instance(), device.handle());
  run::Context context(vk, device.physical_device(), device.handle(), device.profile(),
                       device.context().save_cache());
  CHECK(context.prepare({plan}) && context.pipeline_count() == 1);
  run::Call call = context.call(plan);
  CHECK(call && call.result() && call.scratch_size() == 0 && call.bind({y, x}));
  CHECK(device.submit([&](VkCommandBuffer commands) { return call.record(commands); }));
  CHECK(x.read<float>() == Floats({24, 42, 60}));
  CHECK(device.submit([&](VkCommandBuffer commands) { return call.record(commands, run::After::nothing); }));

  const VkPhysicalDevice gpu = device.physical_device();
  CHECK(kernels::device_profile(gpu, VK_API_VERSION_1_1).name == device.profile().name);
  CHECK(!kernels::device_profile(gpu, VK_API_VERSION_1_1, vk).extensions.empty());
  VkDescriptorSetLayout layout;
  CHECK(kernels::create_descriptor_set_layout(device.handle(), VK_KERNEL(brighten), &layout, 0, vk) == VK_SUCCESS);
  vkDestroyDescriptorSetLayout(device.handle(), layout, nullptr);

  kernels::DeviceSetup setup(gpu, VK_API_VERSION_1_1);
  CHECK(!setup.add(VK_KERNEL(brighten)) && setup.enable("shaderInt64") && !setup.enable("noSuchFeature"));
  CHECK(setup.profile().name == device.profile().name && setup.extensions().empty());
  const float priority = 1;
  VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, device.queue_family(), 1, &priority};
  VkDeviceCreateInfo info{};
  info.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO;
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  setup.apply(info);
  VkDevice own;
  CHECK(vkCreateDevice(gpu, &info, nullptr, &own) == VK_SUCCESS);
  vkDestroyDevice(own, nullptr);
  return 0;
}

int main() {
  if (shaders() || running()) return 1;
  std::puts("ok");
}
