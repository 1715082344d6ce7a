name: matmul
summary: Multiply by a matrix in any weight format, with a transformer's norm, bias, gate and residual.
description: |
  `y = x·wᵀ + bias + residual` or, with `w_up`, `y = silu(x·wᵀ) * (x·w_upᵀ)`. With `gamma`, each row
  of x is first RMS-normalised and scaled by it. w and `w_up` are in one of the
  [weight formats](../weights.md). K is any size for f32, f16 and bf16. The other formats need whole
  blocks, and a view of x whose offset and stride are multiples of 4.

  Sums are f32.

include: weights/formats.yaml
axes:
  dtype: [f32, f16]
  hasGamma: [false, true]
  hasBias: [false, true]
  hasUp: [false, true]
  hasResidual: [false, true]
exclude:
  - hasUp and (hasBias or hasResidual)
onRequest:
  - dtype == "f16"
  - hasResidual and (hasGamma or hasBias)
  - hasUp and not hasGamma

attributes:
  epsilon: {type: f32, default: 1e-5}
inputs:
  x: {dtype: dtype, shape: [M, K], view: true}
  w: {dtype: weights, shape: [N, K], packed: true}
  gamma: {dtype: f32, shape: [K], if: hasGamma}
  bias: {dtype: f32, shape: [N], if: hasBias}
  w_up: {dtype: weights, shape: [N, K], packed: true, if: hasUp}
  residual: {dtype: dtype, shape: [M, N], view: true, if: hasResidual}
outputs:
  y: {dtype: dtype, shape: [M, N], view: true}

translate: true
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - name: matrices
    include: matmul/matrices.yaml
  - name: matvec
    include: matmul/matvec.yaml
  - name: tiled
    include: matmul/tiled.yaml

reference: weights.py:matmul

tests:
  inputs: weights.py:matmul_inputs
  calls:
    - {M: 3, N: 5, K: 256}
    - {M: 2, N: 37, K: 4352, epsilon: 0.1}
  tolerance: {relative: 2e-6, absolute: 4e-3 if rounds else 3e-6 + 1e-7 * K ** 0.5}
  cases:
    - name: nibble order
      where: weights == "q4_0" and not (hasGamma or hasBias or hasUp or hasResidual)
      call: {M: 1, N: 1, K: 32}
      data:
        w: {fill: [0x9F], at: {0: 0x00, 1: 0x38}}
        x: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
      expect: {y: [56]}
    - name: rows off the word
      where: weights in ["q4_0", "q5_0", "q8_0"]
      call: {M: 1, N: 3, K: 32}
    - name: rows of q6_k off the word
      where: weights == "q6_k"
      call: {M: 1, N: 3, K: 256}
    - name: subnormal scale
      where: weights == "q8_0" and not (hasGamma or hasBias or hasUp or hasResidual)
      call: {M: 1, N: 1, K: 32}
      data: {w: {fill: [64], at: {0: 0x10, 1: 0x00}}, x: [1]}
      expect: {y: [0.001953125]}
      tolerance: {relative: 0, absolute: 0}
    - name: f16 accumulator
      where: weights == "f16" and dtype == "f32" and not (hasGamma or hasBias or hasUp or hasResidual)
      call: {M: 1, N: 1, K: 70016}
      data: {w: [1], x: [1]}
      expect: {y: [70016]}
      tolerance: {relative: 0, absolute: 0}
    - name: x past f16, in one row
      where: weights == "f16" and dtype == "f32" and not (hasGamma or hasBias or hasUp or hasResidual)
      call: {M: 1, N: 1, K: 32}
      data: {w: [1], x: [1e5]}
      expect: {y: [3.2e6]}
    - name: x past f16, in many rows
      where: weights == "f16" and dtype == "f32" and not (hasGamma or hasBias or hasUp or hasResidual)
      call: {M: 64, N: 1, K: 32}
      data: {w: [1], x: [1e5]}
      expect: {y: [3.2e6]}

# The products of a Llama-3-8B layer, and its output matrix.
benchmarks:
  axes: {weights: [q4_0, q4_k]}
  flops: 2 * M * N * K * (2 if hasUp else 1)
  uncached: [w, w_up]
  cases:
    - {name: "qkv, 1 row", call: {M: 1, N: 6144, K: 4096}, axes: {hasGamma: [true]}, quick: &small {N: 8, K: 256}}
    - {name: "output, 1 row", call: {M: 1, N: 4096, K: 4096}, axes: {hasResidual: [true]}, quick: *small}
    - {name: "gate and up, 1 row", call: {M: 1, N: 14336, K: 4096}, axes: {hasGamma: [true], hasUp: [true]}, quick: *small}
    - {name: "down, 1 row", call: {M: 1, N: 4096, K: 14336}, axes: {hasResidual: [true]}, quick: *small}
