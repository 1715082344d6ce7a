# The kernels of every product, in order of preference. They go with gemm/skeleton.
- {name: matrices, include: gemm/matrices/kernel.yaml}
- {name: matvec, include: gemm/matvec/kernel.yaml}
- {name: tiled, include: gemm/tiled/kernel.yaml}
