# y = x times w transposed. A block of `padded` is four values in six bytes: two unused, then four u8.
name: project
translate: true
encodings:
  padded: {values: 4, bytes: 6}
axes:
  weights: [f32, f16, padded]
inputs:
  x: {dtype: f32, shape: [M, K], view: true}
  w: {dtype: weights, shape: [N, K], packed: true}
outputs: {y: {dtype: f32, shape: [M, N], view: true}}
template: project
reads: [x, w]
writes: [y]
params: {K: K}
workgroups: [N, M, 1]
reference: project.py:reference
tests: {inputs: "project.py:inputs"}
benchmarks:
  axes: {weights: [padded]}
  flops: 2 * M * N * K
  uncached: [w]
  cases:
    - {name: sevens, call: {M: 1, N: 8, K: 16}, data: {x: [7]}}
    - {name: counted apart, call: {M: 2, N: 8, K: 16}, flops: 4000000000 * M * N}
