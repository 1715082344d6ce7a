# The filters of conv and conv_transpose, as the right operand of a product for each group.
attributes:
  window: {type: u32, count: 3}
  groups: {type: u32, default: 1}
let:
  KD: window[0]
  KH: window[1]
  KW: window[2]
  groupChannels: C // groups
  windowValues: KD * KH * KW * groupChannels
  N: filters // groups
requires:
  - test: groups > 0 and C % groups == 0 and filters % groups == 0
    message: the groups must share the channels and the filters evenly
  - test: filterSize == windowValues or filterSize == ceilDiv(windowValues, 8) * 8
    message: a row of w must have the group's channels for each tap of the window, and may be padded to a multiple of 8
