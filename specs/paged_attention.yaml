name: paged_attention
summary: Attend from the new tokens of several sequences to their keys and values in a paged cache.
description: |
  Causal [attention](attention.md) for sequences that differ in length and in new tokens. q has the new tokens
  of each sequence in turn, and [paged_kv_append](paged_kv_append.md) has already stored their keys and values.
  All that changes between steps is in three tensors, so one recorded call serves every step:

  | Tensor | For sequence `s` |
  | --- | --- |
  | `token_ends` | Its tokens are those of q from `token_ends[s - 1]`, or 0, up to `token_ends[s]`. It may have none. The ends must not fall. |
  | `lengths` | The number of its keys. Its new tokens are the last of them. |
  | `page_table` | Position `p` is row `p % pageSize` of the page `page_table[s, p // pageSize]`. Sequences may share pages. |

  A query sees the keys up to its own or, with a `window` above 0, that many of them. With a `softCap` above 0,
  a score `x` becomes `softCap * tanh(x / softCap)`. `sinks[h]` is one more score in each softmax of head `h`. It is
  neither scaled nor capped, and its value is zero.

  A key that no query sees is never read, nor is its entry of the table. A page out of range is read as the last
  page. y is zero for the tokens after the last sequence, which may pad a call, and for a sequence whose length is
  less than its new tokens or more than its row of the table holds.

  The kernel is chosen by the shapes alone, so cut `page_table` to the longest context that a call must serve.
  Views, `halfPrecision` and NaN are as in [attention](attention.md). With sinks and heads above 64, the default
  pack has only `tiled`.

include: attention/common.yaml

axes:
  dtype: [f32, f16]
  hasSinks: [false, true]
onRequest:
  - dtype == "f16"
derive: {layout: '"paged"', hasSoftCap: true, hasMask: false, ragged: true}

attributes:
  scale: {type: f32}
  softCap: {type: f32, default: 0}
  window: {type: u32, default: 0}
  halfPrecision: {type: bool, default: false}
inputs:
  q: {dtype: dtype, shape: [T, heads, D], view: true}
  k_cache: {dtype: f16, shape: [pages, pageSize, kvHeads, D], packed: true}
  v_cache: {dtype: f16, shape: [pages, pageSize, kvHeads, D], packed: true}
  page_table: {dtype: i32, shape: [sequences, tablePages]}
  token_ends: {dtype: i32, shape: [sequences]}
  lengths: {dtype: i32, shape: [sequences]}
  sinks: {dtype: f32, shape: [heads], if: hasSinks}
outputs:
  y: {dtype: dtype, shape: [T, heads, D], view: true}

