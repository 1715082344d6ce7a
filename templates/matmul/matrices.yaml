# The kernel on cooperative matrices: Khronos's on Vulkan, and subgroup matrices on Dawn.
tunables:
  shape: [16, 8]
  tileRows: [128]
  tileColumns: [128]
  tileDepth: [64]
  subgroupRows: [2]
  subgroupColumns: [4]
tunings: [{shape: 16}]
exclude:
  - weights in ["f32", "bf16"]
derive:
  rounds: true
  ragged: false
  # Devices with matrices of 16 run subgroups of 32, and lavapipe has 8 and 8.
  lanes: 32 if shape == 16 else 8
  invocations: lanes * subgroupRows * subgroupColumns
  columns: tileColumns // (2 if hasUp else 1)
dialects: [tint, glsl]
subgroupSize: lanes
matrix: {shape: [shape, shape, shape], input: f16, accumulator: f32}
optional: true
requires:
  - K > 0 and K % sliceValues == 0
when:
  - M > 16
let:
  steps: ceilDiv(K, tileDepth)
scratch:
  halves: {dtype: u32, shape: [M, steps * tileDepth // 2]}
  factors: {dtype: f32, shape: [M]}
passes:
  - name: round_x
    template: matmul/round_x
    reads: [x, gamma]
    writes: [halves, factors]
    vectorize: {x: 4, gamma: 4, halves: 4}
    params:
      M: M
      K: K
      octets: steps * tileDepth // 8
      epsilon: {value: epsilon, if: hasGamma}
    workgroupSize: 256
    workgroups: M if N > 0 else 0
  - name: multiply
    template: matmul/matrices
    reads: [halves, factors, w, bias, w_up, residual]
    writes: [y]
    vectorize: {halves: 4, w: sliceVector, w_up: sliceVector}
    params:
      M: M
      N: N
      slices: K // sliceValues
      steps: steps
      rowTiles: ceilDiv(M, tileRows)
    workgroupSize: invocations
    workgroups: ceilDiv(M, tileRows) * ceilDiv(N, columns)
