name: sample
summary: Draw a token from each row of logits, with temperature, top-k, top-p and min-p.
description: |
  Each row of `settings` has a temperature, top-k, top-p and min-p. The filters apply in llama.cpp's default order.
  Each keeps at least the likeliest token, and of equal logits the one with the lowest index counts as likelier.

  | Step | Keeps | Is off at |
  | --- | --- | --- |
  | top-k | The k likeliest tokens. | 0 |
  | top-p | The fewest of those whose share of them reaches p, at a temperature of 1. | 1 |
  | min-p | The tokens that are at least p times as likely as the likeliest, at a temperature of 1. | 0 |

  The tokens that are left get the probabilities `softmax(logits / temperature)`. The row's id is the first of them, by
  index, at which their running sum passes the row's number in `draws`, which lies in [0, 1). A temperature of 0
  picks the likeliest token. Nothing that changes between steps is a param, so one recorded call serves them all.

  A logit of -infinity is never picked, and logits of +infinity share all the probability. A row that has a NaN, or
  nothing but -infinity, gives -1. Probabilities are computed in f32, and added exactly in units of 2^-40 of the largest.

  No row is sorted, and no setting is approximated. The time grows with the tokens that might pass the filters, so the
  slowest row is a flat one with top-p or min-p and no top-k.

inputs:
  logits: {dtype: f32, shape: [rows, width], view: true}
  draws: {dtype: f32, shape: [rows]}
  settings: {dtype: f32, shape: [rows, 4]}
outputs:
  ids: {dtype: i32, shape: [rows]}

requires:
  - {test: width < 2 ** 24, message: a row must have fewer than 2^24 logits}
  - {test: rows <= 65535, message: "a call takes at most 65,535 rows"}
let:
  rowBlocks: ceilDiv(width, 128)

translate: true
guardDivision: false
zeroWorkgroupMemory: false
kernels:
  - name: blocks
    tunables:
      drawSize: [512, 128]
    optional: drawSize > 128
    scratch:
      blocks: {dtype: u32, shape: [rows, rowBlocks, 4]}
      shortlist: {dtype: u32, shape: [rows, width]}
    vectorize: {settings: 4, blocks: 4}
    params: {width: width, rowBlocks: rowBlocks}
    passes:
      - name: measure
        template: sample/measure
        workgroupSize: 128
        reads: [logits, settings]
        writes: [blocks]
        workgroups: ["ceilDiv(rowBlocks, 8)", rows, 1]
      - name: draw
        template: sample/draw
        workgroupSize: drawSize
        reads: [logits, draws, settings, blocks, shortlist]
        writes: [shortlist, ids]
        workgroups: [rows, 1, 1]

reference: sample.py:reference

tests:
  inputs: sample.py:inputs
  calls:
    - {rows: 12, width: 300}
    - {rows: 12, width: 1500}
  cases:
    - name: the ends of the range skip tokens of probability 0
      call: {rows: 6, width: 4}
      data:
        logits: [-.inf, -1.3862944, -0.2876821, -.inf]
        draws: [0, 0.99999994]
        settings: [1, 0, 1, 0, 1, 0, 1, 0, 1, 3, 1, 0, 1, 3, 1, 0, 1, 0, 0.99, 0.01, 1, 0, 0.99, 0.01]
      expect: {ids: [1, 2, 1, 2, 1, 2]}
    - name: of equal logits, each filter keeps the first
      call: {rows: 5, width: 5}
      data:
        logits: [-.inf, -0.0, 0, 0, -0.0]
        draws: [0.99]
        settings: [0, 0, 1, 0, 1, 3, 1, 0, 1, 0, 0.5, 0, 1, 0, 0, 0, 1, 0, 1, 1]
      expect: {ids: [1, 3, 2, 1, 4]}
    - name: top-p is a share of the top k, and comes before min-p and the temperature
      call: {rows: 4, width: 4}
      data:
        # Probabilities of 0.4, 0.3, 0.2 and 0.1.
        logits: [1.3862944, 1.0986123, 0.6931472, 0]
        draws: [0.999]
        settings: [1, 3, 0.75, 0, 1, 0, 0.5, 0.6, 1, 3, 0.5, 0.6, 100, 0, 0.65, 0]
      expect: {ids: [1, 1, 1, 1]}
    - name: no temperature brings back what top-p dropped
      call: {rows: 1, width: 3}
      data: {logits: [100, 60, 59], draws: [0.99], settings: [1000, 2, 0.9, 0]}
      expect: {ids: [0]}
    - name: NaN and infinities
      call: {rows: 5, width: 3}
      data:
        logits: [1, .nan, 2, -.inf, -.inf, -.inf, .inf, 3e38, .inf, -3e38, 3e38, -3e38, .inf, 0, .inf]
        draws: [0.75]
        settings: [1, 0, 1, 0, 1, 2, 0.9, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 3, 0.9, 0.1]
      expect: {ids: [-1, -1, 2, 1, 2]}
    - name: settings out of range
      call: {rows: 7, width: 4}
      data:
        logits: [1, 3, 2, -.inf]
        draws: [0.99, 0.99, 0.99, 0.99, 0.99, 7, -1]
        settings: [-1, 0, 1, 0, 1e-42, 0, 1, 0, .inf, 1e30, 2, -1, 1, -5, -1, 0, 1, 0, 1, 9, 1, 0, 1, 0, 1, 0, 1, 0]
      expect: {ids: [1, 1, 2, 1, 1, 2, 0]}
    - name: a likely token in each of many blocks
      call: {rows: 1, width: 16700}
      data: {logits: [0, -30, -30, -30, -30, -30, -30], draws: [0.7001], settings: [1, 0, 0.9, 0]}
    - name: a vocabulary of ties, and a winner in the tail
      call: {rows: 1, width: 262147}
      data: {logits: {fill: [0], at: {262146: 4}}, draws: [0.4], settings: [1, 40, 0.95, 0]}
      expect: {ids: [262146]}

benchmarks:
  cases:
    - {name: "128256, greedy", call: &row {rows: 1, width: 128256}, data: {settings: [0, 0, 1, 0]}, quick: &few {width: 2000}}
    - {name: "128256, top-k 40, top-p 0.95", call: *row, data: &usual {settings: [0.8, 40, 0.95, 0.05]}, quick: *few}
    - {name: "128256, temperature alone", call: *row, data: {settings: [0.8, 0, 1, 0]}, quick: *few}
    - {name: "128256, top-p 0.95 alone", call: *row, data: {settings: [0.8, 0, 0.95, 0]}, quick: *few}
    - {name: "32 x 248320, top-k 40, top-p 0.95", call: {rows: 32, width: 248320}, data: *usual, quick: *few}
