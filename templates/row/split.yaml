# Rows too long for one workgroup, cut into parts that one can hold. It goes with row/skeleton.
#
# The op supplies two passes. The first, with `mode: '"measure"'`, writes each part's statistics
# to `partials`. The second, with `mode: '"apply"'`, merges those of its row and rewrites its part.
name: split
tunables:
  vector: [4, 1]
  workgroupSize: [256, 128]
  depth: [8, 4]
tunings:
  - {vector: 4, workgroupSize: 256, depth: 8}
  - {vector: 4, workgroupSize: 128, depth: 8}
  - {vector: 1, workgroupSize: 128, depth: 8}
derive: {lanes: workgroupSize, subgroups: false}
requires:
  - width % vector == 0
when:
  - width > (8192 if vector == 4 else 4608)
  - vector == 4 or width % 4 != 0 or width > 8192
  - workgroupSize <= 128 or rows * width >= 2 ** 23
let:
  parts: ceilDiv(width, lanes * depth * vector)
  rowWorkgroups: rows * parts
scratch:
  partials: {dtype: f32, shape: [rows, parts, 4]}
