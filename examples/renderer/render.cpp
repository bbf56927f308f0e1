// Draws a picture for each line of tags on stdin.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>

#include "renderer_constants.h"
#include "renderer_device.h"

using namespace renderer;

constexpr std::uint32_t kSide = 64;
constexpr VkFormat kFormat = VK_FORMAT_R8G8B8A8_UNORM;

void check(VkResult result) {
  if (result == VK_SUCCESS) return;
  std::fprintf(stderr, "Vulkan failed with %d\n", result);
  std::exit(1);
}

template <typename Info>
Info blank(VkStructureType type) {
  Info info{};
  info.sType = type;
  return info;
}

// An image to draw into, and the render pass that clears it.
struct Canvas {
  VkDevice device;
  VkImage image;
  VkDeviceMemory memory;
  VkImageView view;
  VkRenderPass pass;
  VkFramebuffer framebuffer;

  explicit Canvas(VkDevice own) : device(own) {
    make_image();
    const VkAttachmentDescription color{0, kFormat, VK_SAMPLE_COUNT_1_BIT, VK_ATTACHMENT_LOAD_OP_CLEAR,
                                        VK_ATTACHMENT_STORE_OP_STORE, VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                        VK_ATTACHMENT_STORE_OP_DONT_CARE, VK_IMAGE_LAYOUT_UNDEFINED,
                                        VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
    const VkAttachmentReference reference{0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    VkSubpassDescription subpass{};
    subpass.colorAttachmentCount = 1;
    subpass.pColorAttachments = &reference;
    const VkSubpassDependency then_copy{0, VK_SUBPASS_EXTERNAL, VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
                                        VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
                                        VK_ACCESS_TRANSFER_READ_BIT, 0};
    const VkRenderPassCreateInfo info{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1, &color, 1, &subpass, 1, &then_copy};
    check(vkCreateRenderPass(device, &info, nullptr, &pass));
    const VkFramebufferCreateInfo frame{VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass, 1, &view, kSide, kSide, 1};
    check(vkCreateFramebuffer(device, &frame, nullptr, &framebuffer));
  }

  ~Canvas() {
    vkDestroyFramebuffer(device, framebuffer, nullptr);
    vkDestroyRenderPass(device, pass, nullptr);
    vkDestroyImageView(device, view, nullptr);
    vkDestroyImage(device, image, nullptr);
    vkFreeMemory(device, memory, nullptr);
  }

  void make_image() {
    auto info = blank<VkImageCreateInfo>(VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO);
    info.imageType = VK_IMAGE_TYPE_2D;
    info.format = kFormat;
    info.extent = {kSide, kSide, 1};
    info.mipLevels = info.arrayLayers = 1;
    info.samples = VK_SAMPLE_COUNT_1_BIT;
    info.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    check(vkCreateImage(device, &info, nullptr, &image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image, &needs);
    VkMemoryAllocateInfo wanted{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, 0};
    while (!(needs.memoryTypeBits >> wanted.memoryTypeIndex & 1)) ++wanted.memoryTypeIndex;
    check(vkAllocateMemory(device, &wanted, nullptr, &memory));
    check(vkBindImageMemory(device, image, memory, 0));
    const VkImageViewCreateInfo whole{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, nullptr, 0, image, VK_IMAGE_VIEW_TYPE_2D,
                                      kFormat, {}, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    check(vkCreateImageView(device, &whole, nullptr, &view));
  }
};

VkPipeline make_pipeline(const Canvas& canvas, const ProgramInfo& program, VkPipelineLayout layout) {
  std::vector<VkPipelineShaderStageCreateInfo> stages;
  for (const ShaderInfo* shader : program.shaders) {
    const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, shader->code_size(), shader->code()};
    stages.push_back({VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                      static_cast<VkShaderStageFlagBits>(shader->stage), {}, shader->entry_points[0], nullptr});
    check(vkCreateShaderModule(canvas.device, &code, nullptr, &stages.back().module));
  }
  const auto input = blank<VkPipelineVertexInputStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO);
  auto assembly = blank<VkPipelineInputAssemblyStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO);
  assembly.topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP;
  const VkViewport viewport{0, 0, kSide, kSide, 0, 1};
  const VkRect2D area{{0, 0}, {kSide, kSide}};
  const VkPipelineViewportStateCreateInfo view{VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &area};
  auto raster = blank<VkPipelineRasterizationStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO);
  raster.lineWidth = 1;
  auto samples = blank<VkPipelineMultisampleStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO);
  samples.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT;
  VkPipelineColorBlendAttachmentState opaque{};
  opaque.colorWriteMask = 0xF;
  auto blend = blank<VkPipelineColorBlendStateCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO);
  blend.attachmentCount = 1;
  blend.pAttachments = &opaque;
  const VkGraphicsPipelineCreateInfo info{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, nullptr, 0,
                                          static_cast<std::uint32_t>(stages.size()), stages.data(), &input, &assembly,
                                          nullptr, &view, &raster, &samples, nullptr, &blend, nullptr, layout,
                                          canvas.pass, 0, {}, 0};
  VkPipeline pipeline;
  check(vkCreateGraphicsPipelines(canvas.device, {}, 1, &info, nullptr, &pipeline));
  for (const auto& stage : stages) vkDestroyShaderModule(canvas.device, stage.module, nullptr);
  return pipeline;
}

