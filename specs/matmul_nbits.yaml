name: matmul_nbits
summary: Multiply by the 4-bit or 8-bit weights of ONNX Runtime's MatMulNBits.
description: |
  `y = x·wᵀ + bias`, where a weight is `scale * (code - zero point)`. The tensors are as ONNX Runtime holds them.
  Each row of weights is cut into `blocks = ceilDiv(K, blockSize)` blocks, and the last is padded. `blockSize` is
  16, 32, 64 or 128.

  | Tensor | Shape | Holds |
  | --- | --- | --- |
  | `w` | `[N, blocks, blockSize * bits / 8]` | The codes, in order. Of two in a byte, the first is the low nibble. |
  | `scales` | `[N, blocks]` | One for each block, of `dtype`. |
  | `zero_points` | `[N, ceilDiv(blocks * bits, 8)]` | One for each block, packed as the codes are. Without it, each is `2 ** (bits - 1)`. |

  K is any size. The fast kernels need a multiple of 32, and a view of x whose offset and stride are multiples of 4.
  Precision is as in [matmul](matmul.md). A call that may round to f16 also rounds the scales, so one under 2^-14 loses digits.

include: [gemm/base.yaml, lib/encodings.yaml]
axes:
  bits: [4, 8]
  dtype: [f32, f16]
  hasZeroPoints: [false, true]
  hasBias: [false, true]
onRequest:
  - bits == 8 or dtype == "f16" or hasBias
derive:
  # See weights/nbits.jinja.
  weights: '"nbits" ~ bits'
  quantized: true
  uncommon: true
  sliceValues: 32
  sliceVector: 4

attributes:
  blockSize: {type: u32, default: 32}
inputs:
  x: {dtype: dtype, shape: [M, K], view: true}
  w: {dtype: u8, shape: [N, "ceilDiv(K, blockSize)", blockSize * bits // 8]}
  scales: {dtype: dtype, shape: [N, "ceilDiv(K, blockSize)"], packed: true}
  zero_points: {dtype: u8, shape: [N, "ceilDiv(ceilDiv(K, blockSize) * bits, 8)"], if: hasZeroPoints}
  bias: {dtype: dtype, shape: [N], if: hasBias}
outputs:
  y: {dtype: dtype, shape: [M, N], view: true}

let:
  blocks: ceilDiv(K, blockSize)
requires:
  - {test: "blockSize in [16, 32, 64, 128]", message: "blockSize must be 16, 32, 64 or 128"}

guardDivision: false
kernels:
  - include: gemm/kernels.yaml
    onRequest:
      - (fewRows and ragged) or (rounds and tileRows == 16)
    template: matmul_nbits
    reads: [x, w, scales, zero_points, bias]
    writes: [y]
    vectorize: {x: vector, w: weightVector}
    params:
      blocks: blocks
      blockBits: 0 if blockSize == 16 else 1 if blockSize == 32 else 2 if blockSize == 64 else 3
      zeroPitch: {value: "ceilDiv(blocks * bits, 8) * 8 // bits", if: hasZeroPoints}

reference: nbits.py:matmul_nbits

tests:
  inputs: nbits.py:inputs
  calls:
    - {M: 3, N: 5, K: 288}
    - {M: 2, N: 37, K: 4384, blockSize: 128}
    - {M: 5, N: 7, K: 96, blockSize: 16}
    - {M: 1, N: 3, K: 160, blockSize: 64}
    - {M: 3, N: 5, K: 37, blockSize: 16}
    - {M: 2, N: 3, K: 131, blockSize: 128}
  tolerance: {relative: 2e-3 if rounds else 2e-6, absolute: 4e-3 if rounds else 5e-6 + 1e-7 * K ** 0.5}
  cases:
    - name: nibble order
      where: bits == 4 and not (hasZeroPoints or hasBias)
      call: {M: 1, N: 1, K: 32}
      data: {w: [0x9F], scales: [0.5], x: [1, 0]}
      expect: {y: [56]}
    - name: the zero points of a row with an odd number of blocks
      where: bits == 4 and hasZeroPoints and not hasBias
      call: {M: 1, N: 2, K: 32}
      data: {w: [0x55], scales: [1], zero_points: [0xF1, 0xF7], x: [1]}
      expect: {y: [128, -64]}
    - name: weights past f16
      where: dtype == "f32" and not (hasZeroPoints or hasBias)
      call: {M: 17, N: 1, K: 32}
      data: {w: [0xFF], scales: [1e5], x: [1]}
    - name: ragged tiles of whole slices
      call: {M: 65, N: 129, K: 160, blockSize: 64}
    - name: ragged tiles of any length
      call: {M: 65, N: 129, K: 45, blockSize: 16}

benchmarks:
  axes: {hasZeroPoints: [false, true]}
  flops: 2 * M * N * K
  uncached: [w, scales, zero_points]
  cases:
    - {name: "vocabulary, 1 row", call: {M: 1, N: 128256, K: 4096}, quick: {N: 8, K: 256}}
    - {name: "output, 1 row", call: {M: 1, N: 4096, K: 4096, blockSize: 128}, quick: {N: 8, K: 256}}
    - {name: "output, 512 rows", call: {M: 512, N: 4096, K: 4096, halfPrecision: true}, quick: {M: 1, N: 8, K: 256}}
