name: matmul
summary: Multiply by a matrix in any weight format, with a transformer's norm, bias, activation, gate and residual.
description: |
  `y = x·wᵀ + bias + residual`, or `y = activation(x·wᵀ + bias)`, or with `w_up`
  `y = silu(x·wᵀ) * (x·w_upᵀ)`, where an `activation` of `gelu_tanh` takes the place of silu. With `gamma`, each row
  of x is first RMS-normalised and scaled by it. w and `w_up` are in one of the
  [weight formats](../weights.md). K is any size for f32, f16 and bf16. The other formats need whole
  blocks, and a view of x whose offset and stride are multiples of 4.

  Sums are f32, and with f32 activations so is every product. A call that says `halfPrecision`, or has
  f16 activations, allows x and w to be rounded to f16, which matrix units need. Each product is then
  within 2^-9 of itself, or of its block's largest weight times x. Such a call may get the kernel
  `matrices` (`rounds` in the tolerance). [The product skeleton](../products.md#the-kernels) says which
  kernel serves which call.

  Neither x nor w need be within f16's range, and with `gamma` x may be any finite row. Weights past
  65,504 on matrix units, and rows whose squares leave f32's range, are right but far slower.
  Where x or w holds an infinity, a result that would be infinite may be NaN.

include: gemm/op.yaml
axes:
  dtype: [f32, f16]
  hasGamma: [false, true]
  hasBias: [false, true]
  hasUp: [false, true]
  hasResidual: [false, true]
  activation: [none, relu, gelu, gelu_tanh]
exclude:
  - hasUp and (hasBias or hasResidual)
  - activation not in ["none", "gelu_tanh"] if hasUp else activation != "none" and (hasGamma or hasResidual)
onRequest:
  - dtype == "f16"
  - hasResidual and (hasGamma or hasBias)
  - hasUp and not hasGamma
  - uncommon and not plain
  - activation != "none" and not (activation == "gelu" and hasBias and weights == "f32")

derive:
  normed: hasGamma
  gated: hasUp
  plain: not (hasGamma or hasBias or hasUp or hasResidual) and activation == "none"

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

guardDivision: false
kernels:
  - include: gemm/kernels.yaml
    template: matmul
    reads: [x, w, gamma, bias, w_up, residual]
    writes: [y]
    vectorize: {x: vector, gamma: vector, w: weightVector, w_up: weightVector}
    params:
      epsilon: {value: epsilon, if: hasGamma}

reference: weights.py:matmul

tests:
  inputs: weights.py:matmul_inputs
  calls:
    - {M: 3, N: 5, K: 256}
    - {M: 2, N: 37, K: 4352, epsilon: 0.1}
  tolerance: {relative: 2e-3 if rounds else 2e-6, absolute: 4e-3 if rounds else 5e-6 + 1e-7 * K ** 0.5}
  cases:
    - name: nibble order
      where: weights == "q4_0" and plain
      call: {M: 1, N: 1, K: 32}
      data:
        w: {fill: [0x9F], at: {0: 0x00, 1: 0x38}}
        x: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
      expect: {y: [56]}
    - name: rows that start in the middle of a word
      where: weights in ["q4_0", "q5_0", "q8_0", "iq4_nl", "mxfp4"]
      call: {M: 1, N: 5, K: 32}
    - name: rows of large blocks that start in the middle of a word
      where: weights in ["q3_k", "q6_k"]
      call: {M: 1, N: 3, K: 256}
    - name: subnormal scale
      where: weights == "q8_0" and plain
      call: {M: 1, N: 1, K: 32}
      data: {w: {fill: [64], at: {0: 0x10, 1: 0x00}}, x: [1]}
      expect: {y: [0.001953125]}
      tolerance: {relative: 0, absolute: 0}
    - name: f16 accumulator
      where: weights == "f16" and dtype == "f32" and plain
      call: {M: 1, N: 1, K: 70016}
      data: {w: [1], x: [1]}
      expect: {y: [70016]}
      tolerance: {relative: 0, absolute: 0}
    - name: x past f16, in one row
      where: weights == "f16" and dtype == "f32" and plain
      call: {M: 1, N: 1, K: 32}
      data: {w: [1], x: [1e5]}
      expect: {y: [3.2e6]}
      tolerance: {relative: 1e-3 if rounds else 0, absolute: 0}
    - name: x past f16, in many rows
      where: weights == "f16" and dtype == "f32" and plain
      call: {M: 64, N: 1, K: 32}
      data: {w: [1], x: [1e5]}
      expect: {y: [3.2e6]}
      tolerance: {relative: 1e-3 if rounds else 0, absolute: 0}
    - name: rows of x far apart in size
      where: weights == "f16" and dtype == "f32" and plain
      call: {M: 4, N: 1, K: 8}
      data: {w: [1], x: {fill: [0], at: {0: 1e30, 9: -3, 18: 1e-30}}}
      expect: {y: [1e30, -3, 1e-30, 0]}
      tolerance: {relative: 1e-3 if rounds else 0, absolute: 0}
    - name: f32 activations keep their digits in many rows
      where: weights == "f16" and dtype == "f32" and plain and not rounds
      call: {M: 17, N: 1, K: 8}
      data: {x: [1000.2, 1000, 0, 0, 0, 0, 0, 0], w: [1, -1, 0, 0, 0, 0, 0, 0]}
      expect: {y: [0.2]}
    - name: weights past f16
      where: weights == "q8_0" and dtype == "f32" and plain
      call: {M: 17, N: 1, K: 32}
      data: {w: {fill: [100], at: {0: 0xD0, 1: 0x63}}, x: [1]}
      expect: {y: [3.2e6]}
    - name: squares past f32, and under it
      where: hasGamma and dtype == "f32"
      call: {M: 4, N: 5, K: 256, epsilon: 0}
      data: {x: {fill: [0], at: {0: 2e19, 1: -2e19, 2: 1e19, 256: 3e38, 511: -3e38, 600: 3e-23, 601: 4e-23, 800: 1}}}
    - name: NaN stays in its row
      where: weights == "q8_0" and plain
      call: {M: 3, N: 2, K: 32}
      data: {x: {fill: [0.5], at: {40: .nan}}}
    - name: ragged tiles of floats
      where: not quantized
      call: {M: 65, N: 129, K: 33}
    - name: ragged tiles of whole slices
      where: not quantized
      call: {M: 65, N: 129, K: 136}
    - name: ragged tiles of blocks
      where: weights in ["q4_0", "q5_0", "q8_0", "mxfp4"]
      call: {M: 257, N: 129, K: 160}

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
    - name: vocabulary, 1 row
      call: {M: 1, N: 128256, K: 4096}
      axes: {hasGamma: [true], weights: [f16, bf16, q4_0, q5_0, q8_0, q4_k, q5_k, q6_k]}
      quick: *small
    - name: vocabulary without a norm, 1 row
      call: {M: 1, N: 128256, K: 4096}
      axes: {weights: [q4_1, q5_1, q2_k, q3_k, iq4_nl, iq4_xs, mxfp4, nvfp4]}
      quick: *small
    - {name: "28672 columns, 1 row", call: {M: 1, N: 28672, K: 4096}, axes: {weights: [q4_0]}, quick: *small}
    - {name: "28672 columns, 8 rows", call: {M: 8, N: 28672, K: 4096}, axes: {weights: [q4_0]}, quick: *small}
    - {name: "qkv, 512 rows", call: {M: 512, N: 6144, K: 4096, halfPrecision: true}, axes: {hasGamma: [true], weights: &prefill [f16, q4_0, q8_0, q4_k]}, quick: &few {M: 1, N: 8, K: 256}}
    - {name: "output, 512 rows", call: {M: 512, N: 4096, K: 4096, halfPrecision: true}, axes: {hasResidual: [true], weights: *prefill}, quick: *few}
    - {name: "gate and up, 512 rows", call: {M: 512, N: 14336, K: 4096, halfPrecision: true}, axes: {hasGamma: [true], hasUp: [true], weights: *prefill}, quick: *few}
    - {name: "down, 512 rows", call: {M: 512, N: 4096, K: 14336, halfPrecision: true}, axes: {hasResidual: [true], weights: *prefill}, quick: *few}
