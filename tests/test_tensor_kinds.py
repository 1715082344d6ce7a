"""Views, encodings, packed f16, atomics, `init`, indirect grids and computed params, end to end."""

import re
import struct

import pytest

from projects import Project
from shadergen.expressions.tree import Refusal
from shadergen.languages import Language
from shadergen.pack.plan import Strides, Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.validate.profiles import PROFILES

DEVICE = Target(Language.SPIRV, frozenset({"f16"}), PROFILES["webgpu"].limits, 1 << 40)
ENTRY = """
{{ env.wgsl.resourceDeclarations }}
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let i = id.x;
    BODY
}
"""

DOUBLE = """
    name: double
    axes: {strided: [false, true], inPlace: [false, true]}
    added: [strided]
    inputs:
      x: {dtype: f32, shape: [rows, width], view: strided}
    outputs:
      y: {dtype: f32, shape: [rows, width], view: strided, alias: x, aliasIf: inPlace}
    requires: [rows <= 9, width <= 12, width % 2 == 0]
    template: double
    translate: true
    reads: [x]
    writes: [y]
    vectorize: {x: 2, y: 2}
    params: {width: width}
    workgroups: [rows, 1, 1]
    reference: ops.py:double
    tests: {calls: [{rows: 3, width: 6}]}
    """
DOUBLE_BODY = """
    {% set x = "y" if inPlace else "x" %}
    {% if strided %}
    let source = (params.{{ x }}Offset + i * params.{{ x }}Stride) / 2u;
    let sink = (params.yOffset + i * params.yStride) / 2u;
    {% else %}
    let source = i * params.width / 2u;
    let sink = source;
    {% endif %}
    for (var j = 0u; j < params.width / 2u; j++) { y[sink + j] = 2.0 * {{ x }}[source + j]; }
    """
SPECS = {
    "double": (DOUBLE, DOUBLE_BODY),
    "widen": (
        """
        name: widen
        include: lib/encodings.yaml
        axes: {type: [f16, bf16]}
        inputs:
          x: {dtype: type, shape: [n], packed: true}
        outputs:
          y: {dtype: f32, shape: [n]}
        requires: [n <= 40]
        template: widen
        translate: true
        reads: [x]
        writes: [y]
        workgroups: [n, 1, 1]
        reference: ops.py:widen
        tests: {calls: [{n: 7}], inputs: "ops.py:halves"}
        """,
        """
        let bits = x[i / 2u] >> (16u * (i % 2u));
        y[i] = {{ "bitcast<f32>(bits << 16u)" if type == "bf16" else "unpack2x16float(bits).x" }};
        """,
    ),
    "histogram": (
        """
        name: histogram
        attributes: {bins: {type: u32}}
        inputs:
          ids: {dtype: u32, shape: [n]}
          weights: {dtype: u32, shape: [bins]}
        outputs:
          counts: {dtype: u32, shape: [bins], atomic: true, init: 7}
        requires: [n <= 40, 0 < bins <= 9]
        template: histogram
        translate: true
        reads: [ids, weights]
        writes: [counts]
        workgroups: [n, 1, 1]
        reference: ops.py:histogram
        tests: {calls: [{n: 30, bins: 4}], random: {ids: {low: 0, high: bins - 1}}}
        """,
        "atomicAdd(&counts[ids[i]], weights[ids[i]]);",
    ),
    "first": (
        """
        name: first
        axes: {dtype: [f32, f16, i64]}
        derive: {start: -5000000000 if dtype == "i64" else -2.5}
        inputs:
          x: {dtype: dtype, shape: [rows]}
        outputs:
          y: {dtype: dtype, shape: [rows, 3], view: true, init: start}
          floor: {dtype: f32, shape: [2], init: -.inf}
        requires: [0 < rows <= 9]
        template: first
        translate: true
        reads: [x]
        writes: [y, floor]
        workgroups: [rows, 1, 1]
        reference: ops.py:first
        """,
        "y[params.yOffset + i * params.yStride] = x[i]; if (i == 0u) { floor[0] = 1.0; }",
    ),
    "scaled": (
        """
        name: scaled
        attributes: {gain: {type: f32, default: 3}}
        inputs:
          x: {dtype: f32, shape: [D]}
        outputs:
          y: {dtype: f32, shape: [D]}
        requires: [D <= 40]
        template: scaled
        translate: true
        reads: [x]
        writes: [y]
        params:
          scale: 1 / D ** 0.5
          shift: {type: f32, value: -gain / (D - 40)}
        workgroups: [D, 1, 1]
        reference: ops.py:scaled
        tests: {calls: [{D: 16, gain: 0.1}]}
        """,
        "y[i] = x[i] * params.scale + params.shift;",
    ),
    "evens": (
        """
        name: evens
        inputs:
          x: {dtype: i32, shape: [n]}
        outputs:
          y: {dtype: i32, shape: [n]}
        requires: [n <= 40]
        template: evens
        translate: true
        reads: [x]
        writes: [y]
        workgroups: [n, 1, 1]
        reference: ops.py:evens
        """,
        "if (i % 2u == 0u) { y[i] = x[i]; }",
    ),
}
PYTHON = """
    import numpy as np

    def double(x):
        return 2 * x

    def halves(rng, type, n):
        if type == "f16":
            return {}
        bits = rng.standard_normal(n, np.float32).view("<u4") >> 16
        return {"x": bits.astype("<u2").view("u1")}

    def widen(x, type):
        return x if type == "f16" else (x.view("<u2").astype("<u4") << 16).view("<f4")

    def histogram(ids, weights, bins):
        return 7 + np.bincount(ids, minlength=bins) * weights

    def first(x, start):
        y = np.stack([x, *[np.full(len(x), start)] * 2], axis=1)
        return {"y": y, "floor": [1, -np.inf]}

    def scaled(x, D, gain):
        return x / np.sqrt(D) - gain / (D - 40)

    def evens(x, n):
        return np.ma.masked_array(x, np.arange(n) % 2)
    """


