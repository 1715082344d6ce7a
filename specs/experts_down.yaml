name: experts_down
summary: The second product of each token's experts, in any weight format, and their weighted sum.
description: |
  `y[t] = residual[t] + Σ scores[t, s] * (x[t, s]·w[e]ᵀ + bias[e])`, over the token's slots `s`, where
  `e = ids[t, s] - first`. [experts_up](experts_up.md) gives x, and [route](route.md) the ids and scores. The
  sum has a fixed order, so every run gives the same bits. The formats, the precision and `halfPrecision` are
  as in [matmul](matmul.md).

  A few tokens take one dispatch. Many are first sorted by expert, on the device, and need scratch for a
  row of N floats in each slot.

  w holds the experts from `first` on. A slot with any other id adds nothing, whatever its x and its score
  are, so long as the weights are finite. So experts too large for one binding can be cut into pieces: call
  the op for each piece of w and `bias`, with its `first`, and with the y of the call before as `residual`.

include: experts/op.yaml
axes:
  hasBias: [false, true]
  hasResidual: [false, true]
onRequest:
  - not hasResidual
  - weights not in (["mxfp4"] if hasBias else ["q4_0", "q4_k", "q6_k"])
derive:
  dtype: '"f32"'
  joinsRows: true

inputs:
  x: {dtype: f32, shape: [T, chosen, K]}
  ids: {dtype: i32, shape: [T, chosen]}
  scores: {dtype: f32, shape: [T, chosen]}
  w: {dtype: weights, shape: [E, N, K], packed: true}
  bias: {dtype: f32, shape: [E, N], if: hasBias}
  residual: {dtype: f32, shape: [T, N], if: hasResidual}
outputs:
  y: {dtype: f32, shape: [T, N]}

kernels:
  - &sorted
    name: matrices
    include: experts/matrices.yaml
    scratch:
      unweighted: {dtype: f32, shape: [slots, N]}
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
        template: experts/down_sorted
        derive: {stage: '"round"'}
        reads: [x, batches]
        writes: [rounded]
        vectorize: {x: vector, rounded: 4}
        workgroupSize: 256
        workgroups: products * M if N > 0 else 0
      - name: multiply
        template: experts/down_sorted
        derive: {stage: '"matrices" if rounds else "tiled"'}
        reads: [x, w, batches, rounded]
        writes: [unweighted]
        vectorize: {x: vector, w: weightVector, rounded: 4}
        workgroupSize: invocations
        workgroups: tiles
      - name: sum
        template: experts/down_sum
        reads: [unweighted, ids, scores, bias, residual]
        writes: [y]
        params: {results: T * N}
        workgroupSize: 128
        workgroups: ceilDiv(T * N, 128)
  - name: matvec
    include: experts/matvec.yaml
    tunables: {lanes: [64]}
    let: {products: T}
    requires:
      - chosen * K <= 2 ** 21
    template: experts/down_joined
    reads: ["*"]
    writes: [y]
    vectorize: {x: vector, w: weightVector}
    params:
      K: chosen * K
      slices: chosen * K // sliceValues
      slotSlices: K // sliceValues
      overSlotSlices: {type: f32, value: "sliceValues / max(1, K)"}
  - {<<: *sorted, name: tiled, include: experts/tiled.yaml}

reference: experts.py:down

tests:
  inputs: experts.py:inputs
  calls:
    - {T: 2, chosen: 2, E: 3, N: 5, K: 256}
    - {T: 37, chosen: 3, E: 2, N: 67, K: 256, first: 3}
    - {T: 1, chosen: 5, E: 6, N: 9, K: 768}
  random:
    scores: {low: 0, high: 1}
  tolerance: {relative: 2e-3 if rounds else 2e-6, absolute: (4e-3 if rounds else 5e-6 + 1e-7 * K ** 0.5) * (1 + chosen) ** 0.5}
  cases:
    - name: every token picks one expert
      where: weights == "q4_0"
      call: {T: 131, chosen: 1, E: 4, N: 3, K: 32}
      data: {ids: [2]}
    - name: ids before, in and after a piece, and out of range
      where: weights in ["q4_0", "mxfp4"]
      call: {T: 3, chosen: 3, E: 2, N: 3, K: 32, first: 4}
      data:
        ids: [3, 4, 5, 6, -1, 5, 2147483647, -2147483648, 0]
        x: {fill: [0.5, -1, 0.25], at: {0: .nan, 130: .inf}}
        scores: [1, 0.5, 0.25, .nan]
    - name: experts that start in the middle of a word
      where: weights in ["q4_0", "mxfp4"]
      call: {T: 2, chosen: 3, E: 4, N: 3, K: 96}
    - name: ragged rows of floats
      where: weights == "f16"
      call: {T: 3, chosen: 2, E: 3, N: 5, K: 33}
    - name: each bias is weighed
      where: weights == "mxfp4" and hasBias and hasResidual
      call: {T: 1, chosen: 2, E: 3, N: 1, K: 32}
      data: {x: [0], ids: [2, 0], scores: [0.75, 0.25], bias: [4, 1000, 40], residual: [100]}
      expect: {y: [131]}
    - name: NaN stays in its token
      where: weights == "q4_0"
      call: {T: 3, chosen: 2, E: 2, N: 2, K: 32}
      data: {x: {fill: [0.5], at: {70: .nan}}}

# A layer of Qwen3-30B-A3B, and one of gpt-oss-20B. The bytes are those of the chosen experts.
benchmarks:
  axes: {weights: [q4_0, q4_k], hasResidual: [true]}
  flops: 2 * T * chosen * N * K
  uncached: [w]
  cases:
    - name: 8 of 128, 1 token
      call: {T: 1, chosen: 8, E: 128, N: 2048, K: 768}
      bytes: chosen * N * K * 18 // 32
      quick: &small {T: 1, E: 8, N: 8, K: 256}
    - {name: "8 of 128, 32 tokens", call: {T: 32, chosen: 8, E: 128, N: 2048, K: 768, halfPrecision: true}, quick: *small}
    - {name: "8 of 128, 512 tokens", call: &prefill {T: 512, chosen: 8, E: 128, N: 2048, K: 768, halfPrecision: true}, quick: *small}
    - {name: "one of 128, 512 tokens", call: *prefill, data: {ids: [5]}, quick: *small}
    - name: 4 of 32, 1 token
      call: {T: 1, chosen: 4, E: 32, N: 2880, K: 2880}
      axes: &oss {weights: [mxfp4], hasBias: [true]}
      bytes: chosen * N * K * 17 // 32
      quick: *small
    - {name: "4 of 32, 512 tokens", call: {T: 512, chosen: 4, E: 32, N: 2880, K: 2880, halfPrecision: true}, axes: *oss, quick: *small}
