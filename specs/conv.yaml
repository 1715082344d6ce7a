name: conv
summary: Convolve images of one, two or three dimensions, with a bias, a residual and an activation.
description: |
  ONNX Conv, and then `y = activation(sum + bias + residual)`. `window`, `strides` and `dilations` are for D, H
  and W, and `pads` has the three before and then the three after. `slope` is leaky_relu's.

  Images have five axes, with the channels last. Give one of fewer dimensions sizes of 1, and one whose
  channels come first as a transposed view, such as `x.transpose(0, 2, 3, 1)[:, None]`. A row of w is one filter,
  as `[KD, KH, KW, C // groups]`. It may be padded with zeros to a multiple of 8.

  Any call is right. The fast kernels need the channels last in memory, a multiple of 4 of them in a group (8
  on matrix units), and rows of w that are a multiple of 8. With one channel in a group, use
  [depthwise_conv](depthwise_conv.md), and see [winograd_conv](winograd_conv.md) too. Sums and `halfPrecision` are as in [matmul](matmul.md).

include: [conv/op.yaml, gemm/op.yaml, conv/groups.yaml, conv/output_size.yaml]
axes:
  weights: [f32, f16]
derive: {narrow: true, fitsLeanMatrices: false}
exclude:
  - dtype == "f16" and weights == "f32"
onRequest:
  - weights != dtype
  - activation not in ["none", "relu"] or (activation == "relu" and not hasBias)
  - hasResidual and activation != "relu"
  - dtype == "f16" and (hasResidual or not hasBias)

inputs:
  w: {dtype: weights, shape: [filters, filterSize], packed: true}
  bias: {dtype: f32, shape: [filters], if: hasBias}
  residual: {dtype: dtype, shape: [B, OD, OH, OW, filters], view: any, if: hasResidual}
outputs:
  y: {dtype: dtype, shape: [B, OD, OH, OW, filters], view: any}

let:
  products: groups
  K: filterSize
  M: B * OD * OH * OW
  gridD: max(1, OD)
  gridH: max(1, OH)
  gridW: max(1, OW)
  tapsD: KD
  tapsH: KH
  tapsW: KW

kernels:
  - include: [gemm/kernels.yaml, conv/product.yaml]
    template: conv/dense
    onRequest: [fewRows]
    let:
      yStep: yStrides[3] if OW > 1 else yStrides[2] if OH > 1 else yStrides[1] if OD > 1 else yStrides[0]
      residualStep: >-
        0 if not hasResidual else residualStrides[3] if OW > 1 else residualStrides[2] if OH > 1
        else residualStrides[1] if OD > 1 else residualStrides[0]
    requires:
      - test: >-
          (OH <= 1 or yStrides[2] == yStep * OW) and (OD <= 1 or yStrides[1] == yStep * OH * OW)
          and (B <= 1 or yStrides[0] == yStep * OD * OH * OW)
        message: the pixels of y must be evenly spaced
        if: not ragged
      - test: >-
          (OH <= 1 or residualStrides[2] == residualStep * OW) and (OD <= 1 or residualStrides[1] == residualStep * OH * OW)
          and (B <= 1 or residualStrides[0] == residualStep * OD * OH * OW)
        message: the pixels of residual must be evenly spaced
        if: not ragged and hasResidual
    vectorize: {x: vector, w: weightVector}
    params:
      yStep: {type: i32, value: yStep, if: not ragged}
      residualStep: {type: i32, value: residualStep, if: hasResidual and not ragged}

reference: convolution.py:conv

