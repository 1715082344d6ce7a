# The kernel for many rows of x, which takes any call.
include: matmul/product.yaml
template: matmul/tiled
tunables:
  ragged: [false, true]
derive:
  # Neighbouring invocations read different rows of weights, so every load is slow and should be wide.
  weightVector: 1 if ragged else 4
  tileRows: 64
  columns: 64 if hasUp else 128
params:
  rowTiles: ceilDiv(M, tileRows)
workgroupSize: 128
workgroups: ceilDiv(M, tileRows) * ceilDiv(N, columns)
