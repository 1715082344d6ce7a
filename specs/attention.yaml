name: attention
summary: Attend from new tokens to the keys and values in a cache.
description: |
  `y = softmax(scale * q·kᵀ)·v`, with no score matrix in memory. `T` is the number of new tokens,
  `D` the size of a head, and `capacity` the number of tokens that the caches have room for. The new
  tokens are at positions `start` to `start + T - 1`, and [kv_append](kv_append.md) has already
  stored their keys and values. `start` is a tensor, so one recorded call serves every step.

  Head `h` uses KV head `h // (heads // kvHeads)`. Query `t` sees keys 0 to `start + t` or, without
  `causal`, 0 to `start + T - 1`. A `window` above 0 hides the keys before `start + t - window + 1`.

  The caches are never read from position `start + T` on. A NaN or an infinity before that position
  may turn the result of any query of its KV head to NaN. If `start` is negative, or `start + T` is
  more than `capacity`, all of y is NaN.

  A call that says `halfPrecision`, or has f16 activations, allows q and the probabilities to be rounded
  to f16, which the kernel `matrices` does (`roundsToF16` in the tolerance). q may still have any size.
  A score then moves by at most `d = abs(scale) * sum((abs(q) / 2^11 + max(abs(q)) / 2^19) * abs(k))`, over
  the head, and y by at most `(exp(2 * d) - 1 + 2^-10) * max(abs(v))`. So the error grows with the scores:
  the tolerance below is for q, k and v within ±1. The offsets and strides of views must be multiples of 4.

include: attention/common.yaml

axes:
  dtype: [f32, f16]
  causal: [true, false]
onRequest:
  - dtype == "f16"
derive: {layout: '"contiguous"', hasSoftCap: false, hasMask: false, hasSinks: false, hasSpareTiles: false}

attributes:
  scale: {type: f32}
  window: {type: u32, default: 0}
  halfPrecision: {type: bool, default: false}
inputs:
  q: {dtype: dtype, shape: [T, heads, D], view: true}
  k_cache: {dtype: f16, shape: [capacity, kvHeads, D], packed: true}
  v_cache: {dtype: f16, shape: [capacity, kvHeads, D], packed: true}
  start: {dtype: i32, shape: [1]}
outputs:
  y: {dtype: dtype, shape: [T, heads, D], view: true}

