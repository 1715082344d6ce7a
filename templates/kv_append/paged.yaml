# What every pass of paged_kv_append has.
tunables:
  workgroupSize: [128]
reads: [cos_sin, places]
vectorize:
  cos_sin: 2 if interleaved else 4
  places: 2
params:
  headChunks: headChunks
  rowUnits: kvHeads * headChunks
  pairChunks: R // 8
  positions: P
  pages: pages
  pageSize: pageSize
  pageMask: pageSize - 1
  workgroupUnits: {value: workgroupUnits, if: hasNorm}
  epsilon: {value: epsilon, if: hasNorm}
