name: where
summary: Choose between two tensors, element by element.
description: |
  `y` is a where `condition` holds, and b elsewhere. All three broadcast as in NumPy.

include: elementwise/kernel.yaml

axes:
  dtype: [f32, f16, i32, i64, bool]
onRequest:
  - vector == 4 and dtype not in ["f32", "f16"]

inputs:
  condition: {dtype: bool, shape: [dims...], view: any}
  a: {dtype: dtype, shape: [dims...], view: any}
  b: {dtype: dtype, shape: [dims...], view: any}
outputs:
  y: {dtype: dtype, shape: [dims...], view: any}

template: where

reference: binary.py:where

tests:
  calls:
    - {conditionShape: [7, 20], aShape: [7, 20], bShape: []}
  tolerance: {relative: 0, absolute: 0}
  cases:
    - name: each input is broadcast its own way
      where: dtype != "bool"
      call: {conditionShape: [2, 1], aShape: [1], bShape: [5]}
      data: {condition: [1, 0], a: [7], b: [1, 2, 3, 4, 5]}
      expect: {y: [7, 7, 7, 7, 7, 1, 2, 3, 4, 5]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - name: "2^27"
      call: {conditionShape: [134217728], aShape: [134217728], bShape: [134217728]}
      quick: {conditionShape: [65536], aShape: [65536], bShape: [65536]}
