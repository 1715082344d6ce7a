# Groups of axes, strided tensors, lists and negative integers, in every position that a spec allows.
name: ranks
attributes:
  pads: {type: i32, count: 2, default: [1, -1]}
  scales: {type: f32, count: 2}
  shift: {type: i32, default: -7}
inputs:
  a: {dtype: f32, shape: [M, batch..., K], view: any}
  b: {dtype: bool, shape: [batch...], view: any}
  table: {dtype: f16, shape: [K, M], view: any}
  state: {dtype: i64, shape: [other...], view: any}
  plain: {dtype: f32, shape: [rows..., K], view: true}
outputs:
  y: {dtype: f32, shape: [batch..., "K + pads[0] + pads[-1]"], view: any}
  dense: {dtype: i32, shape: [batch...]}
  state: {dtype: i64, shape: [other...], view: any}
requires:
  - K + pads[0] != 3
  - batchRank < 6 or aStrides[0] >= 0
kernels:
  - name: vectors
    when: [batchVector >= 4, "aStrides[-1] == 1"]
    template: touch
    derive: {sides: "[64]"}
    reads: [a, b]
    writes: [y, dense, state]
    workgroups: batch // 4
  - name: scalars
    template: touch
    derive: {sides: "[64]"}
    reads: [table, plain]
    writes: ["*"]
    params:
      quotient: {type: i64, value: "shift // (pads[1] - 2)"}
      remainder: {type: i64, value: "shift % (pads[1] - 2)"}
      ceiling: {type: i64, value: "ceilDiv(-shift, pads[0])"}
      magic: magicNumber(K * batch + shift + 3)
      alignments: aAlignment + 32 * tableAlignment + 1024 * batchVector
      ratio: {type: f32, value: "scales[0] * pads[1] + scales[-1]"}
      second: scales[1]
    workgroups: other + pads[1]
