# Fills f16 that is bound as words, and so writes its last word whole.
name: ones
translate: true
attributes:
  n: {type: u32}
outputs: {y: {dtype: f16, shape: [n], packed: true}}
template: ones
writes: [y]
workgroups: ceilDiv(n, 2)
