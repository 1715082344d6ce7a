name: gather
summary: Pick elements along an axis, by index.
description: |
  `y[...] = x[..., indices[..., 0]]`, where the leading axes of x and of `indices` broadcast. With views of
  x, that is ONNX's Gather and GatherElements on any axis: see the [recipes](../any-rank.md#recipes). With
  k above 1 it is GatherND: n is then the product of k axes, and `split` has the sizes of all but the first.

  A negative index counts from the end. One that is out of range gives NaN, or in other types 0.

include: [elementwise/kernel.yaml, index/split.yaml]
onRequest:
  - vector == 4 and dtype not in ["f32", "f16"]

inputs:
  x: {dtype: dtype, shape: [dims..., n], view: any}
  indices: {dtype: indexType, shape: [dims..., k], view: any}
outputs:
  y: {dtype: dtype, shape: [dims...], view: any}

requires:
  - {test: n > 0 or dims == 0, message: there is nothing to pick from}
  - vector == 1 or indicesStrides[-2] == 0

template: gather
vectorize: {indices: 1}

reference: indexing.py:gather

tests:
  calls:
    - {xShape: [1, 12], xStrides: [0, 1, 12], n: 5, indicesShape: [9, 1], k: 1}
    - {xShape: [3, 1], n: 11, indicesShape: [3, 40], k: 1}
    - {xShape: [1, 8], xStrides: [0, 1, 8], n: 24, indicesShape: [30, 1], k: 3, split: [3, 2, 1, 1]}
    - {n: 48, indicesShape: [90], k: 5, split: [2, 3, 2, 2]}
  random:
    indices: {low: -2 if k > 1 else -n, high: 1 if k > 1 else n - 1}
  tolerance: {relative: 0, absolute: 0}
  cases:
    - name: GatherND with two batch axes and a negative index
      where: dtype != "bool"
      call: {xShape: [1, 1, 2], xStrides: [8, 8, 1, 2], n: 4, indicesShape: [1, 1, 1], k: 2, split: [2, 1, 1, 1]}
      data: {x: [0, 2, 4, 6, 1, 3, 5, 7], indices: [-1, 0]}
      expect: {y: [4, 5]}
    - name: indices out of range
      call: {xShape: [1, 4], xStrides: [0, 1, 4], n: 3, indicesShape: [6, 1], k: 1}
      data: {indices: [3, -4, 2147483647, -2147483648, -3, 2]}
    - name: an i64 whose low word is in range
      where: indexType == "i64"
      call: {xShape: [1, 4], xStrides: [0, 1, 4], n: 3, indicesShape: [2, 1], k: 1}
      data: {indices: [4294967297, -4294967297]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - name: 32768 rows of 4096
      call: {xShape: [1, 4096], xStrides: [0, 1, 4096], n: 32768, indicesShape: [32768, 1], k: 1}
      quick: {n: 32, indicesShape: [16, 1]}
      bytes: 2 * dims * (2 if dtype == "f16" else 4)
