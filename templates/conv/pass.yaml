# The params of conv/pixels.wgsl.jinja, and of the window.
params:
  D: D
  H: H
  W: W
  strideD: strides[0]
  strideH: strides[1]
  strideW: strides[2]
  dilationD: dilations[0]
  dilationH: dilations[1]
  dilationW: dilations[2]
  padD: pads[0]
  padH: pads[1]
  padW: pads[2]
  slope: {value: slope, if: activation == "leaky_relu"}
  # The pixels that the work is laid over, to take a pixel's index apart.
  gridD: gridD
  gridH: gridH
  gridW: gridW
  magicD: magicNumber(gridD)
  magicH: magicNumber(gridH)
  magicW: magicNumber(gridW)
