# Few queries and few keys. A second pass would cost more than splitting the keys saves, so one
# workgroup walks all the keys for one head.
name: direct
tunables:
  headSize: [64, 128, 256]
  workgroupSize: [256, 128]
  depth: [2, 1]
makers: '["nvidia", "amd", "apple", "qualcomm"] if depth > 1 else []'
derive: {workgroupHeads: 1, laneHeads: 1, splitsKeys: false, roundsToF16: false}
requires:
  - widest <= headSize
  - tokens * heads <= 65535
when:
  - tokens * heads <= 512
  - reach <= 65536 // headSize
template: attention/walk
workgroups: [group, kvHeads, tokens]
