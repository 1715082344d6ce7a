name: gather_rows
summary: Look up rows of a matrix in any weight format.
description: |
  Row `t` of y is row `ids[t]` of w, decoded exactly. w is in one of the [weight formats](../weights.md).
  An id out of range reads nothing, and gives a row of NaN.

  A table too large for one binding is looked up in pieces. With `total` above 0, w is the piece from
  row `first` of a table of `total` rows, and an id in another piece leaves its row of y alone.

include: weights/formats.yaml
axes:
  dtype: [f32, f16]
onRequest: [dtype == "f16"]
derive:
  ragged: not quantized
  weightVector: 1 if ragged else sliceVector

attributes:
  first: {type: u32, default: 0}
  total: {type: u32, default: 0}
inputs:
  w: {dtype: weights, shape: [V, H], packed: true}
  ids: {dtype: i32, shape: [T]}
outputs:
  y: {dtype: dtype, shape: [T, H], view: true}
requires:
  - {test: first + V <= total if total > 0 else first == 0, message: w must lie inside a table of `total` rows}
  - {test: total < 2 ** 31, message: an i32 id cannot reach every row of the table}

tunables:
  workgroupSize: [128]
let:
  slices: ceilDiv(H, sliceValues)
template: gather_rows
translate: true
guardDivision: false
reads: [w, ids]
writes: [y]
vectorize: {w: weightVector}
params:
  tokens: T
  rows: V
  K: H
  slices: slices
  first: first
  total: total if total > 0 else V
workgroups: ceilDiv(T * slices * (sliceValues // 4), workgroupSize)

reference: weights.py:gather_rows

tests:
  inputs: weights.py:gather_rows_inputs
  calls:
    - {V: 7, H: 256, T: 9}
    - {V: 5, H: 768, T: 11, first: 3, total: 12}
    - {V: 5, H: 96, T: 11}
    - {V: 5, H: 13, T: 11}
  random:
    ids: {low: 0, high: (total or V) - 1}
  tolerance: {relative: 0, absolute: 0}
  cases:
    - name: ids out of range
      call: {V: 3, H: 256, T: 5}
      data: {ids: [2, 3, -1, 2147483647, -2147483648]}
    - name: ids before, in and after a piece, and out of range
      call: {V: 3, H: 256, T: 7, first: 4, total: 9}
      data: {ids: [3, 4, 6, 7, 8, 9, -1]}
    - name: nibble order
      where: weights == "q4_0"
      call: {V: 1, H: 32, T: 1}
      data: {w: {fill: [0x9F], at: {0: 0x00, 1: 0x38}}}
      expect: {y: [3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5,
                   0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]}
    - name: rows that start in the middle of a word
      where: weights in ["q4_0", "q5_0", "q8_0", "iq4_nl", "mxfp4"]
      call: {V: 5, H: 32, T: 5}
      data: {ids: [4, 3, 2, 1, 0]}
    - name: a table of floats, in blocks of 17 bytes
      where: weights == "mxfp4"
      call: {V: 1, H: 32, T: 1}
      data: {w: [128, 0x10, 0x32, 0x54, 0x76, 0x98, 0xBA, 0xDC, 0xFE, 0, 0, 0, 0, 0, 0, 0, 0]}
      expect: {y: [0, 2, 4, 8, 0, -2, -4, -8, 0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 6, 12, -1, -3, -6, -12, 0, 0, 0, 0, 0, 0, 0, 0]}
    - name: subnormal scale
      where: weights == "q8_0"
      call: {V: 1, H: 32, T: 1}
      data: {w: {fill: [64], at: {0: 0x10, 1: 0x00}}}

benchmarks:
  axes: {weights: [f16, q4_0, q6_k]}
  cases:
    - {name: 512 tokens, call: {V: 16384, H: 4096, T: 512}, quick: {V: 16, T: 4}}
