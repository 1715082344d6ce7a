# What the ops share that use the kernels in kernels/. Each kernel is built for heads of up to `headSize`,
# and the smallest that fits comes first. A slice is eight neighbouring values of a head.
#
# An op has the dimensions T, heads, kvHeads and D, and defines these:
#
#   derive  layout         its file in layouts/: see tensors.wgsl.jinja
#           hasSoftCap, hasMask, hasSinks
#                          its pieces of modifiers.wgsl.jinja
#           hasSpareTiles  whether a tile of rows may be empty
#   let     Dv, widest     the size of a head of v, and the larger of that and D
#           batches        how many times T tokens the call has, and `tokens` for them all
#           spareTiles     the most tiles that are lost where sequences end
#           group          the heads that share a KV head. With nothing to compute it is 0, and so is every grid
#           reach          the most keys that one query can see, whatever the tensors hold
#           walkedQueries  up to this many, queries are too few, or share too few keys, to fill matrices
requires:
  - test: heads == 0 or (kvHeads > 0 and heads % kvHeads == 0)
    message: each KV head must serve the same number of heads
translate: true
guardDivision: false
zeroWorkgroupMemory: false
