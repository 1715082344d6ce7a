"""The `vulkan` back end, which runs a pack's SPIR-V."""
