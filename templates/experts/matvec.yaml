# The kernel for a few tokens, which reads an expert's weights again for each slot. The op gives `products`.
include: gemm/matvec/kernel.yaml
tunables:
  ragged: [false]
  tileRows: [1]
derive: {sorted: false, wide: false}
let: {M: 1}
requires:
  - E > 0 and chosen > 0 and products <= 65535
when:
  # A tile in f32 takes about as long as twelve single rows.
  - slots <= 12 * E
params: {experts: E, first: first, chosen: chosen}
