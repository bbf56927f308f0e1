// Makes a device and one pipeline under the validation layer, for each line of the input:
//
//   MINOR SUBGROUP_SIZE FULL_SUBGROUPS PUSH_CONSTANT_BYTES
//   N (EXTENSION)*  N (STRUCTURE_TYPE N (MEMBER_INDEX)*)*  N (BINDING TYPE COUNT)*  N (STAGE "FILE")*
//
// It prints each message on a line that starts with "layer ", and then "made" or "failed".
#include <vulkan/vulkan.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

// Every structure of features is this header and some booleans.
struct Features {
  VkBaseOutStructure header;
  VkBool32 members[64];
};

struct Trial {
  uint32_t minor, subgroup_size, full_subgroups, push_constant_bytes;
  std::vector<std::string> extensions;
  std::vector<Features> features;
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  std::vector<std::pair<VkShaderStageFlagBits, std::string>> stages;
};

uint32_t number(std::istream& in) {
  uint32_t value = 0;
  in >> value;
  return value;
}

Trial read_trial(std::istream& in) {
  Trial trial{number(in), number(in), number(in), number(in), {}, {}, {}, {}};
  trial.extensions.resize(number(in));
  for (auto& name : trial.extensions) in >> name;
  trial.features.resize(number(in));
  for (auto& each : trial.features) {
    each.header.sType = VkStructureType(number(in));
    for (uint32_t left = number(in); left; --left) each.members[number(in)] = VK_TRUE;
  }
  trial.bindings.resize(number(in));
  for (auto& each : trial.bindings)
    each = {number(in), VkDescriptorType(number(in)), number(in), VK_SHADER_STAGE_ALL, nullptr};
  trial.stages.resize(number(in));
  for (auto& [stage, file] : trial.stages) {
    stage = VkShaderStageFlagBits(number(in));
    in >> std::quoted(file);
  }
  return trial;
}

template <typename T>
T blank(VkStructureType type) {
  T value{};
  value.sType = type;
  return value;
}
#define BLANK(Name, NAME) blank<Vk##Name##CreateInfo>(VK_STRUCTURE_TYPE_##NAME##_CREATE_INFO)

bool objected = false;

VKAPI_ATTR VkBool32 VKAPI_CALL report(VkDebugUtilsMessageSeverityFlagBitsEXT,
                                      VkDebugUtilsMessageTypeFlagsEXT,
                                      const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
  std::string text = data->pMessage;
  std::replace(text.begin(), text.end(), '\n', ' ');
  std::cout << "layer " << data->pMessageIdName << ": " << text << std::endl;
  objected = true;
  return VK_TRUE;  // keeps the invalid call from the driver
}

