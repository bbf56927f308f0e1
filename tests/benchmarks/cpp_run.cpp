// See cpp_run.py. Both sides update their descriptors, record, submit and wait, in turns.
#include <chrono>
#include <cstdio>

#include "shader_registry_constants.h"
#include "shader_registry_device.h"

namespace sr = shader_registry;
using Clock = std::chrono::steady_clock;

constexpr int kRounds = 4000;
constexpr double kMostRatio = 1.2;

// The program is short-lived, so this destroys nothing.
struct ByHand {
  VkDevice device;
  VkPipelineLayout layout;
  VkPipeline pipeline;
  VkDescriptorSet set;

  ByHand(VkDevice on, const sr::ShaderInfo& shader) : device(on) {
    VkDescriptorSetLayout set_layout;
    sr::create_descriptor_set_layout(device, shader, &set_layout);
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, shader.push_constant_size};
    const VkPipelineLayoutCreateInfo layout_info{
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout, 1, &range};
    vkCreatePipelineLayout(device, &layout_info, nullptr, &layout);
    const VkShaderModuleCreateInfo source{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                          shader.code_size(), shader.code()};
    VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
    info.layout = layout;
    info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, VK_NULL_HANDLE, "main"};
    vkCreateShaderModule(device, &source, nullptr, &info.stage.module);
    vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2};
    const VkDescriptorPoolCreateInfo pool{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size};
    VkDescriptorSetAllocateInfo wanted{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, {}, 1, &set_layout};
    vkCreateDescriptorPool(device, &pool, nullptr, &wanted.descriptorPool);
    vkAllocateDescriptorSets(device, &wanted, &set);
  }

  void record(VkCommandBuffer commands, VkBuffer x, VkBuffer y, std::uint32_t count, std::uint32_t groups) {
    const VkDescriptorBufferInfo buffers[] = {{y, 0, VK_WHOLE_SIZE}, {x, 0, VK_WHOLE_SIZE}};
    const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 0, 0, 2,
                                     VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, nullptr, buffers};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    sr::constants::scale_float::PushConstants push;
    push.count = count;
    push.factor = 3;
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, nullptr);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof push, &push);
    vkCmdDispatch(commands, groups, 1, 1);
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
                         1, &barrier, 0, nullptr, 0, nullptr);
  }
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

bool compare(sr::run::Device& device, std::uint32_t count) {
  const sr::ops::Plan plan = sr::ops::scale({count}, 3.0, {}, device.profile());
  const sr::run::Buffer x = device.buffer(std::vector<float>(count, 2));
  const sr::run::Buffer y = device.buffer(x.size()), z = device.buffer(x.size());
  sr::run::Call call = device.context().call(plan);
  ByHand hand(device.handle(), *plan.steps[0].shader);
  const auto microseconds = [&](auto record) {
    const Clock::time_point start = Clock::now();
    if (!device.submit(record)) std::exit(2);
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
  std::vector<double> ours, theirs;
  for (int round = 0; round < kRounds; ++round) {
    ours.push_back(microseconds([&](VkCommandBuffer commands) {
      const sr::run::Result bound = call.bind({x, y});
      return bound ? call.record(commands) : bound;
    }));
    theirs.push_back(microseconds([&](VkCommandBuffer commands) {
      hand.record(commands, x.handle(), z.handle(), count, std::uint32_t(plan.steps[0].group_count[0]));
      return sr::run::Result{};
    }));
  }
  const double ratio = median(ours) / median(theirs);
  std::printf("%u floats: %.1f us, by hand %.1f us, ratio %.2f\n", count, median(ours), median(theirs), ratio);
  return ratio <= kMostRatio && y.read<float>() == std::vector<float>(count, 6) &&
         z.read<float>() == y.read<float>();
}

int main() {
  sr::run::Device device;
  if (!device) return std::puts(device.result().error.c_str()), 2;
  const bool whole = compare(device, 256);
  const bool with_padding = compare(device, 255);  // which must be zeroed
  return whole && with_padding ? 0 : 1;
}
