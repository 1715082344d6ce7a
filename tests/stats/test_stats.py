"""`shadergen stats`, with Mesa's real compilers."""

import pytest

from shadergen.toolchain import intel_shim, pins
from shadergen.toolchain.gpus import GPUS
from shadergen.toolchain.install import install
from support import write
from support.glsl_tools import compile_glsl
from support.inprocess import invoke, report

pytestmark = pytest.mark.heavy

# Every value is live across a loop whose length the compiler cannot know.
HOLDS_VALUES = """\
@group(0) @binding(0) var<storage, read_write> data: array<vec4f>;
var<workgroup> count: array<u32, 8>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32) {
    if (lane < 8u) { count[lane] = u32(data[0].x); }
    workgroupBarrier();
    LOADS
    for (var i = 0u; i < count[lane % 8u]; i++) { STEPS }
    STORES
}
"""
SCALE = """\
#version 450
layout(local_size_x = SIZE) in;
layout(set = 1, binding = 0) buffer Data { float data[]; };
layout(set = 0, binding = 3) uniform Factor { float factor; };
layout(push_constant) uniform Push { uint first; };
void main() { data[first + gl_GlobalInvocationID.x] *= factor; }
"""
SPEC = """\
name: hold
axes:
  vectors: [2, 100]
outputs:
  data: {dtype: f32, shape: [4096]}
template: hold
writes: [data]
workgroups: [1, 1, 1]
"""


def holding(vectors):
    each = range(vectors)
    parts = {
        "LOADS": (f"var v{i} = data[lane + {64 * i}u];" for i in each),
        "STEPS": (f"v{i} = v{i} * v{(i + 1) % vectors}.yzwx + data[i];" for i in each),
        "STORES": (f"data[lane + {64 * i}u] = v{i};" for i in each),
    }
    text = HOLDS_VALUES
    for name, lines in parts.items():
        text = text.replace(name, "\n".join(lines))
    return text


def shaders(answer):
    (gpu,) = answer["gpus"]
    return {each["name"]: each for each in gpu["shaders"]}


@pytest.mark.parametrize("gpu", GPUS)
def test_a_shader_spills_once_its_values_outnumber_the_registers(tmp_path, gpu):
    write(tmp_path, {"few.wgsl": holding(2), "some.wgsl": holding(16), "many.wgsl": holding(100)})
    answer = report("stats", ".", "--gpu", gpu, "--deny", "spills", cwd=tmp_path, status=1)
    few, some, many = (shaders(answer)[f"{name}.wgsl"] for name in ("few", "some", "many"))
    assert [each["spills"] for each in (few, some, many)] == [False, False, True]
    # Sixteen vectors are 64 values of 32 bits, whatever a driver calls a register.
    assert few["registers"] < 64 <= some["registers"] < 128
    assert few["occupancy"] > many["occupancy"] > 0
    assert few["workgroupBytes"] == 32
    assert [(each["file"], each["severity"]) for each in answer["diagnostics"]] == [
        ("many.wgsl", "error")
    ]


def test_a_spill_in_a_pack_names_its_template_and_a_second_run_compiles_nothing(tmp_path):
    template = f"{{% if vectors == 2 %}}\n{holding(2)}{{% else %}}\n{holding(100)}{{% endif %}}\n"
    write(tmp_path, {"specs/hold.yaml": SPEC, "templates/hold.wgsl.jinja": template})
    invoke("build", "specs", cwd=tmp_path)
    command = ["stats", "out", "--gpu", "apple-m1"]
    options = {"cwd": tmp_path, "env": {"SHADERGEN_CACHE_DIR": tmp_path / "cache"}}
    first, second = (report(*command, **options)["gpus"][0] for _ in range(2))
    assert (first["compiled"], second["compiled"]) == (2, 0)
    assert first["shaders"] == second["shaders"]
    printed = invoke(*command, "--format", "github", **options).stdout
    assert printed.startswith("::warning file=templates/hold.wgsl.jinja")
    assert "2 shaders: 1 with spills" in printed
    unknown = invoke(*command, "--op", "hol", **options, status=1)
    assert "no pack here has the op `hol`" in unknown.stderr


def test_a_gpu_gets_only_the_variants_that_it_can_run(library_pack, tmp_path):
    answer = report("stats", library_pack, "--gpu", "adreno-750", "--op", "top_k", cwd=tmp_path)
    assert shaders(answer) and all(name.startswith("top_k-") for name in shaders(answer))
    write(
        tmp_path, {"a.comp": SCALE.replace("SIZE", "64"), "b.comp": SCALE.replace("SIZE", "1024")}
    )
    wide = SCALE.replace("SIZE", "64").replace("void", "shared float big[10000];\nvoid")
    write(tmp_path, {"c.comp": wide.replace("*= factor;", "*= big[first]; big[first] = 1.0;")})
    gpus = report("stats", ".", "--gpu", "apple-m1", "--gpu", "rdna2", cwd=tmp_path)["gpus"]
    assert [each["unsupported"] for each in gpus] == [
        {"c.comp": "needs 40,000 bytes of workgroup memory, of 32,768 allowed"},
        {},
    ]


def test_no_variant_that_the_library_can_select_spills(library_pack, tmp_path):
    gpus = [f"--gpu={name}" for name in GPUS]
    answer = report("stats", library_pack, *gpus, "--deny", "spills", cwd=tmp_path)
    assert answer["leftOut"] == {}
    assert all(len(each["shaders"]) > 1500 for each in answer["gpus"])


