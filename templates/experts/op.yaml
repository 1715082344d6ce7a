# What experts_up and experts_down share. A slot is one of a token's `chosen` experts. This stands in for
# gemm/op.yaml, since each kernel has its own `products`.
include: [weights/formats.yaml, gemm/defaults.yaml]
attributes:
  first: {type: u32, default: 0}
derive:
  # The ops name the formats of the default pack themselves.
  uncommon: false
requires:
  - {test: E < 65535, message: "w must hold under 65,535 experts"}
  - {test: first + E < 2 ** 31, message: an i32 id cannot reach every expert of w}
let:
  slots: T * chosen
guardDivision: false
