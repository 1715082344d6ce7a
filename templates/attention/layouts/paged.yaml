# What a kernel of `paged_attention` binds, if it has one pass.
reads: [q, k_cache, v_cache, page_table, token_ends, lengths, sinks]
writes: [y]
vectorize: {q: 4, k_cache: 4, v_cache: 4, y: 4}
params:
  tokens: T
  sequences: sequences
  capacity: capacity
  window: reach
  lastPage: max(0, pages - 1)
  pageSize: pageSize
  pageMask: pageSize - 1
  tablePages: tablePages
  kvHeads: kvHeads
  group: group
  rowUnits: kvHeads * D // 8
  slices: D // 8
  scale: scale
  softCap: softCap
  inverseCap: 1 / max(softCap, 1e-30)
