# Encodings, views, `init`, an indirect pass, and formulas.
name: layouts
encodings:
  q4: {values: 32, bytes: 18}
  u8: {values: 1, bytes: 1}
axes:
  encoding: [q4, u8, f16]
  view: [false, true]
  safe: [false, true]
onRequest: [safe]
exclude: [encoding == "u8" and view]
attributes:
  gain: {type: f32, default: 0.1}
  bins: {type: u32, default: 4}
  bias: {type: f32, default: 0.5}
  spare: {type: u32, default: 7}
inputs:
  x: {dtype: f32, shape: [rows, heads, cols], view: {axis: 1, if: view}}
  w: {dtype: encoding, shape: [rows, cols], packed: true, view: view}
  given: {dtype: u32, shape: [3]}
outputs:
  y: {dtype: f32, shape: [rows, heads, cols], view: {axis: 1, if: view}, alias: x}
  counts: {dtype: u32, shape: [bins], atomic: true, init: 0}

kernels:
  - name: indirect
    when: [rows > 2]
    scratch:
      grid: {dtype: u32, shape: [3]}
    passes:
      - name: measure
        template: touch
        reads: [w]
        writes: [grid]
        derive: {sides: "[1]"}
        workgroups: {indirect: given}
      - name: apply
        template: touch
        writes: [y, counts]
        vectorize: {y: 4}
        params:
          root: {type: f32, value: 1 / cols ** 0.5}
          power: {type: f32, value: gain ** heads}
        derive: {sides: "[64]"}
        workgroups: {indirect: grid}

  - name: direct
    template: touch
    reads: [w]
    writes: [y, counts]
    params:
      mixed: {type: f32, value: "min(gain, 2.5) * rows - max(bias, -0.0) + 1e-3"}
      ratio: {type: f32, value: gain / (bins % 3)}
    derive: {sides: "[64]"}
    workgroups: rows
