name: nonzero
summary: List the elements that are true.
description: |
  `indices` starts with the flat index of each true element of x, in order, and the rest of it is -1.
  `count` says how many there are. [convert](convert.md) makes bool of any other type, and
  [binary](binary.md)'s `div` and `mod` turn flat indices into ONNX NonZero's coordinates.

derive: {accumulator: '"i32"', lines: 1}

inputs:
  x: {dtype: bool, shape: [length...]}
outputs:
  indices: {dtype: i32, shape: [length], init: -1}
  count: {dtype: i32, shape: []}

kernels:
  - include: scan/rows.yaml
    tunables: {vector: [1]}
    template: scan/nonzero

reference: scans.py:nonzero

tests:
  calls:
    - {length: 37}
    - {length: 9001}
  cases:
    - name: two of five
      call: {length: 5}
      data: {x: [0, 1, 0, 0, 1]}
      expect: {indices: [1, 4, -1, -1, -1], count: [2]}

benchmarks:
  cases:
    - name: "2^26"
      call: {length: 67108864}
      quick: {length: 65536}