requires:
  - {test: D % 8 == 0 and D <= 256, message: a head's size must be a multiple of 8 up to 256}
  - {test: pageSize > 0 and 2 ** 30 % pageSize == 0, message: a page's size must be a power of two}
  - {test: tablePages * pageSize < 2 ** 31, message: a row of the table must hold fewer than 2^31 keys}
  - {test: sequences > 0 or T == 0, message: tokens need a sequence}
let:
  Dv: D
  widest: D
  batches: 1
  tokens: T
  group: heads // kvHeads if heads > 0 and D > 0 else 0
  spareTiles: sequences if T * group > 0 else 0
  capacity: tablePages * pageSize if pages > 0 else 0
  reach: min(capacity, window) if window > 0 else capacity
  walkedQueries: T * heads if T <= 2 * sequences else 512

kernels:
  - include: [attention/layouts/paged.yaml, attention/kernels/direct.yaml]
    tunings:
      - {headSize: 64, workgroupSize: 256, depth: 2}
      - {headSize: 128, workgroupSize: 256, depth: 2}
    onRequest: &small_sinks [hasSinks and headSize > 64]
  - include: [attention/layouts/paged.yaml, attention/kernels/matrices.yaml]
    onRequest: *small_sinks
  - include: attention/kernels/split.yaml
    tunings:
      - {headSize: 64, workgroupHeads: 4, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 512}
      - {headSize: 128, workgroupHeads: 4, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 512}
      - {headSize: 128, workgroupHeads: 8, laneHeads: 4, workgroupSize: 128, depth: 1, grid: 384}
      - {headSize: 256, workgroupHeads: 4, laneHeads: 4, workgroupSize: 128, depth: 1, grid: 384}
      - {headSize: 256, workgroupHeads: 2, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 384}
    onRequest: *small_sinks
    when:
      - group <= workgroupHeads or workgroupHeads == 8 or headSize != 128
    let:
      # Room for a long sequence to take more splits than the rest.
      splits: waveSplits * max(1, min(4, sequences, min(mostSplits, 16) // waveSplits))
    reads: [token_ends, lengths]
    params:
      tokens: T
      sequences: sequences
      capacity: capacity
      window: reach
      group: group
      slices: D // 8
      splits: splits
      waveSplits: waveSplits
    passes:
      - name: walk
        template: attention/walk
        reads: [q, k_cache, v_cache, page_table]
        writes: [sums, statistics]
        vectorize: {q: 4, k_cache: 4, v_cache: 4, sums: 4, statistics: 2}
        params:
          # Those that the loop reads come first. In another order, Intel's compiler spills a register.
          lastPage: max(0, pages - 1)
          pageSize: pageSize
          pageMask: pageSize - 1
          tablePages: tablePages
          rowUnits: kvHeads * D // 8
          softCap: softCap
          inverseCap: 1 / max(softCap, 1e-30)
          kvHeads: kvHeads
          scale: scale
          tokensInverse: tokensInverse
        workgroups: [headTiles, kvHeads, splits * tokens]
      - name: merge
        template: attention/merge
        workgroupSize: 8 * mergeLanes
        reads: [sums, statistics, sinks]
        writes: [y]
        vectorize: {sums: 4, statistics: 2, y: 4}
        workgroups: ["ceilDiv(Dv // 4, mergeLanes)", heads, tokens]
  - include: [attention/layouts/paged.yaml, attention/kernels/tiled.yaml]
    # The lean kernel for heads of 256 serves those of 128 too, in one part.
    onRequest:
      - lean and headSize == 128
      - hasSinks and headSize != (256 if lean else 64)

reference: paged_attention.py:reference

tests:
  inputs: paged_attention.py:inputs
  calls:
    - {T: 3, heads: 6, kvHeads: 2, D: 24, sequences: 3, tablePages: 10, pages: 31, pageSize: 8, scale: 0.6}
    - {T: 47, heads: 4, kvHeads: 1, D: 32, sequences: 4, tablePages: 11, pages: 44, pageSize: 16, scale: -0.4, window: 70, softCap: 0.5}
    - {T: 2, heads: 9, kvHeads: 1, D: 104, sequences: 1, tablePages: 3, pages: 3, pageSize: 128, scale: 0.3, softCap: 50}
    - {T: 70, heads: 2, kvHeads: 2, D: 8, sequences: 9, tablePages: 70, pages: 100, pageSize: 1, scale: 2, window: 1}
  random:
    sinks: {low: -2, high: 4}
  tolerance: {relative: 0, absolute: 1e-3 if roundsToF16 else 3e-6}
  cases:
    - name: pages out of order, with NaN after the last key
      where: not hasSinks
      call: &three_keys {T: 1, heads: 1, kvHeads: 1, D: 8, sequences: 1, tablePages: 2, pages: 2, pageSize: 2, scale: 1}
      data: &out_of_order
        q: [0]
        v_cache: [30, 30, 30, 30, 30, 30, 30, 30, .nan, .nan, .nan, .nan, .nan, .nan, .nan, .nan,
                  10, 10, 10, 10, 10, 10, 10, 10, 20, 20, 20, 20, 20, 20, 20, 20]
        page_table: [1, 0]
        lengths: [3]
      expect: {y: [20]}
    - name: a sink that weighs as much as a key
      where: hasSinks
      call: *three_keys
      data: {<<: *out_of_order, sinks: [0]}
      expect: {y: [15]}
    - name: sinks far above and below the scores
      where: hasSinks
      call: {T: 3, heads: 4, kvHeads: 1, D: 8, sequences: 2, tablePages: 2, pages: 4, pageSize: 4, scale: 4}
      data: {sinks: [1000, -1000, -.inf, 3e38], token_ends: [1, 2]}
    - name: idle sequences, and padding after the last
      call: {T: 45, heads: 2, kvHeads: 1, D: 8, sequences: 6, tablePages: 5, pages: 30, pageSize: 8, scale: 1}
      data: {token_ends: [0, 1, 1, 34, 35, 35], lengths: [0, 40, 7, 33, 1, -1]}
    - name: lengths out of range
      call: {T: 10, heads: 2, kvHeads: 1, D: 8, sequences: 5, tablePages: 2, pages: 10, pageSize: 4, scale: 1}
      data: {token_ends: [2, 4, 6, 8, 10], lengths: [-1, 9, 1, 2147483647, 8]}
    - name: ends past the tokens
      call: {T: 4, heads: 2, kvHeads: 1, D: 8, sequences: 3, tablePages: 2, pages: 6, pageSize: 4, scale: 1}
      data: {token_ends: [1, 9, 2147483647], lengths: [5, 6, 7]}
    - name: pages out of range
      call: {T: 1, heads: 2, kvHeads: 1, D: 8, sequences: 1, tablePages: 4, pages: 3, pageSize: 2, scale: 1}
      data: {page_table: [-1, 3, 2147483647, 0], lengths: [8]}
    - name: a window that has left its first pages
      call: {T: 2, heads: 1, kvHeads: 1, D: 8, sequences: 1, tablePages: 4, pages: 3, pageSize: 2, scale: 1, window: 3}
      data:
        page_table: [-1, -1, 1, 0]
        lengths: [8]
        k_cache: {fill: [0.5], at: {32: .nan, 40: .nan}}
    - name: one long sequence among short ones
      call: {T: 32, heads: 8, kvHeads: 8, D: 8, sequences: 32, tablePages: 27, pages: 40, pageSize: 64, scale: 3}
      data: {lengths: [1, 2, 3, 1700, 5, 6, 7, 8, 9, 600, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1100, 2, 3, 4]}
    - name: q past f16, beside an ordinary row
      where: dtype == "f32"
      call: {T: 3, heads: 1, kvHeads: 1, D: 8, sequences: 1, tablePages: 5, pages: 5, pageSize: 8, scale: 1}
      data: {q: {fill: [0.5], at: {0: 1e5, 17: -1e30}}}

benchmarks:
  uncached: [k_cache, v_cache]
  cases:
    - name: one sequence of 8192 keys
      call: {T: 1, heads: 32, kvHeads: 8, D: 128, sequences: 1, tablePages: 512, pages: 512, pageSize: 16, scale: 0.088}
      data: {lengths: [8192]}
      quick: {heads: 4, kvHeads: 1}
    - name: 32 sequences of 1024 keys
      call: {T: 32, heads: 32, kvHeads: 8, D: 128, sequences: 32, tablePages: 64, pages: 2048, pageSize: 16, scale: 0.088}
      data: {lengths: [1024]}
      quick: {T: 2, sequences: 2, pages: 128, heads: 4, kvHeads: 1}
    - name: 32 sequences, one in eight of 2048 keys and the rest of 128
      call: {T: 32, heads: 32, kvHeads: 8, D: 128, sequences: 32, tablePages: 128, pages: 4096, pageSize: 16, scale: 0.088}
      data: {lengths: [2048, 128, 128, 128, 128, 128, 128, 128]}
      bytes: 4 * (sequences // 8) * (2048 + 7 * 128) * kvHeads * D
      quick: {T: 8, sequences: 8, pages: 128, heads: 4, kvHeads: 1}
    - name: one query with sinks, in a window of 128
      call: {T: 1, heads: 64, kvHeads: 8, D: 64, sequences: 1, tablePages: 64, pages: 64, pageSize: 16, scale: 0.125, window: 128}
      axes: {hasSinks: [true]}
      data: {lengths: [1024]}
      bytes: 4 * window * kvHeads * D
      quick: {heads: 8, kvHeads: 1}
    - name: 2048 queries
      call: {T: 2048, heads: 32, kvHeads: 8, D: 128, sequences: 1, tablePages: 128, pages: 128, pageSize: 16, scale: 0.088, halfPrecision: true}
      flops: 2 * T * T * heads * D
      quick: {T: 48, tablePages: 3, pages: 3}