def project_of(folder, *names):
    files = {"specs/ops.py": PYTHON}
    for name in names:
        spec, body = SPECS[name]
        files |= {
            f"specs/{name}.yaml": spec,
            f"specs/{name}.wgsl.jinja": ENTRY.replace("BODY", body),
        }
    return Project(folder, files)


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
    assert (brain.inputs["x"].type_name, brain.extensions) == ("bf16", ["encodings"])
    assert plan(built, "widen", {"type": "bf16"}, n=7).buffers["x"].size == 16


def test_init_is_a_pass_and_atomics_are_declared(built):
    pack = Pack(built.out)
    (variant,) = pack.op("histogram").variants
    assert ([step.name for step in variant.passes], variant.extensions) == (
        ["init_counts", "main"],
        [],
    )
    assert b"counts: array<atomic<u32>>" in pack.read(variant.passes[1].files.wgsl)


def test_a_computed_param_is_rounded_once_and_must_be_finite(built):
    assert struct.unpack("<2f", plan(built, "scaled", D=16).launches[0].params) == (0.25, 0.125)
    with pytest.raises(Refusal, match="not a finite f32"):
        plan(built, "scaled", D=40)


def test_an_encoded_tensor_needs_a_function_to_make_it(tmp_path):
    project = project_of(tmp_path, "widen")
    project.edit("specs/widen.yaml", ', inputs: "ops.py:halves"', "")
    assert "`x` is encoded as bf16, so no range" in project.error("test", "--backend=vulkan", "-j1")


