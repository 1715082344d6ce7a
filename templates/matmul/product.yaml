# What the kernels that multiply in f32 share. Each has a tunable `ragged`, for rows of any length
# and alignment, and derives `weightVector` and `columns`, the columns of y that a workgroup computes.
exclude:
  - ragged and quantized
derive: {rounds: false}
requires:
  - ragged or K % sliceValues == 0
reads: [x, w, gamma, bias, w_up, residual]
writes: [y]
vectorize:
  x: 1 if ragged else 4
  gamma: 1 if ragged else 4
  w: weightVector
  w_up: weightVector
params:
  M: M
  N: N
  K: K
  slices: ceilDiv(K, sliceValues)
  epsilon: {value: epsilon, if: hasGamma}
