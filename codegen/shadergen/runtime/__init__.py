"""Runs shaders and ops on a Vulkan device. Only `plan` imports without NumPy and Vulkan."""
