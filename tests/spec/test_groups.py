"""Mistakes in groups of axes and in lists, and the line that each is reported at."""

import pytest

from support.inprocess import invoke

SPEC = """\
name: op
attributes:
  pads: {PADS}
inputs:
  a: {dtype: f32, A}
  b: {dtype: f32, B}
outputs:
  y: {dtype: f32, Y}
template: op
reads: ["*"]
writes: ["*"]
workgroups: GRID
"""
ANY = "shape: [dims...], view: any"
SOUND = {"PADS": "type: i32, count: 2", "A": ANY, "B": ANY, "Y": ANY, "GRID": "dims"}


@pytest.mark.parametrize(
    ("change", "line", "message"),
    [
        ({"A": "shape: [dims..., more...], view: any"}, 5, "only one `NAME...`"),
        ({"B": "shape: [dims...]"}, 6, "`b` needs `view: any`"),
        ({"Y": "shape: [other...]"}, 8, "no input has the group `other...`"),
        ({"Y": f"{ANY}, init: 0"}, 8, "takes no `packed` or `init`"),
        ({"Y": "shape: [dims..., dimsRank], view: any"}, 8, "cannot use `dimsRank`"),
        ({"A": "shape: [pads...]"}, 5, "`pads` is already an attribute"),
        ({"GRID": "pads"}, 12, "`pads` is a list; take one item"),
        ({"GRID": "pads[2]"}, 12, "`pads` has 2 items, and none at 2"),
        ({"GRID": "pads[dims]"}, 12, "must be an integer that the build knows"),
        ({"PADS": "type: i32, count: 2, default: [1]"}, 3, "must be a list of 2"),
        ({"PADS": "type: u32, count: 2, default: [1, -1]"}, 3, "does not fit u32"),
        ({"PADS": "type: i32, count: 1000"}, 3, "the limit of 32"),
    ],
)
def test_a_mistake_is_reported_at_its_line(tmp_path, change, line, message):
    text = SPEC
    for name, value in (SOUND | change).items():
        text = text.replace(name, value)
    (tmp_path / "op.yaml").write_text(text)
    shader = "{{ env.wgsl.resourceDeclarations }}\n@compute @workgroup_size(1) fn main() {}\n"
    (tmp_path / "op.wgsl.jinja").write_text(shader)
    errors = invoke("build", "op.yaml", cwd=tmp_path, status=1).stderr
    assert f"op.yaml:{line}" in errors and message in errors
