name: histogram
summary: Count the values of x in each of the bins from 0 to `bins`, which are 1 wide.
attributes:
  bins: {type: u32}
inputs:
  x: {dtype: f32, shape: [n], view: true}
outputs:
  counts: {dtype: u32, shape: [bins], atomic: true, init: 0}
template: histogram
translate: true
reads: [x]
writes: [counts]
params: {n: n, bins: bins}
workgroups: ["ceilDiv(n, 64)", 1, 1]
