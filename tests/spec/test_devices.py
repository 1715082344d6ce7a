"""What a variant needs of a device: features, versions, dialects and profiles."""

import array
import json

import pytest

from shadergen.languages import Dialect, Language
from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.spirv.enums import Capability, Op
from shadergen.spirv.module import Module
from shadergen.spirv.reflection import reflect
from shadergen.validate.profiles import PROFILES
from shadergen.validate.shader_features import spirv_features, wgsl_features
from support.glsl_tools import compile_glsl
from support.projects import BARE, Project

# From the Vulkan specification's table of SPIR-V capabilities: those that 1.1 always allows.
CORE = """Matrix Shader InputAttachment Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery
    DerivativeControl StorageImageExtendedFormats DeviceGroup"""
BUFFER = "layout(binding = 0) buffer B { TYPE v[]; };"

# A shader's extensions, declarations and body, and all that it must be found to need.
NEEDS = {
    "shuffle": (
        "KHR_shader_subgroup_shuffle",
        BUFFER.replace("TYPE", "float"),
        "v[0] = subgroupShuffleXor(v[1], 1u);",
        "subgroups subgroupShuffle",
    ),
    "dot": (
        "EXT_integer_dot_product",
        BUFFER.replace("TYPE", "int"),
        "v[0] = dotPacked4x8EXT(v[1], v[2]);",
        "integerDotProduct",
    ),
    "float_atomics": (
        "EXT_shader_atomic_float",
        BUFFER.replace("TYPE", "float") + " shared float s;",
        "atomicAdd(v[0], atomicAdd(s, 1.0));",
        "f32AtomicAdd f32SharedAtomicAdd",
    ),
    "wide_atomics": (
        "EXT_shader_atomic_int64 EXT_shader_explicit_arithmetic_types_int64",
        BUFFER.replace("TYPE", "uint64_t"),
        "atomicAdd(v[0], 1ul);",
        "i64 i64Atomics",
    ),
    "scalar_layout": (
        "EXT_scalar_block_layout",
        "layout(binding = 0, scalar) buffer B { vec3 v[]; };",
        "v[0] = v[1];",
        "scalarBlockLayout",
    ),
    "half_subgroups": (
        "KHR_shader_subgroup_arithmetic EXT_shader_subgroup_extended_types_float16 "
        "EXT_shader_explicit_arithmetic_types_float16",
        BUFFER.replace("TYPE", "float16_t"),
        "v[0] = subgroupAdd(v[1]);",
        "f16 subgroups f16Arithmetic subgroupExtendedTypes",
    ),
    "matrices": (
        "KHR_cooperative_matrix KHR_memory_scope_semantics "
        "EXT_shader_explicit_arithmetic_types_float16",
        BUFFER.replace("TYPE", "float"),
        "coopMatStore(coopMatMulAdd("
        "coopmat<float16_t, gl_ScopeSubgroup, 16, 8, gl_MatrixUseA>(1.0), "
        "coopmat<float16_t, gl_ScopeSubgroup, 8, 32, gl_MatrixUseB>(1.0), "
        "coopmat<float, gl_ScopeSubgroup, 16, 32, gl_MatrixUseAccumulator>(0.0)), v, 0, 32, 0);",
        "cooperativeMatrix f16Arithmetic matrix16x32x8_f16_f32 vulkanMemoryModel",
    ),
    "own_name": (
        "NV_shader_sm_builtins",
        BUFFER.replace("TYPE", "uint"),
        "v[0] = gl_SMIDNV;",
        "ShaderSMBuiltinsNV SPV_NV_shader_sm_builtins",
    ),
}


def target(language, *features, dialect=None, profile="webgpu"):
    return Target(language, frozenset(features), PROFILES[profile].limits, 1 << 30, dialect=dialect)


def chosen(project, device):
    return select(Pack(project.out).op("op"), {}, {}, device).plan.variant.kernel


def test_no_capability_is_lost():
    (module,) = compile_glsl({"bare": "#version 450\n" + BARE["glsl"]}).values()
    assert spirv_features(reflect(Module(module), {})) == set()
    assert len(Capability) > 250
    for capability in Capability:
        declaration = array.array("I", [2 << 16 | Op.Capability, capability]).tobytes()
        found = spirv_features(reflect(Module(module[:20] + declaration + module[20:]), {}))
        assert bool(found) == (capability.name not in CORE.split()), capability.name
        assert all(name.isidentifier() and len(name) <= 64 for name in found)


