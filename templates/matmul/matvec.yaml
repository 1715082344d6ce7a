# The kernel for one row of x, or a few. A team of `lanes` invocations takes four rows of weights, and
# multiplies them by `batch` rows of x. A lane has `depth` slices of each row in flight.
include: matmul/product.yaml
template: matmul/matvec
tunables:
  ragged: [false, true]
  batch: [1, 4, 8]
  lanes: [32, 64, 16]
onRequest:
  - batch == 4
  - wide and not quantized
exclude:
  - batch > 1 and batch * lanes != 128
  - batch == 1 and lanes == 16
  - ragged and lanes != 64
derive:
  workgroupSize: 128
  weightVector: 1 if ragged else sliceVector
  wide: batch == 1 and lanes == 32
  # Loading a window ahead hides the wait for memory. It takes registers, so fewer workgroups run at
  # once, and with one row of x that pays only for the smallest slices.
  prefetch: weights != "f32" if batch > 1 else weights in ["q4_0", "q5_0", "q4_k"]
  depth: 1 if quantized or ragged else 2 if lanes == 64 else 4
  columns: workgroupSize // lanes * (2 if hasUp else 4)
requires:
  - K > 0
when:
  # Until tiles can fill the device, groups of eight rows are faster.
  - M <= 16 if ragged else M <= batch or (batch == 8 and (M <= 48 or M * N * (2 if hasUp else 1) < 1500000))
  # A workgroup with more rows stages x for less, but leaves a narrow matrix too few workgroups.
  - not wide or N * (2 if hasUp else 1) > 4096
workgroupSize: workgroupSize
workgroups: ["ceilDiv(M, batch)", "ceilDiv(N, columns)", 1]
