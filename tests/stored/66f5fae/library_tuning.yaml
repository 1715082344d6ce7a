format: 1
device: NVIDIA H100 80GB HBM3
winners:
  - op: rms_norm
    axes: {dtype: f32, hasGamma: false, hasBeta: false, f32Weights: false, inPlace: false, strided: false}
    when: rows == 8 and width == 2560
    kernel: held
    tunables: {vector: 4, lanes: 128, depth: 6, workgroupSize: 128}
    microseconds: 2.49
  - op: attention
    axes: {dtype: f32, causal: true}
    when: T == 1
    kernel: split
    tunables: {headSize: 64, teamHeads: 8, crewHeads: 4, workgroupSize: 128, depth: 1, grid: 768}
    microseconds: 6.7
