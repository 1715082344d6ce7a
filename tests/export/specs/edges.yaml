# Every operator, type and rule of planning.
name: edges
axes:
  dtype: [f32, f16]
  hasExtra: [false, true]
  inPlace: [false, true]
attributes:
  scale: {type: f32}
  flag: {type: bool, default: true}
  shift: {type: i32, default: -2147483648}
  seed: {type: i64, default: -9223372036854775808}
  stride: {type: u32, default: 4294967295}
inputs:
  x: {dtype: dtype, shape: [rows, cols]}
  extra: {dtype: i64, shape: [depth], if: hasExtra}
  state: {dtype: u32, shape: []}
outputs:
  y: {dtype: dtype, shape: [rows, cols], alias: x, aliasIf: inPlace}
  state: {dtype: u32, shape: []}
requires:
  - not (rows == 1 and rows != 2 and cols == 3)
  - (1 if rows > 4 else 2) < 4294967296
  - cols == 0 or (rows % cols != 5 and (rows < 9 or cols > 1))

kernels:
  - name: wide
    features: [subgroups]
    tunables: {workgroupSize: [256, 64]}
    derive: {sides: "[workgroupSize]"}
    when: [rows // (cols - 2) > 1, shift < 100]
    makers: '["nvidia", "apple"] if workgroupSize == 256 else []'
    requires: [cols % 4 == 0]
    template: touch
    reads: [x, extra, state]
    writes: [y, state]
    vectorize: {x: 4, y: 4}
    params:
      scale: scale
      seed: seed
      rows: rows
      lowest: {type: i64, value: -9223372036854775807 - 1}
      third: {type: f32, value: 1 / 3}
      negative: {type: i32, value: -5}
    workgroups: [rows, "ceilDiv(cols, workgroupSize)", 2 if rows == 3 else 1]

  - name: twice
    when: [rows > 1000]
    makers: [amd, intel, qualcomm]
    let:
      parts: min(rows, 8) if cols < 64 else ceilDiv(rows, cols - 64)
    scratch:
      partials: {dtype: f16, shape: [parts, cols % 7]}
    passes:
      - name: first
        let: {span: rows * 1024}
        template: touch
        reads: [x]
        writes: [partials]
        params:
          span: span
          asFloat: {type: f32, value: rows * rows + 1}
          chosen: {type: f32, value: rows if rows > cols else cols}
          asSigned: {type: i32, value: cols * 64}
          asWide: {type: i64, value: rows * span}
          seedAsFloat: {type: f32, value: seed}
          shift: shift
        derive: {sides: "[128]"}
        workgroups: rows * 16
      - name: second
        let: {span: cols + stride}
        template: touch
        reads: [partials]
        writes: [y, state]
        derive: {sides: "[4, 4, 2]"}
        workgroups: parts * (span % 3)

  - name: narrow
    when: [rows == 2 and flag]
    template: touch
    reads: [x]
    writes: [y, state]
    params:
      seed: {type: u32, value: seed}
      stride: {type: i32, value: stride}
      shift: {type: i64, value: shift}
      flag: flag
    derive: {sides: "[32]"}
    workgroups: rows
