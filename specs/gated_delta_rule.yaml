name: gated_delta_rule
summary: Linear attention by the gated delta rule, for several sequences, with a state for each.
description: |
  The recurrent layer of Qwen3.5, from its raw projections, as llama.cpp computes it. For each token and head,
  with `S = state[s, h]`:

  ```text
  q, k = q / max(|q|, epsilon), k / max(|k|, epsilon)
  S    = S * exp(decay * softplus(alpha + alpha_bias))
  S    = S + outer(k, sigmoid(beta) * (v - k S))
  y    = scale * q S
  y    = y / sqrt(mean(y²) + epsilon) * gamma * silu(gate)      with hasGate
  ```

  `decay` is GGUF's `ssm_a`, which is negative. Head `h` uses the key head `h % keyHeads`, which is the order of a GGUF
  file. (ONNX LinearAttention and Transformers use `h // (heads / keyHeads)`.) q, k and v may be views of one tensor.

  `token_ends` and `lengths` are as in [causal_conv](causal_conv.md). A sequence that has only new tokens starts from
  zeros, whatever its state holds. One with no new tokens keeps its state, and y is zero for the tokens after the last.

  | Kernel | For | Dispatches | Needs |
  | --- | --- | --- | --- |
  | `chunked` | Prompts. It takes 16 tokens at a time, so a NaN may also reach the 15 before it. | 2, and 1 for the gate | 27 KiB of workgroup memory, 9 buffers |
  | `by_token` | Decoding. It reads and writes the state once. | 1 | 512 invocations; 11 buffers, or 13 with the gate |
  | `portable` | The same, within WebGPU's default limits. | 2, and 1 for the gate | |

axes:
  hasGate: [false, true]

attributes:
  scale: {type: f32}
  epsilon: {type: f32, default: 1e-6}
inputs:
  q: {dtype: f32, shape: [T, keyHeads, D], view: true}
  k: {dtype: f32, shape: [T, keyHeads, D], view: true}
  v: {dtype: f32, shape: [T, heads, Dv], view: true}
  alpha: {dtype: f32, shape: [T, heads], view: true}
  beta: {dtype: f32, shape: [T, heads], view: true}
  decay: {dtype: f32, shape: [heads]}
  alpha_bias: {dtype: f32, shape: [heads]}
  gate: {dtype: f32, shape: [T, heads, Dv], view: true, if: hasGate}
  gamma: {dtype: f32, shape: [Dv], if: hasGate}
  state: &state {dtype: f32, shape: [sequences, heads, D, Dv]}
  token_ends: {dtype: i32, shape: [sequences]}
  lengths: {dtype: i32, shape: [sequences]}
outputs:
  y: {dtype: f32, shape: [T, heads, Dv]}
  state: *state

requires:
  - test: D % 4 == 0 and Dv % 4 == 0 and 4 <= D <= 128 and 4 <= Dv <= 128
    message: a head's sizes must be multiples of 4, from 4 to 128
  - {test: heads == 0 or (keyHeads > 0 and heads % keyHeads == 0), message: heads must be a multiple of keyHeads}
  - {test: sequences > 0 or T == 0, message: tokens need a sequence}
  - {test: slots <= 65535 and heads <= 65535, message: "a call has too many tokens, sequences or heads: split it"}
let:
  # The tokens after the last sequence count as one more.
  spans: sequences + 1 if T > 0 else 0
  slots: spans + ceilDiv(T, 16)

translate: true
guardDivision: false
zeroWorkgroupMemory: false
kernels:
  - name: chunked
    optional: true
    when: [T >= sequences + 12]
    scratch:
      mixers: {dtype: f32, shape: [slots, heads, 5, 32, 4]}
    params: &sizes
      tokens: T
      sequences: sequences
      heads: heads
      keyHeads: keyHeads
      keyQuads: D // 4
      valueQuads: Dv // 4
      scale: scale
      epsilon: epsilon
    passes:
      - name: solve
        template: delta_rule/solve
        workgroupSize: 128
        reads: [q, k, alpha, beta, decay, alpha_bias, token_ends]
        writes: [mixers]
        vectorize: {q: 4, k: 4, mixers: 4}
        workgroups: [heads, slots, 1]
      - name: scan
        template: delta_rule/scan
        workgroupSize: 128
        reads: [q, k, v, mixers, state, token_ends, lengths]
        writes: [y, state]
        vectorize: {q: 4, k: 4, v: 4, mixers: 4, state: 4, y: 4}
        workgroups: ["ceilDiv(Dv, 16)", heads, spans]
      - &gate
        name: gate
        if: hasGate
        template: delta_rule/gate
        workgroupSize: 128
        reads: [y, gate, gamma, token_ends]
        writes: [y]
        vectorize: {y: 4, gate: 4, gamma: 4}
        workgroups: ["ceilDiv(T, 16)", heads, 1]

  - name: by_token
    optional: true
    template: delta_rule/by_token
    workgroupSize: 512
    derive: {tileQuads: 32}
    reads: ["*"]
    writes: [y, state]
    vectorize: {q: 4, k: 4, v: 4, gate: 4, gamma: 4, state: 4, y: 4}
    params: *sizes
    workgroups: [1, heads, spans]

  - name: portable
    scratch:
      rates: {dtype: f32, shape: [T, heads, 2]}
    params: *sizes
    passes:
      - name: rates
        template: delta_rule/store_rates
        workgroupSize: 64
        reads: [alpha, beta, decay, alpha_bias]
        writes: [rates]
        vectorize: {rates: 2}
        workgroups: ["ceilDiv(T, 64)", heads, 1]
      - name: steps
        template: delta_rule/by_token
        workgroupSize: 128
        derive: {tileQuads: 8}
        reads: [q, k, v, rates, state, token_ends, lengths]
        writes: [y, state]
        vectorize: {q: 4, k: 4, v: 4, rates: 2, state: 4, y: 4}
        workgroups: ["ceilDiv(Dv, 32)", heads, spans]
      - *gate

