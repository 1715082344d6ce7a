# Few queries and any number of keys. A workgroup takes `workgroupHeads` heads of one token that
# share a KV head, and each of its invocations `laneHeads` of those. The keys are dealt out to
# several workgroups, and a second pass merges their results. `grid` bounds the workgroups in all:
# it should fill the device, and a few more than fit at once cost a second wave.
#
# The op lists the passes, attention/walk and attention/merge, since they bind different tensors of it.
name: split
tunables:
  headSize: [64, 128, 256]
  workgroupHeads: [4, 8, 2]
  laneHeads: [2, 4]
  workgroupSize: [128, 64]
  depth: [1, 2]
  grid: [512, 384, 768]
makers: '["nvidia", "amd", "qualcomm"] if laneHeads > 2 else []'
exclude:
  - laneHeads > workgroupHeads
  - laneHeads * depth * workgroupSize > 512
  - workgroupHeads * headSize > 8 * laneHeads * workgroupSize
derive:
  splitsKeys: true
  roundsToF16: false
  tile: 4 * depth * workgroupSize * laneHeads // workgroupHeads // (headSize // 8)
  mergeLanes: 4
requires:
  - widest <= headSize
  - tokens * heads <= 65535
when:
  - tokens * heads <= max(2048, walkedQueries)
let:
  headTiles: ceilDiv(group, workgroupHeads)
  mostSplits: max(1, min(ceilDiv(reach, tile), 1024 // max(1, tokens), 128))
  waveSplits: max(1, min(mostSplits, grid // max(1, tokens * kvHeads * headTiles)))
  splits: waveSplits
  # A product with this, shifted by 20 bits, divides by the tokens: exactly, as splits * tokens <= 1024.
  tokensInverse: ceilDiv(2 ** 20, max(1, tokens)) if splits > 1 else 0
scratch:
  sums: {dtype: f32, shape: [splits, tokens, heads, headSize]}
  statistics: {dtype: f32, shape: [splits, tokens, heads, 2]}
