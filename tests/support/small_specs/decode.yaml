# The values of an encoded view.
name: decode
translate: true
encodings:
  padded: {values: 4, bytes: 6}
inputs: {w: {dtype: padded, shape: [N, K], view: true}}
outputs: {y: {dtype: f32, shape: [N, K]}}
template: decode
reads: [w]
writes: [y]
params: {K: K}
workgroups: [K, N, 1]
