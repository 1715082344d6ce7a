# What the kernels share that give each workgroup a tile of the result. If there are too few tiles to
# give each of the device's `multiprocessors` its `resident` workgroups, K is split too. Each split leaves
# partial sums, which a last pass adds in order.
include: gemm/kernel.yaml
derive:
  # An op that always has tiles enough can turn this off, and do without `partials` and the last pass.
  maySplit: true
let:
  rowTiles: ceilDiv(M, tileRows)
  columnTiles: ceilDiv(N, columns)
  tiles: products * rowTiles * columnTiles
  steps: ceilDiv(K, tileDepth)
  # The splits that fill the device once, and three times. The second evens out a wave that is part empty.
  once: max(1, multiprocessors * resident // max(1, tiles))
  thrice: max(1, 3 * multiprocessors * resident // max(1, tiles))
  isUneven: 4 * tiles * once < 3 * multiprocessors * resident * ceilDiv(tiles * once, multiprocessors * resident)
  # The steps of one split. A short row is not worth the last pass.
  span: >-
    max(1, steps) if not maySplit or K < 4 * leastDepth
    else max(ceilDiv(leastDepth, tileDepth), ceilDiv(steps, thrice if isUneven and K >= 8 * leastDepth * thrice else once))
  splits: max(1, ceilDiv(steps, span))
  # A row of partial sums has those of each matrix of weights, and then any sum of squares.
  partialWidth: planes * N + (1 if normed and not rounds else 0)
  combineGroups: ceilDiv(M * N, 128) if splits > 1 else 0
scratch:
  partials: {dtype: f32, shape: [products, splits if splits > 1 else 0, M, partialWidth], if: maySplit}
params:
  products: products
  rowTiles: rowTiles
  columnTiles: columnTiles
  steps: steps
  span: span
  splits: splits
  partialWidth: partialWidth
