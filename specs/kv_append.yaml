name: kv_append
summary: Rotate new tokens' queries and keys, and store their keys and values in the caches.
description: |
  Of the `T` new tokens, token `t` is at position `start + t`. The first `R` of the `D` values of
  each head of its q and k are rotated, as [rotary_embedding](rotary_embedding.md) does. `cos_sin`
  has a row for each of `P` positions: `R / 2` cosines, then `R / 2` sines.

  y is the rotated q. The rotated k and the unchanged v are stored in the caches at the token's
  position, and the rest of the caches is left alone. For a position outside the caches or
  `cos_sin`, nothing is stored, and that token's y is NaN.

  `start` is a tensor, so one recorded call serves every step. q, k and v may be three views of
  one buffer, as a fused projection leaves them.

axes:
  dtype: [f32, f16]
  interleaved: [false, true]

inputs:
  q: {dtype: dtype, shape: [T, heads, D], view: true}
  k: {dtype: dtype, shape: [T, kvHeads, D], view: true}
  v: {dtype: dtype, shape: [T, kvHeads, D], view: true}
  cos_sin: {dtype: f32, shape: [P, R]}
  start: {dtype: i32, shape: [1]}
  k_cache: &cache {dtype: f16, shape: [capacity, kvHeads, D], packed: true}
  v_cache: *cache
outputs:
  y: {dtype: dtype, shape: [T, heads, D], view: true}
  k_cache: *cache
  v_cache: *cache

tunables:
  vector: [4, 1]
  workgroupSize: [256, 128]
tunings:
  - {vector: 4, workgroupSize: 256}
  - {vector: 1, workgroupSize: 128}
derive:
  # What an invocation writes: at least one word of a cache.
  unitSize: max(2, vector)
requires:
  - {test: D % 2 == 0, message: a head's size must be even}
  - {test: R % 2 == 0 and R <= D, message: a row of cos_sin must be pairs that fit in a head}
  - D % vector == 0 and R % (2 * vector) == 0
let:
  units: T * (heads + 2 * kvHeads) * D // unitSize

template: kv_append
translate: true
guardDivision: false
reads: [q, k, v, cos_sin, start]
writes: [y, k_cache, v_cache]
vectorize:
  q: vector
  k: vector
  v: vector
  y: vector
  cos_sin: min(2, vector) if interleaved else vector
  k_cache: unitSize // 2
  v_cache: unitSize // 2
params:
  units: units
  heads: heads
  kvHeads: kvHeads
  headChunks: D // vector
  rowUnits: kvHeads * D // unitSize
  pairChunks: R // 2 // vector
  positions: min(P, capacity)
workgroups: ceilDiv(units, workgroupSize)

reference: kv_append.py:reference

tests:
  calls:
    - {T: 5, heads: 3, kvHeads: 2, D: 16, P: 14, R: 8, capacity: 12}
    - {T: 1, heads: 9, kvHeads: 3, D: 64, P: 8, R: 64, capacity: 9}
    - {T: 3, heads: 2, kvHeads: 1, D: 10, P: 9, R: 6, capacity: 9}
  random:
    start: {low: 0, high: "max(0, min(P, capacity) - T)"}
  tolerance: {relative: 0, absolute: 3e-7}
  cases:
    - name: a quarter turn, and the rest copied
      where: not interleaved
      call: &turn {T: 1, heads: 1, kvHeads: 1, D: 12, P: 1, R: 8, capacity: 1}
      data: &counting
        q: &twelve [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
        k: *twelve
        v: *twelve
        cos_sin: [0, 0, 0, 0, 1, 1, 1, 1]
      expect:
        y: &turned [-5, -6, -7, -8, 1, 2, 3, 4, 9, 10, 11, 12]
        k_cache: *turned
        v_cache: *twelve
    - name: a quarter turn, interleaved
      where: interleaved
      call: *turn
      data: *counting
      expect:
        y: &interleaved [-2, 1, -4, 3, -6, 5, -8, 7, 9, 10, 11, 12]
        k_cache: *interleaved
        v_cache: *twelve
    - name: tokens that run past the caches
      call: {T: 4, heads: 2, kvHeads: 1, D: 8, P: 9, R: 8, capacity: 5}
      data: {start: [3]}
    - name: tokens that run past the table
      call: {T: 4, heads: 2, kvHeads: 1, D: 8, P: 5, R: 8, capacity: 9}
      data: {start: [3]}
    - name: a negative start
      call: {T: 4, heads: 2, kvHeads: 1, D: 8, P: 5, R: 8, capacity: 5}
      data: {start: [-2]}
    - name: the largest start
      call: {T: 4, heads: 2, kvHeads: 1, D: 8, P: 5, R: 8, capacity: 5}
      data: {start: [2147483647]}
      expect: {y: [.nan]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - name: one token
      call: {T: 1, heads: 32, kvHeads: 8, D: 128, P: 512, R: 128, capacity: 512}
      bytes: &traffic T * ((8 if dtype == "f32" else 4) * (heads + kvHeads) * D + 4 * kvHeads * D + 4 * R)
    - name: 8192 tokens
      call: {T: 8192, heads: 32, kvHeads: 8, D: 128, P: 8192, R: 128, capacity: 8192}
      bytes: *traffic
      quick: {T: 16, P: 16, capacity: 16}
