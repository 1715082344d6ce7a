# What the kernels share. A `ragged` one takes rows of any length and alignment, an element at a time.
exclude:
  - ragged and quantized and weights not in ["nbits4", "nbits8"]
requires:
  - ragged or K % sliceValues == 0
params:
  M: M
  N: N
  K: K
  slices: ceilDiv(K, sliceValues)
