name: winograd_conv
summary: Convolve by 3×3 with a quarter of the multiplications, and fewer digits.
description: |
  [conv](conv.md) for dense images of two dimensions, a window of 3×3, one group, and strides and dilations of 1,
  by Winograd's F(4×4, 3×3). `pads` is top, left, bottom and right. It pays without matrix units, from about 64
  channels, 64 filters and 2,048 pixels on. Its scratch takes 9 bytes for each element of x and of y.

  Results are made 4×4 at a time, in f32, from 6×6 pixels. Each is good to about 2^-16 of the largest of
  those pixels times its filter's norm, which suits f16. An infinity or a NaN among them may reach all 16.

include: gemm/base.yaml
axes:
  element: [f16, f32]
  hasBias: [false, true]
  hasResidual: [false, true]
  activation: [none, relu, silu]
onRequest:
  - not hasBias or hasResidual or activation == "silu"
  - element == "f32" and activation != "none"
# The product is of f32, whatever the images hold.
derive: {dtype: '"f32"', weights: '"f32"', quantized: false, sliceValues: 8, sliceVector: 4}

attributes:
  pads: {type: u32, count: 4, default: [1, 1, 1, 1]}
inputs:
  x: {dtype: element, shape: [B, H, W, K]}
  filters: {dtype: element, shape: [N, 9, K]}
  bias: {dtype: f32, shape: [N], if: hasBias}
  residual: {dtype: element, shape: [B, OH, OW, N], if: hasResidual}
outputs:
  y: {dtype: element, shape: [B, OH, OW, N]}

let:
  products: 36
  OH: max(0, H + pads[0] + pads[2] - 2)
  OW: max(0, W + pads[1] + pads[3] - 2)
  patchRows: ceilDiv(OH, 4)
  patchColumns: ceilDiv(OW, 4)
  M: B * patchRows * patchColumns
requires:
  - {test: K % 8 == 0, message: the channels must be a multiple of 8}

guardDivision: false
kernels:
  - include: gemm/tiled/kernel.yaml
    tunables: {ragged: [false], tile: [96x64, 64x64]}
    # There are 36 products, which fill a device with no split of K.
    let: {span: "max(1, steps)"}
    scratch:
      w: {dtype: f32, shape: [36, N, K]}
      patches: {dtype: f32, shape: [36, M, K]}
      sums: {dtype: f32, shape: [36, M, N]}
    passes:
      - name: filters
        template: winograd/filters
        reads: [filters]
        writes: [w]
        workgroupSize: 128
        workgroups: ceilDiv(N * K, 128)
      - name: patches
        template: winograd/patches
        reads: [x]
        writes: [patches]
        params: {H: H, W: W, top: "pads[0]", left: "pads[1]", patchRows: patchRows, patchColumns: patchColumns}
        workgroupSize: 128
        workgroups: ceilDiv(M * K, 128)
      - name: multiply
        derive: {stage: '"tiled"'}
        template: winograd/multiply
        reads: [patches, w]
        writes: [sums, partials]
        vectorize: {patches: 4, w: 4}
        workgroupSize: invocations
        workgroups: tiles
      - name: results
        template: winograd/results
        reads: [sums, bias, residual]
        writes: [y]
        params: {OH: OH, OW: OW, patchRows: patchRows, patchColumns: patchColumns}
        workgroupSize: 128
        workgroups: ceilDiv(M * N, 128)

reference: convolution.py:winograd_conv

tests:
  calls:
    - {B: 2, H: 6, W: 9, K: 8, N: 5}
    - {B: 1, H: 13, W: 4, K: 40, N: 70, pads: [0, 2, 3, 0]}
  tolerance: {relative: 2e-6, absolute: 2 ** -16 * (3 * K) ** 0.5}

benchmarks:
  axes: {element: [f16], hasBias: [true]}
  flops: 18 * B * H * W * N * K
  cases:
    - {name: "512 channels, 128x128", call: {B: 1, H: 128, W: 128, K: 512, N: 512}, quick: {H: 4, W: 4, K: 8, N: 8}}