def test_what_real_shaders_need_reaches_the_manifest_and_the_planner(tmp_path):
    files, kernels = {}, []
    for name, (extensions, declarations, body, _) in NEEDS.items():
        lines = [f"#extension GL_{each} : require" for each in extensions.split()]
        lines += ["#pragma use_vulkan_memory_model"] * (name == "matrices")
        lines += ["layout(local_size_x = 32) in;", declarations, f"void main() {{ {body} }}"]
        files[f"specs/{name}.comp"] = "\n".join(["#version 450", *lines])
        kernels.append(f"  - {{name: {name}, source: {name}.comp}}")
    project = Project(tmp_path, files).op("kernels:\n" + "\n".join(kernels))
    project.build()
    found = {v.kernel: v.features_for(Language.SPIRV) for v in Pack(project.out).op("op").variants}
    assert {name: set(each) for name, each in found.items()} == {
        name: set(each[3].split()) for name, each in NEEDS.items()
    }


@pytest.mark.parametrize(
    ("text", "for_tint", "for_naga"),
    [
        ("enable f16, clip_distances;", "f16 clip_distances", "f16 clip_distances"),
        ("requires\n  packed_4x8_integer_dot_product;", "packedDotProduct", ""),
        ("/* a */ requires made_up; // enable f16;", "made_up", "made_up"),
        ("fn f(@builtin(subgroup_id) i: u32) {}", "subgroupId", ""),
        ("var<workgroup> a: atomic<f32>;", "f32AtomicAdd", "f32AtomicAdd"),
        ("fn enable_it() { let requires_it = 1; }", "", ""),
    ],
)
def test_wgsl_directives_are_features(text, for_tint, for_naga):
    assert wgsl_features(text, Dialect.TINT) == set(for_tint.split())
    assert wgsl_features(text, Dialect.NAGA) == set(for_naga.split())


def test_a_subgroup_size_and_a_matrix_shape_are_features_that_the_planner_checks(tmp_path):
    project = Project(tmp_path).op("""
        kernels:
          - name: tiles
            template: t
            workgroups: 1
            tunables: {side: [16]}
            subgroupSize: 2 * side
            matrix: {shape: [side, 8, side], input: f16, accumulator: f32}
          - {name: plain, template: t, workgroups: 1}
        """)
    project.build()
    tiles = Pack(project.out).op("op").variants[0]
    assert tiles.features == ["matrix16x8x16_f16_f32", "subgroupSize32"]
    assert tiles.passes[0].subgroup_size == 32
    assert chosen(project, target(Language.SPIRV, *tiles.features)) == "tiles"
    for feature in tiles.features:
        assert chosen(project, target(Language.SPIRV, feature)) == "plain"


def test_the_target_env_is_inherited_and_is_a_need(tmp_path):
    project = Project(tmp_path).op("""
        kernels:
          - name: new
            targetEnv: vulkan1.3
            passes:
              - {template: t, workgroups: 1}
              - {template: t, workgroups: 1, targetEnv: vulkan1.0}
          - {name: old, template: t, workgroups: 1}
        """)

    def versions():
        pack = Pack(project.out)
        variants = pack.op("op").variants
        found = [Module(pack.read(step.files.spirv)) for v in variants for step in v.passes]
        return [reflect(each, {}).version for each in found], [v.spirv_features for v in variants]

    project.build()
    assert versions() == ([(1, 6), (1, 0), (1, 3)], [["vulkan1_3"], []])
    assert chosen(project, target(Language.SPIRV)) == "old"
    assert chosen(project, target(Language.SPIRV, "vulkan1_3")) == "new"
    assert chosen(project, target(Language.WGSL)) == "new"
    project.run("check", "out")
    project.build("--target-env", "vulkan1.2")
    assert versions() == ([(1, 6), (1, 0), (1, 5)], [["vulkan1_3"], ["vulkan1_2"]])


def test_a_kernel_serves_only_its_dialects_and_may_differ_by_them(tmp_path):
    project = Project(tmp_path).op(
        """
        translate: true
        kernels:
          - {name: chrome, template: t, workgroups: 1, dialects: [tint], features: [subgroupMatrix]}
          - {name: wgpu, template: t, workgroups: 1, dialects: [naga]}
          - {name: vulkan, template: t, workgroups: 1, dialects: [glsl]}
          - {name: each, template: t, workgroups: 1, dialects: [tint, naga, glsl]}
        """,
        wgsl="// for {{ env.wgsl.dialect }}\n" + BARE["wgsl"],
    )
    project.build()
    pack = Pack(project.out)
    readers = [(Language.WGSL, Dialect.TINT), (Language.WGSL, Dialect.NAGA), (Language.GLSL, None)]

    def said(variant):
        files = [variant.passes[0].files.get(*reader) for reader in readers]
        return [file and pack.read(file).split(b"// for ")[1][:4].decode() for file in files]

    assert [said(variant) for variant in pack.op("op").variants] == [
        ["tint", None, None],
        [None, "naga", None],
        [None, None, "glsl"],
        ["tint", "naga", "glsl"],
    ]
    chrome = target(Language.WGSL, "subgroupMatrix", dialect=Dialect.TINT)
    assert chosen(project, chrome) == "chrome"
    assert chosen(project, target(Language.WGSL, dialect=Dialect.TINT)) == "each"
    assert chosen(project, target(Language.WGSL, "subgroupMatrix", dialect=Dialect.NAGA)) == "wgpu"
    assert chosen(project, target(Language.SPIRV)) == "vulkan"
    assert "for tint" in project.render("wgsl", "--kernel", "each", "--dialect", "tint")
    project.run("check", "out")
    assert project.build("--where", 'kernel == "wgpu"')["shaders"] == {"wgsl": 1, "glsl": 0}


