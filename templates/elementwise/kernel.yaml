# The kernel of an op whose tensors share the group `dims...`, and that computes each element by itself.
# It goes with elementwise/skeleton. An invocation takes `depth` chunks of `vector` elements.
include: lib/even_grid.yaml
tunables:
  vector: [4, 1]
  workgroupSize: [128]
  depth: [4]
requires:
  - vector == 1 or dimsVector >= vector
translate: true
guardDivision: false
reads: ["*"]
writes: ["*"]
vectorize: {"*": vector}
params:
  count: dims
let:
  groupCount: ceilDiv(dims, workgroupSize * depth * vector)
