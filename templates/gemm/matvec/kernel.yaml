# The kernel for one row, or a few. A team of `lanes` invocations takes four rows of weights, and
# multiplies them by `tileRows` rows. A lane has `depth` slices of each row in flight. A `lean` variant
# keeps within 128 registers, and stands in for those that only some makers' GPUs have room for.
include: gemm/kernel.yaml
tunables:
  ragged: [false, true]
  lean: [false, true]
  tileRows: [1, 4, 8]
  lanes: [32, 64, 16]
onRequest:
  - not lean and (wide or tileRows == 4) and not quantized
  - lean and wide
  - uncommon and tileRows == 4 and not lean
exclude:
  - tileRows > 1 and tileRows * lanes != 128
  - tileRows == 1 and lanes == 16
  - ragged and lanes != 64
  - lean and (tileRows > 4 or not (tileRows > 1 or oneRowPrefetches))
derive:
  stage: '"matvec"'
  rounds: false
  planes: 2 if gated else 1
  vector: 1 if ragged else 4
  weightVector: 1 if ragged else sliceVector
  workgroupSize: 128
  wide: tileRows == 1 and lanes == 32
  # Loading a window ahead hides the wait for memory. It takes registers, so fewer workgroups run at
  # once, and with one row that pays only for the smallest slices, and for mxfp4 where rows are joined.
  oneRowPrefetches: weights in ["q4_0", "q5_0", "q4_k", "nbits4"] or (joinsRows and weights == "mxfp4")
  prefetch: not lean and (weights != "f32" if tileRows > 1 else oneRowPrefetches)
  # The template that turns one row's indices into floats, for the formats that have a table.
  lookUp: '"" if tileRows > 1 else "fp4" if weights in ["mxfp4", "nvfp4"] else "table" if weights in ["iq4_nl", "iq4_xs"] else ""'
  depth: 1 if quantized or ragged else 2 if lanes == 64 or lean else 4
  columns: workgroupSize // lanes * 4 // planes
makers: >-
  [] if lean or (tileRows == 1 and not prefetch)
  else ["nvidia"] if tileRows == 8 and weights == "bf16" and normed
  else ["nvidia", "amd"]
requires:
  - K > 0
when:
  # Groups of rows beat a tile that is mostly empty, and any tile if the result is small.
  - >-
    M <= 16 if ragged
    else M <= 24 or products * M * N * planes < 16384 if lean and tileRows > 1
    else M <= max(tileRows, 2 if quantized else 1) if tileRows < 8
    else (M <= (72 if weights == "f32" else 96) and 5 * ceilDiv(M, 8) < 32 * ceilDiv(M, 64)) or products * M * N * planes < 65536
  # A workgroup with more columns stages its rows for less, but leaves a narrow matrix too few workgroups.
  - not wide or N * planes > 4096
workgroupSize: workgroupSize
workgroups: ["ceilDiv(M, tileRows)", "ceilDiv(N, columns)", products]
