name: causal_conv
summary: Convolve each channel of several sequences with its last few tokens, which a state carries between calls.
description: |
  ONNX CausalConvWithState with channels last and no bias: `y[t, c]` is the sum of `w[c, i] * x[t - taps + 1 + i, c]`,
  and then the activation. x has the new tokens of each sequence in turn, as in [paged_attention](paged_attention.md):

  | Tensor | For sequence `s` |
  | --- | --- |
  | `token_ends` | Its tokens are those of x from `token_ends[s - 1]`, or 0, up to `token_ends[s]`. The ends must not fall. |
  | `lengths` | The number of its tokens, counting the new ones. If it has no others, it starts from zeros, whatever its state holds. |
  | `state` | `state[s]` has its last `taps - 1` rows of x, the oldest first. It is updated in place, and left alone if there are no new tokens. |

  y is zero for the tokens after the last sequence, which may pad a call.

axes:
  activation: [none, silu]

inputs:
  x: {dtype: f32, shape: [T, C], view: true}
  w: {dtype: f32, shape: [C, taps]}
  state: &state {dtype: f32, shape: [sequences, history, C]}
  token_ends: {dtype: i32, shape: [sequences]}
  lengths: {dtype: i32, shape: [sequences]}
outputs:
  y: {dtype: f32, shape: [T, C]}
  state: *state

tunables:
  window: [4, 9]
  chunk: [8]
  workgroupSize: [128]
requires:
  - {test: 1 <= taps <= 9, message: a filter must have from 1 to 9 taps}
  - {test: sequences > 0 or T == 0, message: tokens need a sequence}
  - {test: slots <= 65535, message: "a call has too many tokens or sequences: split it"}
  - taps <= window
let:
  history: taps - 1
  slots: sequences + 1 + ceilDiv(T, chunk) if T > 0 else 0

template: causal_conv
translate: true
reads: [x, w, state, token_ends, lengths]
writes: [y, state]
params: {tokens: T, sequences: sequences, channels: C, taps: taps}
workgroups: ["ceilDiv(C, workgroupSize)", slots, 1]

reference: causal_conv.py:reference

tests:
  inputs: recurrence.py:inputs
  calls:
    - {T: 37, C: 5, taps: 4, sequences: 3}
    - {T: 6, C: 130, taps: 3, sequences: 6}
    - {T: 90, C: 3, taps: 9, sequences: 11}
  tolerance: {relative: 2e-6, absolute: 1e-6}
  cases:
    - name: one that goes on, one that waits, one that starts, and padding
      where: activation == "none"
      call: {T: 4, C: 1, taps: 3, sequences: 3}
      data:
        x: [3, 4, 5, .nan]
        w: [100, 10, 1]
        state: [1, 2, 8, 9, .nan, .nan]
        token_ends: [1, 1, 3]
        lengths: [3, 7, 2]
      expect: {y: [123, 4, 45, 0]}
    - name: sequences that start on both sides of a chunk's edge
      call: {T: 70, C: 2, taps: 4, sequences: 7}
      data: {token_ends: [7, 16, 33, 33, 35, 43, 52], lengths: [7, 99, 99, 0, 3, 8, 99]}
    - name: an infinity reaches only as far as the filter
      where: activation == "none"
      call: {T: 3, C: 1, taps: 2, sequences: 1}
      data: {x: [.inf, 1, 2], w: [1], token_ends: [3], lengths: [3]}
      expect: {y: [.inf, .inf, 3]}
    - name: ends and lengths out of range
      call: {T: 12, C: 2, taps: 4, sequences: 3}
      data: {token_ends: [2, 2147483647, -1], lengths: [-2147483648, 2147483647, 5]}

benchmarks:
  axes: {activation: [silu]}
  cases:
    - {name: one token, call: {T: 1, C: 8192, taps: 4, sequences: 1}, quick: &narrow {C: 128}}
    - {name: a token of 32 sequences, call: {T: 32, C: 8192, taps: 4, sequences: 32}, quick: *narrow}
    - {name: 512 tokens, call: {T: 512, C: 8192, taps: 4, sequences: 1}, data: {token_ends: [512]}, quick: *narrow}
