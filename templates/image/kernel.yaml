# The kernel of an op from images x, of [B, D, H, W, C], to images y, of [B, OD, OH, OW, C]. It goes with
# image/pixels. An invocation takes one pixel of y, and `depth` chunks of its channels at a time, so that
# it works out where they come from only once. The op defines `maxLanes`.
tunables:
  vector: [4, 1]
  workgroupSize: [128]
derive: {depth: 4}
requires:
  - workgroupSize in [32, 64, 128, 256, 512, 1024]
  - vector == 1 or (C % 4 == 0 and xStrides[4] == 1 and yStrides[4] == 1 and min(xAlignment, yAlignment) >= 4)
let:
  chunks: C // vector
  channelsLast: 1 if vector == 4 or xStrides[4] in [1, -1] else 0
  # Neighbouring invocations read neighbours: `lanes` chunks of one pixel, and then the next pixel.
  lanes: 1 if chunks <= 4 or not channelsLast else min(maxLanes, 2 if chunks <= 8 else 4 if chunks <= 16 else 8 if chunks <= 32 else 16 if chunks <= 64 else 32)
  # The chunks that a pixel's lanes take between them. Scalars need more to pay for finding the pixel.
  span: lanes * depth * (4 if vector == 1 and B * OD * OH * OW * C >= 2 ** 23 else 1)
  spans: ceilDiv(chunks, span)
  pixels: B * spans * OD * OH * OW
translate: true
guardDivision: false
zeroWorkgroupMemory: false
params:
  pixels: pixels
  lanes: lanes
  chunks: chunks
  span: span
  spans: spans
  spansMagic: magicNumber(spans)
  OD: OD
  OH: OH
  OW: OW
  ODMagic: magicNumber(OD)
  OHMagic: magicNumber(OH)
  OWMagic: magicNumber(OW)
  D: D
  H: H
  W: W
