"""Khronos's facts about Vulkan and SPIR-V. `spirv` and `vulkan` each load only their own table."""
