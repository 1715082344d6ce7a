"""The back end: a typed tree to Vulkan GLSL."""
