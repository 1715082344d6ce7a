# The kernels of top_k. A workgroup takes a row `depth` values an invocation at a time. `argmax`
# is for k = 1, and `threshold` for k up to 64.

# Few, long rows. Each part of a row finds its own best k, and a second pass picks among those.
- name: split
  tunables: &tunables
    method: [argmax, threshold]
    workgroupSize: [128, 256]
    depth: [4, 8, 16, 24]
  tunings:
    - {method: argmax, workgroupSize: 128, depth: 4}
    - {method: threshold, workgroupSize: 128, depth: 24}
  requires: &requires
    - 1 <= k <= (64 if method == "threshold" else 1)
  when:
    - rows <= 256
    - width > 8192 if method == "argmax" else width > 3072 and k > 1
  let:
    parts: max(1, min(ceilDiv(width, workgroupSize * depth), 1024 // max(1, rows), 4096 // k))
  scratch:
    # Rank by rank, so that the second pass finds the parts' winners in different invocations.
    finalists: {dtype: u32, shape: [rows, k, parts, 2]}
  passes:
    - name: parts
      derive: {stage: '"parts"'}
      template: top_k/pass
      reads: [x]
      writes: [finalists]
      vectorize: {finalists: 2}
      params: {rows: rows, count: width, k: k, parts: parts}
      workgroups: rows * parts
    - name: final
      derive: {stage: '"final"'}
      template: top_k/pass
      reads: [x, finalists]
      writes: [values, indices]
      vectorize: {finalists: 2}
      params: {rows: rows, count: k * parts, k: k}
      workgroups: rows

# A workgroup for each row.
- name: direct
  tunables: *tunables
  tunings:
    - {workgroupSize: 128, depth: 8}
  requires: *requires
  derive: {stage: '"whole"'}
  template: top_k/pass
  reads: [x]
  writes: [values, indices]
  params: {rows: rows, count: width, k: k}
  workgroups: rows

# Any k. A workgroup for each row finds its k-th best, and sorts those that reach it.
- name: sort
  tunables:
    workgroupSize: [128]
  scratch:
    chosen: {dtype: u32, shape: [rows, k, 2]}
  derive: {stage: '"whole"'}
  template: top_k/sort
  reads: [x, chosen]
  writes: [values, indices, chosen]
  vectorize: {chosen: 2}
  params: {rows: rows, count: width, k: k}
  workgroups: rows if k > 0 else 0
