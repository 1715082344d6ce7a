"""What reflection reads from modules that glslang wrote."""

import pytest

from shadergen.spirv import grammar
from shadergen.spirv.enums import Capability, Op
from shadergen.spirv.module import Module, is_whole
from shadergen.spirv.needs import AtomicUse, MatrixShape
from shadergen.spirv.reflection import reflect
from support.glsl_tools import compile_glsl

SCALAR = "#extension GL_EXT_scalar_block_layout : require\n"
LAYOUTS = {
    "buffer B { vec3 a; float b; vec4 c[]; }": None,
    "uniform B { float b; mat3 m; vec2 v[2]; }": None,
    "layout(scalar) buffer B { float b; vec3 a; float c[]; }": None,
    "layout(scalar) buffer B { float b; vec3 c[]; }": "scalar",
    "layout(scalar) buffer B { float b; vec4 a; }": "scalar",
    "layout(scalar) buffer B { mat3 m; float b; }": "scalar",
    "layout(std430) uniform B { float b; float c[4]; }": "std430 uniform",
    "layout(std430) uniform B { float b; vec4 c[4]; }": None,
}
SHADERS = {
    **{
        block: f"{SCALAR}layout(binding = 0) {block};\nshared float s; void main() {{ s = b; }}"
        for block in LAYOUTS
    },
    "needs": """
        #extension GL_KHR_shader_subgroup_shuffle : require
        #extension GL_EXT_shader_subgroup_extended_types_float16 : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_shader_atomic_float : require
        #extension GL_EXT_shader_atomic_int64 : require
        layout(binding = 0) buffer B { float total; };
        shared uint64_t most;
        void main() {
            atomicAdd(total, float(subgroupShuffle(float16_t(total), 1u)));
            atomicMax(most, 1ul);
        }""",
    "matrices": """
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(constant_id = 0) const uint M = 8; const uint K = M * 2;
        layout(binding = 0) buffer B { int y[]; };
        void main() {
            coopmat<int8_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
            coopmat<uint8_t, gl_ScopeSubgroup, K, 8, gl_MatrixUseB> b;
            coopmat<int, gl_ScopeSubgroup, M, 8, gl_MatrixUseAccumulator> c;
            coopMatStore(coopMatMulAdd(a, b, c), y, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
        }""",
    "exact": """
        shared float a[4093], b[2], c, unused[100];
        void main() { a[0] = b[0] + c; }""",
    "aliased": """
        #extension GL_EXT_shared_memory_block : require
        shared A { float a[1024]; };
        shared B { uvec4 b[128]; };
        void main() { a[0] = float(b[0].x); }""",
    "renamed": """
        layout(constant_id = 3) const uint TILE = 4;
        const uint rows = TILE;
        shared float s[rows];
        void main() { s[0] = 1.0; }""",
    "signed": """
        layout(constant_id = 0) const int N = 7;
        shared float s[(-N) / 2 + ((N - 8) >> 1) + 10];
        void main() { s[0] = 1.0; }""",
    "array": """
        layout(binding = 0) buffer B { float x[]; } buffers[40];
        void main() { buffers[3].x[0] = 1.0; }""",
    "a.mesh": """
        #extension GL_EXT_mesh_shader : require
        layout(local_size_x = 32) in;
        layout(triangles, max_vertices = 3, max_primitives = 1) out;
        void main() { SetMeshOutputsEXT(0, 0); }""",
    "a.rgen": """
        #extension GL_EXT_ray_tracing : require
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadEXT vec3 colour;
        void main() { traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0.1, vec3(1), 9.0, 0); }""",
}


@pytest.fixture(scope="module")
def binaries():
    sources = {name: f"#version 460\n{text}" for name, text in SHADERS.items()}
    return compile_glsl(sources, target="vulkan1.3")


@pytest.fixture(scope="module")
def read(binaries):
    return lambda name, **given: reflect(Module(binaries[name]), given)


@pytest.mark.parametrize("block", LAYOUTS)
def test_a_layout_is_needed_only_where_the_offsets_need_it(read, block):
    assert read(block).block_layout == LAYOUTS[block]


def test_needs_have_their_names(read):
    found = read("needs")
    assert {"GroupNonUniformShuffle", "AtomicFloat32AddEXT", "Int64Atomics"} < {*found.capabilities}
    assert (found.extensions, found.version) == (["SPV_EXT_shader_atomic_float_add"], (1, 6))
    assert found.atomics == [AtomicUse("buffer", "f32", "add"), AtomicUse("shared", "u64", "basic")]
    assert found.subgroup_types == ["f16"]


def test_the_grammar_knows_what_capabilities_imply():
    implied = grammar.implied_capabilities(["Int64Atomics", "Shader", "Capability99999"])
    assert implied == {"Int64Atomics", "Int64", "Shader", "Matrix", "Capability99999"}
    assert grammar.extensions_of(Capability.DotProduct) == ["SPV_KHR_integer_dot_product"]
    assert grammar.name_of(Capability, 99999) == "Capability99999"


def test_matrix_shapes_follow_specialization_constants(read):
    assert read("matrices", M=16).matrices == [MatrixShape(16, 8, 32, "i8", "u8", "i32", "i32")]


def test_workgroup_memory_is_counted_as_vulkan_counts_it(read):
    assert read("exact").limits.workgroup_bytes == 16384
    assert read("exact").for_webgpu().limits.workgroup_bytes == 16384 + 16 + 16
    assert read("aliased").workgroup_bytes == 4096
    assert read("signed").workgroup_bytes == 4 * (-3 - 1 + 10)


def test_a_constant_keeps_the_name_that_it_was_declared_with(read):
    assert [each.name for each in read("renamed").constants] == ["TILE"]
    assert read("renamed").constant_aliases == {"rows": 3}
    assert read("renamed", TILE=8).workgroup_bytes == read("renamed", rows=8).workgroup_bytes == 32


def test_an_array_of_buffers_counts_each(read):
    (resource,) = read("array").resources
    assert (resource.count, resource.binding.kind, resource.scalar) == (40, "storage", "f32")
    assert read("array").limits.storage_buffers == 40


def test_other_stages_are_read(read):
    assert read("a.mesh").workgroup_size == (32, 1, 1)
    assert [each.binding.kind for each in read("a.rgen").resources] == ["opaque"]


def test_a_module_that_is_cut_short_is_not_whole(binaries):
    module = binaries["exact"]
    no_line = (1 << 16 | Op.NoLine).to_bytes(4, "little")
    assert is_whole(module) and is_whole(module + no_line)
    assert not any(is_whole(module[:size]) for size in range(len(module)))
