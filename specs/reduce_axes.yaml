name: reduce_axes
summary: Reduce any axes of any view.
description: |
  As [reduce](reduce.md), over the last three axes of x. Transpose the axes to reduce to the end, and make
  up the three with `None`: `x.transpose(1, 3, 0, 2)[..., None]` reduces axes 0 and 2 of four. It takes one
  workgroup at most for each result, so `reduce` is faster wherever it will do.

include: reduce/operators.yaml
derive: {stage: '"whole"', chunk: 1}

inputs:
  x: {dtype: dtype, shape: [dims..., A, B, C], view: any}
outputs:
  y: {dtype: dtype, shape: [dims...], view: any}

tunables:
  workgroupSize: [128]
let:
  size: A * B * C
  # Neighbouring invocations should read neighbours.
  rowLanes: 1 if size <= 8 or (xStrides[-4] == 1 and dims >= 16384) else 8 if size <= 64 else 32 if size <= 512 else 128
template: reduce/axes
translate: true
guardDivision: false
zeroWorkgroupMemory: false
reads: [x]
writes: [y]
params:
  count: dims
  size: size
  rowLanes: rowLanes
  B: B
  C: C
  magicB: magicNumber(B)
  magicC: magicNumber(C)
workgroups: ceilDiv(dims, workgroupSize // rowLanes)

reference: reduce.py:reduce_axes

tests:
  calls:
    - {xShape: [3, 2], A: 2, B: 3, C: 5}
    - {xShape: [2], A: 7, B: 41, C: 33}
  random:
    x:
      low: -99999 if dtype == "i32" else 0.98 if op == "prod" else 0.25 if op == "logsum" else -1
      high: 99999 if dtype == "i32" else 1.02 if op == "prod" else 1
      step: 2 if dtype == "i32" else 0
  tolerance:
    relative: 0 if op in ["max", "min"] else 2e-7 * (A * B * C + 1) ** 0.5 + 1e-8 * A * B * C if op == "prod" else 2e-6
    absolute: '{"sum": 1e-6 * (A * B * C) ** 0.5, "mean": 2e-7, "logsum": 1e-6, "logsumexp": 1e-6}.get(op, 0)'
  cases:
    - name: the first and the last of three axes
      where: op == "sum"
      call: {xShape: [2], xStrides: [2, 4, 1, 0], A: 2, B: 2, C: 1}
      data: {x: [1, 2, 5, 6, 3, 4, 7, 8]}
      expect: {y: [14, 22]}
    - name: NaN and infinities
      where: dtype != "i32"
      call: {xShape: [3], A: 1, B: 2, C: 2}
      data: {x: [1, .nan, 1, 1, 1, .inf, 2, 3, -.inf, -.inf, -.inf, -.inf]}

benchmarks:
  axes: {dtype: [f32, f16], op: [sum]}
  cases:
    - name: "[32,256,128,128] to each channel"
      call: {xShape: [256], xStrides: [16384, 4194304, 1, 0], A: 32, B: 16384, C: 1}
      quick: {xShape: [4], A: 1}
