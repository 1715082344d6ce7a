name: batched_matmul
summary: Multiply two batches of matrices, in any layout.
description: |
  `y = scale * a @ b`, where the batches broadcast as in NumPy. Pass either operand transposed as a view. It is
  fastest where the rows of a are dense, aligned to 4 and a multiple of 8 long. Sums are f32. With f16, a call
  may run on matrix units. If b is a weight, [matmul](matmul.md) is faster.

axes:
  dtype: [f32, f16]
include: gemm/activations.yaml

attributes:
  scale: {type: f32, default: 1}
inputs:
  a: {dtype: dtype, shape: [batch..., M, K], view: any}
  b: {dtype: dtype, shape: [batch..., K, N], view: any}
outputs:
  y: {dtype: dtype, shape: [batch..., M, N], view: any}

let: {products: batch}
guardDivision: false
kernels:
  - include: gemm/kernels.yaml
    template: batched_matmul
    onRequest:
      - fewRows and tileRows > 1
    requires:
      - ragged or (aStrides[-1] == 1 and aAlignment >= 4)
    reads: [a, b]
    writes: [y]
    vectorize: {a: vector}
    params: {scale: scale}

reference: weights.py:batched_matmul

tests:
  calls:
    - {aShape: [2], bShape: [2], M: 5, N: 7, K: 24}
    - {aShape: [2, 1], bShape: [3], M: 67, N: 70, K: 40, scale: -0.5}
    - {aShape: [2], M: 2, N: 3, K: 1096}
    - {M: 9, N: 4, K: 13}
  tolerance: {relative: 2e-6, absolute: 1e-3 if rounds else 5e-6 + 1e-6 * K ** 0.5}

benchmarks:
  axes: {dtype: [f32, f16]}
  flops: 2 * batch * M * N * K
  cases:
    - name: 12 of 1500x64x1504
      call: {aShape: [12], bShape: [12], M: 1500, N: 64, K: 1504}
      quick: {M: 8, K: 8}
