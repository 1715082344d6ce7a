"""The `webgpu` back end, which runs a pack's WGSL through wgpu."""