def test_a_variant_for_other_makers_is_left_out_only_where_another_stands_in(tmp_path):
    template = f"{{% if vectors == 2 %}}\n{holding(2)}{{% else %}}\n{holding(100)}{{% endif %}}\n"
    spec = SPEC.replace("axes:\n  vectors: [2, 100]", "tunables:\n  vectors: [100, 2]")
    spec += """translate: true\nmakers: '["amd"] if vectors == 100 else []'\n"""
    write(tmp_path, {"specs/hold.yaml": spec, "templates/hold.wgsl.jinja": template})
    invoke("build", "specs", cwd=tmp_path)
    for gpu, vectors, status in (("apple-m1", 2, 0), ("rdna3", 100, 1)):
        invoke("stats", "out", "--gpu", gpu, "--deny", "spills", cwd=tmp_path, status=status)
        chosen = report("explain", "hold", "--gpu", gpu, cwd=tmp_path)["variant"]
        assert chosen == f"hold-vectors{vectors}"
    invoke("build", "specs", "--set", "vectors=100", cwd=tmp_path)
    invoke("stats", "out", "--gpu", "apple-m1", "--deny", "spills", cwd=tmp_path, status=1)
    assert "no other can run" in invoke("explain", "hold", "--gpu", "apple-m1", cwd=tmp_path).stdout


def test_without_a_c_compiler_only_intel_is_missing(tmp_path, monkeypatch):
    home = tmp_path / "toolchain"
    home.mkdir()
    for each in pins.home().iterdir():
        if each.is_dir() and each != pins.INTEL_SHIM.folder:
            (home / each.name).symlink_to(each)
    monkeypatch.setenv("SHADERGEN_TOOLCHAIN_DIR", str(home))
    monkeypatch.setattr(intel_shim, "COMPILERS", ("no-such-cc",))
    said = []
    install(said.append, gpus=True)
    assert any("Intel" in line and "no no-such-cc on PATH" in line for line in said)
    write(tmp_path / "own", {"a.comp": SCALE.replace("SIZE", "64")})
    options = {"cwd": tmp_path / "own", "env": {"SHADERGEN_TOOLCHAIN_DIR": home}}
    invoke("stats", ".", "--gpu", "rdna3", **options)
    absent = invoke("stats", ".", "--gpu", "intel-lunar-lake", **options, status=1)
    assert "the compiler for Intel's GPUs is not installed" in absent.stderr


def test_every_loose_file_is_compiled_or_named_with_the_reason(tmp_path):
    folder = tmp_path / "mes shaders é"
    files = {
        "scale.comp": "\ufeff" + SCALE.replace("\n", "\r\n"),
        "two.wgsl": holding(2) + "@compute @workgroup_size(1) fn clear() { data[0].x = 0.0; }\n",
        "colour.frag": "#version 450\nlayout(location = 0) out vec4 c;\nvoid main() {}\n",
        "image.comp": "#version 450\nlayout(local_size_x = 1) in;\n"
        "layout(binding = 0, r32f) uniform image2D i;\n"
        "void main() { imageStore(i, ivec2(0), vec4(0)); }\n",
        "broken.comp": SCALE.replace("*= factor", "*= fator"),
    }
    write(folder, files)
    (folder / "built.spv").write_bytes(compile_glsl({"a": SCALE.replace("SIZE", "8")})["a"])
    answer = report("stats", ".", "--gpu", "rdna3", "-D", "SIZE=64", cwd=folder, status=1)
    names = {name.split()[0] for name in shaders(answer)}
    assert names == {"scale.comp", "two.wgsl:main", "two.wgsl:clear", "built.spv"}
    assert {name.split()[0]: why for name, why in answer["leftOut"].items()} == {
        "colour.frag": "is no compute shader",
        "image.comp": "binds an image, a sampler or an array of resources",
    }
    assert [(each["file"], each["line"]) for each in answer["diagnostics"]] == [("broken.comp", 6)]


def test_a_crash_is_held_against_its_shader_and_the_rest_go_on(tmp_path):
    fault = """\
        import os, sys
        if "shadergen.stats.driver_process" in sys.orig_argv:
            from shadergen.runtime.backends import require_vulkan
            require_vulkan()
            from shadergen.runtime.vulkan.pipeline import Pipeline
            compile = Pipeline._compile
            def crashing(self, step, *rest):
                return os.abort() if step.workgroup_size[0] == 2 else compile(self, step, *rest)
            Pipeline._compile = crashing
        """
    write(tmp_path / "fault", {"sitecustomize.py": fault})
    write(tmp_path / "own", {f"{n}.comp": SCALE.replace("SIZE", str(n)) for n in (1, 2, 3)})
    command = ["stats", ".", "--gpu", "rdna4", "-j", 1]
    env = {"PYTHONPATH": tmp_path / "fault"}
    answer = report(*command, cwd=tmp_path / "own", env=env, status=1)
    assert [each["failure"] for each in shaders(answer).values()] == [
        None,
        "crashed (Aborted)",
        None,
    ]
    assert [each["file"] for each in answer["diagnostics"]] == ["2.comp"]
    assert report(*command, cwd=tmp_path / "own")["gpus"][0]["compiled"] == 1


def test_what_is_missing_is_named(tmp_path):
    write(tmp_path, {"a.comp": SCALE.replace("SIZE", "64")})
    env = {"SHADERGEN_TOOLCHAIN_DIR": tmp_path / "empty"}
    absent = invoke("stats", ".", "--gpu", "rdna3", cwd=tmp_path, env=env, status=1)
    assert "toolchain install --gpus" in absent.stderr
    assert "no Vulkan 1.1 device matches `abacus`" in (
        invoke("stats", ".", "--device", "abacus", cwd=tmp_path, status=1).stderr
    )
    # lavapipe has no registers to speak of, which must not pass for having no spills.
    invoke("stats", ".", "--device", "cpu", "--deny", "spills", cwd=tmp_path, status=1)
