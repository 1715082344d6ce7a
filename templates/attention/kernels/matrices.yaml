# Many queries, on cooperative matrices. Each subgroup takes `matrixSize` queries.
name: matrices
dialects: [glsl]
optional: true
tunables:
  headSize: [64, 128, 256]
  matrixSize: [16, 8]
  subgroups: [4, 8]
  keyBlocks: [2, 4]
tunings:
  - {headSize: 64, matrixSize: 16, subgroups: 4, keyBlocks: 2}
  - {headSize: 128, matrixSize: 16, subgroups: 4, keyBlocks: 2}
  - {headSize: 256, matrixSize: 16, subgroups: 8, keyBlocks: 2}
derive:
  roundsToF16: true
  lanes: matrixSize * matrixSize // 8
makers: '["nvidia"] if headSize > 128 else []'
matrix: {shape: [matrixSize, matrixSize, matrixSize], input: f16, accumulator: f32}
subgroupSize: lanes
requires:
  - {test: halfPrecision, if: dtype == "f32", message: "it rounds to f16, which the call must allow with halfPrecision"}
  - widest <= headSize
when: [tokens * heads > walkedQueries]
let:
  tiles: batches * ceilDiv(T * group, subgroups * matrixSize) + spareTiles
template: attention/matrices
workgroupSize: subgroups * lanes
params: {tiles: tiles}
workgroups: tiles * kvHeads
