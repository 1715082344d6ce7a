# The kernel for many tokens on matrix units. Decoding the weights is most of a tile's work, so the best
# tile holds all the slots of most experts.
include: [experts/batches.yaml, gemm/matrices/kernel.yaml]
tunables:
  matrixShape: [16x16x16, 8x8x8]
  matrixTile: [32x128x64, 128x128x64, 64x64x64, 64x64x32, 32x32x32]
  multiprocessors: [132]
  prepass: [true]
derive: {sorted: true, maySplit: false}
exclude:
  - matrixShape == "16x16x16" and matrixTile == "32x32x32"
  - matrixTile in (["64x64x32"] if quantized else ["32x128x64", "64x64x64"])
when:
  - slots > 2 * E
  - slots <= 32 * E if tileRows == 32 else slots >= 56 * E if tileRows == 128 else true
