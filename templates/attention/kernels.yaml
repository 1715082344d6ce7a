# The kernels of attention. Each is built for heads of up to `headSize`, and the smallest that fits
# comes first. A slice is eight neighbouring values of a head: in a cache, one 16-byte load.

# Few queries and few keys. A second pass would cost more than splitting the keys saves, so one
# workgroup walks all the keys for one head.
- name: direct
  include: attention/pass.yaml
  tunables:
    headSize: [64, 128, 256]
    workgroupSize: [256, 128]
    depth: [2, 1]
  tunings:
    - {workgroupSize: 256}
  makers: '["nvidia", "amd", "apple", "qualcomm"] if depth > 1 else []'
  derive: {workgroupHeads: 1, laneHeads: 1, splitsKeys: false, roundsToF16: false}
  requires:
    - D <= headSize
    - T * heads <= 65535
  when:
    - T * heads <= 512
    - reach <= 65536 // headSize
  template: attention/walk
  workgroups: [group, kvHeads, T]

# Many queries, on cooperative matrices. Each subgroup takes `matrixSize` queries.
- name: matrices
  include: attention/pass.yaml
  dialects: [glsl]
  optional: true
  tunables:
    headSize: [64, 128, 256]
    matrixSize: [16, 8]
    subgroups: [4, 8]
    keyBlocks: [2, 4]
  tunings:
    - {headSize: 64, matrixSize: 16, subgroups: 4, keyBlocks: 2}
    - {headSize: 128, matrixSize: 16, subgroups: 4, keyBlocks: 2}
    - {headSize: 256, matrixSize: 16, subgroups: 8, keyBlocks: 2}
  derive:
    roundsToF16: true
    lanes: matrixSize * matrixSize // 8
  makers: '["nvidia"] if headSize > 128 else []'
  matrix: {shape: [matrixSize, matrixSize, matrixSize], input: f16, accumulator: f32}
  subgroupSize: lanes
  requires:
    - {test: halfPrecision, if: dtype == "f32", message: "it rounds to f16, which the call must allow with halfPrecision"}
    - D <= headSize
  when: [T * heads > 512]
  let:
    tiles: ceilDiv(T * group, subgroups * matrixSize)
  template: attention/matrices
  workgroupSize: subgroups * lanes
  params: {tiles: tiles}
  workgroups: tiles * kvHeads

# Few queries and any number of keys. A workgroup takes `workgroupHeads` heads of one token that
# share a KV head, and each of its invocations `laneHeads` of those. The keys are dealt out to
# several workgroups, and a second pass merges their results. `grid` bounds the workgroups in all:
# it should fill the device, and a few more than fit at once cost a second wave.
- name: split
  tunables:
    headSize: [64, 128, 256]
    workgroupHeads: [4, 8, 2]
    laneHeads: [2, 4]
    workgroupSize: [128, 64]
    depth: [1, 2]
    grid: [512, 384, 768]
  tunings:
    - {headSize: 64, workgroupHeads: 4, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 512}
    - {headSize: 128, workgroupHeads: 4, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 512}
    - {headSize: 128, workgroupHeads: 8, laneHeads: 4, workgroupSize: 128, depth: 1, grid: 384}
    - {headSize: 256, workgroupHeads: 4, laneHeads: 4, workgroupSize: 128, depth: 1, grid: 384}
    - {headSize: 256, workgroupHeads: 2, laneHeads: 2, workgroupSize: 128, depth: 1, grid: 384}
  makers: '["nvidia", "amd", "qualcomm"] if laneHeads > 2 else []'
  exclude:
    - laneHeads > workgroupHeads
    - laneHeads * depth * workgroupSize > 512
    - workgroupHeads * headSize > 8 * laneHeads * workgroupSize
  derive:
    splitsKeys: true
    roundsToF16: false
    tile: 4 * depth * workgroupSize * laneHeads // workgroupHeads // (headSize // 8)
    mergeLanes: 4
  requires:
    - D <= headSize
    - T * heads <= 65535
  when:
    - T * heads <= 2048
    - group <= workgroupHeads or workgroupHeads == 8 or headSize != 128
  let:
    headTiles: ceilDiv(group, workgroupHeads)
    splits: max(1, min(ceilDiv(reach, tile), grid // max(1, T * kvHeads * headTiles), 1024 // max(1, T), 128))
  scratch:
    sums: {dtype: f32, shape: [splits, T, heads, headSize]}
    statistics: {dtype: f32, shape: [splits, T, heads, 2]}
  passes:
    - name: walk
      template: attention/walk
      reads: [q, k_cache, v_cache, start]
      writes: [sums, statistics]
      vectorize: {q: 4, k_cache: 4, v_cache: 4, sums: 4, statistics: 2}
      params:
        <<: &mask
          tokens: T
          capacity: capacity
          ahead: 0 if causal else T
          window: window if window > 0 else capacity
        kvHeads: kvHeads
        group: group
        slices: D // 8
        scale: scale
        # A product with this, shifted by 20 bits, divides by T: exactly, as splits * T <= 1024.
        tokensInverse: ceilDiv(2 ** 20, max(1, T)) if splits > 1 else 0
        splits: splits
      workgroups: [headTiles, kvHeads, splits * T]
    - name: merge
      template: attention/merge
      workgroupSize: 8 * mergeLanes
      reads: [sums, statistics, start]
      writes: [y]
      vectorize: {sums: 4, statistics: 2, y: 4}
      params:
        <<: *mask
        chunks: D // 4
        splits: splits
      workgroups: ["ceilDiv(D // 4, mergeLanes)", heads, T]

# Many queries, on any device. Each invocation takes `4 * depth` queries. With the depth 1 it keeps
# within 128 registers, so a head of 256 takes two workgroups, which each find all its scores.
- name: tiled
  include: attention/pass.yaml
  tunables:
    headSize: [64, 128, 256]
    depth: [2, 1]
  derive:
    roundsToF16: false
    lean: depth == 1
    valueSize: min(headSize, 128) if lean else headSize
    valueParts: headSize // valueSize
  makers: '[] if lean else ["nvidia"] if headSize > 128 else ["nvidia", "amd"]'
  requires: [D <= headSize]
  let:
    tiles: ceilDiv(T * group, 32 * depth)
  template: attention/tiled
  workgroupSize: 128
  params: {tiles: tiles}
  workgroups: tiles * kvHeads * valueParts