requires:
  - {test: D % 8 == 0 and D <= 256, message: a head's size must be a multiple of 8 up to 256}
let:
  Dv: D
  widest: D
  batches: 1
  tokens: T
  spareTiles: 0
  group: heads // kvHeads if heads > 0 and D > 0 else 0
  reach: min(capacity, window + (0 if causal else T)) if window > 0 else capacity
  walkedQueries: 512

kernels:
  - include: [attention/layouts/contiguous.yaml, attention/kernels/direct.yaml]
    tunings:
      - {workgroupSize: 256}
  - include: [attention/layouts/contiguous.yaml, attention/kernels/matrices.yaml]
  - include: attention/kernels/split.yaml
    tunings:
      - {headSize: 64, workgroupHeads: 4, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 512}
      - {headSize: 128, workgroupHeads: 4, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 512}
      - {headSize: 128, workgroupHeads: 8, laneHeads: 4, workgroupSize: 128, depth: 1, grid: 384}
      - {headSize: 256, workgroupHeads: 4, laneHeads: 4, workgroupSize: 128, depth: 1, grid: 384}
      - {headSize: 256, workgroupHeads: 2, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 384}
    when:
      - group <= workgroupHeads or workgroupHeads == 8 or headSize != 128
    params:
      tokens: T
      capacity: capacity
      ahead: 0 if causal else T
      window: window if window > 0 else capacity
    passes:
      - name: walk
        template: attention/walk
        reads: [q, k_cache, v_cache, start]
        writes: [sums, statistics]
        vectorize: {q: 4, k_cache: 4, v_cache: 4, sums: 4, statistics: 2}
        params: {kvHeads: kvHeads, group: group, slices: D // 8, scale: scale, tokensInverse: tokensInverse, splits: splits}
        workgroups: [headTiles, kvHeads, splits * tokens]
      - name: merge
        template: attention/merge
        workgroupSize: 8 * mergeLanes
        reads: [sums, statistics, start]
        writes: [y]
        vectorize: {sums: 4, statistics: 2, y: 4}
        params: {slices: D // 8, splits: splits}
        workgroups: ["ceilDiv(Dv // 4, mergeLanes)", heads, tokens]
  - include: [attention/layouts/contiguous.yaml, attention/kernels/tiled.yaml]

reference: attention.py:reference

tests:
  inputs: attention.py:inputs
  calls:
    - {T: 3, heads: 6, kvHeads: 2, D: 24, capacity: 75, scale: 0.6}
    - {T: 37, heads: 4, kvHeads: 1, D: 32, capacity: 170, scale: -0.4, window: 70}
    - {T: 2, heads: 9, kvHeads: 1, D: 104, capacity: 300, scale: 0.3}
    - {T: 70, heads: 2, kvHeads: 2, D: 8, capacity: 70, scale: 2, window: 1}
  tolerance: {relative: 0, absolute: 1e-3 if roundsToF16 else 3e-6}
  cases:
    - name: a stale cache, full of NaN
      call: {T: 2, heads: 1, kvHeads: 1, D: 8, capacity: 40, scale: 1}
      data: {start: [1], q: [0]}
    - name: empty splits
      call: {T: 1, heads: 2, kvHeads: 1, D: 8, capacity: 32768, scale: 1}
      data:
        start: [0]
        v_cache: {fill: [.nan], at: {0: 1, 1: 2, 2: 3, 3: 4, 4: 5, 5: 6, 6: 7, 7: 8}}
      expect: {y: [1, 2, 3, 4, 5, 6, 7, 8]}
    - name: large scores
      call: {T: 1, heads: 1, kvHeads: 1, D: 8, capacity: 2, scale: 1}
      data:
        start: [1]
        q: [100, 1, 0, 0, 0, 0, 0, 0]
        k_cache: {fill: [0], at: {0: 200, 8: 200, 9: -1}}
        v_cache: [1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
      expect: {y: [0.7311]}
    - name: head groups
      call: {T: 1, heads: 6, kvHeads: 2, D: 8, capacity: 5, scale: 1}
      data: {start: [4], v_cache: [1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2]}
      expect:
        y: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
            2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]
    - name: a window
      call: {T: 1, heads: 1, kvHeads: 1, D: 8, capacity: 10, scale: 1, window: 4}
      data:
        start: [9]
        q: [0]
        v_cache: {fill: [0], at: {8: 1, 16: 2, 24: 3, 32: 4, 40: 5, 48: 6, 56: 7, 64: 8, 72: 9}}
      expect: {y: [7.5, 0, 0, 0, 0, 0, 0, 0]}
    - name: scores that rise late, and by little or much
      call: {T: 2, heads: 2, kvHeads: 1, D: 8, capacity: 400, scale: 1}
      data:
        start: [398]
        q: [1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]
        k_cache: {fill: [0], at: {800: 5, 1600: 7, 2400: 9, 2001: 300, 3001: 301}}
    - name: scores far below zero
      call: {T: 2, heads: 1, kvHeads: 1, D: 8, capacity: 70, scale: 1}
      data: {start: [68], q: [1024], k_cache: [-60000]}
    - name: q past f16, beside an ordinary row
      where: dtype == "f32"
      call: {T: 3, heads: 1, kvHeads: 1, D: 8, capacity: 40, scale: 1}
      data: {q: {fill: [0.5], at: {0: 1e5, 17: -1e30}}}
    - name: q under f16, with a scale to match
      where: dtype == "f32"
      call: {T: 2, heads: 1, kvHeads: 1, D: 8, capacity: 40, scale: 1e10}
      data: {q: [1e-10, -2e-10, 3e-11]}
    - name: a scale of zero
      call: {T: 3, heads: 1, kvHeads: 1, D: 8, capacity: 9, scale: 0}
    - name: more tiles than splits
      call: {T: 1, heads: 1, kvHeads: 1, D: 8, capacity: 9000, scale: 3}
    - name: several tokens, each with many splits
      call: {T: 7, heads: 1, kvHeads: 1, D: 8, capacity: 1300, scale: 3}
    - name: a negative start
      call: {T: 2, heads: 2, kvHeads: 1, D: 8, capacity: 9, scale: 1}
      data: {start: [-1]}
      expect: {y: [.nan]}
    - name: one token past the capacity
      call: {T: 2, heads: 2, kvHeads: 1, D: 8, capacity: 9, scale: 1}
      data: {start: [8]}
      expect: {y: [.nan]}
    - name: the largest start
      call: {T: 2, heads: 2, kvHeads: 1, D: 8, capacity: 9, scale: 1}
      data: {start: [2147483647]}
      expect: {y: [.nan]}

benchmarks:
  uncached: [k_cache, v_cache]
  cases:
    - name: one query, 32768 keys
      call: {T: 1, heads: 32, kvHeads: 8, D: 128, capacity: 32768, scale: 0.088}
      quick: {capacity: 1024}
    # benchmarks/attention.py has a capacity of 32768 here. `bench` keeps the caches out of L2 by
    # copying them many times, and has no room to do that with such large ones.
    - name: one query, 256 keys of 2048
      call: {T: 1, heads: 32, kvHeads: 8, D: 128, capacity: 2048, scale: 0.088}
      data: {start: [255]}
      bytes: 4 * 256 * kvHeads * D
    - name: one query, 256 keys
      call: {T: 1, heads: 32, kvHeads: 8, D: 128, capacity: 256, scale: 0.088}
    - name: 2048 queries
      call: {T: 2048, heads: 32, kvHeads: 8, D: 128, capacity: 2048, scale: 0.088, halfPrecision: true}
      data: {start: [0]}
      flops: 2 * T * T * heads * D
      quick: {T: 48, capacity: 48}
