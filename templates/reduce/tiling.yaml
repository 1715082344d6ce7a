# How x[outer, size, inner] is seen as [outer, steps, columns] of vectors, and cut into tiles.
# A lane keeps `depth` loads in flight, and a tile is up to `tile` columns wide.
tunables:
  layout: [rows, columns, scalar]
  workgroupSize: [256, 128]
  depth: [8, 16]
  tile: [16, 32]
onRequest:
  - tile != 16
derive:
  vector: 1 if layout == "scalar" else 4
  # argmax reads f16 as words.
  loadVector: max(1, vector // 2) if op == "argmax" and dtype == "f16" else vector
  alongRows: layout == "rows"
requires:
  - {test: inner == 1 and size % 4 == 0, if: layout == "rows"}
  - {test: inner % 4 == 0, if: layout == "columns"}
  - workgroupSize >= tile
let:
  steps: size // 4 if alongRows else size
  columns: 1 if alongRows else inner // vector
  tileColumns: max(1, min(columns, tile))
  tiles: ceilDiv(columns, tileColumns)