reference: gated_delta_rule.py:reference

tests:
  inputs: recurrence.py:inputs
  calls:
    - {T: 5, keyHeads: 2, heads: 4, D: 12, Dv: 20, sequences: 2, scale: 1}
    - {T: 2, keyHeads: 1, heads: 1, D: 128, Dv: 128, sequences: 2, scale: 0.5}
    - {T: 42, keyHeads: 1, heads: 2, D: 128, Dv: 36, sequences: 1, scale: 0.5}
  random:
    decay: {low: -0.5, high: 0}
    alpha: {low: -6, high: 2}
    beta: {low: -4, high: 4}
  # The gate's norm magnifies the error of a head whose y is small.
  tolerance: {relative: 1e-5, absolute: 2e-5 if hasGate else 2e-6}
  cases:
    - name: a key recalls half of its value, and then three quarters
      where: not hasGate
      call: &pair {T: 2, keyHeads: 1, heads: 1, D: 4, Dv: 4, sequences: 1, scale: 1}
      data: {q: [0, 7, 0, 0], k: [0, 3, 0, 0], v: [4, 8, 12, 16], beta: [0], decay: [0], state: [.nan], token_ends: [2], lengths: [2]}
      expect: {y: [2, 4, 6, 8, 3, 6, 9, 12]}
    - name: heads take the key heads in turn
      where: not hasGate
      call: {T: 1, keyHeads: 2, heads: 4, D: 4, Dv: 4, sequences: 1, scale: 1}
      data: {q: [1], k: [1, 1, 1, 1, -1, -1, -1, -1], v: [2], beta: [0], token_ends: [1], lengths: [1]}
      expect: {y: [1, 1, 1, 1, -1, -1, -1, -1]}
    - name: heads of zeros
      call: *pair
      data: {q: [0], k: [0]}
      expect: {y: [0]}
    - name: a token that forgets everything, among some that forget nothing
      call: {T: 20, keyHeads: 1, heads: 1, D: 8, Dv: 8, sequences: 1, scale: 1}
      data: {alpha: [-100, -9, 100, -9, -12, -9, -100], decay: [-900], beta: [100, -100, 0], token_ends: [20], lengths: [99]}
    - name: one key, over and over
      call: {T: 37, keyHeads: 1, heads: 1, D: 8, Dv: 8, sequences: 1, scale: 1}
      data: {k: [1], q: [2], beta: [9], decay: [0], token_ends: [37], lengths: [37]}
    - name: sequences that start on both sides of a chunk's edge, and one that waits
      call: {T: 90, keyHeads: 1, heads: 1, D: 8, Dv: 8, sequences: 6, scale: 1}
      data: {token_ends: [15, 32, 65, 65, 66, 70], lengths: [15, 99, 99, 0, 3, 4]}
    - name: NaN in the padding
      call: *pair
      data:
        q: &tail [1, 2, 3, 4, .nan, .nan, .nan, .nan]
        k: *tail
        v: *tail
        gate: *tail
        alpha: [0, .nan]
        beta: [0, .nan]
        token_ends: [1]
        lengths: [2]
    - name: ends and lengths out of range
      call: {T: 12, keyHeads: 1, heads: 1, D: 8, Dv: 8, sequences: 3, scale: 1}
      data: {token_ends: [2, 2147483647, -1], lengths: [-2147483648, 2147483647, 5]}

benchmarks:
  axes: {hasGate: [true]}
  cases:
    - name: one token
      call: &qwen {T: 1, keyHeads: 16, heads: 32, D: 128, Dv: 128, sequences: 1, scale: 0.0884}
      quick: &narrow {keyHeads: 1, heads: 2}
    - name: a token of 32 sequences
      call: {<<: *qwen, T: 32, sequences: 32}
      data: {lengths: [100]}
      quick: *narrow
    - name: 512 tokens
      call: {<<: *qwen, T: 512}
      data: {token_ends: [512]}
      quick: *narrow
