name: triangle
summary: Keep the upper or the lower triangle of each matrix.
description: |
  ONNX Trilu. `y` is x on and above the diagonal `k`, or without `upper` on and below it, and 0 elsewhere.
  Diagonal 0 is the main one, and 1 the one above it.

axes:
  dtype: [f32, f16, i32, i64, bool]
derive: {hasLayers: false, layers: 1}

attributes:
  k: {type: i32, default: 0}
  upper: {type: bool, default: true}
inputs:
  x: {dtype: dtype, shape: [batch..., height, width], view: any}
outputs:
  y: {dtype: dtype, shape: [batch..., height, width], view: any}

kernels:
  - include: planes/kernel.yaml
    template: triangle
    params: {k: k, upper: upper}

reference: movement.py:triangle

tests:
  calls:
    - {xShape: [2], height: 5, width: 9}
    - {height: 19, width: 140, k: -3, upper: false}
  tolerance: {relative: 0, absolute: 0}
  cases:
    - name: below the first diagonal
      call: {height: 2, width: 3, k: 1, upper: false}
      data: {x: [1]}
      expect: {y: [1, 1, 0, 1, 1, 1]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - name: "[32,2048,2048]"
      call: {xShape: [32], height: 2048, width: 2048}
      quick: {xShape: [1], height: 32}
