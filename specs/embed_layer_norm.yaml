name: embed_layer_norm
summary: Look up each token's embeddings, add them, and normalise the sum.
description: |
  com.microsoft.EmbedLayerNormalization: layer_norm of the word, position and segment rows added
  together. Without `position_ids`, a token's position is its place in the sequence. `embedding_sum`
  includes the segment row. An id or position out of range makes that token's outputs NaN, and is
  never used as an index. `mask_index` is the place of the mask's first zero, else `S`; onnxruntime's
  CPU kernel counts the ones instead, which is the same for a mask padded on the right. A token's sum
  has the range and the accuracy of a row of layer_norm.

axes:
  dtype: [f32, f16]
  hasSegment: [false, true]
  hasMask: [false, true]
  hasPositionIds: [false, true]
  hasEmbeddingSum: [false, true]
derive:
  centred: true
  hasGamma: true
  hasBeta: true
  inPlace: false
  weightType: dtype
  # Past WebGPU's eight storage buffers, an earlier pass gathers the ids into one.
  readsIds: not (hasSegment and (hasPositionIds or hasEmbeddingSum))

attributes:
  epsilon: {type: f32, default: 1e-12}
inputs:
  input_ids: {dtype: i32, shape: [B, S]}
  word_embedding: {dtype: dtype, shape: [V, H]}
  position_embedding: {dtype: dtype, shape: [P, H]}
  gamma: {dtype: dtype, shape: [H]}
  beta: {dtype: dtype, shape: [H]}
  segment_ids: {dtype: i32, shape: [B, S], if: hasSegment}
  segment_embedding: {dtype: dtype, shape: [G, H], if: hasSegment}
  mask: {dtype: i32, shape: [B, S], if: hasMask}
  position_ids: {dtype: i32, shape: [positionRows, S], if: hasPositionIds}
outputs:
  y: {dtype: dtype, shape: [B, S, H]}
  mask_index: {dtype: i32, shape: [B], if: hasMask}
  embedding_sum: {dtype: dtype, shape: [B, S, H], if: hasEmbeddingSum}

requires:
  - test: positionRows in [1, B]
    message: position_ids needs one row, or one for each sequence
    if: hasPositionIds
let: {rows: B * S, width: H}

translate: true
guardDivision: false
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - include: row/kernels.yaml
    onRequest:
      - subgroups or lanes in [8, 64, 256] or (mode == "held" and (vector == 1 or lanes == 128))
    requires:
      - {test: V > 0 and P > 0, if: mode == "held"}
      - {test: G > 0, if: mode == "held" and hasSegment}
    scratch:
      sources: {dtype: u32, shape: [rows, 4], if: not readsIds}
    passes:
      - name: embed
        if: readsIds
        template: embed/norm
        reads: [input_ids, segment_ids, position_ids, word_embedding, position_embedding, segment_embedding, gamma, beta]
        writes: [y, embedding_sum]
        vectorize:
          word_embedding: vector
          position_embedding: vector
          segment_embedding: vector
          gamma: vector
          beta: vector
          y: vector
          embedding_sum: vector
        params:
          rows: rows
          width: width
          epsilon: epsilon
          period: &period positionRows * S if hasPositionIds else S
          words: V
          positions: P
          segments: {value: G, if: hasSegment}
        workgroups: rowWorkgroups
      - name: sources
        if: not readsIds
        template: embed/sources
        reads: [input_ids, segment_ids, position_ids]
        writes: [sources]
        vectorize: {sources: 4}
        params: {tokens: rows, period: *period, words: V, positions: P, segments: {value: G, if: hasSegment}}
        workgroupSize: 128
        workgroups: ceilDiv(rows, 128)
      - name: norm
        if: not readsIds
        template: embed/norm
        reads: [sources, word_embedding, position_embedding, segment_embedding, gamma, beta]
        writes: [y, embedding_sum]
        vectorize:
          sources: 4
          word_embedding: vector
          position_embedding: vector
          segment_embedding: vector
          gamma: vector
          beta: vector
          y: vector
          embedding_sum: vector
        params: {rows: rows, width: width, epsilon: epsilon}
        workgroups: rowWorkgroups
      - name: mask_index
        if: hasMask
        template: embed/mask_index
        reads: [mask]
        writes: [mask_index]
        params: {rows: B, width: S}
        workgroupSize: 64
        workgroups: B

reference: embed_layer_norm.py:reference

tests:
  calls:
    - {B: 2, S: 5, V: 11, H: 20, P: 7, G: 2, positionRows: 1}
    - {B: 3, S: 70, V: 11, H: 8, P: 70, G: 2, positionRows: 3}
  random:
    input_ids: {low: 0, high: V - 1}
    segment_ids: {low: 0, high: G - 1}
    position_ids: {low: 0, high: P - 1}
    mask: {low: 0, high: S}
    # On this grid the sum is exact in f32, so a narrow row cannot magnify its rounding.
    word_embedding: &grid {low: -1, high: 2, step: 2 ** -20}
    position_embedding: *grid
    segment_embedding: *grid
  tolerance: {relative: 2e-6, absolute: 4e-6}
  cases:
    - name: sum staged in f16
      call: {B: 1, S: 1, V: 1, H: 2, P: 1, G: 1, positionRows: 1}
      data: {word_embedding: [2048], position_embedding: [0, 1], segment_embedding: [0], gamma: [1], beta: [0]}
      expect: {y: [-1, 1]}
    - name: an outlier comes first
      call: {B: 1, S: 1, V: 1, H: 4096, P: 1, G: 1, positionRows: 1}
      data:
        word_embedding: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {0: 3000}}
        position_embedding: [0]
        segment_embedding: [0]
    - name: ids out of range
      call: {B: 2, S: 4, V: 3, H: 8, P: 4, G: 2, positionRows: 2}
      data:
        input_ids: [0, 3, -1, 2, 2147483647, 1, 1, 1]
        segment_ids: [0, 0, 0, 1, 1, 2, 1, 0]
        position_ids: [0, 1, 2, 3, 0, 1, -2147483648, 3]
    - name: a mask with a hole
      where: hasMask
      call: {B: 3, S: 4, V: 3, H: 4, P: 4, G: 2, positionRows: 1}
      data: {mask: [1, 0, 1, 1, 1, 1, 1, 1, 0, 0, 1, 1]}
      expect: {mask_index: [1, 4, 0]}

benchmarks:
  axes: {dtype: [f32, f16], hasSegment: [true]}
  cases:
    - name: H 768
      call: {B: 171, S: 512, V: 30522, H: 768, P: 512, G: 2}
      quick: {B: 1, S: 64, V: 100}
      bytes: 2 * B * S * H * (2 if dtype == "f16" else 4)
