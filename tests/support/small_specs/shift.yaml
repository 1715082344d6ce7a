# y = x + amounts, by vectors. It takes views on request, with a stride for the second axis.
name: shift
translate: true
axes:
  strided: [false, true]
  inPlace: [false, true]
attributes:
  width: {type: u32}
inputs:
  x: {dtype: f32, shape: [batch, tokens, width], view: {axis: 1, if: strided}}
  amounts: {dtype: f32, shape: [width]}
outputs:
  y: {dtype: f32, shape: [batch, tokens, width], view: {axis: 1, if: strided}, alias: x, aliasIf: inPlace}
requires: [width % 2 == 0]
template: shift
reads: [x, amounts]
writes: [y]
vectorize: {x: 2, y: 2, amounts: 2}
params: {width: width}
workgroups: [width // 2, batch * tokens, 1]
