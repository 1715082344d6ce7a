name: batched_attention
summary: Attend from batches of queries to keys and values, with any mask.
description: |
  `y = softmax(cap(scale * q·kᵀ) + mask)·v`, as ONNX's Attention, with no score matrix in memory. Each of `B`
  items has `T` queries and `S` keys, in any proportion. Head `h` uses KV head `h // (heads // kvHeads)`.
  Every tensor is a view, so heads may come before tokens in memory, and k, v or the mask may be broadcast.

  With a `softCap` above 0, `cap(s)` is `softCap * tanh(s / softCap)`. A bool mask hides the keys where it is
  false. Any other is added, and hides a key only where it is minus infinity. With `causal`, query `t` also
  sees only keys 0 to `t + offset`. A query that sees no key gives zeros. A NaN or an infinity in k or v,
  even of a hidden key, may turn the result of any query of its item and KV head to NaN.

  With f16 tensors, the kernel `matrices` rounds the probabilities to f16 (`roundsToF16` in the tolerance),
  within [attention](attention.md)'s bound. `halfPrecision` allows that for f32 too, but no kernel does it.

include: attention/common.yaml

axes:
  dtype: [f32, f16]
  maskType: [none, bool, added]
derive:
  layout: '"batched"'
  hasSoftCap: true
  hasMask: maskType != "none"
  hasSinks: false
  hasSpareTiles: false
  maskElement: '"bool" if maskType == "bool" else dtype'

attributes:
  scale: {type: f32}
  softCap: {type: f32, default: 0}
  causal: {type: bool, default: false}
  offset: {type: i32, default: 0}
  halfPrecision: {type: bool, default: false}
inputs:
  q: {dtype: dtype, shape: [B, T, heads, D], view: any}
  k: {dtype: dtype, shape: [B, S, kvHeads, D], view: any}
  v: {dtype: dtype, shape: [B, S, kvHeads, Dv], view: any}
  mask: {dtype: maskElement, shape: [B, heads, T, S], view: any, if: hasMask}
outputs:
  y: {dtype: dtype, shape: [B, T, heads, Dv], view: any}

requires:
  - test: D % 8 == 0 and Dv % 8 == 0 and D > 0 and widest <= 512
    message: a head's size must be a multiple of 8 up to 512
  - test: tokens * group == 0 or (qStrides[3] == 1 and yStrides[3] == 1 and qAlignment >= 4 and yAlignment >= 4)
    message: the heads of q and y must be dense, and their offsets and other strides multiples of 4
  - test: B * S * group == 0 or (kStrides[3] == 1 and vStrides[3] == 1 and kAlignment >= 8 and vAlignment >= 8)
    message: the heads of k and v must be dense, and their offsets and other strides multiples of 8
let:
  widest: max(D, Dv)
  batches: B
  tokens: B * T
  spareTiles: 0
  group: heads // kvHeads if heads > 0 and Dv > 0 else 0
  ahead: max(-T, min(offset, S)) if causal else S
  reach: min(S, T + ahead)
  walkedQueries: tokens * heads if T * group <= 4 else 512

