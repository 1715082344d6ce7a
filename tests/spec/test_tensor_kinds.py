"""Views, encodings, packed f16, atomics, `init`, indirect grids and computed params, end to end."""

import re
import struct

import pytest

from shadergen.expressions.tree import Refusal
from shadergen.pack.plan import Strides
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from support.tensor_kinds import DEVICE, SPECS, project_of


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = project_of(tmp_path_factory.mktemp("kinds"), *SPECS)
    project.build("--deny", "all")
    return project


def plan(built, op, axes=None, **scalars):
    entry = Pack(built.out).op(op)
    defaults = {name: each.default for name, each in entry.attributes.items()}
    axes = {name: each.default for name, each in entry.axes.items()} | (axes or {})
    return select(entry, axes, defaults | scalars, DEVICE).plan


def test_every_kind_is_right_on_both_back_ends(built):
    results = built.report("test", "-j1")["results"]
    passed = {(row["op"], row["backend"]) for row in results if row["status"] == "passed"}
    assert passed >= {(op, backend) for op in SPECS for backend in ("webgpu", "vulkan")}
    assert {row["status"] for row in results} == {"passed"}


@pytest.mark.parametrize(
    ("op", "old", "new", "said"),
    [
        ("double", "params.{{ x }}Offset + ", "", r"y\[\d, \d\] (is|was never)"),
        ("double", "i * params.{{ x }}Stride", "i * params.width", r"y\[\d, \d\] (is|was never)"),
        (
            "double",
            "i * params.yStride",
            "i * params.width",
            "was written, and is outside its view",
        ),
        ("evens", "i % 2u == 0u", "true", r"y\[1\] was written, and must be left alone"),
    ],
)
def test_a_kernel_that_mistakes_a_view_fails(tmp_path, op, old, new, said):
    project = project_of(tmp_path, op)
    project.edit(f"specs/{op}.wgsl.jinja", old, new)
    only = ["--set", "strided=true", "--set", "inPlace=false"] if op == "double" else []
    assert re.search(said, project.error("test", "--backend", "vulkan", "-j1", *only))


def test_a_view_is_sized_to_the_end_of_its_last_row(built):
    call = {"rows": 3, "width": 6, "xOffset": 4, "xStride": 10}
    planned = plan(built, "double", {"strided": True}, **call)
    x, y = planned.buffers["x"], planned.buffers["y"]
    assert (x.view, x.size) == (Strides(0, 4, 10), 4 * (4 + 2 * 10 + 6))
    assert (y.view, y.size) == (Strides(0, 0, 6), 4 * 18)
    assert struct.unpack("<5I", planned.launches[0].params) == (6, 4, 10, 0, 6)
    in_place = plan(built, "double", {"strided": True, "inPlace": True}, **call)
    assert in_place.buffers["y"].view == Strides(0, 4, 10)
    assert plan(built, "double", {"strided": True}, **call | {"rows": 0}).buffers["x"].size == 8


@pytest.mark.parametrize(
    ("axes", "call", "reason"),
    [
        ({"strided": True}, {"xStride": 4}, "the rows of `x` overlap"),
        ({"strided": True}, {"yOffset": 1}, "offset and stride of `y` must be multiples of 2"),
        ({"strided": True}, {"xStride": 7}, "offset and stride of `x` must be multiples of 2"),
        ({"strided": True}, {"xStride": 2**30}, "ends past 32-bit indexing"),
        ({}, {"xOffset": 2}, "takes no view of `x`"),
        ({"strided": True, "inPlace": True}, {"yOffset": 2}, "takes no view of `y`"),
    ],
)
def test_a_view_that_cannot_be_taken_is_refused(built, axes, call, reason):
    with pytest.raises(Refusal, match=reason):
        plan(built, "double", axes, rows=3, width=6, **call)


def test_packed_f16_needs_no_feature_and_hosts_still_see_f16(built):
    half, brain = Pack(built.out).op("widen").variants
    assert (half.features, half.spirv_features, half.inputs["x"].dtype) == ([], [], "f16")
    assert brain.inputs["x"].type_name == "bf16"
    assert plan(built, "widen", {"type": "bf16"}, n=7).buffers["x"].size == 16


def test_init_is_a_pass_and_atomics_are_declared(built):
    pack = Pack(built.out)
    (variant,) = pack.op("histogram").variants
    assert [step.name for step in variant.passes] == ["init_counts", "main"]
    assert b"counts: array<atomic<u32>>" in pack.read(variant.passes[1].files.wgsl)


def test_a_computed_param_is_rounded_once_and_must_be_finite(built):
    assert struct.unpack("<2f", plan(built, "scaled", D=16).launches[0].params) == (0.25, 0.125)
    with pytest.raises(Refusal, match="not a finite f32"):
        plan(built, "scaled", D=40)
