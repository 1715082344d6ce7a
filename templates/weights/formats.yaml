# The formats of a weight matrix. Each has a template under weights/formats/, and a decoder for the
# tests in specs/weights.py.
include: lib/encodings.yaml
encodings:
  q4_0: {values: 32, bytes: 18}
  q5_0: {values: 32, bytes: 22}
  q8_0: {values: 32, bytes: 34}
  q4_k: {values: 256, bytes: 144}
  q5_k: {values: 256, bytes: 176}
  q6_k: {values: 256, bytes: 210}
  q4_1: {values: 32, bytes: 20}
  q5_1: {values: 32, bytes: 24}
  q2_k: {values: 256, bytes: 84}
  q3_k: {values: 256, bytes: 110}
  iq4_nl: {values: 32, bytes: 18}
  iq4_xs: {values: 256, bytes: 136}
  mxfp4: {values: 32, bytes: 17}
  nvfp4: {values: 64, bytes: 36}
axes:
  weights: [f32, f16, bf16, q4_0, q5_0, q8_0, q4_k, q5_k, q6_k, q4_1, q5_1, q2_k, q3_k, iq4_nl, iq4_xs, mxfp4, nvfp4]
derive:
  quantized: weights not in ["f32", "f16", "bf16"]
  # The formats for which an op should build few variants, unless it is asked for more.
  uncommon: weights in ["q4_1", "q5_1", "q2_k", "q3_k", "iq4_nl", "iq4_xs", "mxfp4", "nvfp4"]
  # The values that one invocation loads and decodes at a time. See weights/slices.jinja.
  sliceValues: 32 if quantized else 8
  # The widest load that holds no bytes of other blocks: slices that start on 16 bytes are vectors.
  sliceVector: 4 if not quantized or weights in ["q4_k", "q5_k"] else 1
