// Driven by test_cpp_run.py, which writes cases.inc and the inputs. The argument names what to do.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <thread>

#include "shader_registry_device.h"

#define CHECK(x) ((x) ? void() : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #x), std::exit(1)))

extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, std::size_t),
                                                         void (*)(const volatile void*));

// The driver and the layer stay loaded, so that leaks.txt can name them.
extern "C" int dlclose(void*) { return 0; }

using namespace shader_registry;
using Bytes = std::vector<unsigned char>;

namespace {

void expect(const run::Result& result, const std::string& error = "") {
  if (error.empty() ? bool(result) : result.error.find(error) != std::string::npos) return;
  std::fprintf(stderr, "wanted '%s', got '%s'\n", error.c_str(), result.error.c_str());
  std::exit(1);
}

std::vector<ops::Plan> cases(const DeviceProfile& device) {
  std::vector<ops::Plan> plans;
#include "cases.inc"
  return plans;
}

VulkanFunctions functions(const run::Device& device) {
  return {vkGetInstanceProcAddr, device.instance(), device.handle()};
}

run::Context context_with(const VulkanFunctions& vk, const run::Device& device, const Bytes& cache = {}) {
  return {vk, device.physical_device(), device.handle(), device.profile(), cache};
}

run::Buffer dirty(const run::Device& device, VkDeviceSize bytes) {
  run::Buffer made = device.buffer(bytes);
  std::memset(made.data(), 0x5A, run::padded(bytes));
  return made;
}

// Gives the outputs with their padding. The call is recorded twice, which must change nothing.
Bytes outputs(run::Device& device, run::Context& context, const ops::Plan& plan, std::size_t number) {
  run::Call call = context.call(plan);
  expect(call.result());
  const std::size_t given = plan.tensors.size() - plan.temporaries.size();
  const std::size_t inputs = given - plan.outputs.size();
  std::vector<run::Buffer> buffers;
  for (std::size_t at = 0; at < inputs; ++at) {
    std::ifstream file("in/" + std::to_string(number) + "_" + std::to_string(at), std::ios::binary);
    buffers.push_back(device.buffer(Bytes(std::istreambuf_iterator<char>(file), {})));
    CHECK(std::int64_t(buffers.back().size()) == plan.tensors[at].bytes);
  }
  for (std::size_t at = inputs; at < given; ++at) buffers.push_back(dirty(device, plan.tensors[at].bytes));
  const run::Buffer scratch = dirty(device, 256 + call.scratch_size());
  expect(call.bind(std::vector<run::Resource>(buffers.begin(), buffers.end()),
                   {scratch.handle(), 256, call.scratch_size()}));
  expect(device.submit([&](VkCommandBuffer commands) {
    expect(call.record(commands));
    return call.record(commands);
  }));
  Bytes all;
  for (std::size_t at = inputs; at < given; ++at) {
    const auto* data = static_cast<const unsigned char*>(buffers[at].data());
    if (buffers[at].size() != 0) all.insert(all.end(), data, data + run::padded(buffers[at].size()));
  }
  return all;
}

// Three threads share the context, and so race to make the same pipelines.
void run_cases(run::Device& device) {
  const std::vector<ops::Plan> plans = cases(device.profile());
  std::vector<std::thread> threads;
  for (std::size_t first = 0; first < 3; ++first) {
    threads.emplace_back([&, first] {
      for (std::size_t at = first; at < plans.size(); at += 3) {
        const Bytes bytes = outputs(device, device.context(), plans[at], at);
        std::ofstream("out/" + std::to_string(at), std::ios::binary) << std::string(bytes.begin(), bytes.end());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  const std::size_t made = device.context().pipeline_count();
  expect(device.context().prepare(plans));
  CHECK(device.context().pipeline_count() == made);
}

void grids_split_on_every_axis(run::Device& device) {
  VulkanFunctions vk = functions(device);
  vk.GetPhysicalDeviceProperties2 = [](VkPhysicalDevice gpu, VkPhysicalDeviceProperties2* found) {
    vkGetPhysicalDeviceProperties2(gpu, found);
    for (std::uint32_t& most : found->properties.limits.maxComputeWorkGroupCount) most = 2;
  };
  run::Context lesser = context_with(vk, device);
  const ops::Plan plan = ops::where(7, 5, 3, 2);
  CHECK(outputs(device, lesser, plan, 0) == outputs(device, device.context(), plan, 0));
  CHECK(lesser.pipeline_count() == 8);
}

void preparing_is_all_or_nothing(run::Device& device) {
  static int left;
  VulkanFunctions vk = functions(device);
  vk.CreateComputePipelines = [](VkDevice to, VkPipelineCache cache, std::uint32_t count,
                                 const VkComputePipelineCreateInfo* info,
                                 const VkAllocationCallbacks* allocator, VkPipeline* made) {
    CHECK(cache != VK_NULL_HANDLE);
    if (left-- == 0) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return vkCreateComputePipelines(to, cache, count, info, allocator, made);
  };
  run::Context context = context_with(vk, device);
  const ops::Plan relu = ops::relu({3}), winograd = ops::conv2d_winograd({1, 1, 4, 4}, {1, 1, 3, 3}, {1});
  left = 3;
  expect(context.prepare({relu}));
  CHECK(context.prepare({relu, winograd}).code == VK_ERROR_OUT_OF_DEVICE_MEMORY);
  expect(context.prepare({winograd, ops::add({2}, {3})}), "b must be");
  CHECK(context.pipeline_count() == 1);
  expect(context.prepare({relu, winograd}));
  CHECK(context.pipeline_count() == 5);
}

void a_damaged_cache_never_reaches_the_driver(run::Device& device) {
  static std::size_t restored;
  VulkanFunctions vk = functions(device);
  vk.CreatePipelineCache = [](VkDevice to, const VkPipelineCacheCreateInfo* info,
                              const VkAllocationCallbacks* allocator, VkPipelineCache* made) {
    restored = info->initialDataSize;
    CHECK((restored == 0) == (info->pInitialData == nullptr));
    return vkCreatePipelineCache(to, info, allocator, made);
  };
  Bytes saved = device.context().save_cache();
  CHECK(context_with(vk, device, saved).result() && restored >= 32);
  saved.back() ^= 1;
  CHECK(context_with(vk, device, saved).result() && restored == 0);
}

void another_drivers_cache_never_reaches_this_one(run::Device& device) {
  static std::size_t restored, changed;
  VulkanFunctions vk = functions(device);
  vk.GetPipelineCacheData = [](VkDevice from, VkPipelineCache cache, std::size_t* size, void* data) {
    const VkResult result = vkGetPipelineCacheData(from, cache, size, data);
    if (data != nullptr) static_cast<unsigned char*>(data)[changed] ^= 1;
    return result;
  };
  vk.CreatePipelineCache = [](VkDevice to, const VkPipelineCacheCreateInfo* info,
                              const VkAllocationCallbacks* allocator, VkPipelineCache* made) {
    restored = info->initialDataSize;
    return vkCreatePipelineCache(to, info, allocator, made);
  };
  for (changed = 0; changed < 32; ++changed) {
    const Bytes foreign = context_with(vk, device).save_cache();
    CHECK(foreign.size() > 32 && context_with(vk, device, foreign).result() && restored == 0);
  }
}

void a_cache_that_the_driver_refuses_is_done_without(run::Device& device) {
  static bool takes_empty;
  VulkanFunctions vk = functions(device);
  vk.CreatePipelineCache = [](VkDevice to, const VkPipelineCacheCreateInfo* info,
                              const VkAllocationCallbacks* allocator, VkPipelineCache* made) {
    if (info->initialDataSize != 0 || !takes_empty) return VK_ERROR_INITIALIZATION_FAILED;
    return vkCreatePipelineCache(to, info, allocator, made);
  };
  for (const bool takes : {true, false}) {
    takes_empty = takes;
    run::Context context = context_with(vk, device, device.context().save_cache());
    expect(context.prepare({run::dispatch(VK_KERNEL(gather), {1})}));
    CHECK(context.save_cache().empty() != takes);
  }
}

void a_shader_needs_no_op(run::Device& device) {
  const ShaderInfo& gather = VK_KERNEL(gather);
  const auto number = [&](float value) { return device.buffer(std::vector<float>{value}); };
  const run::Buffer y = number(0), a = number(1), b = number(2), c = number(4);
  expect(device.run(run::dispatch(gather, {1}, {{"COUNT", {2}}, {"gain", {10}}}), {y, a, b, c}));
  CHECK(y.read<float>()[0] == 50);
  expect(device.run(run::dispatch(gather, {1}), {y, a, b, c}));  // c is now the uniform block
  CHECK(y.read<float>()[0] == 12);

  const auto with = [&](ops::Constant constant) {
    return device.run(run::dispatch(gather, {1}, {constant}), {y, a, b, c});
  };
  expect(with({"COUNT", {3}}), "gather: it takes 6 resources, not 4");
  expect(with({"COUNT", {1e9}}), "past maxPerStageDescriptorStorageBuffers");
  expect(with({"COUNT", {-1}}), "a length below 1");
  expect(with({"COUNT", {1.5}}), "'COUNT' does not fit in int");
  expect(with({"WORDS", {5}}), "needs 20 bytes, but its buffer has 16");
  expect(with({"WORDS", {1e6}}), "more shared memory");
  expect(with({"gain", {1, 2}}), "'gain' takes 1 values, not 2");
  expect(with({"gian", {1}}), "it has no constant 'gian'");
  expect(device.run(run::dispatch(VK_KERNEL(where), {1}), {y}), "nothing feeds its constant 'size'");
  expect(device.run(run::dispatch(VK_KERNEL(brighten), {1}, {{"gain", {1}}}), {y, a}),
         "target needs an image view");
}

void mistakes_are_values(run::Device& device) {
  const run::Buffer x = device.buffer(1024), y = device.buffer(1024);
  const ops::Plan relu = ops::relu({5});
  expect(device.run(relu, {x}), "relu: it takes 2 resources, not 1");
  expect(device.run(relu, {x, {y.handle(), 0, 20}}), "relu: y needs 32 bytes, but its buffer has 20");
  expect(device.run(relu, {x, {y.handle(), 1, 64}}), "the offset of y must be a multiple of");
  expect(device.run(relu, {x, x}), "y overlaps x");
  expect(device.run(ops::add({5}, {5}), {x, x, {x.handle(), 256, 32}}));
  expect(device.run(ops::relu({1LL << 62}), {x, y}), "binds at most");
  expect(device.run(ops::relu({5}, {find("relu_float")}, {nullptr, {"half"}}), {x, y}), "holds another type");
  expect(device.run(ops::relu({5}, {find("add_float")}), {x, y}), "no tensor is bound to");
  expect(device.run(ops::where(1, 1, 1, 999), {y}), "allows no workgroup of (999, 999, 1)");
  expect(device.run(ops::typed(1, 1, 128), {x, y}), "'tiny' does not fit in int8_t");
  expect(device.run(ops::typed(65520, 1, 1), {x, y}), "'h' does not fit in float16_t");
  expect(device.run(ops::typed(1, -1, 1), {x, y}), "'big' does not fit in uint64_t");

  run::Call call = device.context().call(ops::tally({5}));
  expect(call.record(VK_NULL_HANDLE), "tally: bind it before recording it");
  expect(call.bind({x, y}), "the scratch needs a buffer of 32 bytes");
  expect(call.bind({x, y}, y), "counts overlaps the scratch");
  expect(run::Call().bind({x}), "the call is empty");
  expect(context_with({}, device).call(relu).result(), "the table of Vulkan's functions lacks");
  run::Context bare(functions(device), device.physical_device(), device.handle(), {"", {}, {}, "Bare"});
  expect(bare.prepare({ops::tally({5})}), "Bare lacks");

  run::Device absent("no such device");
  expect(absent.run(relu, {absent.buffer(4)}), "matches 'no such device'. The devices are 0: ");
}

template <typename... Arguments>
void silence(void (*&function)(Arguments...)) {
  function = [](Arguments...) {};
}

// The driver's functions are left out, since lavapipe allocates in them.
void a_warm_call_allocates_nothing(run::Device& device) {
  static thread_local int allocations;
  __sanitizer_install_malloc_and_free_hooks([](const volatile void*, std::size_t) { ++allocations; },
                                            [](const volatile void*) {});
  VulkanFunctions vk = functions(device);
  std::apply([](auto&... each) { (silence(each), ...); },
             std::tie(vk.CmdBindDescriptorSets, vk.CmdBindPipeline, vk.CmdCopyBuffer, vk.CmdDispatch,
                      vk.CmdFillBuffer, vk.CmdPipelineBarrier, vk.CmdPushConstants,
                      vk.CmdUpdateBuffer, vk.UpdateDescriptorSets));
  run::Context context = context_with(vk, device);
  const run::Buffer x = device.buffer(128), y = device.buffer(128), scratch = device.buffer(1024);
  for (const ops::Plan& plan : {ops::relu({5}), ops::tally({5}), ops::typed(1, 1, 1)}) {
    allocations = 0;
    run::Call call = context.call(plan);
    CHECK(std::exchange(allocations, 0) > 0);
    CHECK(call.bind({x, y}, scratch) && call.record(VK_NULL_HANDLE) && allocations == 0);
  }
}

// Shows that the layer would speak up.
void run_without_barriers(run::Device& device) {
  VulkanFunctions vk = functions(device);
  silence(vk.CmdPipelineBarrier);
  run::Context context = context_with(vk, device);
  outputs(device, context, ops::where(3, 1, 1, 1), 0);
}

}  // namespace

int main(int, char** arguments) {
  run::Device device("llvmpipe");
  expect(device.result());
  const std::string_view task = arguments[1];
  if (task == "cases") run_cases(device);
  if (task == "hazard") run_without_barriers(device);
  if (task == "rest") {
    grids_split_on_every_axis(device);
    preparing_is_all_or_nothing(device);
    a_damaged_cache_never_reaches_the_driver(device);
    another_drivers_cache_never_reaches_this_one(device);
    a_cache_that_the_driver_refuses_is_done_without(device);
    a_shader_needs_no_op(device);
    mistakes_are_values(device);
    a_warm_call_allocates_nothing(device);
  }
}