tests:
  inputs: convolution.py:conv_inputs
  calls:
    - {B: 2, D: 1, H: 5, W: 6, C: 8, filters: 5, filterSize: 72, window: [1, 3, 3], pads: [0, 1, 1, 0, 1, 1]}
    - {B: 1, D: 3, H: 7, W: 9, C: 16, filters: 6, filterSize: 96, groups: 2, window: [2, 2, 3], strides: [1, 2, 3], dilations: [2, 1, 2], pads: [1, 0, 3, 2, 1, 0], slope: 0.3}
    - {B: 1, D: 1, H: 9, W: 9, C: 4, filters: 70, filterSize: 40, window: [1, 3, 3], pads: [0, 1, 0, 0, 0, 1]}
    - {B: 2, D: 2, H: 1, W: 11, C: 6, filters: 4, filterSize: 15, groups: 2, window: [1, 1, 5], strides: [1, 1, 2]}
    - {B: 1, D: 1, H: 2, W: 2, C: 136, filters: 3, filterSize: 1224, window: [1, 3, 3], pads: [0, 1, 1, 0, 1, 1]}
  tolerance: {relative: 2e-3 if rounds else 2e-6, absolute: 4e-3 if rounds else 5e-6 + 1e-7 * filterSize ** 0.5}
  cases:
    - name: SAME_UPPER
      where: activation == "none" and not hasResidual
      call: {B: 1, D: 1, H: 1, W: 4, C: 8, filters: 1, filterSize: 24, window: [1, 1, 3], strides: [1, 1, 2], pads: [0, 0, 0, 0, 0, 1]}
      data: {x: {fill: [0], at: {0: 1, 8: 2, 16: 3, 24: 4}}, w: {fill: [0], at: {0: 1, 8: 10, 16: 100}}, bias: [0]}
      expect: {y: [321, 43]}
    - name: SAME_LOWER
      where: activation == "none" and not hasResidual
      call: {B: 1, D: 1, H: 1, W: 4, C: 8, filters: 1, filterSize: 24, window: [1, 1, 3], strides: [1, 1, 2], pads: [0, 0, 1, 0, 0, 0]}
      data: {x: {fill: [0], at: {0: 1, 8: 2, 16: 3, 24: 4}}, w: {fill: [0], at: {0: 1, 8: 10, 16: 100}}, bias: [0]}
      expect: {y: [210, 432]}
    - name: stride, dilation and padding together
      where: activation == "none" and not hasResidual
      call: {B: 1, D: 1, H: 1, W: 7, C: 8, filters: 1, filterSize: 16, window: [1, 1, 2], strides: [1, 1, 2], dilations: [1, 1, 3], pads: [0, 0, 1, 0, 0, 1]}
      data: {x: {fill: [0], at: {0: 1, 8: 2, 16: 3, 24: 4, 32: 5, 40: 6, 48: 7}}, w: {fill: [0], at: {0: 1, 8: 10}}, bias: [0]}
      expect: {y: [30, 52, 74]}
    - name: a NaN passes through the activation
      call: {B: 1, D: 1, H: 1, W: 3, C: 8, filters: 2, filterSize: 8, window: [1, 1, 1]}
      data: {x: {fill: [20], at: {8: .nan}}, w: [1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1, -1]}
    - name: an infinity stays within its windows
      where: activation == "none"
      call: {B: 1, D: 1, H: 1, W: 9, C: 4, filters: 1, filterSize: 16, window: [1, 1, 3], pads: [0, 0, 1, 0, 0, 1]}
      data: {x: {fill: [1], at: {16: .inf}}, w: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0]}

# ResNet-50's layers on 32 images and on one, and a VAE's.
benchmarks:
  axes: {dtype: [f32, f16], weights: [f32, f16], hasBias: [true], activation: [relu]}
  flops: 2 * B * H * W * filters * filterSize
  cases:
    - name: "3x3, 64 channels, 32 images"
      call: {B: 32, D: 1, H: 56, W: 56, C: 64, filters: 64, filterSize: 576, window: [1, 3, 3], pads: &same [0, 1, 1, 0, 1, 1]}
      quick: &small {B: 1, H: 2, W: 2, filters: 8}
    - name: "1x1, 64 to 256 channels, 32 images"
      call: {B: 32, D: 1, H: 56, W: 56, C: 64, filters: 256, filterSize: 64, window: [1, 1, 1]}
      quick: *small
    - name: "3x3, 256 channels, one image"
      call: {B: 1, D: 1, H: 14, W: 14, C: 256, filters: 256, filterSize: 2304, window: [1, 3, 3], pads: *same}
      quick: *small
    - name: "3x3, 512 channels, 128x128"
      call: {B: 1, D: 1, H: 128, W: 128, C: 512, filters: 512, filterSize: 4608, window: [1, 3, 3], pads: *same}
      quick: *small
