# The kernel that scans each of `lines` rows of `length` elements. It goes with scan/rows. Where rows are too
# few to fill the device, each is cut into parts, and a first pass adds up each part.
tunables:
  vector: [4, 1]
  workgroupSize: [128]
requires:
  - length % vector == 0
let:
  chunks: length // vector
  tiles: ceilDiv(chunks, 4 * workgroupSize)
  span: max(8, ceilDiv(tiles, max(1, min(512, 1024 // max(1, lines))))) * 4 * workgroupSize
  parts: max(1, ceilDiv(chunks, span))
scratch:
  totals: {dtype: accumulator, shape: [lines if parts > 1 else 0, parts]}
translate: true
guardDivision: false
zeroWorkgroupMemory: false
reads: [x]
params: {lines: lines, chunks: chunks, span: span, parts: parts}
passes:
  - name: total
    derive: {stage: '"total"'}
    writes: [totals]
    workgroups: lines * parts if parts > 1 else 0
  - name: scan
    derive: {stage: '"scan"'}
    reads: [totals]
    writes: ["*"]
    workgroups: lines * parts
