name: clip
summary: Keep each element between two bounds.
description: |
  `y = min(max(x, low), high)`, so `high` wins if it is the lower. NaN passes through. The bounds are
  tensors, as a rule of rank 0, and all three broadcast as in NumPy.

include: elementwise/kernel.yaml

axes:
  dtype: [f32, f16, i32, i64]
onRequest:
  - vector == 4 and dtype in ["i32", "i64"]

inputs:
  x: {dtype: dtype, shape: [dims...], view: any}
  low: {dtype: dtype, shape: [dims...], view: any}
  high: {dtype: dtype, shape: [dims...], view: any}
outputs:
  y: {dtype: dtype, shape: [dims...], view: any}

template: clip

reference: binary.py:clip

tests:
  calls:
    - {xShape: [7, 20], lowShape: [20]}
  tolerance: {relative: 0, absolute: 0}
  cases:
    - name: infinities and NaN
      where: dtype in ["f32", "f16"]
      call: {xShape: [4]}
      data: {x: [.nan, .inf, -.inf, 3], low: [0], high: [6]}
      expect: {y: [.nan, 6, 0, 3]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - name: "2^27"
      call: {xShape: [134217728], lowShape: [], highShape: []}
      quick: {xShape: [65536]}
