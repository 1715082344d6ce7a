name: paged_kv_append
summary: Normalise and rotate new tokens' queries and keys, and store their keys and values in pages.
description: |
  [kv_append](kv_append.md) for the caches of [paged_attention](paged_attention.md). Row `t` of `places` is
  token `t`'s position in its sequence, and then the page of the caches that holds that position. So the tokens
  may be of any sequences, and one recorded call serves every step.

  With `q_gamma` and `k_gamma`, each head of q and of k is first scaled to a root mean square of 1, as
  [rms_norm](rms_norm.md) does, and multiplied by its gamma. Then its first `R` values are rotated by the
  position's row of `cos_sin`: `R / 2` cosines, then `R / 2` sines. For YaRN, multiply that table by its
  magnitude factor. q may have gaps between its heads, as where a gate follows each.

  y is the rotated q. The rotated k and the unchanged v are stored in row `position % pageSize` of the page,
  which no other token of the call may name. A token whose page is out of range, such as -1 for padding, is
  not stored. Nor is one whose position is outside `cos_sin`, and its y is NaN.

  With gammas, the kernel `fused` binds ten buffers. A device that has only WebGPU's default of eight gets
  `separate`, which has a pass for q and one for the caches.

axes:
  dtype: [f32, f16]
  interleaved: [false, true]
  hasNorm: [false, true]
onRequest:
  - dtype == "f16"
  - hasNorm and interleaved
derive: {vector: 4, unitSize: 4}

attributes:
  epsilon: {type: f32, default: 1e-6}
inputs:
  q: {dtype: dtype, shape: [T, heads, D], view: any}
  k: {dtype: dtype, shape: [T, kvHeads, D], view: true}
  v: {dtype: dtype, shape: [T, kvHeads, D], view: true}
  cos_sin: {dtype: f32, shape: [P, R]}
  places: {dtype: i32, shape: [T, 2]}
  q_gamma: {dtype: f32, shape: [D], if: hasNorm}
  k_gamma: {dtype: f32, shape: [D], if: hasNorm}
  k_cache: &cache {dtype: f16, shape: [pages, pageSize, kvHeads, D], packed: true}
  v_cache: *cache
outputs:
  y: {dtype: dtype, shape: [T, heads, D], view: true}
  k_cache: *cache
  v_cache: *cache

requires:
  - {test: D % 8 == 0 and D <= 512, message: a head's size must be a multiple of 8 up to 512}
  - {test: R % 8 == 0 and R <= D, message: a row of cos_sin must be a multiple of 8 that fits in a head}
  - {test: pageSize > 0 and 2 ** 30 % pageSize == 0, message: a page's size must be a power of two}
  - test: T * heads * D == 0 or (qStrides[2] == 1 and qAlignment >= 4)
    message: the heads of q must be dense, and its offset and other strides multiples of 4
let:
  headChunks: D // 4
  # A norm needs the whole of a head in one workgroup.
  workgroupUnits: 128 - 128 % max(1, headChunks) if hasNorm else 128

translate: true
guardDivision: false
zeroWorkgroupMemory: false
kernels:
  - name: fused
    include: kv_append/paged.yaml
    optional: hasNorm
    let:
      units: T * (heads + 2 * kvHeads) * headChunks
    passes:
      - &plain
        name: plain
        if: not hasNorm
        template: kv_append/paged
        reads: [q, k, v, q_gamma, k_gamma]
        writes: [y, k_cache, v_cache]
        vectorize: {q: 4, k: 4, v: 4, q_gamma: 4, k_gamma: 4, y: 4, k_cache: 2, v_cache: 2}
        params: {units: units, heads: heads, kvHeads: kvHeads}
        workgroups: ceilDiv(units, workgroupUnits)
      - <<: *plain
        name: normed
        if: hasNorm
        template: kv_append/normed
  - name: separate
    include: kv_append/paged.yaml
    exclude: [not hasNorm]
    template: kv_append/normed
    passes:
      - name: queries
        reads: [q, q_gamma]
        writes: [y]
        vectorize: {q: 4, q_gamma: 4, y: 4}
        params: {units: T * heads * headChunks, heads: heads, kvHeads: 0}
        workgroups: ceilDiv(T * heads * headChunks, workgroupUnits)
      - name: caches
        reads: [k, v, k_gamma]
        writes: [k_cache, v_cache]
        vectorize: {k: 4, v: 4, k_gamma: 4, k_cache: 2, v_cache: 2}
        params: {units: 2 * T * kvHeads * headChunks, heads: 0, kvHeads: kvHeads}
        workgroups: ceilDiv(2 * T * kvHeads * headChunks, workgroupUnits)

reference: paged_kv_append.py:reference

tests:
  inputs: paged_kv_append.py:inputs
  calls:
    - {T: 5, heads: 3, kvHeads: 2, D: 24, P: 14, R: 8, pages: 3, pageSize: 4}
    - {T: 1, heads: 9, kvHeads: 3, D: 64, P: 40, R: 64, pages: 2, pageSize: 16, epsilon: 0.1}
    # A gate after each head of q, and only a quarter of a head rotated.
    - {T: 3, heads: 2, kvHeads: 1, D: 256, P: 9, R: 64, pages: 5, pageSize: 1, qStrides: [1024, 512, 1]}
  tolerance: {relative: 0, absolute: 2e-6 if hasNorm else 3e-7}
  cases:
    - name: a quarter turn that doubles, into the second row of the second page
      where: not interleaved and not hasNorm
      call: &turn {T: 1, heads: 1, kvHeads: 1, D: 8, P: 4, R: 8, pages: 2, pageSize: 2}
      data:
        q: [1, 2, 3, 4, 5, 6, 7, 8]
        cos_sin: [0, 0, 0, 0, 2, 2, 2, 2]
        places: [3, 1]
      expect: {y: [-10, -12, -14, -16, 2, 4, 6, 8]}
    - name: gamma comes before the turn
      where: hasNorm and not interleaved
      call: *turn
      data:
        q: [300]
        q_gamma: [1, 2, 3, 4, 5, 6, 7, 8]
        cos_sin: [0, 0, 0, 0, 1, 1, 1, 1]
      expect: {y: [-5, -6, -7, -8, 1, 2, 3, 4]}
    - name: a head of zeros
      call: *turn
      data: {q: [0], k: [0]}
      expect: {y: [0]}
    - name: pages and positions out of range
      call: {T: 8, heads: 2, kvHeads: 1, D: 8, P: 5, R: 8, pages: 3, pageSize: 2}
      data: {places: [0, -1, 1, 3, 2, 2147483647, 3, -2147483648, -1, 0, 5, 1, 2147483647, 2, 4, 2]}

benchmarks:
  axes: {hasNorm: [false, true]}
  cases:
    - name: one token
      call: {T: 1, heads: 32, kvHeads: 8, D: 128, P: 512, R: 128, pages: 32, pageSize: 16}
      bytes: &traffic T * ((8 if dtype == "f32" else 4) * (heads + kvHeads) * D + 4 * kvHeads * D + 4 * R)
      quick: {pages: 2}
    - name: 8192 tokens
      call: {T: 8192, heads: 32, kvHeads: 8, D: 128, P: 8192, R: 128, pages: 512, pageSize: 16}
      bytes: *traffic
      quick: {T: 16, P: 16, pages: 1}
