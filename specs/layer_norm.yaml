name: layer_norm
summary: Normalise each row to mean 0 and variance 1.
description: |
  ONNX LayerNormalization over the last axis: `y = (x - mean) / sqrt(variance + epsilon) * gamma + beta`.
  Values are measured from their mean, and its rounding is corrected, so neither a large mean nor
  outliers cancel their digits. A constant row gives exactly `beta`. A row may hold any finite values.
include: norm/plain.yaml
derive: {centred: true}
reference: layer_norm.py:reference

tests:
  cases:
    - name: variance cancels
      where: dtype == "f32"
      call: {rows: 1, width: 4}
      data: {x: [20000, 20002, 20004, 20006], gamma: [1], beta: [0]}
      expect: {y: [-1.3416, -0.4472, 0.4472, 1.3416]}
    - name: rounded mean, tiny epsilon
      call: {rows: 1, width: 768, epsilon: 1e-12}
      data: {x: [3.3], beta: [0]}
      expect: {y: [0]}
      tolerance: {relative: 0, absolute: 0}
    - name: a constant row gives beta
      call: {rows: 2, width: 28}
      data: {x: [-777.7]}
      tolerance: {relative: 0, absolute: 0}
    - name: a large constant in an odd row
      where: dtype == "f32"
      call: {rows: 1, width: 4099, epsilon: 1e-12}
      data: {x: [1000000.3]}
      tolerance: {relative: 0, absolute: 0}
    - name: an outlier comes first
      call: {rows: 1, width: 20001}
      data: {x: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {0: 3000}}}
    - name: an outlier comes last in a short, odd row
      call: {rows: 1, width: 259}
      data: {x: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {258: 3000}}}
    - name: an outlier comes last in a long, odd row
      call: {rows: 1, width: 4099}
      data: {x: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {4098: 3000}}}
    - name: outliers first, last and in the middle
      call: {rows: 1, width: 4096}
      data: {x: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {0: 3000, 1: 3000, 2049: 3000, 4095: 3000}}}
    - name: outliers spread through the row
      call: {rows: 1, width: 20001}
      data: {x: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {0: 3000, 2857: 3000, 10000: 3000}}}
    - name: the top of the range
      where: dtype == "f32"
      call: {rows: 1, width: 4}
      data: {x: [9e18, -9e18], gamma: [1], beta: [0]}
      expect: {y: [1, -1]}
    - name: squares past f32, and under it
      where: dtype == "f32"
      call: {rows: 3, width: 4, epsilon: 0}
      data: {x: [2e19, -2e19, 1e19, 0, 3e38, -3e38, -3e38, -3e38, 2e-36, -2e-36, 1e-36, 0]}
    - name: the largest constant row gives beta
      where: dtype == "f32"
      call: {rows: 1, width: 12}
      data: {x: [3.4e38]}
      tolerance: {relative: 0, absolute: 0}
    - name: an outlier in a long row
      call: {rows: 1, width: 50001}
      data: {x: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {0: 3000}}}
    - name: NaN stays in its row
      call: {rows: 3, width: 8}
      data: {x: {fill: [1, 2, 4], at: {13: .nan}}}

benchmarks:
  axes: {hasBeta: [true]}
