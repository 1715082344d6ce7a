name: binary
summary: Combine two tensors element by element, with broadcasting.
description: |
  `y = a op b`, where a and b broadcast as in NumPy. Comparisons give bool, and are false for NaN. `min` and
  `max` pass a NaN on. `mod` has the sign of b, and `fmod` that of a. `prelu` is `a * b` where a is negative,
  and a elsewhere. On integers, `and`, `or` and `xor` work on bits, results wrap, `div` rounds towards zero,
  and a division by zero gives 0.

include: elementwise/kernel.yaml

axes:
  dtype: [f32, f16, i32, i64, bool]
  op: [add, sub, mul, div, pow, mod, fmod, min, max, prelu, equal, less, less_equal, greater, greater_equal, and, or, xor]
derive:
  isFloat: dtype in ["f32", "f16"]
  outputType: '"bool" if op in ["equal", "less", "less_equal", "greater", "greater_equal"] else dtype'
exclude:
  - isFloat and op in ["and", "or", "xor"]
  - dtype == "bool" and op not in ["equal", "and", "or", "xor"]
onRequest:
  - vector == 4 and (dtype in ["i32", "i64"] or op in ["mod", "fmod"])

inputs:
  a: {dtype: dtype, shape: [dims...], view: any}
  b: {dtype: dtype, shape: [dims...], view: any}
outputs:
  y: {dtype: outputType, shape: [dims...], view: any}

template: binary

reference: binary.py:reference

tests:
  calls:
    - {aShape: [7, 20], bShape: [20]}
    - {aShape: [2, 3, 8], bShape: [3, 1]}
  random:
    # Comparisons need ties, and i64 both of its words.
    a: &values
      low: -4 if isFloat or outputType == "bool" else -2 ** 62
      high: 4 if isFloat or outputType == "bool" else 2 ** 62
      step: 0.5 if outputType == "bool" else 0
    b: *values
  tolerance: {relative: '{"div": 3e-7, "pow": 1e-5}.get(op, 6e-8)', absolute: 0}
  cases:
    - name: a bias for each row
      where: op == "sub"
      call: {aShape: [3, 4], bShape: [3, 1]}
      data: {a: [10], b: [1, 2, 3]}
      expect: {y: [9, 9, 9, 9, 8, 8, 8, 8, 7, 7, 7, 7]}
    - name: zeros, infinities and NaN
      where: isFloat
      call: {aShape: [12], bShape: [12]}
      data:
        a: [1, -1, 0, .inf, .inf, 0, .nan, 1, 1, -2, -.inf, -1]
        b: [0, 0, 0, .inf, -.inf, .inf, 1, .inf, .nan, 0.5, 33, .inf]
    - name: a negative base
      where: op == "pow"
      call: {aShape: [4], bShape: [4]}
      data: {a: [-2, -2, -1, 5], b: [3, 2, -33, 0]}
      expect: {y: [-8, 4, -1, 1]}
      tolerance: {relative: 0}
    - name: -7 mod 3
      where: op == "mod"
      call: {aShape: [4], bShape: [4]}
      data: {a: [-7, 7, -7, 6], b: [3, -3, -3, -3]}
      expect: {y: [2, -2, -1, 0]}
    - name: -7 fmod 3
      where: op == "fmod"
      call: {aShape: [4], bShape: [4]}
      data: {a: [-7, 7, -7, 6], b: [3, -3, -3, -3]}
      expect: {y: [-1, 1, -1, 0]}
    - name: a huge quotient
      where: op in ["mod", "fmod"] and dtype == "f32"
      call: {aShape: [4], bShape: [4]}
      data: {a: [1e30, 3e38, -16777216, 1], b: [7, 0.1, 3, 1e-30]}
    - name: the ends of integers, and zero
      where: dtype in ["i32", "i64"]
      call: {aShape: [8], bShape: [8]}
      data: {a: [-2147483648, 2147483647, 5, -5, 0, 3, -2147483648, 100], b: [-1, 2147483647, 0, 0, 0, 19, 2, 7]}
    - name: seven elements at an odd offset
      call: {aShape: [7], bShape: [7], yShape: [7], yOffset: 1}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - name: 2^27
      call: {aShape: [134217728], bShape: [134217728]}
      quick: {aShape: [65536], bShape: [65536]}
      axes: {op: [add, div]}
    - name: a bias over NCHW
      call: {aShape: [168, 256, 56, 56], bShape: [256, 1, 1]}
      quick: {aShape: [1, 256, 8, 8]}
    - name: a bias over NHWC
      call: {aShape: [168, 56, 56, 256], bShape: [256]}
      quick: {aShape: [1, 8, 8, 256]}
