# A faster kernel than kernel.yaml, for several `layers` of planes that have no gaps in y. It goes with
# planes/stacked. A row need not be whole vectors, since a vector may go on into the next row.
include: lib/even_grid.yaml
tunables:
  workgroupSize: [128]
  depth: [3]
derive: {isStacked: true}
requires:
  - area % 4 == 0 and yStrides[-1] == 1 and (yStrides[-2] == width or height == 1)
  - max(yOffset % 4, yStrides[0] % 4, yStrides[1] % 4, yStrides[2] % 4, yStrides[3] % 4, yStrides[4] % 4, yStrides[5] % 4, yStrides[6] % 4) == 0
when:
  - layers >= 3
let:
  area: height * width
  stacks: ceilDiv(layers, depth)
  tiles: batch * stacks * (area // 4)
  groupCount: ceilDiv(tiles, workgroupSize)
translate: true
guardDivision: false
reads: [x]
writes: [y]
vectorize: {y: 4}
params:
  width: width
  layers: layers
  quads: area // 4
  stacks: stacks
  tiles: tiles
