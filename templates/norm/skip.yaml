# What skip_layer_norm and skip_rms_norm share. Each derives `centred`, and gives `hasBeta`.
axes:
  dtype: [f32, f16]
  hasBias: [false, true]
derive: {hasGamma: true, inPlace: false, weightType: dtype}

attributes:
  epsilon: {type: f32, default: 1e-5}
inputs:
  x: {dtype: dtype, shape: [rows..., width]}
  skip: {dtype: dtype, shape: [rows..., width]}
  gamma: {dtype: dtype, shape: [width]}
  bias: {dtype: dtype, shape: [width], if: hasBias}
  beta: {dtype: dtype, shape: [width], if: hasBeta}
outputs:
  y: {dtype: dtype, shape: [rows..., width]}
  sum: {dtype: dtype, shape: [rows..., width]}

translate: true
guardDivision: false
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - include: row/kernels.yaml
    template: norm/skip
    reads: [x, skip, gamma, bias, beta]
    writes: [y, sum]
    vectorize: {x: vector, skip: vector, gamma: vector, bias: vector, beta: vector, y: vector, sum: vector}
    params: {rows: rows, width: width, epsilon: epsilon}
    workgroups: rowWorkgroups

tests:
  calls:
    - {rows: 3, width: 20}
  # On this grid the sum is exact in f32, so a narrow row cannot magnify its rounding.
  random:
    x: &grid {low: -1, high: 2, step: 2 ** -20}
    skip: *grid
    bias: *grid
  tolerance: {relative: 2e-6, absolute: 4e-6}

benchmarks:
  axes: {dtype: [f32, f16]}
  cases:
    - {name: width 4096, call: {rows: 16384, width: 4096}, quick: {rows: 16}}
