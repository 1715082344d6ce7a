name: pad
summary: Pad or crop the last three axes.
description: |
  ONNX Pad. `pads` has the elements to add before D, H and W, and then those to add after each. A negative
  one crops, and only what is left is repeated. Give a tensor of rank 1 or 2 more axes, as `x[None, None]`. To pad an
  earlier axis, pass transposed views of x and y. `value` is converted as [convert](convert.md) would.

axes:
  dtype: [f32, f16, i32, i64, bool]
  mode: [constant, edge, reflect, wrap]
onRequest:
  - dtype in ["i64", "bool"] and mode != "constant"
derive: {hasLayers: true}

attributes:
  pads: {type: i32, count: 6}
  value: {type: f32, default: 0}
inputs:
  x: {dtype: dtype, shape: [batch..., D, H, W], view: any}
outputs:
  y: {dtype: dtype, shape: [batch..., layers, height, width], view: any}

let:
  layers: D + pads[0] + pads[3]
  height: H + pads[1] + pads[4]
  width: W + pads[2] + pads[5]
  keptD: max(0, D + min(pads[0], 0) + min(pads[3], 0))
  keptH: max(0, H + min(pads[1], 0) + min(pads[4], 0))
  keptW: max(0, W + min(pads[2], 0) + min(pads[5], 0))
requires:
  - test: min(layers, height, width) >= 0
    message: the pads crop more than there is
  - test: min(D, H, W) > 0 and (mode == "constant" or min(keptD, keptH, keptW) > 0) or min(layers, height, width) == 0
    message: there is no element to pad from

kernels:
  - name: stacked
    include: planes/stacked.yaml
    exclude:
      - dtype not in ["f32", "f16"]
    onRequest:
      - mode not in ["constant", "reflect"]
    template: pad
    params: &params
      value: value
      front: pads[0]
      top: pads[1]
      left: pads[2]
      keptD: {type: i32, value: keptD}
      keptH: {type: i32, value: keptH}
      keptW: {type: i32, value: keptW}
  - name: bands
    include: planes/kernel.yaml
    template: pad
    params: *params

reference: movement.py:pad

tests:
  calls:
    - {xShape: [2], D: 3, H: 5, W: 9, pads: [1, 2, 3, 0, 1, 2], value: 7}
    - {D: 2, H: 3, W: 140, pads: [0, -1, -3, 1, 9, 2]}
    - {D: 2, H: 2, W: 2, pads: [0, -3, 4, 0, 4, -3]}
    - {D: 1, H: 1, W: 3, pads: [2, 1, 11, 3, 0, 14]}
    - {xShape: [2], D: 7, H: 18, W: 27, pads: [1, 1, 2, 1, 1, 0]}
    - {D: 5, H: 3, W: 1, pads: [-1, 2, 0, 2, 3, 0]}
  tolerance: {relative: 0, absolute: 0}
  cases:
    - name: a reflection longer than its row
      where: mode == "reflect" and dtype != "bool"
      call: {D: 1, H: 1, W: 3, pads: [0, 0, 5, 0, 0, 1]}
      data: {x: [1, 2, 3]}
      expect: {y: [2, 1, 2, 3, 2, 1, 2, 3, 2]}

benchmarks:
  axes: {dtype: [f32, f16], mode: [constant, reflect]}
  cases:
    - name: "[32,64,256,256] by 1"
      call: {xShape: [32], D: 64, H: 256, W: 256, pads: [0, 1, 1, 0, 1, 1]}
      quick: {xShape: [1], D: 1}
