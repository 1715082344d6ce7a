# The kernels of every op that folds each row and then rewrites it. They go with row/skeleton.
#
# The op supplies `rows` and `width`, and the keys of its pass, with `workgroups: rowWorkgroups`.
# A chunk is `vector` neighbouring elements; `lanes` invocations share a row; each holds `depth`
# chunks in registers, so that the row is read once.

# With few rows, the time is all latency, and a subgroup fold has the least.
- name: subgroup
  features: [subgroups]
  tunables:
    workgroupSize: [256, 128]
    depth: [4, 8]
  tunings:
    - {workgroupSize: 256, depth: 4}
  derive: {vector: 4, lanes: workgroupSize, mode: '"held"', subgroups: true}
  requires:
    - width % vector == 0
    - width <= lanes * depth * vector
  when:
    - rows <= 256 and width > 1024
  let:
    rowWorkgroups: rows if width > 0 else 0

- name: held
  tunables:
    vector: [4, 1]
    lanes: [8, 32, 64, 128, 256]
    depth: [4, 6, 8, 18]
    workgroupSize: [128, 256]
  exclude:
    - lanes > workgroupSize
    - depth * vector > 64
  tunings:
    - {vector: 4, lanes: 8, depth: 4}
    - {vector: 4, lanes: 32, depth: 4}
    - {vector: 4, lanes: 32, depth: 6}
    - {vector: 4, lanes: 32, depth: 8}
    - {vector: 4, lanes: 64, depth: 8}
    - {vector: 4, lanes: 128, depth: 8}
    - {vector: 4, lanes: 256, depth: 8}
    - {vector: 1, lanes: 32, depth: 8}
    - {vector: 1, lanes: 32, depth: 18}
    - {vector: 1, lanes: 128, depth: 18}
    - {vector: 1, lanes: 256, depth: 18}
  onRequest:
    - workgroupSize != max(128, lanes)
  derive: {mode: '"held"', subgroups: false}
  requires:
    - workgroupSize % lanes == 0
    - width % vector == 0
    - width <= lanes * depth * vector
  let:
    rowWorkgroups: ceilDiv(rows, workgroupSize // lanes) if width > 0 else 0

# Any width, at the price of reading the row again for each fold.
- name: streamed
  tunables:
    vector: [4, 1]
    workgroupSize: [256, 128]
  tunings:
    - {vector: 4, workgroupSize: 256}
    - {vector: 1, workgroupSize: 128}
  derive: {lanes: workgroupSize, mode: '"streamed"', subgroups: false}
  requires:
    - width % vector == 0
  let:
    rowWorkgroups: rows if width > 0 else 0
