# The size of a convolution's result. A span is the reach of the dilated window.
let:
  spanD: (KD - 1) * dilations[0] + 1
  spanH: (KH - 1) * dilations[1] + 1
  spanW: (KW - 1) * dilations[2] + 1
  OD: max(0, (D + pads[0] + pads[3] - spanD) // strides[0] + 1)
  OH: max(0, (H + pads[1] + pads[4] - spanH) // strides[1] + 1)
  OW: max(0, (W + pads[2] + pads[5] - spanW) // strides[2] + 1)
