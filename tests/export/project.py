"""A small project to vendor from, and to change."""

import shutil

from support import write
from support.inprocess import invoke
from support.manifests import expanded, write_manifest

SCALE = """
    name: scale
    summary: Multiply x by a factor.
    axes:
      mode: [plain, add_one]
      negate: [false, true]
    attributes:
      factor: {type: f32, default: 2.0}
    inputs:
      x: {dtype: f32, shape: [n]}
    outputs:
      y: {dtype: f32, shape: [n]}
    tunables: {workgroupSize: [64]}
    template: scale
    reads: [x]
    writes: [y]
    params: {n: n, factor: factor}
    workgroups: ceilDiv(n, workgroupSize)
"""
_BODY = """
    if (i < params.n) {
        {% set offset = 1.0 if mode == "add_one" else 0.0 %}
        y[i] = {{ "-" if negate else "" }}x[i] * params.factor + {{ offset }};
    }
}
"""
FILES = {
    "LICENSE": "Use it as you like.\n",
    "specs/scale.yaml": SCALE,
    "specs/scale.wgsl.jinja": """{{ env.wgsl.resourceDeclarations }}

@compute @workgroup_size({{ workgroupSize }})
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let i = id.x + id.y * {{ DISPATCH_FOLD_WIDTH * workgroupSize }}u;"""
    + _BODY,
    "specs/scale.glsl.jinja": """layout(local_size_x = {{ workgroupSize }}) in;
{{ env.glsl.resourceDeclarations }}

void main() {
    uvec3 id = gl_GlobalInvocationID;
    uint i = id.x + id.y * {{ DISPATCH_FOLD_WIDTH * workgroupSize }}u;"""
    + _BODY,
}


def built(folder, *arguments, replace=None, more=None):
    """The pack of the project, with each key of `replace` changed to its value in every file."""
    files = dict(FILES)
    for old, new in (replace or {}).items():
        assert any(old in text for text in files.values()), old
        files = {name: text.replace(old, new) for name, text in files.items()}
    write(folder, files | (more or {}))
    invoke("build", *arguments, cwd=folder)
    return folder / "out"


def edited(pack, folder, change):
    """A copy of a pack, after `change` has had its way with the manifest's JSON."""
    data = expanded(shutil.copytree(pack, folder))
    change(data)
    write_manifest(folder, data)
    return folder


def needing(pack, folder, features, op="scale"):
    """A copy of a pack in which an op's first variant also needs these features."""
    return edited(
        pack,
        folder,
        lambda data: data["ops"][op]["variants"][0].setdefault("features", []).extend(features),
    )
