format: 1                 # optional; 1 when absent
name: column_reduce
summary: Fold each column of x.

axes:                     # WHAT is computed; the caller chooses. The first value is the default.
  dtype: [f32, f16, i32]
  op: [sum, max, logsumexp]
  hasBias: [false, true]
exclude:
  - dtype == "i32" and op == "logsumexp"
derive:                   # build-time values, in order; allowed on op, kernel and pass
  planes: 2 if op == "logsumexp" else 1
  accumulator: '"i32" if dtype == "i32" else "f32"'

attributes:               # run-time scalars
  scale: {type: f32, default: 1.0}
inputs:                   # `dtype` is a type, or the name of a build-time value that holds one
  x: {dtype: dtype, shape: [rows, cols]}
  bias: {dtype: dtype, shape: [cols], if: hasBias}
outputs:                  # a name under both inputs and outputs is updated in place
  y: {dtype: dtype, shape: [cols]}

requires:                 # run-time preconditions, in order; an entry may carry a message
  - rows < 2 ** 31
let:                      # run-time values, in order; allowed on op, kernel and pass
  tiles: ceilDiv(cols, 256)

kernels:                  # HOW; the first variant that can run and whose `when` holds
  - name: split_k
    tunables:             # like axes, but selection chooses, in the order written
      workgroupSize: [256]
      split: [64, 8]
    when:                 # a preference; a kernel's own `requires` says where it is correct
      - rows >= 32 * split
    scratch:
      partials: {dtype: accumulator, shape: [planes, split, cols]}
    passes:
      - template: column_reduce/partial
        reads: [x]
        writes: [partials]
        params: {rows: rows, cols: cols}
        workgroups: split * tiles
      - template: column_reduce/combine
        reads: [partials, bias]       # an absent tensor drops out
        writes: [y]
        params: {cols: cols, scale: scale}
        workgroups: tiles
  - name: direct          # with one pass, its keys may stand on the kernel;
    template: column_reduce/direct    # with one kernel, on the op
    tunables: {workgroupSize: [64]}
    reads: [x, bias]
    writes: [y]
    params: {rows: rows, cols: cols, scale: scale}
    workgroups: ceilDiv(cols, workgroupSize)

reference: column_reduce.py:reference
