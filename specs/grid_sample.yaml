name: grid_sample
summary: Sample an image at the points of a grid.
description: |
  ONNX GridSample. An image with fewer dimensions has sizes of 1, and one with its channels first is a transposed
  view. The fastest layout has the channels last, in a multiple of 4.

  A point has its coordinate along W, then along H and, for a volume, along D. -1 and 1 are the outer edges of the
  end pixels or, with `alignCorners`, their centres. Positions are worked out in f32, and `nearest` rounds halves
  to even. A NaN counts as a point far before the image.

axes:
  dtype: [f32, f16]
  mode: [linear, nearest, cubic]
  padding: [zeros, border, reflection]
onRequest:
  - mode != "linear" or padding == "reflection"

attributes:
  alignCorners: {type: bool, default: false}
inputs:
  x: {dtype: dtype, shape: [B, D, H, W, C], view: any}
  grid: {dtype: dtype, shape: [B, OD, OH, OW, n], view: any}
outputs:
  y: {dtype: dtype, shape: [B, OD, OH, OW, C], view: any}

let: {maxLanes: 32}
requires:
  - test: n == 3 or (n == 2 and D == 1)
    message: a point has 3 coordinates, or 2 if D is 1
  - test: min(D, H, W) > 0 or min(B, OD, OH, OW, C) == 0
    message: there is no pixel to sample

kernels:
  - include: image/kernel.yaml
    template: grid_sample
    reads: [x, grid]
    writes: [y]
    vectorize: {x: vector, y: vector}
    params: {n: n, alignCorners: alignCorners}
    workgroups: ceilDiv(pixels * lanes, workgroupSize)

reference: interpolation.py:grid_sample

tests:
  calls:
    - {B: 2, D: 1, H: 5, W: 8, C: 8, OD: 1, OH: 6, OW: 7, n: 2}
    - {B: 2, D: 1, H: 5, W: 1, C: 44, OD: 2, OH: 3, OW: 7, n: 2, alignCorners: true}
    - {B: 1, D: 3, H: 4, W: 2, C: 4, OD: 4, OH: 5, OW: 9, n: 3}
    - {B: 1, D: 2, H: 9, W: 6, C: 4, OD: 4, OH: 5, OW: 9, n: 3, alignCorners: true}
    - {B: 1, D: 1, H: 2, W: 2, C: 532, OD: 1, OH: 1, OW: 3, n: 2}
  # Steps that make positions exact in f32, and often ties. A benchmark's points are spread over its image.
  random:
    grid:
      low: -1.5 if min(H, W) < 64 else -1
      high: 1.5 if min(H, W) < 64 else 1
      step: 2 ** -5 if min(H, W) < 64 else 2 ** -10
  tolerance:
    relative: 0
    absolute: 0 if mode == "nearest" else 2e-6
  cases:
    - name: halves round to even
      where: mode == "nearest"
      call: {B: 1, D: 1, H: 1, W: 4, C: 1, OD: 1, OH: 1, OW: 3, n: 2}
      data: {x: [1, 2, 3, 4], grid: [-0.5, 0, 0, 0, 0.5, 0]}
      expect: {y: [1, 3, 3]}
    - name: points far outside, and not finite
      call: {B: 1, D: 1, H: 3, W: 5, C: 4, OD: 1, OH: 1, OW: 6, n: 2}
      data: {grid: [7.25, -10.5, -1000.5, 33.125, 60000, 0, .inf, 0.5, 0.25, -.inf, .nan, 0]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - name: "[16,256,256,64], at random points"
      call: {B: 16, D: 1, H: 256, W: 256, C: 64, OD: 1, OH: 256, OW: 256, n: 2}
      quick: {B: 1, H: 8, OH: 2}
