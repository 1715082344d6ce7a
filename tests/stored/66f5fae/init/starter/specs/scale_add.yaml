# yaml-language-server: $schema=../spec.schema.json
name: scale_add
summary: Scale a vector, and add another if there is one.

# What is computed. Each combination is a variant, and the first value is the default.
axes:
  dtype: [f32, f16]
  hasBias: [false, true]

# How it is called. `n` and `scale` arrive at run time, so one shader serves every size.
attributes:
  scale: {type: f32, default: 2.0}
inputs:
  x: {dtype: dtype, shape: [n]}
  bias: {dtype: dtype, shape: [n], if: hasBias}
outputs:
  y: {dtype: dtype, shape: [n]}

# How it is launched. The shaders' declarations come from these lines.
template: scale_add
translate: true   # makes the GLSL from the WGSL
tunables:
  workgroupSize: [128]
reads: [x, bias]
writes: [y]
params: {n: n, scale: scale}
workgroups: ceilDiv(n, workgroupSize)

# `shadergen test` compares both languages with this function.
reference: scale_add.py:reference
tests:
  calls:
    - {n: 1000}
  cases:
    - name: known values
      where: hasBias
      call: {n: 3, scale: 0.5}
      data: {x: [2, 4, -6], bias: [10]}
      expect: {y: [11, 12, 7]}

# The calls that `shadergen bench` and `shadergen tune` time.
benchmarks:
  cases:
    - {name: 16M elements, call: {n: 16777216}, quick: {n: 4096}}
