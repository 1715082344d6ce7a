"""`shadergen test` varies what it can, and says what a pass has not proved."""

import pytest

from support.projects import Project

SPEC = """
    attributes: {stride: {type: u32, default: 1}}
    inputs: {x: {dtype: f32, shape: [n]}}
    outputs: {y: {dtype: f32, shape: [n]}}
    let: {step: 2 * stride}
    template: t
    translate: true
    reads: [x]
    writes: [y]
    params: {n: n, stride: stride}
    workgroups: ceilDiv(n, 4)
    reference: op.py:reference
    tests:
      calls: [{n: 5}]
    """
WGSL = """
    {{ env.wgsl.resourceDeclarations }}
    @compute @workgroup_size(4)
    fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) l: u32) {
        let i = (group.x + group.y * 65535u) * 4u + l;
        if (i < params.n) { y[i] = x[i] * f32(params.stride); }
    }
    """
FILES = {
    "specs/op.py": "from halving import half\n\ndef reference(x, step):\n    return half(x * step)",
    "specs/halving.py": "def half(x):\n    return x / 2",
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES).op(SPEC, wgsl=WGSL)


def run(project, status, backend="sanitizer"):
    return project.report("test", "--backend", backend, "-j", 1, status=status)


def test_a_kernel_that_ignores_an_attribute_fails(project):
    assert run(project, 0)["atOneValue"] == {}
    project.edit("specs/t.wgsl.jinja", " * f32(params.stride)", "")
    assert "stride=2" in str(run(project, 1)["diagnostics"])


def test_an_attribute_that_cannot_vary_and_a_lax_tolerance_are_named(project):
    project.edit(
        "specs/op.yaml", "tests:", "requires: [stride == 1]\ntests:\n  tolerance: {absolute: 9}"
    )
    answer = run(project, 0)
    assert answer["atOneValue"] == {"op": {"stride": 1}}
    assert "a `y` of zeros would pass" in answer["diagnostics"][0]["message"]


def test_a_race_that_starts_at_the_ninth_workgroup_is_caught(project):
    again = "if (group.x == 8u && l == 0u) { y[0] = x[0] * f32(params.stride); }\n    if (i <"
    project.edit("specs/t.wgsl.jinja", "if (i <", again)
    assert "race" in str(run(project, 1, "vulkan")["results"])


@pytest.mark.parametrize(("expected", "status"), [("9e-6", 1), ("1e-6", 0)])
def test_a_small_expected_value_counts(project, expected, status):
    case = f"{{name: tiny, call: {{n: 1}}, data: {{x: [1e-6]}}, expect: {{y: [{expected}]}}}}"
    project.edit("specs/op.yaml", "tests:", f"tests:\n  cases: [{case}]")
    assert ("the reference fails this case" in str(run(project, status))) == bool(status)
