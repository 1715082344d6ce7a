# What pool's kernels share. A `team` of invocations in one workgroup shares a window, or a part of one.
include: image/kernel.yaml
template: pool/main
requires:
  - vector == 1 or not hasIndices or (indicesStrides[4] == 1 and indicesAlignment >= 4)
let:
  # How many invocations should share a window: enough to fill the device, to keep each sum short and, with
  # channels first, to read a wide window's rows together.
  sharers: min(taps // 2, max(2 ** 19 // max(B * OD * OH * OW * chunks, 1), taps // 256, 8 if window[2] > 4 and not channelsLast else 1))
  team: 1 if sharers < 8 else min(workgroupSize // lanes, 8 if sharers < 32 else 32 if sharers < 128 else 128)
params:
  team: team
  windowD: window[0]
  windowH: window[1]
  windowW: window[2]
  strideD: strides[0]
  strideH: strides[1]
  strideW: strides[2]
  dilationD: dilations[0]
  dilationH: dilations[1]
  dilationW: dilations[2]
  beforeD: pads[0]
  beforeH: pads[1]
  beforeW: pads[2]
  afterD: {value: "pads[3]", if: op == "mean"}
  afterH: {value: "pads[4]", if: op == "mean"}
  afterW: {value: "pads[5]", if: op == "mean"}
  countIncludePad: {value: countIncludePad, if: op == "mean"}
  p: {value: p, if: op == "lp"}
vectorize: {"*": vector}
