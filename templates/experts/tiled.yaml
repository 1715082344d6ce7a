# The portable kernel for many tokens, which takes any call.
include: [experts/batches.yaml, gemm/tiled/kernel.yaml]
tunables:
  lean: [true]
  tile: [64x64]
  multiprocessors: [32]
derive: {sorted: true, maySplit: false}
exclude:
  - ragged and quantized
scratch:
  rounded: {dtype: u32, shape: [0], if: false}
