# One small shader for each thing that a kernel may need of a device.
name: needs
axes:
  need: [matrix8, matrix16, dot, atomics, shuffle, scalar, size8, size32, vulkan13, rotate, nvidia]
inputs: {x: {dtype: f32, shape: [64]}}
outputs: {y: {dtype: f32, shape: [64]}}
derive:
  side: 16 if need == "matrix16" else 8
kernels:
  - name: plain
    exclude: [need == "vulkan13"]
    subgroupSize: 8 if need == "size8" else 32 if need == "size32" else false
    passes: [{template: needs, reads: [x, y], writes: [y], workgroups: 1}]
  - name: modern
    exclude: [need != "vulkan13"]
    targetEnv: vulkan1.3
    passes: [{template: needs, reads: [x], writes: [y], workgroups: 1}]
