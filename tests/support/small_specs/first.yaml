# Copies the first `count[0]` elements, with a grid that the device works out. The rest are -1.
name: first
translate: true
inputs:
  x: {dtype: f32, shape: [n]}
  count: {dtype: u32, shape: [1]}
outputs: {y: {dtype: f32, shape: [n], init: -1}}
scratch: {grid: {dtype: u32, shape: [3]}}
passes:
  - {name: size, template: first_grid, reads: [count], writes: [grid], workgroups: 1}
  - {name: copy, template: first_copy, reads: [x], writes: [y], workgroups: {indirect: grid}}
