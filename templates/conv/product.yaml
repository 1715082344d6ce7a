# What a convolution adds to the kernels of the product skeleton. `tapsD`, `tapsH` and `tapsW` are the taps
# that one result meets. A column is divided by a product with a float, which is exact for these sizes.
include: conv/pass.yaml
reads: [x, w, bias, residual]
writes: [y]
requires:
  - {test: K <= 2 ** 21, message: a filter may have up to 2^21 values}
  - ragged or (xStrides[4] == 1 and xAlignment >= 4 and groupChannels % (8 if rounds else 4) == 0)
params:
  groupChannels: groupChannels
  tapsD: tapsD
  tapsH: tapsH
  tapsW: tapsW
  overTap: {type: f32, value: "1 / max(1, groupChannels)"}
  overLine: {type: f32, value: "1 / max(1, groupChannels * tapsW)"}
  overPlane: {type: f32, value: "1 / max(1, groupChannels * tapsW * tapsH)"}
