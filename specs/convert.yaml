name: convert
summary: Copy any view to any view, in any type.
description: |
  `y = x`, as the type `to`, where x broadcasts to y. So this is also a transpose, a slice, a flip, an
  expansion, one part of a concatenation and, from an x of rank 0, a fill:
  [Tensors of any rank](../any-rank.md#recipes) shows each.

  A device may round to a narrower float up or down, and may turn a value past 65,504 into 65,504 or into
  infinity. A float becomes an integer by rounding towards zero, saturates, and gives 0 for NaN. An i64
  wraps into i32. Anything but zero is true.

axes:
  dtype: [f32, f16, i32, i64, bool]
  to: [f32, f16, i32, i64, bool]

inputs:
  x: {dtype: dtype, shape: [dims...], view: any}
outputs:
  y: {dtype: to, shape: [dims...], view: any}

kernels:
  - name: transpose
    tunables:
      vector: [4, 1]
      workgroupSize: [128]
    exclude:
      - dtype != to or dtype not in ["f32", "f16"]
    derive:
      tileRows: 64 if vector == 4 else 32
      tileColumns: 64 if vector == 4 and dtype == "f16" else 32
    requires:
      - dimsRank >= 2 and xStrides[-2] == 1 and yStrides[-1] == 1
      - vector == 1 or (dims[-1] % 4 == 0 and dims[-2] % 4 == 0 and xStrides[-1] != 1 and min(xAlignment, yAlignment) >= 4)
    when:
      - min(dims[-1], dims[-2]) >= 8 and xStrides[-1] not in [0, 1]
    let:
      planes: dims // (dims[-1] * dims[-2])
      rowTiles: ceilDiv(dims[-2], tileRows)
      columnTiles: ceilDiv(dims[-1], tileColumns)
      groupCount: planes * rowTiles * columnTiles
    include: lib/even_grid.yaml
    template: transpose
    translate: true
    guardDivision: false
    zeroWorkgroupMemory: false
    reads: [x]
    writes: [y]
    vectorize: {"*": vector}
    params: {planes: planes, rowTiles: rowTiles, columnTiles: columnTiles}
  - name: elementwise
    include: elementwise/kernel.yaml
    onRequest:
      - vector == 4 and (dtype not in ["f32", "f16"] or to not in ["f32", "f16"])
    template: convert

reference: movement.py:convert

tests:
  calls:
    - {xShape: [7, 20]}
    - {xShape: [3, 68, 76], xStrides: [5168, 1, 68]}
    - {xShape: [37, 35], xStrides: [1, 37]}
  random:
    x: {low: -2 ** 40 if dtype == "i64" and to != "f16" else -300, high: 2 ** 40 if dtype == "i64" and to != "f16" else 300}
  tolerance: {relative: 2e-7 if dtype == "i32" or dtype == "i64" else 0, absolute: 0}
  cases:
    - name: the ends of f16, infinities and NaN
      where: dtype in ["f32", "f16"]
      call: {xShape: [12]}
      data: {x: [65504, -65504, 6.2e-5, 0, 1e5, .inf, -.inf, .nan, 3e9, -3e9, -1e19, -0.9]}
    - name: a fill
      call: {yShape: [3, 8]}
      data: {x: [1]}
      expect: {y: [1]}
    - name: seven elements at an odd offset
      call: {xShape: [7], yShape: [7], yOffset: 5}
    - name: a window that slides
      call: {xShape: [8, 4], xStrides: [1, 1]}

benchmarks:
  axes: {dtype: [f32, f16], to: [f32, f16]}
  cases:
    - {name: "2^27", call: {xShape: [134217728]}, quick: {xShape: [65536]}}
    - name: a matrix, transposed
      call: {xShape: [8192, 16384], xStrides: [1, 8192]}
      quick: {xShape: [256, 256], xStrides: [1, 256]}
    - name: NCHW to NHWC
      call: {xShape: [168, 3136, 256], xStrides: [802816, 1, 3136]}
      quick: {xShape: [1, 64, 8]}
    - name: "[B,S,H,D] to [B,H,S,D]"
      call: {xShape: [16, 32, 2048, 128], xStrides: [8388608, 128, 4096, 1]}
      quick: {xShape: [1, 32, 8, 128]}
    - name: one half of a concatenation
      call: {xShape: [131072, 1024], yShape: [131072, 1024], yStrides: [2048, 1], yOffset: 1024}
      quick: {xShape: [64, 1024], yShape: [64, 1024]}
