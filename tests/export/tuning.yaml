format: 1
winners:
  - {op: edges, when: 16 // rows > 3, kernel: twice}
  - {op: edges, when: cols < 16, kernel: wide, tunables: {workgroupSize: 64}}
  - {op: edges, axes: {dtype: f16, hasExtra: true}, when: depth > rows, kernel: narrow}
