# What gather and scatter share: k indices into an axis of n, which `split` cuts into k axes.
axes:
  dtype: [f32, f16, i32, i64, bool]
  indexType: [i32, i64]
attributes:
  split: {type: u32, count: 4, default: [1, 1, 1, 1]}
let:
  later: split[0] * split[1] * split[2] * split[3]
requires:
  - {test: 1 <= k <= 5, message: an element has from 1 to 5 indices}
  - test: (k > 1 or split[0] == 1) and (k > 2 or split[1] == 1) and (k > 3 or split[2] == 1) and (k > 4 or split[3] == 1)
    message: "`split` has a size for each index but the first, and then ones"
  - {test: later > 0 and n % later == 0, message: the sizes in `split` must divide n}
params:
  k: k
  size0: n // later
  size1: split[0]
  size2: split[1]
  size3: split[2]
  size4: split[3]
