# What conv, conv_transpose and depthwise_conv share. Each list is for D, H and W, and `pads` has the three
# before and then the three after.
axes:
  dtype: [f32, f16]
  hasBias: [false, true]
  hasResidual: [false, true]
  activation: [none, relu, relu6, leaky_relu, hard_swish, silu, gelu]
attributes:
  strides: {type: u32, count: 3, default: [1, 1, 1]}
  dilations: {type: u32, count: 3, default: [1, 1, 1]}
  pads: {type: u32, count: 6, default: [0, 0, 0, 0, 0, 0]}
  slope: {type: f32, default: 0.01}
inputs:
  x: {dtype: dtype, shape: [B, D, H, W, C], view: any}
requires:
  - test: min(KD, KH, KW, strides[0], strides[1], strides[2], dilations[0], dilations[1], dilations[2]) > 0
    message: the window, the strides and the dilations must be at least 1
  - test: max(spanD, spanH, spanW, pads[0], pads[1], pads[2], pads[3], pads[4], pads[5], D, H, W, OD, OH, OW) < 2 ** 29
    message: sizes, pads and the dilated window must be under 2^29
guardDivision: false
