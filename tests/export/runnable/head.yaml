name: head
summary: Scale the first x[0] blocks of four values. Only the device knows how many those are.
inputs:
  x: {dtype: f32, shape: [n]}
outputs:
  y: {dtype: f32, shape: [n], init: -1}
scratch:
  grid: {dtype: u32, shape: [3]}
translate: true
passes:
  - name: measure
    template: head_measure
    reads: [x]
    writes: [grid]
    workgroups: 1
  - name: scale
    template: head_scale
    reads: [x]
    writes: [y]
    params:
      factor: {type: f32, value: n ** 0.5}
    workgroups: {indirect: grid}
