# Features beyond the first eight, and kernels for one compiler, under the name of a Rust type.
name: View
outputs:
  y: {dtype: f32, shape: [1]}
derive: {sides: "[128]"}

kernels:
  - name: matrix
    features: [subgroups, subgroupShuffle]
    subgroupSize: 32
    matrix: {shape: [16, 16, 16], input: f16, accumulator: f32}
    targetEnv: vulkan1.3
    optional: true
    template: touch
    writes: [y]
    workgroups: 1
  - name: tint
    features: [subgroups, subgroupId]
    dialects: [tint]
    template: touch
    writes: [y]
    workgroups: 2
  - name: naga
    subgroupSize: 64
    dialects: [naga]
    template: touch
    writes: [y]
    workgroups: 3
  - name: vulkan
    features: [cooperativeMatrix, f32AtomicAdd]
    dialects: [glsl]
    template: touch
    writes: [y]
    workgroups: 4
