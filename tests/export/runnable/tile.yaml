name: tile
summary: Multiply a square of ones by itself on a cooperative matrix, so that each sum is its side.
outputs:
  y: {dtype: f32, shape: [256]}
tunables: {side: [16, 8]}
features: [subgroups, cooperativeMatrix, f16Arithmetic]
matrix: {shape: [side, side, side], input: f16, accumulator: f32}
template: tile
writes: [y]
workgroups: 1
