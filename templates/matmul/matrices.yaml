# The kernel on cooperative matrices: Khronos's on Vulkan, and subgroup matrices on Dawn.
tunables:
  shape: [16, 8]
  tile: [square, tall, small, tiny]
exclude:
  - weights in ["f32", "bf16"]
  # lavapipe, which has the matrices of 8, takes seconds to compile a larger tile.
  - (shape == 8) != (tile == "tiny")
onRequest:
  - shape == 8
  # These formats cost the most to fetch, and a tall tile shares that cost among more rows of x.
  # With a gate, q6_k has too few registers for it.
  - tile == ("square" if weights in ["q5_0", "q8_0"] or (weights == "q6_k" and not hasUp) else "tall")
derive:
  rounds: true
  ragged: false
  # As vectors, the four spans of a q6_k slice would take more registers than the sums leave.
  weightVector: 1 if weights == "q6_k" else 4
  tileRows: '{"square": 128, "tall": 256, "small": 64, "tiny": 32}[tile]'
  tileColumns: '{"square": 128, "tall": 64, "small": 64, "tiny": 32}[tile]'
  tileDepth: '{"square": 64, "tall": 64, "small": 128, "tiny": 32}[tile]'
  subgroupRows: 4 if tile == "tall" else 2
  subgroupColumns: 4 // subgroupRows
  # Devices with matrices of 16 run subgroups of 32, and lavapipe has 8 and 8.
  lanes: 32 if shape == 16 else 8
  invocations: lanes * subgroupRows * subgroupColumns
  columns: tileColumns // (2 if hasUp else 1)
dialects: [tint, glsl]
subgroupSize: lanes
matrix: {shape: [shape, shape, shape], input: f16, accumulator: f32}
optional: true
requires:
  - {test: halfPrecision, if: dtype == "f32", message: "it rounds to f16, which the call must allow with halfPrecision"}
  - K > 0 and K % sliceValues == 0
when:
  - M > 16
  # A large tile is twice as fast, once there are enough of them to fill the device.
  - tileRows < 128 or (2 * M > tileRows and ceilDiv(M, tileRows) * ceilDiv(N, columns) > 64)
let:
  steps: ceilDiv(K, tileDepth)
scratch:
  halves: {dtype: u32, shape: [steps, M, tileDepth // 2]}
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
    reads: [halves, factors, x, w, gamma, bias, w_up, residual]
    writes: [y]
    vectorize: {halves: 4, x: 4, gamma: 4, w: weightVector, w_up: weightVector}
    params:
      M: M
      N: N
      K: K
      epsilon: {value: epsilon, if: hasGamma}
      slices: K // sliceValues
      steps: steps
      rowTiles: ceilDiv(M, tileRows)
    workgroupSize: invocations
    workgroups: ceilDiv(M, tileRows) * ceilDiv(N, columns)