kernels:
  - include: [attention/layouts/batched.yaml, attention/kernels/direct.yaml]
    tunings:
      - {headSize: 64, workgroupSize: 256, depth: 1}
      - {headSize: 128, workgroupSize: 256, depth: 1}
    onRequest: [hasMask and headSize > 64]
    when: [reach <= 32768 // headSize]
  - include: [attention/layouts/batched.yaml, attention/kernels/matrices.yaml]
    # Keys and values in f32 may lie beyond f16's range.
    exclude: [dtype == "f32"]
    onRequest: [headSize > (64 if hasMask else 128)]
  - include: attention/kernels/split.yaml
    tunables:
      workgroupHeads: [1, 2, 4]
      laneHeads: [1, 2]
    tunings:
      - {headSize: 64, workgroupHeads: 1, workgroupSize: 128, depth: 1, grid: 512}
      - {headSize: 128, workgroupHeads: 1, workgroupSize: 128, depth: 1, grid: 512}
    onRequest: [hasMask and headSize < 128]
    # Every query reads all the keys again, which pays only while tiles would leave the device idle.
    when: [tokens * heads <= walkedQueries]
    params:
      sequenceTokens: T
      keys: S
      ahead: {type: i32, value: ahead}
      group: group
      valueSlices: Dv // 8
      splits: splits
    passes:
      - name: walk
        template: attention/walk
        reads: [q, k, v, mask]
        writes: [sums, statistics]
        vectorize: {q: 4, k: 4, v: 4, sums: 4, statistics: 2}
        params: {tokens: tokens, kvHeads: kvHeads, slices: D // 8, scale: scale, softCap: softCap, tokensInverse: tokensInverse}
        workgroups: [headTiles, kvHeads, splits * tokens]
      - name: merge
        template: attention/merge
        workgroupSize: 8 * mergeLanes
        reads: [sums, statistics]
        writes: [y]
        vectorize: {sums: 4, statistics: 2, y: 4}
        workgroups: ["ceilDiv(Dv // 4, mergeLanes)", heads, tokens]
  - include: [attention/layouts/batched.yaml, attention/kernels/tiled.yaml]
    tunables:
      headSize: [64, 128, 256, 512]
    tunings:
      - {headSize: 64}
      - {headSize: 512}
    onRequest: [hasMask and depth > 1]
    # The larger tiles must still be enough to fill the device.
    when: [lean or tiles * kvHeads * valueParts >= 256]

reference: batched_attention.py:reference

tests:
  calls:
    - {B: 2, T: 3, S: 75, heads: 6, kvHeads: 2, D: 24, Dv: 16, scale: 0.6}
    - {B: 2, T: 37, S: 70, heads: 2, kvHeads: 1, D: 8, Dv: 32, scale: -0.4, causal: true, offset: 33, softCap: 0.5}
    - {B: 1, T: 2, S: 150, heads: 3, kvHeads: 3, D: 104, Dv: 72, scale: 0.3, softCap: 30}
    - {B: 1, T: 3, S: 9, heads: 1, kvHeads: 1, D: 512, Dv: 264, scale: 0.05}
    - {B: 1, T: 3, S: 9, heads: 1, kvHeads: 1, D: 16, Dv: 512, scale: 1}
    # Heads before tokens, k flipped, and one v for the whole batch.
    - {B: 2, T: 5, S: 9, heads: 4, kvHeads: 2, D: 16, Dv: 8, scale: 1, qStrides: [320, 16, 80, 1],
       kStrides: [440, -24, 216, 1], kOffset: 200, vStrides: [0, 8, 88, 1], vOffset: 24}
  # A score is a sum of D terms, so its rounding error grows with D.
  tolerance: {relative: 0, absolute: 1e-3 if roundsToF16 else 3e-6 if D <= 256 else 6e-6}
  cases:
    - name: 256 queries and 77 keys
      call: {B: 1, T: 256, S: 77, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 0.35, causal: false}
    - name: no keys
      call: {B: 2, T: 2, S: 0, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 1}
      expect: {y: [0]}
    - name: queries before the first key
      call: {B: 2, T: 70, S: 5, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 1, causal: true, offset: -66}
    - name: the lowest offset
      call: {B: 1, T: 2, S: 5, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 1, causal: true, offset: -2147483648}
      expect: {y: [0]}
    - name: the highest offset
      call: {B: 1, T: 2, S: 5, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 1, causal: true, offset: 2147483647}
    - name: a bool mask that hides every key of one query
      where: maskType == "bool"
      call: &two {B: 1, T: 2, S: 2, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 1}
      data: {q: [0], v: &steps [1, 1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 3, 3, 3, 3, 3], mask: [0, 0, 1, 1]}
      expect: {y: &one_hidden [0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2, 2, 2]}
    - name: an added mask that hides every key of one query
      where: maskType == "added"
      call: *two
      data: {q: [0], v: *steps, mask: [-.inf, -.inf, 0, 0]}
      expect: {y: *one_hidden}
    - name: the lowest f32 hides a key only beside a higher one
      where: maskType == "added" and dtype == "f32"
      call: *two
      data: {v: *steps, mask: [-3.4028234e38, -3.4028234e38, -3e38, 0]}
      expect: {y: [2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3]}
    - name: the mask comes after the soft cap
      where: maskType == "added"
      call: {B: 1, T: 1, S: 2, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 1, softCap: 2}
      data: {q: [100], k: [1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1, -1], v: *steps, mask: [0, 4]}
      expect: {y: [2]}
    - name: only a late key is seen
      where: maskType == "added"
      call: {B: 1, T: 2, S: 300, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 1}
      data: {mask: {fill: [-.inf], at: {290: -50, 300: 0, 599: 1}}}
    - name: large scores
      call: {B: 1, T: 1, S: 2, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 1}
      where: maskType != "added"
      data:
        q: [100, 1, 0, 0, 0, 0, 0, 0]
        k: {fill: [0], at: {0: 200, 8: 200, 9: -1}}
    - name: several items, each with many splits
      call: {B: 3, T: 2, S: 1300, heads: 1, kvHeads: 1, D: 8, Dv: 8, scale: 3}

benchmarks:
  axes: {dtype: [f32, f16]}
  flops: 2 * B * heads * T * S * (D + Dv)
  cases:
    - name: 1500 queries and keys
      call: {B: 1, T: 1500, S: 1500, heads: 12, kvHeads: 12, D: 64, Dv: 64, scale: 0.125}
      quick: {T: 48, S: 48}
    - name: 197 queries and keys
      call: {B: 1, T: 197, S: 197, heads: 12, kvHeads: 12, D: 64, Dv: 64, scale: 0.125}
      quick: {T: 17, S: 17}
    - name: 128 queries and keys, with an added mask
      call: {B: 1, T: 128, S: 128, heads: 12, kvHeads: 12, D: 64, Dv: 64, scale: 0.125, maskStrides: [0, 0, 0, 1]}
      axes: {maskType: [added]}
      quick: {T: 16, S: 16}
    - name: one query, 1500 keys
      call: {B: 1, T: 1, S: 1500, heads: 12, kvHeads: 12, D: 64, Dv: 64, scale: 0.125}
      quick: {S: 600}
    - name: one query, 256 keys
      call: {B: 1, T: 1, S: 256, heads: 12, kvHeads: 12, D: 64, Dv: 64, scale: 0.125}
      quick: {S: 32}
    - name: one head of 512
      call: {B: 1, T: 4096, S: 4096, heads: 1, kvHeads: 1, D: 512, Dv: 512, scale: 0.044}
      quick: {T: 32, S: 32}
