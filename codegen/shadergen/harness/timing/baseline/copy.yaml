# The yardstick of `shadergen bench`. Its pack is shipped built, so that timing needs no toolchain:
#   cd codegen/shadergen/harness/timing/baseline && shadergen build . -o pack
name: copy
summary: Copy a buffer, as fast as a shader can. At a depth of 0 it does nothing.
inputs:
  x: {dtype: u32, shape: [n, 4]}
outputs:
  y: {dtype: u32, shape: [n, 4]}
tunables:
  workgroupSize: [256]
  depth: [2, 4, 0]
template: copy
translate: true
reads: [x]
writes: [y]
vectorize: {x: 4, y: 4}
params: {n: n}
workgroups: ceilDiv(n, workgroupSize * max(1, depth))
