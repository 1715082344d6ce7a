# For many tokens, two passes sort the slots into batches. A batch has up to a tile's rows, all for one
# expert, and is a product of its own. Only an expert's last batch can be short, which bounds their number.
let:
  M: tileRows
  products: min(slots, (slots + E * (M - 1)) // M) if E > 0 else 0
scratch:
  counts: {dtype: u32, shape: [E]}
  batches: {dtype: u32, shape: [products, 2 * M + 2]}
params: {experts: E, first: first, chosen: chosen, slots: slots}
