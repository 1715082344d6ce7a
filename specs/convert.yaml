name: convert
summary: Copy a tensor into another type, or from one view to another.
description: |
  `y = x`, as the type `to`. A device may round to f16 up or down, and may turn a value past 65,504
  into 65,504 or into infinity. Between views of one type, this is a strided copy.

include: elementwise/pass.yaml

axes:
  dtype: [f32, f16]
  to: [f32, f16]
derive: {outputType: to}

inputs:
  x: {dtype: dtype, shape: [rows, width], view: true}
outputs:
  y: {dtype: to, shape: [rows, width], view: true}

template: convert
reads: [x]
vectorize: {x: vector}

reference: convert.py:reference

tests:
  calls:
    - {rows: 7, width: 20}
  tolerance: {relative: 0, absolute: 0}
  cases:
    - name: the ends of f16, infinities and NaN
      call: {rows: 1, width: 8}
      data: {x: [65504, -65504, 6.1e-5, 6e-8, 1e5, .inf, -.inf, .nan]}

benchmarks:
  axes: {dtype: [f32, f16], to: [f32, f16]}
  cases:
    - {name: width 4096, call: {rows: 16384, width: 4096}, quick: {rows: 16}}
