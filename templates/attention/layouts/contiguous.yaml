# What a kernel of `attention` binds, if it has one pass. `ahead` and `window` are the mask: a query
# sees that many keys after its own, and that many up to and including it.
reads: [q, k_cache, v_cache, start]
writes: [y]
vectorize: {q: 4, k_cache: 4, v_cache: 4, y: 4}
params:
  tokens: T
  capacity: capacity
  ahead: 0 if causal else T
  window: window if window > 0 else capacity
  kvHeads: kvHeads
  group: group
  slices: D // 8
  scale: scale
