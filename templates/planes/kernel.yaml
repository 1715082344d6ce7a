# The kernel of an op that fills planes of `height` x `width`. It goes with planes/skeleton. An invocation
# takes four columns of `depth` rows, so that it works out where each comes from only once.
include: lib/even_grid.yaml
tunables:
  workgroupSize: [128]
  depth: [4]
derive: {isStacked: false}
let:
  lanes: 32 if width > 64 else 16 if width > 32 else 8 if width > 16 else 4
  columnTiles: ceilDiv(width, 4 * lanes)
  rowTiles: ceilDiv(height, depth)
  tiles: batch * layers * rowTiles * columnTiles
  groupCount: ceilDiv(tiles, workgroupSize // lanes)
translate: true
guardDivision: false
reads: [x]
writes: [y]
params:
  height: height
  width: width
  layers: layers
  lanes: lanes
  columnTiles: columnTiles
  rowTiles: rowTiles
  tiles: tiles
