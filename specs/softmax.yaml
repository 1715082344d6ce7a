name: softmax
summary: Softmax, or log-softmax, of each row.
description: |
  Softmax of `x * scale + mask`, where row `r` takes the mask's row `r % maskRows`. An entry of -inf
  gives 0 (with `log`, -inf). A row that is all -inf, or holds inf or NaN, gives NaN, as in PyTorch.
  With the axis `safe`, a row that is all -inf gives zeros instead (with `log`, -inf).

axes:
  dtype: [f32, f16]
  hasMask: [false, true]
  log: [false, true]
  safe: [false, true]
onRequest: [safe]

attributes:
  scale: {type: f32, default: 1}
inputs:
  x: {dtype: dtype, shape: [rows..., width], view: true}
  mask: {dtype: dtype, shape: [maskRows, width], if: hasMask}
outputs:
  y: {dtype: dtype, shape: [rows..., width], view: true}

requires:
  - {test: maskRows > 0 or rows == 0, message: the mask needs a row, if: hasMask}

translate: true
guardDivision: false
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - include: row/split.yaml
    passes:
      - name: measure
        derive: {mode: '"measure"'}
        template: softmax
        reads: [x, mask]
        writes: [partials]
        vectorize: &vectors {x: vector, mask: vector, y: vector, partials: 4}
        params: &params
          rows: rows
          width: width
          parts: parts
          scale: scale
          maskRows: {value: maskRows, if: hasMask}
          zero: {type: f32, value: 0, if: not hasMask}
        workgroups: rowWorkgroups
      - name: apply
        derive: {mode: '"apply"'}
        template: softmax
        reads: [x, mask, partials]
        writes: [y]
        vectorize: *vectors
        params: *params
        workgroups: rowWorkgroups
  - include: row/kernels.yaml
    onRequest:
      - mode == "streamed" and vector == 4
    template: softmax
    reads: [x, mask]
    writes: [y]
    vectorize: {x: vector, mask: vector, y: vector}
    params:
      rows: rows
      width: width
      scale: scale
      maskRows: {value: maskRows, if: hasMask}
      zero: {type: f32, value: 0, if: not hasMask}
    workgroups: rowWorkgroups

reference: softmax.py:reference

tests:
  calls:
    - {rows: 5, width: 20, maskRows: 2, scale: 0.7}
  random:
    x: {low: -6, high: 6}
  tolerance: {relative: 4e-6, absolute: 2e-6 if log else 1e-37}
  cases:
    - name: -inf gives 0
      where: not log and not safe
      call: {rows: 2, width: 4, maskRows: 1}
      data: {x: [-.inf, 3, -.inf, 3, -.inf, -.inf, -.inf, -.inf], mask: [0]}
      expect: {y: [0, 0.5, 0, 0.5, .nan, .nan, .nan, .nan]}
    - name: infinities and NaN
      call: {rows: 4, width: 4, maskRows: 1}
      data: {x: [-.inf, 3, 1, 3, -.inf, -.inf, -.inf, -.inf, 1, .inf, 2, 3, 1, 2, .nan, 3], mask: [0, 0, -.inf, 1]}
    - name: large inputs
      where: not log
      call: {rows: 2, width: 4, maskRows: 1}
      data: {x: [60000, 60000, -60000, 0, -60000, -60000, -60000, -60000], mask: [0]}
      expect: {y: [0.5, 0.5, 0, 0, 0.25, 0.25, 0.25, 0.25]}
    - name: large inputs, scaled
      where: not log and dtype == "f32"
      call: {rows: 2, width: 4, maskRows: 1, scale: 0.3}
      data: {x: [3e38, 3e38, -3e38, 0, 1e30, 0, 0, 0], mask: [0]}
      expect: {y: [0.5, 0.5, 0, 0, 1, 0, 0, 0]}
    - name: a probability near 1
      where: log
      call: {rows: 2, width: 4, maskRows: 1}
      data: {x: [-18, 0, -18, -18, 5, -2, 5, 5], mask: [0]}
      tolerance: {relative: 1e-5, absolute: 0}
    - name: a large mask on every entry
      where: log and hasMask and dtype == "f32"
      call: {rows: 1, width: 4, maskRows: 1}
      data: {x: [0], mask: [-1e9]}
      expect: {y: [-1.3863]}
    - name: a vocabulary, mostly masked
      call: {rows: 2, width: 262144, maskRows: 1}
      data: {x: {fill: [-.inf], at: {7: 1, 200000: 2, 262143: 3}}, mask: [0]}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - {name: width 128, call: {rows: 524288, width: 128}, quick: {rows: 512}}
    - {name: width 4096, call: {rows: 16384, width: 4096}, quick: {rows: 16}, axes: {log: [false, true]}}
    - {name: "[512,131072]", call: {rows: 512, width: 131072}, quick: {rows: 1}}
    - {name: "[4,262144]", call: {rows: 4, width: 262144}, quick: {rows: 1}}
