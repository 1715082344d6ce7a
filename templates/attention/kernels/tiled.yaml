# Many queries, on any device. Each invocation takes `4 * depth` queries. With the depth 1 it keeps
# within 128 registers. A workgroup sums `valueSize` values of a head, so a larger head takes several
# workgroups, which each find all its scores.
name: tiled
tunables:
  headSize: [64, 128, 256]
  depth: [2, 1]
derive:
  roundsToF16: false
  lean: depth == 1
  splitsValues: headSize > 128 * depth
  valueSize: 128 if splitsValues else headSize
makers: '[] if lean else ["nvidia"] if valueSize > 128 else ["nvidia", "amd"]'
requires: [widest <= headSize]
let:
  tiles: batches * ceilDiv(T * group, 32 * depth) + spareTiles
  valueParts: ceilDiv(Dv, valueSize) if splitsValues else 1
template: attention/tiled
workgroupSize: 128
params:
  tiles: tiles
  valueParts: {value: valueParts, if: splitsValues}
workgroups: tiles * kvHeads * valueParts
