# What every op on the product skeleton has.
attributes:
  halfPrecision: {type: bool, default: false}
derive:
  # The fusions that reach into the main loop. See fusions/.
  normed: false
  gated: false
  # Whether to build the tile for very many rows with few or short rows of weights.
  narrow: false
translate: true
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