@pytest.mark.parametrize(
    ("result", "said"),
    [
        ("[1]", "must return a dict of arrays"),
        ("{'xx': 1}", "returned `xx`, which is no input"),
        ("{'x': np.zeros(n)}", r"must return `x` as uint8 of the shape \[14\]"),
        ("1 // 0", r"ops.py:\d+: error: the function that makes inputs raised ZeroDivisionError"),
    ],
)
def test_a_wrong_inputs_function_is_located(tmp_path, result, said):
    project = project_of(tmp_path, "widen")
    project.edit("specs/ops.py", 'if type == "f16":\n        return {}', f"return {result}")
    only = ["--backend=vulkan", "-j1", "--set", "type=bf16"]
    assert re.search(said, project.error("test", *only))


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("where: type == 'fp16', call: {n: 4}", "the case `odd` is for no variant"),
        ("call: {n: 41}", "no variant takes the case `odd`: it requires n <= 40"),
        ("call: {n: 2}, data: {x: [1, 2, 3]}", "this does not fit `x`.*there are 3 values"),
        ("call: {n: 2}, expect: {y: [1, 2, 3]}", "this does not fit `y`.*there are 3 values"),
    ],
)
def test_a_case_that_would_not_run_as_written_is_an_error(tmp_path, case, said):
    project = project_of(tmp_path, "widen")
    project.edit("specs/widen.yaml", "tests: {", f"tests: {{cases: [{{name: odd, {case}}}], ")
    assert re.search(said, project.error("test", "--backend=vulkan", "-j1", "--set", "type=f16"))


TENSORS = "template: t\nencodings: {q: {values: 32, bytes: 18}}\nwrites: [y]\n"


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("outputs: {y: {dtype: q, shape: []}}", "a scalar, which has no axis to encode"),
        ("outputs: {y: {dtype: q, shape: [32], view: true}}", "encoded axis of `y` cannot take"),
        ("outputs: {y: {dtype: q, shape: [32], init: 1}}", "can only be filled with 0"),
        ("outputs: {y: {dtype: q4, shape: [32]}}", "unknown type `q4`"),
        (
            "outputs: {y: {dtype: u32, shape: [1], init: -1}}",
            "`init` is -1, which does not fit u32",
        ),
        ("outputs: {y: {dtype: f16, shape: [1], init: 70000}}", "does not fit f16"),
        ("outputs: {y: {dtype: f16, shape: [1], atomic: true}}", "only 32-bit types are atomic"),
        ("outputs: {y: {dtype: f32, shape: [1], view: {axis: 1}}}", "has no axis 1"),
        (
            "outputs: {y: {dtype: u32, shape: [4], atomic: true}}\nvectorize: {y: 4}",
            "cannot be bound as vectors of 4 atomic u32",
        ),
        (
            "outputs: {y: {dtype: u32, shape: [3]}}\nworkgroups: {indirect: y}",
            "cannot write `y`, which holds its own grid",
        ),
        (
            "inputs: {g: {dtype: u32, shape: [n]}}\noutputs: {y: {dtype: u32, shape: [3]}}\n"
            "workgroups: {indirect: g}",
            "must be a dense u32 tensor of the shape [3]",
        ),
        (
            "scratch: {g: {dtype: u32, shape: [3]}}\noutputs: {y: {dtype: u32, shape: [3]}}\n"
            "workgroups: {indirect: g}",
            "`g` is read before any pass writes it",
        ),
        (
            "inputs: {x: {dtype: u32, shape: [1], init: 0}}\n"
            "outputs: {y: {dtype: u32, shape: [1]}}",
            "`init` is for outputs and scratch",
        ),
        (
            "attributes: {yOffset: {type: u32}}\n"
            "outputs: {y: {dtype: u32, shape: [1], view: true}}",
            "`yOffset` is already an attribute",
        ),
        ("outputs: {y: {dtype: u32, shape: [1]}}\nadded: [y]", "`y` is not an axis or attribute"),
    ],
)
def test_a_mistake_in_a_tensor_is_located(tmp_path, spec, said):
    printed = Project(tmp_path).op(TENSORS + spec).error("list")
    assert re.match(r"specs/op.yaml:[5-7]: error: ", printed)
    assert said in printed
