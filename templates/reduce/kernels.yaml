# The kernels that fold x[outer, size, inner] along its middle axis. They go with reduce/tile.

# Too few tiles to fill the device, so each is cut into segments, which a second pass folds.
- name: split_k
  include: reduce/tiling.yaml
  tunables:
    fill: [512, 1024]   # the workgroups to aim for
  onRequest:
    - fill != 512
    - workgroupSize != (128 if layout == "scalar" else 256)
    - depth != (16 if dtype == "f16" and vector == 4 and op != "logsumexp" else 8)
  when:
    - outer * tiles < fill
    - steps >= 128 * (workgroupSize // tileColumns)
    - layout != "scalar" or (size if inner == 1 else inner) % 4 != 0
  let:
    rowLanes: workgroupSize // tileColumns
    segments: max(8, min(fill // max(1, outer * tiles), steps // (2 * depth * rowLanes)))
  scratch:
    partials: {dtype: accumulator, shape: [outer, segments, inner, "max(1, fields | length)"]}
  passes:
    - name: partial
      derive: {stage: '"partial"', along: alongRows, lanes: workgroupSize, inFlight: depth, chunk: vector}
      template: reduce/tile
      reads: [x]
      writes: [partials]
      vectorize: {x: loadVector, partials: 1 if along else vector}
      params:
        outer: outer
        steps: steps
        columns: columns
        tileColumns: tileColumns
        rowLanes: rowLanes
        segments: segments
        span: ceilDiv(steps, segments * depth * rowLanes) * depth * rowLanes
      workgroups: outer * segments * tiles
    - name: combine
      derive: {stage: '"combine"', along: false, lanes: 128, inFlight: 4, chunk: 1}
      let:
        segmentLanes: min(lanes, ceilDiv(segments, inFlight))
        innerLanes: max(1, min(inner, lanes // segmentLanes))
      template: reduce/tile
      reads: [partials]
      writes: [y]
      params:
        outer: outer
        steps: segments
        columns: inner
        tileColumns: innerLanes
        rowLanes: segmentLanes
        size: {value: size, if: op == "mean"}
      workgroupSize: lanes
      workgroups: ceilDiv(outer * ceilDiv(inner, innerLanes), lanes // (innerLanes * segmentLanes))

- name: direct
  include: reduce/tiling.yaml
  onRequest:
    - workgroupSize != 128
    - depth != (16 if dtype == "f16" and vector == 4 else 8)
  derive: {stage: '"whole"', along: alongRows, lanes: workgroupSize, inFlight: depth, chunk: vector}
  let:
    # argmax's fold costs more, so where the device is full anyway, fewer lanes take more steps each.
    batches: (4 if outer * tiles >= 8192 else 2) if op == "argmax" else 2
    rowLanes: max(1, min(lanes // tileColumns, ceilDiv(steps, batches * depth)))
  template: reduce/tile
  reads: [x]
  writes: [y]
  vectorize: {x: loadVector, y: 1 if along else vector}
  params:
    outer: outer
    steps: steps
    columns: columns
    tileColumns: tileColumns
    rowLanes: rowLanes
    size: {value: size, if: op == "mean"}
  workgroups: ceilDiv(outer * tiles, lanes // (tileColumns * rowLanes))