@pytest.mark.parametrize(
    ("spec", "wgsl", "said"),
    [
        ("dialects: [glsl]", BARE["wgsl"], "`dialects` asks for GLSL, and `t` has none"),
        ("", "// {{ env.wgsl.dialect }}", "only where the spec lists `dialects`"),
        ("dialects: [tint]", "var<workgroup> a: atomic<f32>;\n" + BARE["wgsl"], "(tint)"),
        ("subgroupSize: 24", BARE["wgsl"], "must be a power of two"),
        ("matrix: {shape: [8, 8], input: f16, accumulator: f32}", BARE["wgsl"], "[m, n, k]"),
        ("matrix: {shape: [8, 8, 8], input: f12, accumulator: f32}", BARE["wgsl"], "hold `f12`"),
        ("targetEnv: vulkan2", BARE["wgsl"], "expected vulkan1.0 or"),
    ],
)
def test_a_mistaken_need_is_an_error(tmp_path, spec, wgsl, said):
    assert said in Project(tmp_path).op(f"template: t\n{spec}", wgsl=wgsl).error("build")


SIZED = "layout(local_size_x = {{ size }}) in;\nvoid main() {}"
FAST_AND_SMALL = """
    kernels:
      - {name: fast, template: t, workgroups: 1, tunables: {size: [512]}, optional: true}
      - {name: wide, template: t, workgroups: 1, tunables: {size: [384]}}
      - {name: small, template: t, workgroups: 1, tunables: {size: [64]}}
    """


def test_an_optional_variant_stays_past_the_profile_for_devices_that_can_run_it(tmp_path):
    project = Project(tmp_path).op(FAST_AND_SMALL, glsl=SIZED)
    assert list(project.build()["leftOut"]) == ["op-wide-size384"]
    assert chosen(project, target(Language.SPIRV)) == "small"
    assert chosen(project, target(Language.SPIRV, profile="desktop")) == "fast"
    project.run("check", "out")
    assert project.build("--where", "size > 384")["ops"] == {"op": 1}
    project.edit("specs/op.yaml", "size: [64]", "size: [320]")
    printed = project.error("build")
    assert "op-fast-size512 is optional" in printed and "no variant with its axes fits" in printed


def test_a_profile_may_be_none_or_a_file(tmp_path):
    project = Project(tmp_path).op(FAST_AND_SMALL, glsl=SIZED)
    assert project.build("--profile", "none")["ops"] == {"op": 3}
    path = tmp_path / "ma carté.yaml"
    path.write_bytes("\ufeffextends: mobile\r\ninvocations: 384\r\n".encode())
    assert project.build("--profile", path)["ops"] == {"op": 3}
    manifest = project.manifest()
    assert (manifest["profile"], list(manifest["profileLimits"].values())) == (
        "ma carté.yaml",
        [384, 16384, 8, 128],
    )
    assert str(tmp_path) not in json.dumps(manifest)
    project.run("check", "out")
    path.write_text("extends: mobile\ninvocations: 383\n")
    assert project.build("--profile", path)["ops"] == {"op": 2}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("extends: webgpu\ninvocation: 1", "p.yaml:2: error: unknown key `invocation`; did you"),
        ("extends: mobil", "p.yaml:1: error: no profile `mobil`; did you mean `mobile`"),
        ("invocations: 64", "the key `workgroupBytes` is missing"),
        ("extends: none\nstorageBuffers: -1", "p.yaml:2: error: `storageBuffers` must be from 0"),
        ("- 1", "p.yaml:1: error: expected a mapping"),
    ],
)
def test_a_mistake_in_a_profile_is_located(tmp_path, text, said):
    project = Project(tmp_path, {"p.yaml": text}).op("template: t")
    assert said in project.error("build", "--profile", "p.yaml")
