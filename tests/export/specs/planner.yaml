# GLSL alone, with specialization constants and a feature that only SPIR-V has.
name: planner
axes:
  wide: [false, true]
inputs:
  x: {dtype: f32, shape: [n]}
outputs:
  x: {dtype: f32, shape: [n]}
source: planner.comp
defines: {WIDE: wide}
constants: {GAIN: 1.5, OFFSET: -3, ENABLED: true}
reads: [x]
writes: [x]
params: {n: n}
workgroups: ceilDiv(n, 64)
