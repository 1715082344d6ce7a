name: resize
summary: Resize an image, by its nearest pixels or by linear or cubic interpolation.
description: |
  ONNX Resize, whose `coordinate_transformation_mode` is `coordinates` and whose `nearest_mode` is `rounding`. An
  image with fewer dimensions has sizes of 1, and one with its channels first is a transposed view. The fastest
  layout has the channels last, in a multiple of 4.

  `sizes` has y's D, H and W. An axis's scale is exactly its size in y over its size in x, unless `scales` gives
  one, which must be under 2^24. Either way, a pixel's position is worked out in integers, so it is exact
  on an axis of millions too. An axis that keeps its size, at a scale of 1, is copied.

  `roi` has the starts of D, H and W, and then their ends. Only `tf_crop_and_resize` uses it, and gives
  `extrapolation` outside x. That mode's positions are in f32. `antialias` and `excludeOutside` have no effect on `nearest`.

axes:
  dtype: [f32, f16]
  mode: [nearest, linear, cubic]
  coordinates: [half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, asymmetric, tf_crop_and_resize]
  rounding: [round_prefer_floor, round_prefer_ceil, floor, ceil]
exclude:
  - mode != "nearest" and rounding != "round_prefer_floor"
onRequest:
  - >-
    not (coordinates == "half_pixel" and rounding == "round_prefer_floor"
    or coordinates == "asymmetric" and rounding == "floor"
    or coordinates == "align_corners" and mode == "linear")
derive: {crops: coordinates == "tf_crop_and_resize"}

attributes:
  sizes: {type: u32, count: 3}
  scales: {type: f32, count: 3, default: [0, 0, 0]}
  cubicCoefficient: {type: f32, default: -0.75}
  excludeOutside: {type: bool, default: false}
  antialias: {type: bool, default: false}
  roi: {type: f32, count: 6, default: [0, 0, 0, 1, 1, 1]}
  extrapolation: {type: f32, default: 0}
inputs:
  x: {dtype: dtype, shape: [B, D, H, W, C], view: any}
outputs:
  y: {dtype: dtype, shape: [B, OD, OH, OW, C], view: any}

let:
  OD: sizes[0]
  OH: sizes[1]
  OW: sizes[2]
  maxLanes: 32
requires:
  - test: min(D, H, W) > 0 or min(B, OD, OH, OW, C) == 0
    message: there is no pixel to resize
  - test: max(D, H, W, OD, OH, OW) <= 2 ** 26 and max(D * OD, H * OH, W * OW) <= 2 ** 50
    message: a side may be 2^26 at most, and the product of its two sizes 2^50

kernels:
  - include: image/kernel.yaml
    template: resize/main
    reads: [x]
    writes: [y]
    vectorize: {"*": vector}
    params:
      scaleD: scales[0]
      scaleH: scales[1]
      scaleW: scales[2]
      antialias: {value: antialias, if: mode != "nearest"}
      excludeOutside: {value: excludeOutside, if: mode != "nearest"}
      cubicCoefficient: {value: cubicCoefficient, if: mode == "cubic"}
      startD: {value: "roi[0]", if: crops}
      startH: {value: "roi[1]", if: crops}
      startW: {value: "roi[2]", if: crops}
      endD: {value: "roi[3]", if: crops}
      endH: {value: "roi[4]", if: crops}
      endW: {value: "roi[5]", if: crops}
      extrapolation: {value: extrapolation, if: crops}
    workgroups: ceilDiv(pixels * lanes, workgroupSize)

reference: interpolation.py:resize

tests:
  calls:
    - {B: 2, D: 1, H: 5, W: 7, C: 8, sizes: [1, 10, 4], roi: [0, 0.25, -0.125, 1, 0.75, 1.25], extrapolation: 9}
    - {B: 1, D: 3, H: 9, W: 11, C: 44, sizes: [5, 4, 1], antialias: true, cubicCoefficient: -0.5}
    - {B: 1, D: 4, H: 10, W: 5, C: 4, sizes: [4, 6, 8], scales: [1.125, 0.6, 1.7], excludeOutside: true, roi: [1, 0, 0, 0, 1, 0.5]}
    - {B: 1, D: 1, H: 2, W: 1000, C: 3, sizes: [1, 3, 3], scales: [1, 0, 0.003], antialias: true, excludeOutside: true}
    - {B: 1, D: 1, H: 2, W: 2, C: 532, sizes: [1, 2, 3]}
  tolerance:
    relative: 0
    absolute: 0 if mode == "nearest" else 2e-6
  cases:
    - name: a tie goes down
      where: mode == "nearest" and coordinates == "half_pixel" and rounding == "round_prefer_floor"
      call: {B: 1, D: 1, H: 1, W: 2, C: 1, sizes: [1, 1, 7]}
      data: {x: [10, 20]}
      expect: {y: [10, 10, 10, 10, 20, 20, 20]}
    - name: a tie goes up
      where: mode == "nearest" and coordinates == "half_pixel" and rounding == "round_prefer_ceil"
      call: {B: 1, D: 1, H: 1, W: 2, C: 1, sizes: [1, 1, 7]}
      data: {x: [10, 20]}
      expect: {y: [10, 10, 10, 20, 20, 20, 20]}
    - name: that tie in four channels
      call: {B: 1, D: 1, H: 1, W: 2, C: 4, sizes: [1, 1, 7]}
    - name: 214 to 428, where f32 falls short of whole positions
      call: {B: 1, D: 1, H: 1, W: 214, C: 4, sizes: [1, 1, 428]}
    - name: a million samples
      where: not crops
      call: {B: 1, D: 1, H: 1, W: 1000003, C: 1, sizes: [1, 1, 9001]}
    - name: a million samples, by a scale
      where: not crops
      call: {B: 1, D: 1, H: 1, W: 1000003, C: 1, sizes: [1, 1, 9000], scales: [0, 0, 0.009]}
    - name: a NaN stays in its row if only W is resized
      call: {B: 1, D: 1, H: 2, W: 2, C: 4, sizes: [1, 2, 3]}
      data: {x: [.nan, .nan, .nan, .nan, .nan, .nan, .nan, .nan, 1, 2, 3, 4, 5, 6, 7, 8]}

benchmarks:
  axes: {dtype: [f32, f16], mode: [nearest, linear]}
  cases:
    - name: "[1,256,256,256] to twice the size"
      call: {B: 1, D: 1, H: 256, W: 256, C: 256, sizes: [1, 512, 512]}
      quick: {H: 2, W: 8, sizes: [1, 4, 16]}
    - name: "[1,256,256,256], channels first, to twice the size"
      call: {B: 1, D: 1, H: 256, W: 256, C: 256, sizes: [1, 512, 512], xStrides: [0, 0, 256, 1, 65536], yStrides: [0, 0, 512, 1, 262144]}
      quick: {C: 2, H: 2, sizes: [1, 4, 512]}
    - name: "[8,1080,1920,3] to 224x224, antialiased"
      axes: {mode: [cubic]}
      call: {B: 8, D: 1, H: 1080, W: 1920, C: 3, sizes: [1, 224, 224], antialias: true}
      quick: {B: 1, H: 20, W: 30, sizes: [1, 4, 4]}
