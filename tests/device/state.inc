// The body of main() for test_state.py.
  run::Device device;
  const VulkanFunctions real(vkGetInstanceProcAddr, device.instance(), device.handle());
  static PFN_vkCmdPipelineBarrier barrier = real.CmdPipelineBarrier;
  static std::string told;
  VulkanFunctions vk = real;
  vk.CmdPipelineBarrier = [](auto... all) { told += "| "; barrier(all...); };
  vk.CmdBeginDebugUtilsLabelEXT = [](auto, auto* label) { told += label->pLabelName; };
  vk.CmdEndDebugUtilsLabelEXT = [](auto) { told += " "; };
  run::Context context(vk, device.physical_device(), device.handle(), device.profile());

  const ops::Plan plan = ops::four_times({2, 3, 4});
  const run::Buffer texels = device.buffer(std::vector<std::uint16_t>(24, 0x3C00));  // 1
  const run::Image a = device.image(plan, 0, texels), b = device.image(plan, 1, texels);
  const run::Image t = device.image(plan, 2, texels);
  CHECK(run::image_format(plan, 0) == VK_FORMAT_R16G16B16A16_SFLOAT && a && b && t);
  CHECK(!device.run(plan, {a, b}) && !device.run(plan, {a, a, t}) && !device.run(plan, {texels, b, t}));
  CHECK(device.run(plan, {a, b, t}) && device.read(b, texels));
  CHECK(texels.read<std::uint16_t>() == std::vector<std::uint16_t>(24, 0x4400));  // 4

  const run::Buffer row = device.buffer(std::vector<float>{1, 2}), one = device.buffer(24), other = device.buffer(24);
  run::Call first = context.call(ops::append({3, 2}, {2}, 0, 0)), second = context.call(ops::append({3, 2}, {2}, 1));
  CHECK(!first.bind({one, one}) && first.bind({one, row}) && second.bind({other, row}));
  CHECK(!first.update(ops::append({3, 2}, {2}, 3)) && !first.update(ops::append({9, 2}, {2}, 0)));
  CHECK(first.update(ops::append({3, 2}, {2}, 2)));
  const VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, 4, 0};
  VkQueryPool pool;
  CHECK(vkCreateQueryPool(device.handle(), &info, nullptr, &pool) == VK_SUCCESS);
  CHECK(device.submit([&](VkCommandBuffer commands) {
    vkCmdResetQueryPool(commands, pool, 0, 4);
    return run::record_calls(commands, {&first, &second, &first}, run::After::barrier, {pool, 0});
  }));
  std::uint64_t stamps[4];
  CHECK(vkGetQueryPoolResults(device.handle(), pool, 0, 4, 32, stamps, 8, VK_QUERY_RESULT_64_BIT) == VK_SUCCESS);
  vkDestroyQueryPool(device.handle(), pool, nullptr);
  CHECK(std::is_sorted(stamps, stamps + 4) && stamps[0] < stamps[3]);
  CHECK((one.read<float>() == std::vector<float>{0, 0, 0, 0, 1, 2}));
  std::puts(told.c_str());

  // An app's own chain, with a structure that Vulkan 1.2's summary must not meet.
  DeviceSetup setup(device.physical_device(), VK_API_VERSION_1_3);
  CHECK(setup.enable("shaderInt8") && setup.enable("shaderInt16"));
  VkPhysicalDeviceShaderFloat16Int8Features halves{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, nullptr, true, false};
  VkDeviceGroupDeviceCreateInfo group{VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO, &halves, 0, nullptr};
  VkPhysicalDeviceFeatures2 own{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &group, {}};
  own.features.shaderInt64 = true;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  VkDeviceCreateInfo create{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &own, 0, 1, &queue, 0, nullptr, 0, nullptr, nullptr};
  for (int round = 0; round < 2; ++round) {
    for (const std::string& each : setup.enabled_profile(create).features) {
      if (each.rfind("shaderInt", 0) == 0 || each.rfind("shaderFloat", 0) == 0) std::printf("%s ", each.c_str());
    }
    std::puts("");
    setup.apply(create);
  }
  static VkPhysicalDeviceProvokingVertexFeaturesEXT apart{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROVOKING_VERTEX_FEATURES_EXT, nullptr, true, false};
  static const VkDeviceGroupDeviceCreateInfo fixed{group.sType, &apart, 0, nullptr};
  VkDeviceCreateInfo again{create.sType, &fixed, 0, 1, &queue, 0, nullptr, 0, nullptr, nullptr};
  DeviceSetup(setup).apply(again);  // what collides with nothing is not written to
  CHECK(fixed.pNext == &apart);
  VkDevice made;
  CHECK(vkCreateDevice(device.physical_device(), &create, nullptr, &made) == VK_SUCCESS);
  vkDestroyDevice(made, nullptr);
