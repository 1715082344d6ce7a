# Each workgroup adds to workgroup memory of every kind without clearing it, and writes the total.
name: tally
axes:
  lane: [absent, parameter, member]
inputs: {x: {dtype: u32, shape: [n]}}
outputs: {y: {dtype: u32, shape: [n]}}
template: tally
constants: {LENGTH: 11}
reads: [x]
writes: [y]
workgroups: n
