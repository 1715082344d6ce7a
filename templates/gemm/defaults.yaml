# What every op on the product skeleton has.
attributes:
  halfPrecision: {type: bool, default: false}
derive:
  # The fusions that reach into the main loop. See fusions/.
  normed: false
  gated: false
  # Whether a row of weights is several of w's. Such a product has few workgroups, each with a long way to go.
  joinsRows: false
  # Whether to build the tile for very many rows with few or short rows of weights.
  narrow: false
  # For an op whose loads take many registers: the tile of its lean `tiled`, and whether Intel's matrices of
  # 8x16x16 have room for it.
  leanTile: '"64x64"'
  fitsLeanMatrices: true
translate: true
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