// The layer holds a device to its instance's version, so there is one instance for each.
VkPhysicalDevice physical_device(uint32_t minor) {
  static std::map<uint32_t, VkPhysicalDevice> known;
  if (known.count(minor)) return known[minor];
  auto application = blank<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.apiVersion = VK_MAKE_API_VERSION(0, 1, minor, 0);
  const char* layer = "VK_LAYER_KHRONOS_validation";
  const char* extensions[] = {"VK_EXT_debug_utils", "VK_KHR_get_physical_device_properties2"};
  auto info = BLANK(Instance, INSTANCE);
  info.pApplicationInfo = &application;
  info.enabledLayerCount = 1;
  info.ppEnabledLayerNames = &layer;
  info.enabledExtensionCount = minor ? 1 : 2;
  info.ppEnabledExtensionNames = extensions;
  VkInstance instance;
  if (vkCreateInstance(&info, nullptr, &instance)) return nullptr;

  auto listen = blank<VkDebugUtilsMessengerCreateInfoEXT>(
      VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
  listen.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
  listen.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT;
  listen.pfnUserCallback = report;
  auto create = PFN_vkCreateDebugUtilsMessengerEXT(
      vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT"));
  VkDebugUtilsMessengerEXT messenger;
  if (create(instance, &listen, nullptr, &messenger)) return nullptr;
  uint32_t count = 1;
  vkEnumeratePhysicalDevices(instance, &count, &known[minor]);
  return known[minor];
}

VkDevice make_device(Trial& trial) {
  const float priority = 1;
  auto queue = BLANK(DeviceQueue, DEVICE_QUEUE);
  queue.queueCount = 1;
  queue.pQueuePriorities = &priority;
  std::vector<const char*> extensions;
  for (auto& name : trial.extensions) extensions.push_back(name.c_str());
  VkBaseOutStructure* chain = nullptr;
  for (auto& each : trial.features) {
    each.header.pNext = chain;
    chain = &each.header;
  }
  auto info = BLANK(Device, DEVICE);
  info.pNext = chain;
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  VkPhysicalDevice physical = physical_device(trial.minor);
  VkDevice device;
  return physical && !vkCreateDevice(physical, &info, nullptr, &device) ? device : nullptr;
}

class Attempt {
 public:
  Attempt(VkDevice device, const Trial& trial) : device_(device), trial_(trial) {}

  ~Attempt() {
    vkDestroyPipeline(device_, pipeline_, nullptr);
    vkDestroyRenderPass(device_, pass_, nullptr);
    vkDestroyPipelineLayout(device_, layout_, nullptr);
    vkDestroyDescriptorSetLayout(device_, set_, nullptr);
    for (auto& stage : stages_) vkDestroyShaderModule(device_, stage.module, nullptr);
    vkDestroyDevice(device_, nullptr);
  }

  bool make() {
    if (!make_stages() || !make_layout() || objected) return false;
    if (has(VK_SHADER_STAGE_COMPUTE_BIT)) return make_compute();
    if (has(VK_SHADER_STAGE_RAYGEN_BIT_KHR)) return make_ray_tracing();
    return make_pass() && make_graphics();
  }

 private:
  bool has(VkShaderStageFlagBits wanted) const {
    return std::any_of(stages_.begin(), stages_.end(), [&](auto& s) { return s.stage == wanted; });
  }

  bool make_stages() {
    for (auto& [bit, path] : trial_.stages) {
      std::ifstream file(path, std::ios::binary);
      std::vector<char> code{std::istreambuf_iterator<char>(file), {}};
      auto info = BLANK(ShaderModule, SHADER_MODULE);
      info.codeSize = code.size();
      info.pCode = reinterpret_cast<const uint32_t*>(code.data());
      auto stage = BLANK(PipelineShaderStage, PIPELINE_SHADER_STAGE);
      stage.stage = bit;
      stage.pName = "main";
      if (vkCreateShaderModule(device_, &info, nullptr, &stage.module)) return false;
      stages_.push_back(stage);
    }
    return true;
  }

  bool make_layout() {
    auto set = BLANK(DescriptorSetLayout, DESCRIPTOR_SET_LAYOUT);
    set.bindingCount = trial_.bindings.size();
    set.pBindings = trial_.bindings.data();
    if (vkCreateDescriptorSetLayout(device_, &set, nullptr, &set_)) return false;
    VkPushConstantRange range{VK_SHADER_STAGE_ALL, 0, trial_.push_constant_bytes};
    auto info = BLANK(PipelineLayout, PIPELINE_LAYOUT);
    info.setLayoutCount = 1;
    info.pSetLayouts = &set_;
    info.pushConstantRangeCount = range.size > 0;
    info.pPushConstantRanges = &range;
    return !vkCreatePipelineLayout(device_, &info, nullptr, &layout_);
  }

  bool make_compute() {
    auto size = BLANK(PipelineShaderStageRequiredSubgroupSize,
                      PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE);
    size.requiredSubgroupSize = trial_.subgroup_size;
    auto info = BLANK(ComputePipeline, COMPUTE_PIPELINE);
    info.stage = stages_[0];
    if (trial_.subgroup_size) info.stage.pNext = &size;
    if (trial_.full_subgroups)
      info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    info.layout = layout_;
    return !vkCreateComputePipelines(device_, nullptr, 1, &info, nullptr, &pipeline_);
  }

  bool make_ray_tracing() {
    auto group = blank<VkRayTracingShaderGroupCreateInfoKHR>(
        VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR);
    group.closestHitShader = group.anyHitShader = group.intersectionShader = VK_SHADER_UNUSED_KHR;
    auto info = blank<VkRayTracingPipelineCreateInfoKHR>(
        VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR);
    info.stageCount = info.groupCount = info.maxPipelineRayRecursionDepth = 1;
    info.pStages = stages_.data();
    info.pGroups = &group;
    info.layout = layout_;
    auto create = PFN_vkCreateRayTracingPipelinesKHR(
        vkGetDeviceProcAddr(device_, "vkCreateRayTracingPipelinesKHR"));
    return create && !create(device_, nullptr, nullptr, 1, &info, nullptr, &pipeline_);
  }

  bool make_pass() {
    VkAttachmentDescription color{};
    color.format = VK_FORMAT_R8G8B8A8_UNORM;
    color.samples = VK_SAMPLE_COUNT_1_BIT;
    color.initialLayout = color.finalLayout = VK_IMAGE_LAYOUT_GENERAL;
    VkAttachmentReference reference{0, VK_IMAGE_LAYOUT_GENERAL};
    VkSubpassDescription subpass{};
    subpass.colorAttachmentCount = 1;
    subpass.pColorAttachments = &reference;
    auto info = BLANK(RenderPass, RENDER_PASS);
    info.attachmentCount = info.subpassCount = 1;
    info.pAttachments = &color;
    info.pSubpasses = &subpass;
    return !vkCreateRenderPass(device_, &info, nullptr, &pass_);
  }

  bool make_graphics() {
    auto vertices = BLANK(PipelineVertexInputState, PIPELINE_VERTEX_INPUT_STATE);
    auto assembly = BLANK(PipelineInputAssemblyState, PIPELINE_INPUT_ASSEMBLY_STATE);
    assembly.topology = has(VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT)
                            ? VK_PRIMITIVE_TOPOLOGY_PATCH_LIST
                            : VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST;
    auto patches = BLANK(PipelineTessellationState, PIPELINE_TESSELLATION_STATE);
    patches.patchControlPoints = 3;
    VkViewport viewport{0, 0, 1, 1, 0, 1};
    VkRect2D scissor{{0, 0}, {1, 1}};
    auto view = BLANK(PipelineViewportState, PIPELINE_VIEWPORT_STATE);
    view.viewportCount = view.scissorCount = 1;
    view.pViewports = &viewport;
    view.pScissors = &scissor;
    auto raster = BLANK(PipelineRasterizationState, PIPELINE_RASTERIZATION_STATE);
    raster.rasterizerDiscardEnable = !has(VK_SHADER_STAGE_FRAGMENT_BIT);
    raster.lineWidth = 1;
    auto samples = BLANK(PipelineMultisampleState, PIPELINE_MULTISAMPLE_STATE);
    samples.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT;
    VkPipelineColorBlendAttachmentState color{};
    auto blend = BLANK(PipelineColorBlendState, PIPELINE_COLOR_BLEND_STATE);
    blend.attachmentCount = 1;
    blend.pAttachments = &color;
    auto info = BLANK(GraphicsPipeline, GRAPHICS_PIPELINE);
    info.stageCount = stages_.size();
    info.pStages = stages_.data();
    info.pVertexInputState = &vertices;
    info.pInputAssemblyState = &assembly;
    info.pTessellationState = &patches;
    info.pViewportState = &view;
    info.pRasterizationState = &raster;
    info.pMultisampleState = &samples;
    info.pColorBlendState = &blend;
    info.layout = layout_;
    info.renderPass = pass_;
    return !vkCreateGraphicsPipelines(device_, nullptr, 1, &info, nullptr, &pipeline_);
  }

  VkDevice device_;
  const Trial& trial_;
  std::vector<VkPipelineShaderStageCreateInfo> stages_;
  VkDescriptorSetLayout set_{};
  VkPipelineLayout layout_{};
  VkRenderPass pass_{};
  VkPipeline pipeline_{};
};

}  // namespace

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    Trial trial = read_trial(words);
    objected = false;
    VkDevice device = make_device(trial);
    bool made = device && Attempt(device, trial).make();
    std::cout << (made ? "made" : "failed") << std::endl;
  }
}
