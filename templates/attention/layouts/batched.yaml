# What a kernel of `batched_attention` binds, if it has one pass. Query t sees the keys up to t + ahead.
reads: [q, k, v, mask]
writes: [y]
vectorize: {q: 4, k: 4, v: 4, y: 4}
params:
  sequenceTokens: T
  keys: S
  ahead: {type: i32, value: ahead}
  kvHeads: kvHeads
  group: group
  slices: D // 8
  valueSlices: Dv // 8
  scale: scale
  softCap: softCap
