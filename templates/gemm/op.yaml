# What an op on the product skeleton has if its right operand is weights, in any format.
# docs/products.md says how to write one.
include: [weights/formats.yaml, gemm/base.yaml]
