name: ngram_hash
summary: Hash each token's n-grams into one id for each head.
description: |
  com.microsoft.NGramHashMapping in its four-input form. Let `L = N - 1` and `K = heads / L`, and let
  `z` be `past_ids` (or `L` copies of `pad_id`) followed by `input_ids`. For `n` from 2 to `N`:

      mix(n, t) = XOR over k < n of z[L + t - k] * multipliers[k], wrapping
      hash_ids[b, t, (n - 2) * K + h] = floor_mod(mix(n, t), vocab_sizes[(n - 2) * K + h])

  A vocabulary size of 0 or less gives 0. `present_ids` is the last `L` of `z`, so a sequence fed in
  chunks, present to past, gives what one call would. i32 and i64 give different hashes; published
  Engram code uses i64.

axes:
  dtype: [i32, i64]
  hasPast: [false, true]

attributes:
  pad_id: {type: dtype, default: 0}
inputs:
  input_ids: {dtype: dtype, shape: [B, S]}
  multipliers: {dtype: dtype, shape: [N]}
  vocab_sizes: {dtype: dtype, shape: [heads]}
  past_ids: {dtype: dtype, shape: [B, N - 1], if: hasPast}
outputs:
  hash_ids: {dtype: dtype, shape: [B, S, heads]}
  present_ids: {dtype: dtype, shape: [B, N - 1]}

requires:
  - {test: 2 <= N <= 16, message: there must be 2 to 16 multipliers}
  - {test: heads % (N - 1) == 0, message: each n-gram order needs the same number of heads}

translate: true
guardDivision: false
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - name: tiled
    tunables:
      vector: [4, 1]
      workgroupSize: [128, 256]
      slots: [512, 256, 1024]
    exclude:
      - dtype == "i64" and vector == 4
    onRequest: [workgroupSize != 128, slots != 512]
    requires:
      - slots >= 16
      - {test: heads // (N - 1) % vector == 0, if: vector > 1}
    let:
      tileTokens: slots // (N - 1)
    passes:
      - name: hash
        template: ngram/hash
        reads: [input_ids, multipliers, vocab_sizes, past_ids]
        writes: [hash_ids]
        vectorize: {vocab_sizes: vector, hash_ids: vector}
        params:
          tokens: B * S
          tokensPerRow: S
          lookback: N - 1
          columns: heads // vector
          tileTokens: tileTokens
          pad_id: {value: pad_id, if: not hasPast}
        workgroups: ceilDiv(B * S, tileTokens) if heads > 0 else 0
      - name: present
        template: ngram/present
        reads: [input_ids, past_ids]
        writes: [present_ids]
        params:
          count: B * (N - 1)
          tokensPerRow: S
          lookback: N - 1
          pad_id: {value: pad_id, if: not hasPast}
        workgroupSize: 64
        workgroups: ceilDiv(B * (N - 1), 64)

reference: ngram_hash.py:reference

tests:
  calls:
    - {B: 2, S: 9, N: 3, heads: 8, pad_id: -7}
    - {B: 3, S: 300, N: 16, heads: 180}
    - {B: 1, S: 3, N: 2, heads: 1028, pad_id: 2}
  random:
    input_ids: &any {low: 0 - 2 ** 31 if dtype == "i32" else 0 - 2 ** 63, high: 2 ** 31 - 1 if dtype == "i32" else 2 ** 63 - 1}
    past_ids: *any
    multipliers: *any
    vocab_sizes: {low: 1, high: 2 ** 25}
  cases:
    - name: signed remainder
      where: dtype == "i32"
      call: {B: 1, S: 1, N: 2, heads: 1}
      data: &signed {input_ids: [50000], past_ids: [0], multipliers: [50001, 3], vocab_sizes: [1009]}
      expect: {hash_ids: [876]}
    - name: signed remainder in i64
      where: dtype == "i64"
      call: {B: 1, S: 1, N: 2, heads: 1}
      data: *signed
      expect: {hash_ids: [250]}
    - name: streaming state
      where: hasPast
      call: {B: 1, S: 1, N: 3, heads: 2}
      data: {input_ids: [8], past_ids: [6, 7], multipliers: [3, 7, 11], vocab_sizes: [13, 17]}
      expect: {hash_ids: [2, 5], present_ids: [7, 8]}
    - name: extreme vocabularies
      call: {B: 2, S: 40, N: 3, heads: 8}
      data: {vocab_sizes: [0, -1, 1, 2, 2147483647, -2147483648, 16777216, 16777217]}
    - name: vocabularies past 32 bits
      where: dtype == "i64"
      call: {B: 2, S: 40, N: 2, heads: 5, pad_id: -4000000000000}
      data: {vocab_sizes: [4294967295, 4294967296, 1099511627791, 9223372036854775807, -9223372036854775808]}

benchmarks:
  cases:
    - {name: "[32,131072], N 3, K 8", call: {B: 32, S: 131072, N: 3, heads: 16}, quick: {S: 128}}
