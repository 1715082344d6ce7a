name: reduce
summary: Reduce the middle axis of x.
description: |
  The ten ONNX Reduce ops. NaN passes through every one, max and min included. An empty axis gives 0
  for sums and norms, 1 for prod, -inf for max, logsum and logsumexp, inf for min, and NaN for mean.
  In i32, sums and products wrap, and an empty max or min gives the lowest or highest i32.
  A result that its type can hold does not overflow or vanish on the way.

  Any run of neighbouring axes of a dense tensor is a `reshape` away. For others, see
  [reduce_axes](reduce_axes.md).

include: reduce/operators.yaml

inputs:
  x: {dtype: dtype, shape: [outer..., size, inner]}
outputs:
  y: {dtype: dtype, shape: [outer..., inner]}

translate: true
guardDivision: false
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - include: reduce/kernels.yaml

reference: reduce.py:reference

tests:
  calls:
    - {outer: 3, size: 20, inner: 1}
    - {outer: 2, size: 301, inner: 12}
    - {outer: 2, size: 70004, inner: 1}
    - {outer: 1, size: 1100, inner: 132}
  random:
    # Integers are odd, so that a product never wraps to 0. A float product stays near 1.
    x:
      low: -99999 if dtype == "i32" else 1 - (size + 1) ** -0.5 if op == "prod" else 0.25 if op == "logsum" else -1
      high: 99999 if dtype == "i32" else 1 + (size + 1) ** -0.5 if op == "prod" else 1
      step: 2 if dtype == "i32" else 0
  tolerance:
    relative: 0 if op in ["max", "min"] else 2e-7 * (size + 1) ** 0.5 + 1e-8 * size if op == "prod" else 2e-6
    absolute: '{"sum": 1e-6 * size ** 0.5, "mean": 2e-7, "logsum": 1e-6, "logsumexp": 1e-6}.get(op, 0)'
  cases:
    - name: f16 accumulator
      where: op == "mean"
      call: {outer: 1, size: 70000, inner: 1}
      data: {x: [1]}
      expect: {y: [1]}
    - name: tree fold loses lanes
      where: op == "sum"
      call: {outer: 1, size: 96, inner: 1}
      data: {x: [1]}
      expect: {y: [96]}
    - name: scratch never written
      where: op == "sum"
      call: {outer: 1, size: 3, inner: 1}
      data: {x: [1, 2, 3]}
      expect: {y: [6]}
    - name: NaN first, in the middle and last
      where: dtype != "i32"
      call: {outer: 3, size: 1000, inner: 1}
      data: {x: {fill: [2], at: {0: .nan, 1499: .nan, 2999: .nan}}}
      expect: {y: [.nan]}
    - name: NaN and infinities in columns
      where: dtype != "i32"
      call: {outer: 1, size: 1000, inner: 8}
      data: {x: {fill: [1, 1, 1, 1, 1, -.inf, .inf, -.inf], at: {0: .nan, 3993: .nan, 7994: .nan, 4003: .inf, 15: 2}}}
    - name: finite identity
      where: op == "max" and dtype != "f16"
      call: {outer: 1, size: 2, inner: 1}
      data: {x: [-70000, -80000]}
      expect: {y: [-70000]}
    - name: infinities
      where: op in ["max", "min"] and dtype != "i32"
      call: {outer: 2, size: 2, inner: 1}
      data: {x: [-.inf, -.inf, .inf, .inf]}
      expect: {y: [-.inf, .inf]}
    - name: logsumexp extremes
      where: op == "logsumexp"
      call: {outer: 4, size: 2, inner: 1}
      data: {x: [500, 500, -.inf, -.inf, .inf, .inf, -.inf, 2]}
      expect: {y: [500.6931, -.inf, .inf, 2]}
    - name: extremes among many
      where: op in ["logsumexp", "max", "min", "sum", "l2"] and dtype != "i32"
      call: {outer: 3, size: 4096, inner: 1}
      data: {x: {fill: [-.inf], at: {5000: 2, 9000: .inf}}}
    - name: squares past f32, and under it
      where: op == "l2" and dtype == "f32"
      call: {outer: 3, size: 4, inner: 1}
      data: {x: [3e19, 4e19, 0, 0, 3e-23, 4e-23, 0, 0, 1.8e38, 0, 0, -2.4e38]}
      expect: {y: [5e19, 5e-23, 3e38]}
    - name: a sum past f32
      where: op == "mean" and dtype == "f32"
      call: {outer: 1, size: 1000, inner: 4}
      data: {x: [3e38, -3e38, 1e-36, 2]}
      expect: {y: [3e38, -3e38, 1e-36, 2]}
    - name: a sum that comes back within f32
      where: op in ["sum", "logsum"] and dtype == "f32"
      call: {outer: 1, size: 8, inner: 1}
      data: {x: [3e38, 3e38, 3e38, 3e38, -3e38, -3e38, -3e38, 0]}
    - name: a product that comes back within f32
      where: op == "prod" and dtype != "i32"
      call: {outer: 1, size: 24, inner: 1}
      data: {x: [4096, 4096, 4096, 4096, 4096, 4096, 4096, 4096, 4096, 4096, 4096, -4096,
        2e-4, 2e-4, 2e-4, 2e-4, 2e-4, 2e-4, 2e-4, 2e-4, 2e-4, 2e-4, 2e-4, 2e-4]}
    - name: a long sum of equal values
      where: op == "sum" and dtype == "f32"
      call: {outer: 1, size: 500000, inner: 1}
      data: {x: [1.1]}
      expect: {y: [550000]}
    - name: logarithm of zero and less
      where: op == "logsum"
      call: {outer: 3, size: 4, inner: 1}
      data: {x: [1, -1, 0, 0, -1, -2, 0, 0, .inf, 1, 1, 1]}
      expect: {y: [-.inf, .nan, .inf]}
    - name: the ends of i32
      where: dtype == "i32"
      call: {outer: 2, size: 4, inner: 1}
      data: {x: [-2147483648, -2147483648, -2147483648, -2147483648, 2147483647, 2147483647, 3, 2147483647]}

benchmarks:
  axes:
    dtype: [f32, f16]
    op: [sum, mean, prod, max, min, l1, l2, sumsquare, logsum, logsumexp]
  cases:
    - {name: "[1,16384,4096]", call: {outer: 1, size: 16384, inner: 4096}, quick: {size: 16}}
    - {name: "[1,262144,256]", call: {outer: 1, size: 262144, inner: 256}, quick: {size: 256}}
    - {name: "[16384,4096,1]", call: {outer: 16384, size: 4096, inner: 1}, quick: {outer: 16}}
    - {name: "[1,2^26,1]", call: {outer: 1, size: 67108864, inner: 1}, quick: {size: 65536}}
