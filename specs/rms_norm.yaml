name: rms_norm
summary: Scale each row to a root mean square of 1.
description: |
  ONNX RMSNormalization over the last axis, with an optional shift:
  `y = x / sqrt(mean(x²) + epsilon) * gamma + beta`. A row may hold any finite values: neither
  squares that f32 cannot hold nor a long row costs it digits.
include: norm/plain.yaml
derive: {centred: false}
reference: rms_norm.py:reference

tests:
  cases:
    - name: f16 squares overflow
      call: {rows: 1, width: 4, epsilon: 1e-6}
      data: {x: [300, -400, 0, 0], gamma: [1], beta: [0]}
      expect: {y: [1.2, -1.6, 0, 0]}
    - name: the top of the range
      where: dtype == "f32"
      call: {rows: 1, width: 768}
      data: {x: [6.4e17], gamma: [1], beta: [0]}
      expect: {y: [1]}
    - name: squares past f32, and under it
      where: dtype == "f32"
      call: {rows: 3, width: 4, epsilon: 0}
      data: {x: [2e19, -2e19, 1e19, 0, 3e38, -3e38, 1.5e38, 0, 2e-36, -2e-36, 1e-36, 0], gamma: [1], beta: [0]}
      expect: {y: [1.3333, -1.3333, 0.6667, 0]}
    - name: a long row of equal values
      where: kernel == "streamed" and vector == 4
      call: {rows: 1, width: 8388608}
      data: {x: [1.1], gamma: [1], beta: [0]}
      expect: {y: [1]}
    - name: vec4 drops the tail
      call: {rows: 2, width: 5, epsilon: 1e-6}
      data: {x: [0, 0, 0, 0, 5, 1, 1, 1, 1, 1], gamma: [1], beta: [0]}
      expect: {y: [0, 0, 0, 0, 2.2361, 1, 1, 1, 1, 1]}
    - name: odd count of f16
      call: {rows: 3, width: 3, epsilon: 1e-6}
      data: {x: [1, 2, 2], gamma: [1], beta: [0]}
      expect: {y: [0.5774, 1.1547, 1.1547]}
    - name: grid past 65,535
      call: {rows: 65537, width: 4, epsilon: 1e-6}
      data: {x: [1, -1, 7, 7], gamma: [1], beta: [0]}
      expect: {y: [0.2, -0.2, 1.4, 1.4]}
