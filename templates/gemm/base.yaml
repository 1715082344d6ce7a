# For an op on the product skeleton whose kernels all have the same number of products.
include: gemm/defaults.yaml
let:
  products: 1
