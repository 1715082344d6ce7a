# Names that are keywords somewhere, and text that would end a comment or a string.
name: match
summary: "ends */ or opens /* a comment ??/\n#error injected \\"
axes:
  class: [self, Self, a-b, a_b, NCHW, nchw, 'é "*/\', 3]
  struct: [true, false]
  type: [-1, 4]
  valueOf: [0.5, 2]
  call: [only]
exclude:
  - class != "self" and (type == 4 or valueOf == 2)
attributes:
  p: {type: f32, default: 3.14159}
  fn: {type: u32, default: 2}
inputs:
  x: {dtype: f32, shape: [int, int_, new]}
outputs:
  y: {dtype: f32, shape: [NULL_, size]}
requires:
  - {test: new != 8, message: "\"7\" */ ??/ \\ `${x}` {0} %s é \u202e\nnext"}
  - int >= 0
let:
  NULL_: int * int_
  size: new + fn
  Ok: size // 2
  Math: max(Ok, 1)
  memset: Math + 1
  uint64_t: memset - 1
template: touch
reads: [x]
writes: [y]
params: {signed: uint64_t, errno: p, I: fn}
derive: {sides: "[1]"}
workgroups: NULL_
