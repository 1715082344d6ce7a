# A sum by float atomics, which only wgpu's WGSL has.
name: total
dialects: [naga]
inputs: {x: {dtype: f32, shape: [64]}}
outputs: {y: {dtype: f32, shape: [1], atomic: true, init: 0}}
template: total
reads: [x]
writes: [y]
workgroups: 1
