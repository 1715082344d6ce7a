# The kernel for many rows, which takes any call. `tile` is rows x columns. The invocations form a grid
# of 8 by 16, and each holds an even share of the tile's sums. A `lean` variant keeps within 128 registers.
include: gemm/tiles.yaml
tunables:
  ragged: [false, true]
  lean: [false, true]
  tile: [96x64, 64x128, 64x64, 32x64]
  multiprocessors: [132, 32]
exclude:
  - (ragged or lean) and tileRows * tileColumns > 4096
  - tile == "32x64" and not (lean and leanTile == tile)
onRequest:
  - lean and tile != leanTile
  # Fetching f32 weights is what limits a wide tile, and decoding blocks what limits a narrow one.
  - not lean and tile not in (["64x128"] if quantized else ["64x64", "96x64" if weights == "f32" or dtype == "f16" else "64x128"])
  - multiprocessors != (32 if lean else 132)
derive:
  rounds: false
  planes: 2 if gated else 1
  vector: 1 if ragged else 4
  # Neighbouring invocations read different rows of weights, so every load is slow and should be wide.
  weightVector: 1 if ragged or (lean and weights in ["q2_k", "q3_k", "q6_k", "iq4_xs"]) else 4
  tileRows: tile.split("x")[0] | int
  tileColumns: tile.split("x")[1] | int
  tileDepth: max(16, sliceValues)
  invocations: 128
  leastDepth: 64
  resident: 4 if tileRows * tileColumns <= 4096 else 3 if tileRows * tileColumns <= 8192 else 2
  columns: tileColumns // planes
makers: '[] if lean else ["nvidia", "amd"]'
requires:
  - tileRows % 32 == 0 and tileColumns % 64 == 0
when:
  - quantized or tileRows > 64 or tileColumns <= 64 or (N * planes >= 128 and 3 * tiles >= 2 * multiprocessors)
  # A tall tile is 4% faster, if it fills the device and leaves the busiest multiprocessor no more rows.
  - >-
    quantized or tileRows <= 64 or (10 * tiles * splits >= 27 * multiprocessors and (
    span >= 16 and 100 * rowTiles * tileRows <= 104 * 64 * ceilDiv(M, 64) if splits > 1
    else 100 * tileRows * ceilDiv(tiles, multiprocessors)
    <= 104 * 64 * ceilDiv(products * ceilDiv(M, 64) * columnTiles, multiprocessors)))
passes:
  - name: multiply
    derive: {stage: '"tiled"'}
    writes: [partials]
    workgroupSize: invocations
    workgroups: tiles * splits
  - name: combine
    derive: {stage: '"combine"'}
    reads: [partials]
    params: {combineGroups: combineGroups}
    workgroupSize: 128
    workgroups: products * combineGroups
