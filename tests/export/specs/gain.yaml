# WGSL alone, with an override, under the name of a file that TypeScript exports have.
name: shadergen
inputs:
  x: {dtype: f32, shape: [n]}
outputs:
  x: {dtype: f32, shape: [n]}
template: gain
constants: {GAIN: 1.5}
reads: [x]
writes: [x]
workgroups: n
