# The kernel for a product with very few sums, as a router's is. Each has a workgroup to itself, which then waits
# for memory only once, where matvec would leave most of the device idle and wait for each window.
include: gemm/kernel.yaml
tunables:
  ragged: [false]
exclude:
  - weights != "f32" or gated or not normed
derive:
  stage: '"dots"'
  rounds: false
  tileRows: 1
  planes: 1
  vector: 4
  weightVector: 4
  workgroupSize: 128
  depth: 3
requires:
  - K > 0 and max(M, N) <= 65535
when:
  - products * M * N <= 1024 and K >= 1024
workgroupSize: workgroupSize
workgroups: [N, M, products]
