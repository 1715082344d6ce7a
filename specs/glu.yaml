name: glu
summary: Gate one tensor by an activation of another.
description: |
  `y = activation(gate) * up`. `gelu` uses erf, and `gelu_tanh` the tanh approximation. In f32 the
  error is at most `1e-6 * |y| + 5e-9 * |up|`, so the tolerance below holds for `|up|` up to 100.
  No activation gives NaN for a finite input.

  `clamped_swiglu` is gpt-oss's gate: `y = g * sigmoid(1.702 * g) * (clamp(up, -7, 7) + 1)`, where
  `g = min(gate, 7)`. Its error is at most `1e-6 * |y| + 5e-7`.

axes:
  dtype: [f32, f16]
  activation: [silu, gelu, gelu_tanh, clamped_swiglu, sigmoid]

inputs:
  gate: {dtype: dtype, shape: [n]}
  up: {dtype: dtype, shape: [n]}
outputs:
  y: {dtype: dtype, shape: [n]}

tunables:
  vector: [4, 1]
  workgroupSize: [128, 256]
  depth: [4, 2, 1]
onRequest: [workgroupSize != 128, depth != 4]
requires:
  - n % vector == 0

template: glu
translate: true
guardDivision: false
reads: [gate, up]
writes: [y]
vectorize: {gate: vector, up: vector, y: vector}
params: {chunks: n // vector}
workgroups: ceilDiv(n // vector, workgroupSize * depth)

reference: glu.py:reference

tests:
  calls:
    - {n: 20000}
  random:
    gate: {low: -8, high: 8}
  tolerance: {relative: 1e-6, absolute: 5e-7}
  cases:
    - name: tanh overflows
      where: activation == "gelu_tanh"
      call: {n: 4}
      data: {gate: [-20, 20], up: [1]}
      expect: {y: [0, 20]}
    - name: the gate has no lower limit, and up has both
      where: activation == "clamped_swiglu" and dtype == "f32"
      call: {n: 4}
      data: {gate: [100, 1, 1, -100], up: [0, 100, -100, 1]}
      expect: {y: [7, 6.7664, -5.0748, 0]}
    - name: a limit hides no NaN
      where: activation == "clamped_swiglu"
      call: {n: 4}
      data: {gate: [.nan, 1], up: [1, .nan]}
    - name: a sigmoid gate
      where: activation == "sigmoid"
      call: {n: 4}
      data: {gate: [0, 200, -200, 0], up: [3, 3, 3, -1]}
      expect: {y: [1.5, 3, 0, -0.5]}
    - name: a large up
      call: {n: 12}
      data: {gate: [-6, -5, -4.5, -4, -3.5, -3, -2.5, -2, -1.5, -1, -0.5, 1], up: [100]}
    - name: the ends of f16
      call: {n: 8}
      data: {gate: [-65504, 65504, -100, 100, 0, 1e-7, -1e-7, -12], up: [1]}
    - name: the ends of f32
      where: dtype == "f32"
      call: {n: 8}
      data: {gate: [-3.4e38, 3.4e38, -1e20, 1e20, -1e13, 1e13, 1e-38, -89], up: [1]}

benchmarks:
  axes: {dtype: [f32, f16], activation: [silu, gelu, gelu_tanh, clamped_swiglu, sigmoid]}
  cases:
    - {name: 2^26, call: {n: 67108864}, quick: {n: 65536}}
