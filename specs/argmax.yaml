name: argmax
summary: Find where the largest, or the smallest, value of the middle axis is.
description: |
  ONNX ArgMax or, with `smallest`, ArgMin. Of equal values it gives the first, or with `last` the last.
  -0 equals 0. As in NumPy, a NaN is taken before any number, either way.

axes:
  dtype: [f32, f16, i32]
derive:
  op: '"argmax"'
  accumulator: '"i32"'
  resultType: '"i32"'
  fields: '["key", "index"]'

attributes:
  smallest: {type: bool, default: false}
  last: {type: bool, default: false}
inputs:
  x: {dtype: dtype, shape: [outer..., size, inner], packed: true}
outputs:
  y: {dtype: i32, shape: [outer..., inner]}

requires:
  - {test: size > 0 or outer * inner == 0, message: an empty axis has no largest value}

translate: true
guardDivision: false
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - include: reduce/kernels.yaml
    params: {smallest: smallest, last: last}

reference: reduce.py:argmax

tests:
  calls:
    - {outer: 3, size: 20, inner: 1}
    - {outer: 2, size: 301, inner: 12, last: true}
    - {outer: 2, size: 70004, inner: 1, smallest: true, last: true}
    - {outer: 1, size: 1100, inner: 132, smallest: true}
  random:
    # Coarse enough for ties.
    x: {low: -40, high: 40, step: 1}
  cases:
    - name: ties, zeros, infinities and NaN
      where: dtype != "i32"
      call: {outer: 4, size: 4, inner: 1}
      data: {x: [1, 7, 7, 2, -1, -0.0, 0, -3, -.inf, -.inf, -.inf, -.inf, .inf, .nan, 2, .nan]}
      expect: {y: [1, 1, 0, 1]}
    - name: the last of the smallest
      where: dtype != "i32"
      call: {outer: 2, size: 4, inner: 1, smallest: true, last: true}
      data: {x: [0, 3, -0.0, 2, .nan, -.inf, .nan, 1]}
      expect: {y: [2, 2]}
    - name: the ends of i32
      where: dtype == "i32"
      call: {outer: 2, size: 4, inner: 1}
      data: {x: [-2147483648, -2147483648, -2147483648, -2147483648, 1, 2147483647, 2147483647, 0]}
      expect: {y: [0, 1]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - {name: "[1,16384,8192]", call: {outer: 1, size: 16384, inner: 8192}, quick: {size: 16}}
    - {name: "[128,1024,1024]", call: {outer: 128, size: 1024, inner: 1024}, quick: {outer: 1, size: 64}}
    - {name: "[32768,4096,1]", call: {outer: 32768, size: 4096, inner: 1}, quick: {outer: 16}}
