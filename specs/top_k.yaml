name: top_k
summary: The k largest, or smallest, values of each row, and where they are.
description: |
  ONNX TopK on the last axis, largest first or, with `smallest`, smallest first. Of equal values, the
  one with the lowest index comes first. -0 equals 0, and NaN is larger than any number. With `k` = 1 this is an argmax, and
  `indices` can be given to [gather_rows](gather_rows.md) as its `ids`.

axes:
  dtype: [f32, f16]

attributes:
  k: {type: u32}
  smallest: {type: bool, default: false}
inputs:
  x: {dtype: dtype, shape: [rows..., width], view: true}
outputs:
  values: {dtype: dtype, shape: [rows..., k], view: true}
  indices: {dtype: i32, shape: [rows..., k], view: true}

requires:
  - {test: k <= width, message: a row has fewer than k values}

translate: true
guardDivision: false
zeroWorkgroupMemory: false
kernels:
  - include: top_k/kernels.yaml
    params: {smallest: smallest}

reference: top_k.py:reference

tests:
  calls:
    - {rows: 3, width: 300, k: 5}
    - {rows: 3, width: 300, k: 1}
    - {rows: 2, width: 9001, k: 64}
    - {rows: 2, width: 9001, k: 1}
    - {rows: 2, width: 9001, k: 7, smallest: true}
    - {rows: 2, width: 1000, k: 333}
    - {rows: 2, width: 130, k: 130, smallest: true}
  random:
    # Coarse enough for ties.
    x: {low: -8, high: 8, step: 0.015625}
  tolerance: {relative: 0, absolute: 0}
  cases:
    - name: ties
      call: {rows: 2, width: 5, k: 2}
      data: {x: [1, 7, 7, -.inf, 7, -.inf, -.inf, -.inf, -.inf, -.inf]}
      expect: {indices: [1, 2, 0, 1], values: [7, 7, -.inf, -.inf]}
    - name: ties for first place
      call: {rows: 4, width: 3, k: 1}
      data: {x: [1, 7, 7, -.inf, -.inf, -.inf, -1, -0.0, 0, .inf, .nan, .nan]}
      expect: {indices: [1, 0, 1, 1]}
    - name: zeros, infinities and NaN
      call: {rows: 1, width: 8, k: 8}
      data: {x: [-0.0, 0, -0.0, .inf, .nan, -.inf, .nan, -1]}
      expect: {indices: [4, 6, 3, 0, 1, 2, 7, 5]}
    - name: NaN is the last of the smallest
      call: {rows: 1, width: 6, k: 6, smallest: true}
      data: {x: [.nan, 0, -0.0, .inf, -.inf, .nan]}
      expect: {indices: [4, 1, 2, 3, 0, 5]}
    - name: a winner in the tail
      call: {rows: 1, width: 151937, k: 1}
      data: {x: {fill: [1, 2, 3], at: {151936: 4}}}
      expect: {indices: [151936]}
    - name: a winner in the tail, and a vocabulary of ties
      call: {rows: 1, width: 151937, k: 64}
      data: {x: {fill: [-.inf], at: {151936: 4}}}
    - name: every large value in half of the invocations
      call: {rows: 1, width: 8200, k: 64}
      data: {x: [9, 0]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - {name: "128256, k 1", call: {rows: 1, width: 128256, k: 1}}
    - {name: "128256, k 40", call: {rows: 1, width: 128256, k: 40}}
