name: cumsum
summary: Running sums along the middle axis.
description: |
  ONNX CumSum. With `exclusive`, each sum leaves its own element out, and with `reverse` the sums run from the
  end. Floats are summed in f32, in a fixed order. Integers wrap.

axes:
  dtype: [f32, f16, i32, i64]
derive:
  accumulator: '"f32" if dtype == "f16" else dtype'

attributes:
  exclusive: {type: bool, default: false}
  reverse: {type: bool, default: false}
inputs:
  x: {dtype: dtype, shape: [outer..., size, inner]}
outputs:
  y: {dtype: dtype, shape: [outer..., size, inner]}

let: {lines: outer, length: size}
kernels:
  - name: rows
    include: scan/rows.yaml
    exclude: [dtype == "i64"]
    requires: [inner == 1]
    when: [size >= 64]
    template: scan/cumsum_rows
    vectorize: {x: vector, y: vector}
    params: {exclusive: exclusive, reverse: reverse}
  - name: columns
    tunables:
      workgroupSize: [128]
    template: scan/cumsum_columns
    translate: true
    guardDivision: false
    reads: [x]
    writes: [y]
    params: {columns: outer * inner, size: size, inner: inner, exclusive: exclusive, reverse: reverse}
    workgroups: ceilDiv(outer * inner, workgroupSize)

reference: scans.py:cumsum

tests:
  calls:
    - {outer: 3, size: 20, inner: 1}
    - {outer: 2, size: 301, inner: 12, reverse: true}
    - {outer: 2, size: 2052, inner: 1, exclusive: true, reverse: true}
    - {outer: 2, size: 36004, inner: 1, exclusive: true}
  random:
    x: {low: -2 ** 62 if dtype == "i32" or dtype == "i64" else -1, high: 2 ** 62 if dtype == "i32" or dtype == "i64" else 1}
  tolerance: {relative: 2e-6, absolute: 2e-6 * size ** 0.5}
  cases:
    - name: exclusive, from the end
      call: {outer: 1, size: 4, inner: 1, exclusive: true, reverse: true}
      data: {x: [1, 2, 3, 4]}
      expect: {y: [9, 7, 4, 0]}
    - name: an infinity and a NaN touch only what follows
      where: dtype in ["f32", "f16"]
      call: {outer: 1, size: 8, inner: 1, exclusive: true}
      data: {x: [1, 2, .inf, 3, 4, .nan, 5, 6]}
      expect: {y: [0, 1, 3, .inf, .inf, .inf, .nan, .nan]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - {name: "[32768,4096,1]", call: {outer: 32768, size: 4096, inner: 1}, quick: {outer: 16}}
    - {name: "[1,2^27,1]", call: {outer: 1, size: 134217728, inner: 1}, quick: {size: 65536}}
