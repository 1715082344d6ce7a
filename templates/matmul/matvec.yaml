# The kernel for one row of x, or a few. A team of `lanes` invocations takes `rows` rows of weights,
# and multiplies them by `batch` rows of x. A lane has `depth` slices of each in flight.
include: matmul/product.yaml
template: matmul/matvec
tunables:
  ragged: [false, true]
  batch: [1, 4, 8]
  lanes: [32, 64, 16]
  rows: [8, 4]
tunings:
  - {ragged: false, batch: 1, lanes: 64, rows: 8}
  - {ragged: false, batch: 1, lanes: 64, rows: 4}
  - {ragged: false, batch: 8, lanes: 16, rows: 4}
  - {ragged: true, batch: 1, lanes: 64, rows: 4}
exclude:
  - batch > 1 and (rows > 4 or batch * lanes != 128)
  - batch == 1 and lanes == 16
derive:
  workgroupSize: 128
  depth: 1 if quantized or ragged else 2
  columns: workgroupSize // lanes * rows // (2 if hasUp else 1)
requires:
  - K > 0
when:
  - M <= 16 if ragged else M <= batch or (batch == 8 and (M <= 48 or M * N * (2 if hasUp else 1) < 1500000))
  - rows == 4 or N * (2 if hasUp else 1) > 4096
workgroupSize: workgroupSize
workgroups: ["ceilDiv(M, batch)", "ceilDiv(N, columns)", 1]
