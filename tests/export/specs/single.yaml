# Nothing to choose and nothing to give, under the name that the tests give as the C prefix.
name: my
outputs:
  y: {dtype: u32, shape: [1]}
template: touch
writes: [y]
derive: {sides: "[1]"}
workgroups: 1
