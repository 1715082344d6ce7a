# The kernel on matrix units: cooperative matrices on Vulkan, and subgroup matrices on Dawn.
# `matrixShape` is a matrix's M x N x K, and `matrixTile` the rows x columns x depth of a workgroup's step.
include: gemm/tiles.yaml
tunables:
  matrixShape: [16x16x16, 8x16x16, 8x8x16, 8x8x8]
  matrixTile: [16x64x64, 32x128x64, 128x64x32, 128x128x32, 128x128x64, 256x64x64, 128x64x64, 16x32x256, 32x64x128, 32x64x64, 64x64x64, 64x128x64, 32x32x32]
  multiprocessors: [132, 32]
  # Whether a pass before rounds the rows to f16. Rows that are f16 already can do without.
  prepass: [true, false]
exclude:
  - weights in ["f32", "bf16"]
  - not prepass and not inHalves
  # lavapipe, which has the matrices of 8, takes seconds to compile a larger tile.
  - matrixShape == "8x8x8" and (tileRows + tileColumns) * tileDepth > 2048
  # These are for NVIDIA's GPUs, whose matrices have 16 rows.
  - matrixM == 8 and matrixK == 16 and (tileRows + tileColumns >= 256 or tileDepth > 64)
onRequest:
  - prepass and inHalves
  - matrixShape == "8x8x8" or matrixTile == "32x32x32"
  # Decoding costs the same for any rows, so the block formats get a tile for each small count.
  - matrixTile == "128x128x32" and weights not in ["q4_0", "q4_k", "q5_k"]
  - matrixM == 16 and matrixTile in (["16x32x256", "32x64x128", "32x64x64"] if quantized else ["16x64x64", "32x128x64", "64x64x64"])
  - uncommon and matrixTile not in ["16x64x64", "64x64x64", "128x128x64"]
  - matrixTile == "128x64x32" and not narrow
  - matrixShape == "8x16x16" and not fitsLeanMatrices
  # Intel's matrices have a tile of their own.
  - (matrixM == 16) == (matrixTile == "64x128x64")
  - multiprocessors != (132 if matrixM == 16 and matrixTile != "128x64x64" else 32)
  # These formats cost the most to fetch, and a tall tile shares that cost among more rows.
  # With a gate, q6_k has too few registers for it.
  - matrixTile == ("128x128x64" if weights in ["q5_0", "q8_0"] or (weights == "q6_k" and not gated) else "256x64x64")
derive:
  rounds: true
  ragged: false
  inHalves: dtype == "f16" and not normed
  planes: 2 if gated else 1
  vector: 4
  # As vectors, the four spans of a q6_k slice would take more registers than the sums leave.
  weightVector: 1 if weights == "q6_k" else 4
  matrixM: matrixShape.split("x")[0] | int
  matrixN: matrixShape.split("x")[1] | int
  matrixK: matrixShape.split("x")[2] | int
  tileRows: matrixTile.split("x")[0] | int
  tileColumns: matrixTile.split("x")[1] | int
  tileDepth: matrixTile.split("x")[2] | int
  leastDepth: 256
  # On Vulkan, the workgroups on one of NVIDIA's multiprocessors share 48 KiB.
  resident: max(1, 49152 // ((tileRows + tileColumns) * (2 * tileDepth + 16) + 4 * tileRows))
  columns: tileColumns // planes
  # Devices with matrices of 16 rows run subgroups of 32. Intel's and lavapipe's are as wide as a matrix.
  lanes: 32 if matrixM == 16 else matrixN
  # A step that is large, and costs more than a copy to stage, is worth more invocations.
  subgroups: >-
    4 if matrixK == 8 else 256 // lanes if lanes < 32
    else 8 if tileDepth > 64 or (min(tileRows, tileColumns) >= 128 and tileDepth >= 64 and (quantized or not prepass))
    else 4
  # The subgroups share a deep step's depth. Any other they divide into parts that are nearly square.
  subgroupLayers: subgroups if tileDepth >= 256 else 2 if tileDepth >= 128 else 1
  parts: subgroups // subgroupLayers
  subgroupRows: min(parts, 4 if tileRows * parts >= 16 * tileColumns else 2 if tileRows * parts >= 4 * tileColumns else 1)
  subgroupColumns: parts // subgroupRows
  invocations: lanes * subgroups
makers: '["nvidia"] if tileRows + tileColumns >= 256 or tileDepth > 64 or matrixTile == "128x64x32" else ["amd"] if matrixTile == "128x64x64" else []'
dialects: [tint, glsl]
subgroupSize: lanes
matrix: {shape: [matrixM, matrixN, matrixK], input: f16, accumulator: f32}
optional: true
requires:
  # The matrices must cover the tile, and the invocations share its loads and stores evenly.
  - tileRows % (subgroupRows * matrixM) == 0 and tileColumns % (subgroupColumns * matrixN) == 0
  - tileDepth % max(subgroupLayers * matrixK, sliceValues) == 0 and invocations % (tileDepth // 8) == 0
  - tileRows * tileDepth % (8 * invocations) == 0 and tileColumns * tileDepth % (sliceValues * invocations) == 0
  - invocations % columns == 0 and matrixM * columns % invocations == 0
  - {test: halfPrecision, if: dtype == "f32", message: "it rounds to f16, which the call must allow with halfPrecision"}
  - K > 0
when:
  - M > 16 or (tileRows == 16 and M > 8 and ceilDiv(M, 8) * N * planes * K > 20000000)
  - M <= tileRows or tileRows > 32 or not quantized
  # A large tile is twice as fast, once it has enough workgroups and each has enough to do.
  - tileRows < 128 or (2 * M > tileRows and 2 * N > columns and tiles * splits > 64 and (splits == 1 or span >= 8))
  # Two workgroups of a shallow one share a multiprocessor, which pays if none of them is left alone.
  - tileRows < 128 or tileDepth >= 64 or tileColumns < 128 or ceilDiv(tiles, multiprocessors) % 2 == 0
  # Three of a narrow one share it, and hide each other's starts and ends.
  - matrixTile != "128x64x32" or (tiles >= 2 * multiprocessors and (N <= 64 or K <= 128 or (N <= 128 and K <= 512)))
  # A deep step is for a result so small that each workgroup has a multiprocessor, and little to do.
  - tileDepth < 256 or (multiprocessors // 2 < tiles <= multiprocessors and 4 < steps <= 10)
  - tileDepth != 128 or (tiles * splits <= multiprocessors and span <= 5)
scratch:
  rounded: {dtype: u32, shape: [products, M, steps * tileDepth // 2 + 4], if: prepass}
passes:
  - name: round
    if: prepass
    derive: {stage: '"round"'}
    writes: [rounded]
    vectorize: {rounded: 4}
    workgroupSize: 256
    workgroups: products * M if N > 0 else 0
  - name: multiply
    derive: {stage: '"matrices"'}
    reads: [rounded]
    vectorize: {rounded: 4}
    writes: [partials]
    workgroupSize: invocations
    workgroups: tiles * splits
  - name: combine
    derive: {stage: '"combine"'}
    reads: [partials]
    params: {combineGroups: combineGroups}
    workgroupSize: 128
    workgroups: products * combineGroups
