"""The module that spirv-val reads differs from the shipped one only in how `param` is spelt."""

from shadergen.spirv.module import Module
from shadergen.validate.debug_names import with_numbered_params
from support.glsl_tools import compile_glsl

CALLS = """
    #version 450
    layout(binding = 0) buffer Block { float param; float y[]; };
    float twice(float x) { return x + x; }
    void main() { y[0] = twice(param) + twice(y[1]) + twice(y[2]); }
"""


def test_only_the_names_of_arguments_change():
    shipped = compile_glsl({"calls": CALLS})["calls"]
    numbered = with_numbered_params(shipped)
    before, after = Module(shipped).names, Module(numbered).names
    changed = {after[key]: name for key, name in before.items() if after[key] != name}
    assert changed == {"p000000": "param", "p000001": "param", "p000002": "param"}
    assert "param" in after.values()
    for name in changed:
        numbered = numbered.replace(name.encode(), b"param\0\0")
    assert numbered == shipped
