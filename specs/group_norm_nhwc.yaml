name: group_norm_nhwc
summary: Normalise each group of channels, in images whose channels come last.
description: |
  ONNX GroupNormalization-21, and then the activation. With as many groups as channels it is
  InstanceNormalization. A large mean does not cancel a group's digits. Its values must lie within 1e17 of each other.

axes:
  dtype: [f32, f16]
  activation: [none, silu]
attributes:
  groups: {type: u32}
  epsilon: {type: f32, default: 1e-5}
inputs:
  x: {dtype: dtype, shape: [batch, pixels, channels]}
  gamma: {dtype: f32, shape: [channels]}
  beta: {dtype: f32, shape: [channels]}
outputs:
  y: {dtype: dtype, shape: [batch, pixels, channels]}

tunables:
  vector: [4, 1]
  workgroupSize: [128]
requires:
  - {test: groups > 0 and channels % groups == 0, message: the groups must share the channels evenly}
  - channels % vector == 0
# A workgroup takes a strip of `span` pixels, and `lanes` chunks of their channels.
let:
  chunks: channels // vector
  lanes: 32 if chunks > 16 else 16 if chunks > 8 else 8 if chunks > 4 else 4
  bands: ceilDiv(chunks, lanes)
  span: min(1024, max(32, ceilDiv(batch * bands * pixels, 2048 * 32) * 32))
  strips: ceilDiv(pixels, span)
scratch:
  moments: {dtype: f32, shape: [batch, strips, 2, channels]}
  factors: {dtype: f32, shape: [batch, 2, channels]}
translate: true
guardDivision: false
# The passes write their workgroup memory before they read it.
zeroWorkgroupMemory: false
passes:
  - name: measure
    template: group_norm_nhwc/measure
    reads: [x]
    writes: [moments]
    vectorize: {"*": vector}
    params: &strips {batch: batch, pixels: pixels, chunks: chunks, lanes: lanes, bands: bands, span: span, strips: strips}
    workgroups: batch * strips * bands
  - name: merge
    template: group_norm_nhwc/merge
    reads: [moments, gamma]
    writes: [factors]
    params: {batch: batch, pixels: pixels, channels: channels, groups: groups, span: span, strips: strips, epsilon: epsilon}
    workgroups: batch * groups if pixels * channels > 0 else 0
  - name: apply
    template: group_norm_nhwc/apply
    reads: [x, factors, beta]
    writes: [y]
    vectorize: {"*": vector}
    params: *strips
    workgroups: batch * strips * bands

reference: group_norm.py:channels_last

tests:
  calls:
    - {batch: 2, pixels: 75, channels: 24, groups: 4}
    - {batch: 1, pixels: 3, channels: 264, groups: 2, epsilon: 0.1}
  random:
    x: {low: -1, high: 3}
  tolerance: {relative: 4e-6, absolute: 1e-5}
  cases:
    - name: a large mean
      where: dtype == "f32"
      call: {batch: 1, pixels: 200, channels: 4, groups: 2}
      data: {x: [10000, 10001, 10002, 10003, 10004, 10005, 10006, 10007]}
      tolerance: {relative: 1e-3, absolute: 1e-3}
    - name: a constant group
      call: {batch: 1, pixels: 100, channels: 4, groups: 1}
      data: {x: [1000.1], beta: [0]}
      expect: {y: [0]}

benchmarks:
  axes: {dtype: [f32, f16], activation: [silu]}
  cases:
    - {name: 512x512x128, call: {batch: 1, pixels: 262144, channels: 128, groups: 32}, quick: {pixels: 64}}
    - {name: 64x64x512, call: {batch: 1, pixels: 4096, channels: 512, groups: 32}, quick: {pixels: 16}}
