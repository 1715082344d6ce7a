name: group_norm
summary: Normalise each group of channels to mean 0 and variance 1.
description: |
  Each batch item's channels are cut into groups of `ceil(channels / groups)`, as ggml cuts them. The
  last groups may be short or empty, and each is normalised by its real size. `gamma` and `beta`
  come together, and apply by channel. Where `groups` divides `channels`, this is ONNX
  GroupNormalization-21. A group has the range and the accuracy of a row of layer_norm.

axes:
  dtype: [f32, f16]
  hasAffine: [false, true]
  activation: [none, silu]
derive: {centred: true, hasGamma: hasAffine, hasBeta: hasAffine, inPlace: false}

attributes:
  groups: {type: u32}
  epsilon: {type: f32, default: 1e-5}
inputs:
  x: {dtype: dtype, shape: [batch, channels, spatial]}
  gamma: {dtype: dtype, shape: [channels], if: hasAffine}
  beta: {dtype: dtype, shape: [channels], if: hasAffine}
outputs:
  y: {dtype: dtype, shape: [batch, channels, spatial]}

requires:
  - {test: groups > 0, message: there must be at least one group}
  - batch * groups < 2 ** 31
let:
  perGroup: ceilDiv(channels, groups)
  usedGroups: ceilDiv(channels, max(perGroup, 1))   # the empty ones get no work
  rows: batch * usedGroups
  width: perGroup * spatial

translate: true
guardDivision: false
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - include: row/split.yaml
    requires: &planes
      - spatial % vector == 0
    passes:
      - name: measure
        derive: {mode: '"measure"'}
        template: norm/group
        reads: [x]
        writes: [partials]
        vectorize: &vectors {x: vector, y: vector, partials: 4}
        params: &params
          rows: rows
          groups: usedGroups
          channels: channels
          perGroup: perGroup
          plane: spatial // vector
          parts: parts
          epsilon: epsilon
        workgroups: rowWorkgroups
      - name: apply
        derive: {mode: '"apply"'}
        template: norm/group
        reads: [x, gamma, beta, partials]
        writes: [y]
        vectorize: *vectors
        params: *params
        workgroups: rowWorkgroups
  - include: row/kernels.yaml
    requires: *planes
    onRequest:
      - subgroups or lanes in [8, 64]
    template: norm/group
    reads: [x, gamma, beta]
    writes: [y]
    vectorize: {x: vector, y: vector}
    params:
      rows: rows
      groups: usedGroups
      channels: channels
      perGroup: perGroup
      plane: spatial // vector
      epsilon: epsilon
    workgroups: rowWorkgroups

reference: group_norm.py:reference

tests:
  calls:
    - {batch: 2, channels: 5, spatial: 4, groups: 4}
    - {batch: 1, channels: 5, spatial: 3004, groups: 2}
  random:
    x: {low: -1, high: 3}
  tolerance: {relative: 4e-6, absolute: 4e-6}
  cases:
    - name: squares past f32, in parts of unlike size
      where: dtype == "f32"
      call: {batch: 1, channels: 1, spatial: 20000, groups: 1}
      data: {x: {fill: [2e19, -2e19, 1e19, 0], at: {9000: 3e22, 19999: -1e21}}}
    - name: squares under f32
      where: dtype == "f32"
      call: {batch: 1, channels: 2, spatial: 4, groups: 1, epsilon: 0}
      data: {x: [2e-36, -2e-36, 1e-36, 0]}
    - name: output used as scratch
      where: activation == "none"
      call: {batch: 1, channels: 1, spatial: 4, groups: 1}
      data: {x: [6e4, -6e4, -6e4, -6e4], gamma: [1], beta: [0]}
      expect: {y: [1.732, -0.5774, -0.5774, -0.5774]}
    - name: uneven groups
      where: activation == "none"
      call: {batch: 2, channels: 3, spatial: 1, groups: 2}
      data: {x: [1, 2, 3, 4, 5, 6], gamma: [1], beta: [0]}
      expect: {y: [-1, 1, 0, -1, 1, 0]}
    - name: variance cancels
      where: activation == "none" and dtype == "f32"
      call: {batch: 1, channels: 2, spatial: 20000, groups: 1}
      data: {x: [20000, 20002, 20004, 20006], gamma: [1], beta: [0]}
      expect: {y: [-1.3416, -0.4472, 0.4472, 1.3416]}
    - name: an outlier comes first
      call: {batch: 1, channels: 1, spatial: 20001, groups: 1}
      data: {x: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {0: 3000}}}
    - name: outliers spread through the group
      call: {batch: 1, channels: 1, spatial: 20001, groups: 1}
      data: {x: {fill: [0.3, -1.1, 0.7, 1.9, -0.2, -1.4, 0.1], at: {0: 3000, 2857: 3000, 10000: 3000}}}
    - name: a constant group gives beta
      where: activation == "none"
      call: {batch: 1, channels: 3, spatial: 4004, groups: 1}
      data: {x: [-777.7]}
      tolerance: {relative: 0, absolute: 0}
    - name: far more groups than channels
      call: {batch: 2, channels: 4, spatial: 4, groups: 1000000}

benchmarks:
  axes: {dtype: [f32, f16], hasAffine: [true]}
  cases:
    - {name: "[1,256,512*512]", call: {batch: 1, channels: 256, spatial: 262144, groups: 32}, quick: {spatial: 2048}}
    - {name: "[2,320,4096]", call: {batch: 2, channels: 320, spatial: 4096, groups: 32}, quick: {spatial: 64}}
