name: lanes
summary: Report the size of a subgroup, or 0 from the kernel that uses none.
outputs:
  y: {dtype: f32, shape: [1]}
translate: true
kernels:
  - name: sized
    features: [subgroups]
    tunables: {size: [64, 16, 8, 4]}
    subgroupSize: size
    derive: {hasSubgroups: true}
    template: lanes
    writes: [y]
    workgroups: 1
  - name: plain
    derive: {hasSubgroups: false}
    template: lanes
    writes: [y]
    workgroups: 1
