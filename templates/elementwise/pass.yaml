# The one kernel of an op that computes each element of `y[rows, width]` by itself. It goes with
# elementwise/skeleton.
tunables:
  vector: [4, 1]
  workgroupSize: [128, 256]
  depth: [4, 2, 1]
tunings:
  - {workgroupSize: 128, depth: 4}
requires:
  - width % vector == 0
translate: true
guardDivision: false
writes: [y]
vectorize: {y: vector}
params:
  chunks: rows * width // vector
  rowChunks: width // vector
workgroups: ceilDiv(rows * width // vector, workgroupSize * depth)
