# The ten operators of reduce and reduce_axes, and the state that each folds.
axes:
  dtype: [f32, f16, i32]
  op: [sum, mean, prod, max, min, l1, l2, sumsquare, logsum, logsumexp]
exclude:
  - dtype == "i32" and op in ["mean", "l2", "logsum", "logsumexp"]
derive:
  accumulator: '"i32" if dtype == "i32" else "u32" if op in ["max", "min"] else "f32"'
  # What a fold carries, where one value for each column would not do.
  fields: >-
    ["peak", "total"] if op == "logsumexp"
    else ["fraction", "exponent"] if op == "prod" and dtype != "i32"
    else ["plain", "down", "up"] if op == "l2" and dtype == "f32"
    else ["plain", "down"] if op in ["sum", "mean", "logsum"] and dtype == "f32"
    else []
  resultType: dtype
