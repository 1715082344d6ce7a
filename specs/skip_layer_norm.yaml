name: skip_layer_norm
summary: Add a residual, then normalise each row to mean 0 and variance 1.
description: |
  `sum = x + skip + bias`, and `y` is layer_norm of that sum before it is rounded to `dtype`.
  This is com.microsoft.SkipLayerNormalization, except that there `epsilon` is 1e-12 by default.
  The sum has the range of a row of layer_norm.
include: norm/skip.yaml
axes:
  hasBeta: [false, true]
derive: {centred: true}
reference: skip_layer_norm.py:reference

tests:
  cases:
    - name: sum staged in f16
      call: {rows: 1, width: 4}
      data: {x: [2048], skip: [0, 1], bias: [0], gamma: [1], beta: [0]}
      expect: {y: [-1, 1]}

benchmarks:
  axes: {hasBeta: [true]}
