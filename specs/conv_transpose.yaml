name: conv_transpose
summary: Transposed convolution of images of one, two or three dimensions.
description: |
  ONNX ConvTranspose, with the images, attributes and fusions of [conv](conv.md). `pads` crop the result, and
  `outputPadding` adds to its end. A row of w is all that leads to one channel of y, as
  `[KD, KH, KW, C // groups]`, with the taps in ONNX's order.

  Results that lie a stride apart meet the same taps, and make one product. So nothing is multiplied by the
  zeros between samples.

include: [conv/op.yaml, gemm/activations.yaml, conv/groups.yaml]
axes:
  activation: [none, relu, leaky_relu]
derive: {leanTile: '"32x64"', fitsLeanMatrices: false}
onRequest:
  - activation != "none" or hasResidual
  - dtype == "f16"

attributes:
  outputPadding: {type: u32, count: 3, default: [0, 0, 0]}
inputs:
  w: {dtype: dtype, shape: [filters, filterSize]}
  bias: {dtype: f32, shape: [filters], if: hasBias}
  residual: {dtype: dtype, shape: [B, OD, OH, OW, filters], view: any, if: hasResidual}
outputs:
  y: {dtype: dtype, shape: [B, OD, OH, OW, filters], view: any}

let:
  products: groups * strides[0] * strides[1] * strides[2]
  spanD: (KD - 1) * dilations[0] + 1
  spanH: (KH - 1) * dilations[1] + 1
  spanW: (KW - 1) * dilations[2] + 1
  OD: max(0, (D - 1) * strides[0] + spanD - pads[0] - pads[3] + outputPadding[0])
  OH: max(0, (H - 1) * strides[1] + spanH - pads[1] - pads[4] + outputPadding[1])
  OW: max(0, (W - 1) * strides[2] + spanW - pads[2] - pads[5] + outputPadding[2])
  gridD: max(1, ceilDiv(OD, strides[0]))
  gridH: max(1, ceilDiv(OH, strides[1]))
  gridW: max(1, ceilDiv(OW, strides[2]))
  # How many samples apart a result's taps are.
  skipD: dilations[0] // strides[0] if dilations[0] % strides[0] == 0 else 1
  skipH: dilations[1] // strides[1] if dilations[1] % strides[1] == 0 else 1
  skipW: dilations[2] // strides[2] if dilations[2] % strides[2] == 0 else 1
  tapsD: ceilDiv(spanD, skipD * strides[0])
  tapsH: ceilDiv(spanH, skipH * strides[1])
  tapsW: ceilDiv(spanW, skipW * strides[2])
  M: B * gridD * gridH * gridW if OD * OH * OW > 0 else 0
  K: ceilDiv(tapsD * tapsH * tapsW * groupChannels, 8) * 8

kernels:
  - include: [gemm/kernels.yaml, conv/product.yaml]
    template: conv/transposed
    onRequest: [fewRows]
    vectorize: {x: vector, w: vector}
    params:
      filterSize: filterSize
      windowD: KD
      windowH: KH
      windowW: KW
      skipD: skipD
      skipH: skipH
      skipW: skipW
      outputD: OD
      outputH: OH
      outputW: OW
      overDilationD: {type: f32, value: "1 / dilations[0]"}
      overDilationH: {type: f32, value: "1 / dilations[1]"}
      overDilationW: {type: f32, value: "1 / dilations[2]"}
    requires:
      - {test: "max(spanD, spanH, spanW, strides[0], strides[1], strides[2]) <= 2 ** 20", message: the dilated window and the strides may be up to 2^20}

reference: convolution.py:conv_transpose

tests:
  inputs: convolution.py:conv_inputs
  calls:
    - {B: 2, D: 1, H: 3, W: 5, C: 8, filters: 5, filterSize: 96, window: [1, 3, 4], strides: [1, 2, 2], pads: [0, 1, 1, 0, 1, 0], outputPadding: [0, 1, 0]}
    - {B: 1, D: 2, H: 3, W: 4, C: 16, filters: 6, filterSize: 144, groups: 2, window: [2, 3, 3], strides: [1, 4, 3], dilations: [3, 2, 2], pads: [1, 0, 3, 2, 1, 0], slope: 0.3}
    - {B: 1, D: 1, H: 1, W: 70, C: 6, filters: 4, filterSize: 6, groups: 2, window: [1, 1, 2], strides: [2, 1, 3]}
    - {B: 1, D: 1, H: 1, W: 3, C: 520, filters: 3, filterSize: 2080, window: [1, 1, 4], strides: [1, 1, 2]}
  tolerance: {relative: 2e-3 if rounds else 2e-6, absolute: 4e-3 if rounds else 5e-6 + 1e-7 * filterSize ** 0.5}
  cases:
    - name: stride, padding and output padding together
      where: activation == "none" and not hasResidual
      call: {B: 1, D: 1, H: 1, W: 2, C: 8, filters: 1, filterSize: 24, window: [1, 1, 3], strides: [1, 1, 2], pads: [0, 0, 1, 0, 0, 1], outputPadding: [0, 0, 1]}
      data: {x: {fill: [0], at: {0: 1, 8: 2}}, w: {fill: [0], at: {0: 1, 8: 10, 16: 100}}, bias: [0]}
      expect: {y: [10, 102, 20, 200]}

benchmarks:
  axes: {dtype: [f32, f16], hasBias: [true]}
  flops: 2 * B * D * H * W * filters * filterSize
  cases:
    - name: a vocoder's upsampling by 8
      call: {B: 1, D: 1, H: 1, W: 4096, C: 256, filters: 128, filterSize: 4096, window: [1, 1, 16], strides: [1, 1, 8], pads: [0, 0, 4, 0, 0, 4]}
      quick: {W: 2, filters: 8}
