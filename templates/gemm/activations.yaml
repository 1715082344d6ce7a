# What an op on the product skeleton has if it loads its right operand itself, in the type of its rows.
include: gemm/base.yaml
derive:
  weights: dtype
  quantized: false
  uncommon: false
  sliceValues: 8
  sliceVector: 4
