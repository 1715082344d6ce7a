name: experts_up
summary: The gated first product of each token's experts, in any weight format.
description: |
  `y[t, s] = gate(x[t]·w[e]ᵀ + bias[e], x[t]·w_up[e]ᵀ + bias_up[e])`, where `e = ids[t, s] - first`, and the
  gate is [glu](glu.md)'s for that `activation`. With `gamma`, each row of x is first RMS-normalised and
  scaled by it. [route](route.md) gives the ids, and [experts_down](experts_down.md) takes y. The formats, the
  precision and `halfPrecision` are as in [matmul](matmul.md).

  A few tokens take one dispatch. Many are first sorted by expert, on the device.

  w holds the experts from `first` on. A slot with any other id reads nothing, and leaves its row of y
  alone. So experts too large for one binding can be cut into pieces: call the op for each piece of the
  weights and biases, with its `first` and the same y.

include: experts/op.yaml
axes:
  hasGamma: [false, true]
  hasBias: [false, true]
  activation: [silu, gelu_tanh, clamped_swiglu]
onRequest:
  - not hasGamma
  - >-
    [weights, hasBias, activation] not in
    [["q4_0", false, "silu"], ["q4_k", false, "silu"], ["mxfp4", true, "clamped_swiglu"]]
derive:
  dtype: '"f32"'
  normed: hasGamma
  gated: true

attributes:
  epsilon: {type: f32, default: 1e-5}
inputs:
  x: {dtype: f32, shape: [T, K]}
  ids: {dtype: i32, shape: [T, chosen]}
  w: {dtype: weights, shape: [E, N, K], packed: true}
  w_up: {dtype: weights, shape: [E, N, K], packed: true}
  bias: {dtype: f32, shape: [E, N], if: hasBias}
  bias_up: {dtype: f32, shape: [E, N], if: hasBias}
  gamma: {dtype: f32, shape: [K], if: hasGamma}
outputs:
  y: {dtype: f32, shape: [T, chosen, N]}

kernels:
  - &sorted
    name: matrices
    include: experts/matrices.yaml
    params: &params
      epsilon: {value: epsilon, if: hasGamma}
    passes:
      - name: count
        template: experts/count
        reads: [ids]
        writes: [counts]
        workgroupSize: 128
        workgroups: E if products > 0 else 0
      - name: sort
        template: experts/sort
        reads: [ids, counts]
        writes: [batches]
        workgroupSize: 128
        workgroups: E + 1 if products > 0 else 0
      - name: round
        if: rounds
        template: experts/up
        derive: {stage: '"round"'}
        reads: [x, gamma, batches]
        writes: [rounded]
        vectorize: {x: vector, gamma: vector, rounded: 4}
        workgroupSize: 256
        workgroups: products * M if N > 0 else 0
      - name: multiply
        template: experts/up
        derive: {stage: '"matrices" if rounds else "tiled"'}
        reads: [x, w, w_up, bias, bias_up, gamma, batches, rounded]
        writes: [y]
        vectorize: {x: vector, gamma: vector, w: weightVector, w_up: weightVector, rounded: 4}
        workgroupSize: invocations
        workgroups: tiles
  - name: matvec
    include: experts/matvec.yaml
    tunables: {lanes: [32]}
    let: {products: slots}
    template: experts/up
    reads: ["*"]
    writes: [y]
    vectorize: {x: vector, gamma: vector, w: weightVector, w_up: weightVector}
    params: *params
  - {<<: *sorted, name: tiled, include: experts/tiled.yaml}

reference: experts.py:up

tests:
  inputs: experts.py:inputs
  calls:
    - {T: 2, chosen: 2, E: 3, N: 5, K: 256}
    - {T: 37, chosen: 3, E: 2, N: 35, K: 256, first: 3, epsilon: 0.1}
    - {T: 1, chosen: 2, E: 2, N: 9, K: 1280}
  tolerance: {relative: 4e-3 if rounds else 4e-6, absolute: 8e-3 if rounds else 1e-5 + 2e-7 * K ** 0.5}
  cases:
    - name: every token picks one expert
      where: weights == "q4_0"
      call: {T: 131, chosen: 1, E: 4, N: 3, K: 32}
      data: {ids: [2]}
    - name: ids before, in and after a piece, and out of range
      where: weights == "q4_0"
      call: {T: 3, chosen: 3, E: 2, N: 3, K: 32, first: 4}
      data: {ids: [3, 4, 5, 6, -1, 5, 2147483647, -2147483648, 0]}
    - name: more experts and slots than invocations
      where: weights == "q4_0"
      call: {T: 150, chosen: 7, E: 131, N: 1, K: 32}
      data: {ids: [130, 0, 129, 64, 130]}
    - name: experts that start in the middle of a word
      where: weights in ["q4_0", "mxfp4"]
      call: {T: 2, chosen: 3, E: 4, N: 3, K: 96}
    - name: ragged rows of floats
      where: weights == "f16"
      call: {T: 3, chosen: 2, E: 3, N: 5, K: 33}
    - name: sums past the gate's limits
      where: weights == "mxfp4" and hasBias
      call: {T: 1, chosen: 1, E: 1, N: 4, K: 32}
      data: {x: [0], bias: [100, 1, 1, -100], bias_up: [0, 100, -100, 1]}
    - name: squares past f32, and under it
      where: weights == "q4_0" and hasGamma
      call: {T: 3, chosen: 2, E: 3, N: 5, K: 32, epsilon: 0}
      data: {x: {fill: [0], at: {0: 2e19, 1: -2e19, 32: 3e-23, 33: 4e-23, 64: 1}}}
    - name: NaN stays in its token
      where: weights == "q4_0"
      call: {T: 3, chosen: 2, E: 2, N: 2, K: 32}
      data: {x: {fill: [0.5], at: {40: .nan}}}

# A layer of Qwen3-30B-A3B, and one of gpt-oss-20B. The bytes are those of the chosen experts.
benchmarks:
  axes: {weights: [q4_0, q4_k], hasGamma: [true]}
  flops: 4 * T * chosen * N * K
  uncached: [w, w_up]
  cases:
    - name: 8 of 128, 1 token
      call: {T: 1, chosen: 8, E: 128, N: 768, K: 2048}
      bytes: 2 * chosen * N * K * 18 // 32
      quick: &small {T: 1, E: 8, N: 8, K: 256}
    - {name: "8 of 128, 32 tokens", call: {T: 32, chosen: 8, E: 128, N: 768, K: 2048, halfPrecision: true}, quick: *small}
    - {name: "8 of 128, 512 tokens", call: &prefill {T: 512, chosen: 8, E: 128, N: 768, K: 2048, halfPrecision: true}, quick: *small}
    - {name: "one of 128, 512 tokens", call: *prefill, data: {ids: [5]}, quick: *small}
    - name: 4 of 32, 1 token
      call: {T: 1, chosen: 4, E: 32, N: 2880, K: 2880}
      axes: &oss {weights: [mxfp4], hasBias: [true], activation: [clamped_swiglu]}
      bytes: 2 * chosen * N * K * 17 // 32
      quick: *small
    - {name: "4 of 32, 512 tokens", call: {T: 512, chosen: 4, E: 32, N: 2880, K: 2880, halfPrecision: true}, axes: *oss, quick: *small}
