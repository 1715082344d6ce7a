# The kernel of an op that fills `layers` planes of `height` x `width`. It goes with planes/skeleton. An
# invocation takes four columns of `depth` rows, so that it works out where each comes from only once.
tunables:
  workgroupSize: [128]
  depth: [4]
let:
  lanes: ceilDiv(width, 4)
  bands: ceilDiv(height, depth)
  invocations: batch * layers * bands * lanes
translate: true
guardDivision: false
reads: [x]
writes: [y]
params:
  height: height
  width: width
  layers: layers
  layersMagic: magicNumber(layers)
  lanes: lanes
  lanesMagic: magicNumber(lanes)
  bands: bands
  bandsMagic: magicNumber(bands)
  invocations: invocations
workgroups: ceilDiv(invocations, workgroupSize)
