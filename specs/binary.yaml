name: binary
summary: Add, subtract, multiply or divide two tensors.
description: |
  `y = a op b`, where row `r` of a is paired with row `r % bRows` of b. So b can have the shape of a,
  or be a single row, such as a bias.

include: elementwise/pass.yaml

axes:
  dtype: [f32, f16]
  op: [add, sub, mul, div]
derive: {outputType: dtype}

inputs:
  a: {dtype: dtype, shape: [rows, width], view: true}
  b: {dtype: dtype, shape: [bRows, width], view: true}
outputs:
  y: {dtype: dtype, shape: [rows, width], view: true}

requires:
  - {test: bRows > 0 or rows == 0, message: b needs a row}

template: binary
reads: [a, b]
vectorize: {a: vector, b: vector}
params: {bRows: bRows}

reference: binary.py:reference

tests:
  calls:
    - {rows: 7, width: 20, bRows: 3}
  tolerance: {relative: 3e-7 if op == "div" else 6e-8, absolute: 0}
  cases:
    - name: the rows of b repeat
      where: op == "sub"
      call: {rows: 3, width: 4, bRows: 2}
      data: {a: [10], b: [1, 2, 3, 4, 5, 6, 7, 8]}
      expect: {y: [9, 8, 7, 6, 5, 4, 3, 2, 9, 8, 7, 6]}
    - name: zeros, infinities and NaN
      call: {rows: 1, width: 8, bRows: 1}
      data: {a: [1, -1, 0, .inf, .inf, 0, .nan, 1], b: [0, 0, 0, .inf, -.inf, .inf, 1, .inf]}

benchmarks:
  axes: {dtype: [f32, f16], op: [add, div]}
  cases:
    - {name: width 4096, call: {rows: 16384, width: 4096, bRows: 16384}, quick: {rows: 16, bRows: 16}}
