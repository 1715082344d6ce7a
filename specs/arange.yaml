name: arange
summary: Count from a start, in even steps.
description: |
  `y[i] = start + i * delta`, as ONNX Range gives it. Integers wrap.

axes:
  dtype: [f32, f16, i32, i64]
attributes:
  count: {type: u32}
inputs:
  start: {dtype: dtype, shape: []}
  delta: {dtype: dtype, shape: []}
outputs:
  y: {dtype: dtype, shape: [count]}

tunables:
  workgroupSize: [128]
template: arange
translate: true
reads: [start, delta]
writes: [y]
params: {count: count}
workgroups: ceilDiv(count, workgroupSize)

reference: movement.py:arange

tests:
  calls:
    - {count: 37}
  random:
    start: {low: 0, high: 9}
    delta: {low: 0.001, high: 2 ** 40 if dtype == "i64" else 3 if dtype == "i32" else 0.004}
  tolerance: {relative: 2e-7, absolute: 0}
  cases:
    - name: downwards
      call: {count: 4}
      data: {start: [10], delta: [-3]}
      expect: {y: [10, 7, 4, 1]}

benchmarks:
  axes: {dtype: [f32]}
  cases:
    - name: "2^27"
      call: {count: 134217728}
      quick: {count: 65536}
