"""The names that vendored code exports. Engines are written against them, so they never change."""

import re

import pytest

from inprocess import invoke
from shadergen.export import names
from vendoring.project import built

# Each top-level name, with its members.
C = """
    my_device: features invocations workgroup_bytes storage_buffers push_constant_bytes workgroups
        binding_bytes
    my_scalar: MY_SCALAR_F32 MY_SCALAR_F16 MY_SCALAR_I32 MY_SCALAR_U32 MY_SCALAR_I64
    my_role: MY_ROLE_INPUT MY_ROLE_OUTPUT MY_ROLE_INOUT MY_ROLE_SCRATCH
    my_kind: MY_KIND_STORAGE MY_KIND_UNIFORM MY_KIND_OPAQUE
    my_access: MY_ACCESS_READ MY_ACCESS_WRITE MY_ACCESS_READ_WRITE
    my_binding: name set binding kind access buffer
    my_params: size push_constants set binding
    my_constant: id bits
    my_pass: name source code code_size workgroup_size bindings binding_count params constants
        constant_count subgroup_size full_subgroups
    my_variant: id passes pass_count
    my_buffer: name role dtype alias rank shape size encoding has_view view
    my_encoding: name values bytes
    my_view: axis offset stride
    my_launch: pass grid params indirect
    my_plan: variant buffer_count buffers launch_count launches refusal
    my_find_buffer: my_feature_named: my_copy_code: MY_MAX_BUFFERS: MY_MAX_PASSES: MY_MAX_RANK:
    MY_FEATURE_F16: MY_FEATURE_SUBGROUPS: MY_FEATURE_F16_ARITHMETIC: MY_FEATURE_F64:
    MY_FEATURE_I64: MY_FEATURE_I16: MY_FEATURE_I8: MY_FEATURE_I8_STORAGE:
    my_scale_mode_value: MY_SCALE_MODE_PLAIN MY_SCALE_MODE_ADD_ONE
    my_scale_call: mode negate n factor
    my_scale_defaults: my_scale_plan: my_scale_plan_variant: my_scale_variants:
    my_vulkan_setup: device next extensions extension_count
    my_vulkan_describe: my_vulkan_set_subgroup_size:
"""
TYPESCRIPT = """
    Device: features invocations workgroupBytes storageBuffers workgroups bindingBytes
    Binding: name set binding kind access buffer
    Params: size set binding
    Pass: name source code workgroupSize bindings params constants subgroupSize
    Variant: id passes
    Buffer: name role dtype alias shape size encoding view
    Encoding: name values bytes
    View: axis offset stride
    Launch: pass grid params indirect
    Plan: ok variant buffers launches
    Refusal: ok reason
    Feature: describeDevice: bindGroupLayouts: encode:
    deviceDescriptor: bufferUsage: compile: prepare: Buffers:
    Prepared: record destroy
    Call: mode negate n factor
    plan: planVariant: variants:
"""
RUST = """
    feature: F16 SUBGROUPS F16_ARITHMETIC F64 I64 I16 I8 I8_STORAGE
    Device: features invocations workgroup_bytes storage_buffers push_constant_bytes workgroups
        binding_bytes
    Scalar: F32 F16 I32 U32 I64
    Role: Input Output Inout Scratch
    Kind: Storage Uniform Opaque
    Access: Read Write ReadWrite
    Binding: name set binding kind access buffer
    Params: size push_constants set binding
    Pass: name source code workgroup_size bindings params constants
    Variant: id passes
    Buffer: name role dtype alias shape size
    Launch: pass grid params
    Plan: variant buffers launches
    Refusal: reason
    Mode: Plain AddOne
    Call: mode negate n factor
    scale: find_buffer: plan: VARIANTS:
    Encoding: name values bytes
    View: axis offset stride
    InlineBuffer: name role dtype alias size encoding view
    InlineLaunch: pass grid indirect subgroup_size
    InlinePlan: variant
    InlineRefusal: shape: params: buffers: launches: plan_inline: plan_variant:
    named: encoding: indirect: subgroup_size: wgpu_features: from_wgpu:
"""
# The public files; then patterns for a type with its body, a member, and any other name.
LANGUAGES = {
    "c": (
        ["my.h", "my_scale.h", "my-vulkan.h"],
        r"typedef \w+ (\w+) \{(.*?)\}",
        r"\b([A-Za-z]\w*)(?:\[\w+\])?[;,]? *$",
        r"#define (MY_\w+) |\b(my_\w+)[(\[]",
    ),
    "ts": (
        ["shadergen.ts", "shadergen-webgpu.ts", "scale.ts"],
        r"export interface (\w+) \{(.*?)\}",
        r"^  (?:readonly )?(\w+)[?:(]",
        r"export (?:type|(?:async )?function|const) (\w+)|\b(de\w+)(?=[\w, ]* \} from)",
    ),
    "rust": (
        ["mod.rs", "scale.rs", "shadergen-inline.rs", "shadergen-wgpu.rs"],
        r"pub (?:struct|enum|mod) (\w+) \{(.*?)\}",
        r"pub (?:const )?(\w+):|(?:^ +|(?<=, ))([A-Z]\w*)(?=,| $)",
        r"pub (?:fn|static) (\w+)|pub mod (\w+);|pub struct (\w+)\(",
    ),
}


