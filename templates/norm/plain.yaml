# What layer_norm and rms_norm share. Each derives `centred`.
axes:
  dtype: [f32, f16]
  hasGamma: [false, true]
  hasBeta: [false, true]
  f32Weights: [false, true]
  inPlace: [false, true]
exclude:
  - hasBeta and not hasGamma
  - f32Weights and (dtype == "f32" or not hasGamma)
onRequest: [f32Weights, inPlace]
derive:
  weightType: '"f32" if f32Weights else dtype'

attributes:
  epsilon: {type: f32, default: 1e-5}
inputs:
  x: {dtype: dtype, shape: [rows..., width], view: true}
  gamma: {dtype: weightType, shape: [width], if: hasGamma}
  beta: {dtype: weightType, shape: [width], if: hasBeta}
outputs:
  y: {dtype: dtype, shape: [rows..., width], view: true, alias: x, aliasIf: inPlace}

translate: true
guardDivision: false
# The kernels write their workgroup memory before they read it.
zeroWorkgroupMemory: false
kernels:
  - include: row/kernels.yaml
    template: norm/plain
    reads: [x, gamma, beta]
    writes: [y]
    vectorize: {x: vector, gamma: vector, beta: vector, y: vector}
    params: {rows: rows, width: width, epsilon: epsilon}
    workgroups: rowWorkgroups

tests:
  calls:
    - {rows: 3, width: 20}
  random:
    x: {low: -1, high: 3}
  tolerance: {relative: 2e-6, absolute: 4e-6}

benchmarks:
  axes: {dtype: [f32, f16], hasGamma: [true]}
  cases:
    - {name: width 128, call: {rows: 524288, width: 128}, quick: {rows: 512}}
    - {name: width 768, call: {rows: 87381, width: 768}, quick: {rows: 64}}
    - {name: width 1024, call: {rows: 65536, width: 1024}, quick: {rows: 64}}
    - {name: width 4096, call: {rows: 16384, width: 4096}, quick: {rows: 16}}
    - {name: width 8192, call: {rows: 8192, width: 8192}, quick: {rows: 8}}
    - {name: width 4099, call: {rows: 16372, width: 4099}, quick: {rows: 16}}
    - {name: one row of 4096, call: {rows: 1, width: 4096}}
