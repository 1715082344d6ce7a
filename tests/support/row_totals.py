"""A small op that sums rows, which the tests of `shadergen test` edit and break."""

from support import write
from support.inprocess import report

SPEC = """\
name: total
axes:
  flavour: [plain]
inputs:
  x: {dtype: f32, shape: [rows, width]}
outputs:
  y: {dtype: f32, shape: [rows]}
tunables:
  workgroupSize: [1]
requires:
  - rows <= 40 and width <= 40
template: total
reads: [x]
writes: [y]
params: {rows: rows, width: width}
workgroups: ceilDiv(rows, workgroupSize)
reference: total.py:reference
tests:
  calls:
    - {rows: 3, width: 8}
  tolerance: {absolute: 1e-5}
"""
REFERENCE = """\
def reference(x):
    return x.sum(axis=1)
"""
WGSL = """\
// {{ flavour }}
{{ env.wgsl.resourceDeclarations }}
@compute @workgroup_size({{ workgroupSize }})
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x + id.y * {{ DISPATCH_FOLD_WIDTH * workgroupSize }}u;
    if (row >= params.rows) { return; }
    var total = 0.0;
    for (var i = 0u; i < params.width; i++) {
        total += x[row * params.width + i];
    }
    y[row] = total;
}
"""
GLSL = """\
// {{ flavour }}
layout(local_size_x = {{ workgroupSize }}) in;
{{ env.glsl.resourceDeclarations }}
void main() {
    uvec3 id = gl_GlobalInvocationID;
    uint row = id.x + id.y * {{ DISPATCH_FOLD_WIDTH * workgroupSize }}u;
    if (row >= params.rows) { return; }
    float total = 0.0;
    for (uint i = 0u; i < params.width; i++) {
        total += x[row * params.width + i];
    }
    y[row] = total;
}
"""


def edited(text, *changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def project(folder, *changes, reference=REFERENCE):
    files = {"total.yaml": edited(SPEC, *changes), "total.py": reference}
    return write(folder, files | {"total.wgsl.jinja": WGSL, "total.glsl.jinja": GLSL})


def examined(folder, *options, status=0):
    return report("test", ".", "-j", "1", *options, cwd=folder, status=status)
