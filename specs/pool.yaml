name: pool
summary: The maximum, mean or Lp norm of each window of an image.
description: |
  ONNX MaxPool, AveragePool and LpPool. An image with fewer dimensions has sizes of 1, and one with its channels
  first is a transposed view. The fastest layout has the channels last, in a multiple of 4. For a global pool,
  `window` is the image's size.

  `pads` has the padding before D, H and W, and then that after each. y has a pixel for each window that fits in
  the padded image. With `ceilMode` a last window may hang over the end, if it starts before the end of x. A mean
  divides by the number of a window's places that lie in x or, with `countIncludePad`, in x or its padding.
  `lp` is `sum(|x| ** p) ** (1 / p)`, for a positive `p`. Sums are in f32, and may overflow.

  `indices` has `(d * H + h) * W + w` for each window's first maximum. A NaN is the maximum of its window. A
  window that meets only padding has a maximum of -infinity, at the index -1.

axes:
  dtype: [f32, f16]
  op: [max, mean, lp]
  hasIndices: [false, true]
exclude:
  - hasIndices and op != "max"
onRequest: [hasIndices]

attributes:
  window: {type: u32, count: 3}
  strides: {type: u32, count: 3, default: [1, 1, 1]}
  dilations: {type: u32, count: 3, default: [1, 1, 1]}
  pads: {type: u32, count: 6, default: [0, 0, 0, 0, 0, 0]}
  ceilMode: {type: bool, default: false}
  countIncludePad: {type: bool, default: false}
  p: {type: f32, default: 2}
inputs:
  x: {dtype: dtype, shape: [B, D, H, W, C], view: any}
outputs:
  y: {dtype: dtype, shape: [B, OD, OH, OW, C], view: any}
  indices: {dtype: i32, shape: [B, OD, OH, OW, C], view: any, if: hasIndices}

let:
  # How far a window can move in the padded image.
  roomD: D + pads[0] + pads[3] - (window[0] - 1) * dilations[0] - 1
  roomH: H + pads[1] + pads[4] - (window[1] - 1) * dilations[1] - 1
  roomW: W + pads[2] + pads[5] - (window[2] - 1) * dilations[2] - 1
  movesD: ceilDiv(roomD, strides[0]) if ceilMode else roomD // strides[0]
  movesH: ceilDiv(roomH, strides[1]) if ceilMode else roomH // strides[1]
  movesW: ceilDiv(roomW, strides[2]) if ceilMode else roomW // strides[2]
  OD: max(0, movesD if ceilMode and movesD * strides[0] >= D + pads[0] else movesD + 1)
  OH: max(0, movesH if ceilMode and movesH * strides[1] >= H + pads[1] else movesH + 1)
  OW: max(0, movesW if ceilMode and movesW * strides[2] >= W + pads[2] else movesW + 1)
  taps: window[0] * window[1] * window[2]
  # A large window leaves room in the workgroup for a team.
  maxLanes: 32 if taps < 16 else 8
requires:
  - test: min(window[0], window[1], window[2], strides[0], strides[1], strides[2], dilations[0], dilations[1], dilations[2]) > 0
    message: window, strides and dilations must be positive
  - test: max(D + pads[0] + pads[3] + strides[0], H + pads[1] + pads[4] + strides[1], W + pads[2] + pads[5] + strides[2]) <= 2 ** 30 and max(dilations[0], dilations[1], dilations[2]) <= 2 ** 15
    message: a padded side and its stride may come to 2^30 at most, and a dilation to 2^15

kernels:
  - name: split
    include: pool/kernel.yaml
    onRequest: [op != "mean"]
    let:
      # Each invocation should have some eight taps.
      shares: taps * lanes // (8 * workgroupSize)
      parts: 4 if shares < 16 else 16 if shares < 64 else 64 if shares < 256 else 256
    when:
      - shares >= 4 and B * OD * OH * OW * chunks <= 256 * depth * lanes
    derive:
      stateType: '"u32" if hasIndices else "f32"'
      stateFields: 2 if op == "max" else 1
    scratch:
      partials: {dtype: stateType, shape: [B * OD * OH * OW, parts, stateFields * C]}
    params: {parts: parts}
    passes:
      - name: partial
        derive: {stage: '"partial"'}
        reads: [x]
        writes: [partials]
        workgroups: ceilDiv(pixels * parts * team * lanes, workgroupSize)
      - name: merge
        derive: {stage: '"merge"'}
        reads: [partials]
        writes: [y, indices]
        workgroups: ceilDiv(pixels * team * lanes, workgroupSize)
  - name: whole
    include: pool/kernel.yaml
    derive: {stage: '"whole"'}
    reads: [x]
    writes: [y, indices]
    workgroups: ceilDiv(pixels * team * lanes, workgroupSize)

