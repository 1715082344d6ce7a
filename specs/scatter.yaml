name: scatter
summary: Write or combine elements along an axis, by index.
description: |
  For each j in order, `y[..., indices[..., j, 0]]` becomes `updates[..., j]`, or is combined with it. y is
  changed in place, and the leading axes of the other two broadcast to its own. With views, that is ONNX's
  ScatterElements on any axis: see the [recipes](../any-rank.md#recipes). With k above 1 it is ScatterND, and
  `split` is as in [gather](gather.md). A `mean` counts the element itself, and of integers rounds down.

  Of updates to one place the last wins, and a sum has the same bits on every run. The price is time that
  grows with m however large the GPU. A negative index counts from the end, and one out of range is passed over.

include: index/split.yaml
axes:
  reduction: [none, add, mul, max, min, mean]
exclude:
  - dtype == "bool" and reduction != "none"
onRequest:
  - reduction == "mean"
  - dtype in ["f16", "i64"] and reduction not in ["none", "add"]
derive:
  isMean: reduction == "mean"
  sumType: '"f32" if dtype in ["f32", "f16"] else "i64"'

inputs:
  y: {dtype: dtype, shape: [dims..., n], view: any}
  indices: {dtype: indexType, shape: [dims..., m, k], view: any}
  updates: {dtype: dtype, shape: [dims..., m], view: any}
outputs:
  y: {dtype: dtype, shape: [dims..., n], view: any}

tunables:
  workgroupSize: [128]
let:
  span: max(1, ceilDiv(n, max(1, min(m, 16384 // max(1, dims)))))
  parts: ceilDiv(n, span)
scratch:
  sums: {dtype: sumType, shape: [n, dims], if: isMean}
  counts: {dtype: i32, shape: [n, dims], if: isMean}
template: scatter
translate: true
guardDivision: false
reads: [y, indices, updates, sums, counts]
writes: [y, sums, counts]
params: {count: dims, n: n, m: m, span: span, parts: parts}
workgroups: ceilDiv(dims * parts, workgroupSize) if m > 0 else 0

reference: indexing.py:scatter

tests:
  calls:
    - {yShape: [3, 4], n: 7, indicesShape: [3, 1], updatesShape: [3, 4], m: 9, k: 1}
    - {yShape: [2], n: 24, indicesShape: [2], m: 30, k: 3, split: [3, 2, 1, 1]}
  random:
    # Small whole numbers, so that no step is rounded.
    y: {low: -4, high: 4, step: 1}
    updates: {low: -1 if reduction == "mul" else -3, high: 1 if reduction == "mul" else 3, step: 1}
    indices: {low: -2 if k > 1 else -n - 1, high: 1 if k > 1 else n}
  tolerance: {relative: 3e-7 if isMean else 0, absolute: 0}
  cases:
    - name: a thousand values added to one place
      where: reduction == "add" and dtype != "f16"
      call: {n: 2, m: 1000, k: 1}
      data: {y: [5], indices: [-1], updates: [1, 2]}
      expect: {y: [5, 1505]}
    - name: the last of several wins
      where: reduction == "none"
      call: {n: 3, m: 5, k: 1}
      data: {y: [0], indices: [1, 1, -2, 3, -2147483648], updates: [0, 0, 1, 1, 1]}
      expect: {y: [0, 1, 0]}

benchmarks:
  axes: {dtype: [f32], reduction: [none, add]}
  cases:
    - name: "64 of each of 65536 rows of 1024"
      call: {yShape: [65536], n: 1024, indicesShape: [65536], updatesShape: [65536], m: 64, k: 1}
      quick: {yShape: [16], indicesShape: [16], updatesShape: [16]}
      bytes: 4 * dims * m * (3 if reduction == "none" else 4)
