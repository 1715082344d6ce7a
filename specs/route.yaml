name: route
summary: Choose each token's k experts, and weigh them.
description: |
  An expert's score is the softmax of a token's logits, or the sigmoid of its own. `ids` has the k experts
  whose score plus `bias` is highest, the best first, and of equals the lower id first. `weights` has their
  scores without the bias, times `scale`. With `renormalise` they are divided by their sum first, which
  is right however small they are. A softmax over only the chosen logits, as in gpt-oss, is `softmax` with
  `renormalise`.

  A token's ids always differ and are in range. A NaN is chosen last.
  [experts_up](experts_up.md) and [experts_down](experts_down.md) take the results.

axes:
  score: [softmax, sigmoid]
  hasBias: [false, true]
attributes:
  k: {type: u32}
  renormalise: {type: bool, default: false}
  scale: {type: f32, default: 1}
inputs:
  logits: {dtype: f32, shape: [T, E]}
  bias: {dtype: f32, shape: [E], if: hasBias}
outputs:
  ids: {dtype: i32, shape: [T, k]}
  weights: {dtype: f32, shape: [T, k]}
requires:
  - {test: E <= 1024, message: "there may be up to 1,024 experts"}
  - {test: k <= E, message: k must be no more than the number of experts}

let:
  run: max(1, ceilDiv(E, 128))
template: experts/route
translate: true
zeroWorkgroupMemory: false
guardDivision: false
reads: [logits, bias]
writes: [ids, weights]
params:
  tokens: T
  experts: E
  k: k
  run: run
  runs: ceilDiv(E, run)
  renormalise: renormalise
  scale: scale
workgroupSize: 128
workgroups: T if k > 0 else 0

reference: route.py:reference

tests:
  calls:
    - {T: 3, E: 7, k: 3}
    - {T: 2, E: 128, k: 8, renormalise: true, scale: 2.5}
    - {T: 2, E: 301, k: 10, renormalise: true}
    - {T: 1, E: 1024, k: 8}
    - {T: 1, E: 131, k: 131}
  # Steps make many ties, and keep scores that differ from lying within a rounding of each other.
  random:
    logits: {low: -3, high: 3, step: 0.125}
    bias: {low: -0.5, high: 0.5, step: 0.25}
  tolerance: {relative: 4e-6, absolute: 1e-9}
  cases:
    - name: tiny scores under a large bias
      where: score == "sigmoid" and hasBias
      call: {T: 1, E: 3, k: 2, renormalise: true}
      data: {logits: [-20, -21, -22], bias: [16, 16.5, 0]}
      expect: {ids: [1, 0], weights: [0.2689, 0.7311]}
    - name: scores under f32
      where: hasBias
      call: {T: 1, E: 3, k: 2, renormalise: true}
      data: {logits: [-200, -201, 50], bias: [16, 16.5, 0]}
      expect: {ids: [1, 0], weights: [0.2689, 0.7311]}
    - name: scores that round alike
      where: not hasBias
      call: {T: 2, E: 4, k: 3}
      data: {logits: [30, 50, 40, 3e38, -300, 0, -200, -.inf]}
      expect: {ids: [3, 1, 2, 1, 2, 0]}
    - name: ties go to the lower id
      call: {T: 1, E: 300, k: 4}
      data: {logits: {fill: [-0.0, 0], at: {299: 1}}, bias: [0]}
      expect: {ids: [299, 0, 1, 2]}
    - name: the best are neighbours
      call: {T: 1, E: 520, k: 4}
      data: {logits: {fill: [0], at: {10: 2, 11: 4, 12: 3, 13: 3, 519: 1}}, bias: [0]}
      expect: {ids: [11, 12, 13, 10]}
    - name: NaN is chosen last
      where: not hasBias
      call: {T: 2, E: 3, k: 2, renormalise: true}
      data: {logits: [.nan, 1, 2, .nan, .nan, .nan]}
      expect: {ids: [2, 1, 0, 1]}

benchmarks:
  cases:
    - {name: "8 of 128, 1 token", call: {T: 1, E: 128, k: 8, renormalise: true}, quick: {E: 16}}
    - {name: "4 of 32, 1 token", call: {T: 1, E: 32, k: 4, renormalise: true}, quick: {E: 16}}
    - {name: "10 of 512, 1 token", call: {T: 1, E: 512, k: 10, renormalise: true}, quick: {E: 16}}
    - {name: "8 of 128, 512 tokens", call: {T: 512, E: 128, k: 8, renormalise: true}, quick: {T: 4}}
