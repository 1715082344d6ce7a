"""WGSL that wgpu reads in its own way means the same on both back ends once it is in a pack."""

import numpy as np
import pytest

from shadergen.render.naga_differences import unambiguous
from shadergen.runtime import Runtime
from support import write
from support.inprocess import places, report
from support.projects import Project

WGSL = """
struct Inner { @align(16) a: u32 }
const WIDE = 32;
struct Wider { @align(WIDE) a: vec2u }
alias Wides = array<Wider, 1>;
struct X {
    first: u32,
    inner: Inner,
    wides: Wides,
}
@group(0) @binding(0) var<storage> x: X;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<private> n = 1u;
fn bump() -> u32 { n *= 10u; return n; }
fn twice(p: ptr<function, u32>) -> u32 { *p *= 2u; return 1u; }
@compute @workgroup_size(1) fn main() {
    for (var i = 0u; i < 3u; i++) {
        var total: u32; // var other: u32;
        if (i < 9u) { var pair: array<vec2<u32>, 2>; pair[1].x += 1u; total += pair[1].x; }
        y[i] = total;
    }
    y[3] = x.inner.a;
    y[4] = x.wides[0].a.y;
    n += bump();
    var own = 3u;
    own *= twice(&own) + 1u;
    y[5] = n;
    y[6] = own;
}
"""
SPEC = """
    inputs: {x: {dtype: u32, shape: [16]}}
    outputs: {y: {dtype: u32, shape: [7]}}
    source: s.wgsl
    translate: true
    reads: [x]
    writes: [y]
    workgroups: 1
    """


def test_a_pack_gives_the_specifications_values(tmp_path):
    project = Project(tmp_path).op(SPEC).write({"specs/s.wgsl": WGSL})
    project.build("--deny", "all")
    for backend in ("webgpu", "vulkan"):
        with Runtime(project.out, backend) as gpu:
            y = gpu.run("op", x=np.arange(16, dtype="u4"))["y"]
        assert y.tolist() == [1, 1, 1, 4, 9, 11, 6], backend
    assert project.report("check", "out", "--deny", "all")["diagnostics"] == []


def test_check_warns_of_each_at_its_line(tmp_path):
    found = places(report("check", ".", cwd=write(tmp_path, {"s.wgsl": WGSL})))
    assert list(found) == [f"s.wgsl:{line}" for line in (7, 8, 17, 18, 23, 25)]
    assert all(each.endswith("(naga-differs)") for each in found.values())


@pytest.mark.parametrize(
    "text",
    [
        "fn f() { var a: u32; for (var i: u32; i < 2; i++) { var b: u32 = 0; } var c: u32; }",
        "struct A { @align(16) v: vec4f } struct B { k: u32, a: A }",
        "struct A { @align(16) v: u32 } struct B { k: u32, @align(32) a: A }",
        "var<private> n: u32; fn get() -> u32 { return n; } fn f() { n += get(); }",
        "fn f() { loop { /* var a: u32; */ break; } }",
    ],
)
def test_wgsl_that_means_one_thing_is_left_as_it_is(text):
    assert unambiguous(text) == text
