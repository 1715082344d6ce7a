name: skip_rms_norm
summary: Add a residual, then scale each row to a root mean square of 1.
description: |
  `sum = x + skip + bias`, and `y` is rms_norm of that sum before it is rounded to `dtype`.
  This is com.microsoft.SkipSimplifiedLayerNormalization, except that there `epsilon` is 1e-12 by
  default. The sum has the range of a row of rms_norm.
include: norm/skip.yaml
derive: {centred: false, hasBeta: false}
reference: skip_rms_norm.py:reference

tests:
  cases:
    - name: f16 squares overflow
      call: {rows: 1, width: 4}
      data: {x: [100, -100, 5, 0], skip: [200, -300, -5, 0], bias: [0], gamma: [1]}
      expect: {y: [1.2, -1.6, 0, 0], sum: [300, -400, 0, 0]}
