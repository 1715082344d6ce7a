"""WGSL goes to the compiler that it is written for, and that compiler's whole answer comes back."""

import pytest

from shadergen.cache import Cache
from shadergen.languages import Dialect, Language
from shadergen.validate.runner import Runner
from shadergen.validate.shader import Shader
from shadergen.validate.tools import Toolset, ValidationOptions

BUFFER = "@group(0) @binding(0) var<storage, read_write> b: array<f32>;\n"
MATRIX = (
    "enable chromium_experimental_subgroup_matrix;\n"
    "@compute @workgroup_size(64) fn main() { var m = subgroup_matrix_result<f32, 8, 8>(); }\n"
)
CASES = {
    "experimental": (MATRIX, Dialect.TINT),
    "experimental, for both": (MATRIX, None),
    "experimental and wrong": (MATRIX.replace("f32", "bool"), Dialect.TINT),
    "behind the flag": ("requires texel_buffers;\n", Dialect.TINT),
    "naga's": ("enable wgpu_cooperative_matrix;\n", Dialect.NAGA),
    "barrier": (
        BUFFER + "@compute @workgroup_size(64) fn main() {\nif b[0] > 0 {\nworkgroupBarrier();\n}}",
        Dialect.TINT,
    ),
    "group": (
        BUFFER.replace("group(0)", "group(7)") + "@compute @workgroup_size(1) fn f() { b[0] = 1; }",
        Dialect.TINT,
    ),
}


@pytest.fixture(scope="module")
def results(shared_cache):
    shaders = {
        name: Shader(Language.WGSL, text, name, dialect=dialect)
        for name, (text, dialect) in CASES.items()
    }
    runner = Runner(Toolset(ValidationOptions(), Cache()), Cache(), 1, lambda *_: None)
    found = runner.validate(shaders.values())
    return {name: found[shader] for name, shader in shaders.items()}


def test_each_compiler_takes_its_own_experimental_extensions(results):
    assert results["experimental"].error is None
    assert results["naga's"].error is None
    assert results["experimental and wrong"].error.line == 2


def test_other_wgsl_is_held_to_what_stock_chrome_takes(results):
    assert {each.tool for each in results["experimental, for both"].messages} == {"naga", "tint"}
    assert "texel_buffers" in results["behind the flag"].error.message


def test_tint_s_notes_name_the_cause(results):
    error = results["barrier"].error
    assert error.line == 4
    line, note = error.notes[-1]
    assert line == 3
    assert "read_write storage buffer 'b'" in note


def test_a_refusal_with_a_list_of_causes_is_shown_whole(results):
    assert "group decoration (7) that exceeds maxBindGroups" in results["group"].error.message