reference: pool.py:pool

tests:
  calls:
    - {B: 2, D: 3, H: 6, W: 7, C: 8, window: [2, 3, 2], strides: [1, 2, 3], pads: [1, 1, 0, 0, 2, 1], ceilMode: true, countIncludePad: true, p: 3}
    - {B: 1, D: 4, H: 9, W: 11, C: 44, window: [2, 3, 3], strides: [2, 1, 2], dilations: [2, 3, 2], pads: [0, 2, 3, 1, 1, 2], p: 1}
    - {B: 3, D: 1, H: 7, W: 7, C: 136, window: [1, 7, 7]}
    - {B: 2, D: 5, H: 23, W: 19, C: 4, window: [5, 23, 19]}
    - {B: 1, D: 1, H: 1, W: 9000, C: 3, window: [1, 1, 8500], strides: [1, 1, 300], ceilMode: true}
    - {B: 1, D: 1, H: 2, W: 3, C: 532, window: [1, 2, 2]}
  # Few values, so that a window's maximum is often a tie.
  random:
    x: {low: -1, high: 1, step: 0.125 if hasIndices else 0}
  tolerance:
    relative: 0 if op == "max" else 4e-6 if op == "lp" else 1e-6
    absolute: 0 if op == "max" else 2e-7
  cases:
    - name: a last window that hangs over the padding
      where: op == "mean"
      call: {B: 1, D: 1, H: 1, W: 4, C: 1, window: [1, 1, 3], strides: [1, 1, 2], pads: [0, 0, 1, 0, 0, 1], ceilMode: true, countIncludePad: true}
      data: {x: [3, 6, 9, 12]}
      expect: {y: [3, 9, 6]}
    - name: the same in four channels
      where: op == "mean"
      call: {B: 1, D: 1, H: 1, W: 4, C: 4, window: [1, 1, 3], strides: [1, 1, 2], pads: [0, 0, 1, 0, 0, 1], ceilMode: true, countIncludePad: true}
      data: {x: [3, 3, 3, 3, 6, 6, 6, 6, 9, 9, 9, 9, 12, 12, 12, 12]}
      expect: {y: [3, 3, 3, 3, 9, 9, 9, 9, 6, 6, 6, 6]}
    - name: no window starts in the padding at the end
      where: op == "max"
      call: {B: 1, D: 1, H: 1, W: 2, C: 4, window: [1, 1, 1], strides: [1, 1, 2], ceilMode: true}
      data: {x: [-1, -2, -3, -4, 5, 6, 7, 8]}
      expect: {y: [-1, -2, -3, -4]}
    - name: windows of padding alone
      call: {B: 1, D: 1, H: 1, W: 2, C: 4, window: [1, 1, 2], dilations: [1, 1, 3], pads: [0, 0, 5, 0, 0, 5]}
    - name: NaN, infinities and zeros
      call: {B: 1, D: 1, H: 1, W: 3, C: 4, window: [1, 1, 3], p: 1.5}
      data: {x: [1, -.inf, -.inf, -0.0, .nan, -.inf, .inf, 0, .nan, -.inf, 2, 0]}

benchmarks:
  axes: {dtype: [f32, f16], op: [max]}
  cases:
    - name: "[64,112,112,64], 3x3 by 2"
      call: {B: 64, D: 1, H: 112, W: 112, C: 64, window: [1, 3, 3], strides: [1, 2, 2], pads: [0, 1, 1, 0, 1, 1]}
      quick: {B: 1, H: 8}
    - name: "[64,64,112,112], channels first, 3x3 by 2"
      call: {B: 64, D: 1, H: 112, W: 112, C: 64, window: [1, 3, 3], strides: [1, 2, 2], pads: [0, 1, 1, 0, 1, 1], xStrides: [802816, 0, 112, 1, 12544], yStrides: [200704, 0, 56, 1, 3136]}
      quick: {B: 1, C: 2}
    - name: "[256,7,7,2048], global"
      axes: {op: [mean]}
      call: {B: 256, D: 1, H: 7, W: 7, C: 2048, window: [1, 7, 7]}
      quick: {B: 1}
    - name: "[1,112,112,32], global"
      axes: {op: [mean]}
      call: {B: 1, D: 1, H: 112, W: 112, C: 32, window: [1, 112, 112]}
      quick: {C: 4}