def pinned(text):
    return {name: rest.split() for name, rest in re.findall(r"(\w+):((?:\s+\w+\b(?!:))*)", text)}


def exported(pack, folder, language):
    prefix = ["--prefix", "my_"] if language == "c" else []
    invoke("vendor", pack, language, "--lang", language, "--op", "scale", *prefix, cwd=folder)
    files, types, member, other = LANGUAGES[language]
    text = "".join((folder / language / name).read_text() for name in files)
    # A header's own helpers start with a comment that says so, and are not used outside it.
    for private in re.findall(r"/\* Private:.*?\b(my_\w+)", text, re.DOTALL | re.IGNORECASE):
        text = text.replace(private, "")
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)

    def found(pattern, within):
        return ["".join(each) for each in re.findall(pattern, within, re.MULTILINE)]

    bodies = re.findall(types, text, re.DOTALL)
    return {name: [] for name in found(other, text)} | {n: found(member, b) for n, b in bodies}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return built(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def grown_pack(tmp_path_factory):
    """The axis gains values that differ from an old one only in case or punctuation."""
    grown = {"[plain, add_one]": "[plain, add-one, ADD_ONE, addOne, add_one]"}
    return built(tmp_path_factory.mktemp("grown"), replace=grown)


@pytest.mark.parametrize(("language", "text"), [("c", C), ("ts", TYPESCRIPT), ("rust", RUST)])
def test_exported_names(pack, tmp_path, language, text):
    assert exported(pack, tmp_path, language) == pinned(text)


@pytest.mark.parametrize(
    ("language", "text", "enum"), [("c", C, "my_scale_mode_value"), ("rust", RUST, "Mode")]
)
def test_names_stand_when_an_axis_grows(grown_pack, tmp_path, language, text, enum):
    before, after = pinned(text), exported(grown_pack, tmp_path, language)
    assert after.keys() == before.keys()
    members = re.findall(r"\w+", " ".join(after[enum]))
    assert [members[0], members[-1]] == before[enum]
    assert len(set(members)) == len(members)


@pytest.mark.parametrize(
    ("value", "in_c", "in_rust"),
    [
        ("gelu_tanh", "GELU_TANH", "GeluTanh"),
        ("top_2", "TOP_2", "Top_2"),
        ("NCHW", "NCHW_", "NCHW_"),
        ("a-b", "V_a_b_xbd7fe874", "V_a_b_xbd7fe874"),
        (3, "V_3_x4e074085", "V_3_x4e074085"),
    ],
)
def test_how_a_value_is_named(value, in_c, in_rust):
    assert (names.member(value, str.upper), names.member(value, names.pascal)) == (in_c, in_rust)
