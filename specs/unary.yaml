name: unary
summary: Apply a function to each element.
description: |
  `y = op(x)`, as ONNX defines each. NaN gives NaN, and so does a value outside a function's domain.
  `round` takes a half to the even side, `silu` is `x * sigmoid(alpha * x)`, and `not` of an integer flips
  its bits. Integers wrap. Results are good to about six digits, for arguments of any size.

  `alpha` and `beta` that are left at 3e38 stand for ONNX's defaults. For selu, `beta` is ONNX's gamma. For
  shrink, `alpha` is its lambd and `beta` its bias.

include: elementwise/kernel.yaml

axes:
  dtype: [f32, f16, i32, i64, bool]
  op: [abs, neg, sign, relu, not, reciprocal, sqrt, rsqrt, floor, ceil, round, isnan, isinf, exp, expm1, log, log1p, erf,
       sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
       leaky_relu, thresholded_relu, elu, celu, selu, shrink, hard_sigmoid, hard_swish, softplus, softsign,
       mish, sigmoid, silu, gelu, gelu_tanh]
derive:
  isFloat: dtype in ["f32", "f16"]
  outputType: '"bool" if op in ["isnan", "isinf"] else dtype'
  isRare: op in ["expm1", "log1p", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh", "thresholded_relu", "celu", "shrink"]
exclude:
  - op == "not" if isFloat else op not in (["not"] if dtype == "bool" else ["abs", "neg", "sign", "relu", "not"])
onRequest:
  - isRare and (dtype == "f16" or vector == 4)
  - vector == 4 and dtype in ["i32", "i64"]

attributes:
  alpha: {type: f32, default: 3e38}
  beta: {type: f32, default: 3e38}
inputs:
  x: {dtype: dtype, shape: [dims...], view: any}
outputs:
  y: {dtype: outputType, shape: [dims...], view: any}

template: unary
params: {alpha: alpha, beta: beta}

reference: unary.py:reference

tests:
  calls:
    - {xShape: [7, 20]}
  random:
    x:
      low: '{"asin": -1, "acos": -1, "atanh": -1, "acosh": 1, "log": 0, "log1p": -1, "sqrt": 0, "rsqrt": 0}.get(op, -8)'
      high: 1 if op in ["asin", "acos", "atanh"] else 8
  tolerance:
    relative: 2e-5 if op in ["gelu", "gelu_tanh"] else 4e-6
    absolute: 1e-6 if op in ["hard_sigmoid", "hard_swish", "shrink"] else 0
  cases:
    - name: zeros, infinities and NaN
      where: isFloat and op not in ["reciprocal", "rsqrt"]
      call: {xShape: [8]}
      data: {x: [0, -0.0, .inf, .nan, 1, -1, 0.5, -2.5]}
    - name: minus infinity
      where: isFloat and op not in ["hard_swish", "mish", "silu", "gelu", "gelu_tanh"]
      call: {xShape: [4]}
      data: {x: [-.inf, .nan, 1.5, 3.5]}
    - name: tiny and huge
      where: dtype == "f32"
      call: {xShape: [12]}
      data: {x: [1e-6, -1e-6, 1e-30, -3e-4, 100, -100, 1e4, 1.0000001, 3e9, -1e20, 3e30, 0.99999994]}
    - name: near multiples of pi
      where: op in ["sin", "cos", "tan"] and dtype == "f32"
      call: {xShape: [8]}
      data: {x: [3.14159274, 1.57079637, 355, 52174, -252.898209, 3e38, 16367173e22, 0.7853982]}
    - name: tanh of 100
      where: op == "tanh"
      call: {xShape: [4]}
      data: {x: [100, -100]}
      expect: {y: [1, -1]}
    - name: softplus of 100
      where: op == "softplus"
      call: {xShape: [4]}
      data: {x: [100]}
      expect: {y: [100]}
    - name: erf of a millionth
      where: op == "erf" and dtype == "f32"
      call: {xShape: [4]}
      data: {x: [1e-6]}
      expect: {y: [1.128e-6]}
    - name: the ends of i32
      where: dtype in ["i32", "i64"]
      call: {xShape: [4]}
      data: {x: [-2147483648, 2147483647, 0, -1]}
    - name: seven elements at an odd offset
      call: {xShape: [7], yShape: [7], yOffset: 3}

benchmarks:
  axes: {dtype: [f32, f16], op: [relu, gelu_tanh, tanh, log, sin]}
  cases:
    - {name: "2^27", call: {xShape: [134217728]}, quick: {xShape: [65536]}}
