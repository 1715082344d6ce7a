name: rotary_embedding
summary: Rotate pairs of each head's values by their token's position.
description: |
  ONNX RotaryEmbedding-23 on the first `2 * pairs` values of each head; the rest are copied. Value `i`
  pairs with `i + pairs` or, with `interleaved`, value `2i` with `2i + 1`. A position out of range
  makes that token's output NaN, and is never used as an index.

  `x` is `[B, S, heads, headSize]`, which is ONNX's 3-D form with its last axis split. ONNX's 4-D form is
  `[B, heads, S, headSize]`, and must be transposed first. A view's stride is the distance from
  one token to the next.

axes:
  dtype: [f32, f16]
  interleaved: [false, true]

inputs:
  x: {dtype: dtype, shape: [B, S, heads, headSize], view: {axis: 1}}
  cos: {dtype: dtype, shape: [P, pairs]}
  sin: {dtype: dtype, shape: [P, pairs]}
  position_ids: {dtype: i32, shape: [B, S]}
outputs:
  y: {dtype: dtype, shape: [B, S, heads, headSize], view: {axis: 1}}

tunables:
  vector: [4, 1]
  workgroupSize: [128, 256]
  depth: [4, 3, 2, 1]
onRequest:
  - workgroupSize != 128
  - depth != (3 if interleaved else 2)
requires:
  - {test: 2 * pairs <= headSize, message: a head is too small for the pairs in cos and sin}
  - headSize % vector == 0 and pairs % vector == 0
let:
  units: B * S * heads * ceilDiv(headSize // vector, 2)

template: rotary_embedding
translate: true
guardDivision: false
reads: [x, cos, sin, position_ids]
writes: [y]
vectorize: {x: vector, cos: vector, sin: vector, y: vector}
params:
  units: units
  heads: heads
  headChunks: headSize // vector
  pairChunks: pairs // vector
  positions: P
workgroups: ceilDiv(units, workgroupSize * depth)

reference: rotary_embedding.py:reference

tests:
  calls:
    - {B: 2, S: 5, heads: 3, headSize: 16, P: 9, pairs: 8}
    - {B: 1, S: 37, heads: 2, headSize: 20, P: 9, pairs: 4}
  random:
    position_ids: {low: 0, high: P - 1}
  tolerance: {relative: 0, absolute: 3e-7}
  cases:
    - name: a quarter turn, and the rest copied
      where: not interleaved
      call: {B: 1, S: 1, heads: 1, headSize: 5, P: 1, pairs: 2}
      data: {x: [1, 2, 3, 4, 5], cos: [0], sin: [1]}
      expect: {y: [-3, -4, 1, 2, 5]}
    - name: a quarter turn, interleaved
      where: interleaved
      call: {B: 1, S: 1, heads: 1, headSize: 5, P: 1, pairs: 2}
      data: {x: [1, 2, 3, 4, 5], cos: [0], sin: [1]}
      expect: {y: [-2, 1, -4, 3, 5]}
    - name: positions out of range
      call: {B: 1, S: 4, heads: 2, headSize: 12, P: 3, pairs: 4}
      data: {position_ids: [2, 3, -1, 2147483647]}

benchmarks:
  axes: {dtype: [f32, f16], interleaved: [false, true]}
  cases:
    - {name: 32 heads of 128, call: {B: 4, S: 4096, heads: 32, headSize: 128, P: 4096, pairs: 64}, quick: {S: 4, P: 16}}
