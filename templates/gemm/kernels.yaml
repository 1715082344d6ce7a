# The kernels of every product, in order of preference. They go with gemm/skeleton.
- {name: matrices, include: gemm/matrices/kernel.yaml, derive: {fewRows: false}}
- {name: dots, include: gemm/dots/kernel.yaml, derive: {fewRows: true}}
- {name: matvec, include: gemm/matvec/kernel.yaml, derive: {fewRows: true}}
- {name: tiled, include: gemm/tiled/kernel.yaml, derive: {fewRows: false}}
