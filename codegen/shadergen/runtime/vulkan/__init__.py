"""The backend for Vulkan devices. To import it needs a Vulkan loader."""