// The variants differ in what they bind, so it goes by what the program has.
std::vector<std::uint32_t> draw(run::Device& gpu, const Canvas& canvas, const ProgramInfo& program) {
  const VkDevice device = gpu.handle();
  const ProgramLayout layout({vkGetInstanceProcAddr, gpu.instance(), device}, device, program);
  check(layout.result());
  const VkPipeline pipeline = make_pipeline(canvas, program, layout.handle());

  const constants::surface_frag_lit_fog::Light sun{{0, 0, 1}, 0.5f};
  const run::Buffer scene = gpu.buffer(std::vector{sun}), pixels = gpu.buffer(4 * kSide * kSide);
  const VkDescriptorPoolSize one{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1};
  const VkDescriptorPoolCreateInfo room{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &one};
  VkDescriptorPool pool;
  check(vkCreateDescriptorPool(device, &room, nullptr, &pool));
  VkDescriptorSet set{};
  if (!program.bindings.empty()) {
    const VkDescriptorSetAllocateInfo wanted{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1, layout.sets().data()};
    check(vkAllocateDescriptorSets(device, &wanted, &set));
    const VkDescriptorBufferInfo whole{scene.handle(), 0, sizeof sun};
    const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, program.bindings[0].binding, 0, 1,
                                     one.type, nullptr, &whole, nullptr};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
  }

  const run::Result drawn = gpu.submit([&](VkCommandBuffer commands) {
    const VkClearValue black{};
    const VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, canvas.pass, canvas.framebuffer,
                                      {{0, 0}, {kSide, kSide}}, 1, &black};
    vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    if (set) vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout.handle(), 0, 1, &set, 0, nullptr);
    const float offset[2] = {0.5f, 0};
    if (program.push_constant_size) vkCmdPushConstants(commands, layout.handle(), program.push_constant_stages, 0, sizeof offset, offset);
    vkCmdDraw(commands, 4, 1, 0, 0);
    vkCmdEndRenderPass(commands);
    const VkBufferImageCopy all{0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {}, {kSide, kSide, 1}};
    vkCmdCopyImageToBuffer(commands, canvas.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, pixels.handle(), 1, &all);
    const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, nullptr, 0, nullptr);
    return run::Result{};
  });
  check(drawn ? VK_SUCCESS : VK_ERROR_UNKNOWN);
  vkDestroyDescriptorPool(device, pool, nullptr);
  vkDestroyPipeline(device, pipeline, nullptr);
  return pixels.read<std::uint32_t>();
}

void save(const std::vector<std::uint32_t>& pixels) {
  std::ofstream file("frame.ppm", std::ios::binary);
  file << "P6 " << kSide << " " << kSide << " 255\n";
  for (const std::uint32_t& pixel : pixels) file.write(reinterpret_cast<const char*>(&pixel), 3);
}

int main() {
  run::Device gpu;
  if (!gpu) return std::fprintf(stderr, "%s\n", gpu.result().error.c_str()), 1;
  const Canvas canvas(gpu.handle());
  for (std::string line; std::getline(std::cin, line);) {
#ifdef SHADERGEN_HOT_RELOAD
    const Reloaded news = reload("generated");
    if (!news.changed.empty()) std::cout << news.changed.size() << " reloaded, ";
    if (!news.refused.empty()) std::cout << news.refused.size() << " need a restart, ";
#endif
    std::istringstream stream(line);
    const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
    const std::vector<std::string_view> tags(words.begin(), words.end());
    if (const ProgramInfo* material = program("material", tags.data(), tags.size())) {
      save(draw(gpu, canvas, *material));
      std::cout << "drew " << material->key << std::endl;
    } else {
      std::cout << last_dropped() << " was not shipped" << std::endl;
    }
  }
}
