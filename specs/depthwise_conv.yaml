name: depthwise_conv
summary: Convolve each channel with filters of its own.
description: |
  [conv](conv.md) with as many groups as channels. w has the filters last, and each channel has `filters // C`
  of them. Sums are f32. It is fastest with the channels last in memory, a multiple of 4 of them, and one filter for each.

include: [conv/op.yaml, conv/output_size.yaml, conv/pass.yaml, lib/even_grid.yaml]
onRequest:
  - hasResidual or activation not in ["none", "relu6"] or (activation == "relu6" and not hasBias)
  - dtype == "f16" and not hasBias

inputs:
  w: {dtype: dtype, shape: [KD, KH, KW, filters]}
  bias: {dtype: f32, shape: [filters], if: hasBias}
  residual: {dtype: dtype, shape: [B, OD, OH, OW, filters], view: any, if: hasResidual}
outputs:
  y: {dtype: dtype, shape: [B, OD, OH, OW, filters], view: any}

# An invocation takes `vector` channels of `run` neighbouring results.
tunables:
  vector: [4, 1]
  run: [4, 1]
  workgroupSize: [128]
tunings:
  - {vector: 4}
  - {vector: 1, run: 1}
when:
  - run == 1 or count >= 65536
requires:
  - {test: filters == 0 or (C > 0 and filters % C == 0), message: every channel must have the same number of filters}
  - vector == 1 or (filters == C and C % 4 == 0 and xStrides[4] == 1 and yStrides[4] == 1 and min(xAlignment, yAlignment) >= 4)
  - {test: "residualStrides[4] == 1 and residualAlignment >= 4", if: hasResidual and vector == 4}
let:
  gridD: max(1, OD)
  gridH: max(1, OH)
  gridW: max(1, ceilDiv(OW, run))
  chunks: max(1, filters // vector)
  count: B * OD * OH * ceilDiv(OW, run) * filters // vector
  groupCount: ceilDiv(count, workgroupSize)
template: conv/depthwise
translate: true
reads: [x, w, bias, residual]
writes: [y]
vectorize: {"*": vector}
params:
  count: count
  chunks: chunks
  magicChunks: magicNumber(chunks)
  multiplier: {value: "max(1, filters // max(1, C))", if: vector == 1}
  KD: KD
  KH: KH
  KW: KW
  OW: OW

reference: convolution.py:depthwise_conv

tests:
  calls:
    - {B: 2, D: 1, H: 5, W: 7, C: 8, filters: 8, KD: 1, KH: 3, KW: 3, pads: [0, 1, 1, 0, 1, 1]}
    - {B: 1, D: 3, H: 7, W: 29, C: 12, filters: 12, KD: 2, KH: 2, KW: 5, strides: [1, 2, 3], dilations: [2, 1, 2], pads: [1, 0, 3, 2, 1, 0], slope: 0.3}
    - {B: 2, D: 1, H: 1, W: 9, C: 3, filters: 6, KD: 1, KH: 1, KW: 4}
  tolerance: {relative: 2e-6, absolute: 5e-6}
  cases:
    - name: SAME_LOWER
      where: activation == "none" and not hasResidual
      call: {B: 1, D: 1, H: 1, W: 4, C: 4, filters: 4, KD: 1, KH: 1, KW: 3, strides: [1, 1, 2], pads: [0, 0, 1, 0, 0, 0]}
      data: {x: {fill: [0], at: {0: 1, 4: 2, 8: 3, 12: 4}}, w: {fill: [0], at: {0: 1, 4: 10, 8: 100}}, bias: [0]}
      expect: {y: [210, 0, 0, 0, 432, 0, 0, 0]}
    - name: an infinity stays within its windows
      where: activation == "none"
      call: {B: 1, D: 1, H: 1, W: 9, C: 4, filters: 4, KD: 1, KH: 1, KW: 2}
      data: {x: {fill: [1], at: {16: .inf}}, w: [1]}

benchmarks:
  axes: {dtype: [f32, f16], hasBias: [true], activation: [relu6]}
  cases:
    - name: "3x3, 144 channels, 32 images"
      call: {B: 32, D: 1, H: 56, W: 56, C: 144, filters: 144, KD: 1, KH: 3, KW: 3, pads: [0, 1, 1, 0, 1, 1]}
      quick: {B: 1, H: 4}
