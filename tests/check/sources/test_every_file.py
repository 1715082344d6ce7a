"""Each file that looks like a shader is checked as what it is, or is named as not checked."""

import subprocess

import pytest

from shadergen.toolchain import locate
from support import write
from support.inprocess import invoke, places, report
from support.sample_shaders import COMPUTE

MESH = """
    #version 450
    #extension GL_EXT_mesh_shader : require
    layout(local_size_x = 1) in;
    layout(triangles, max_vertices = 3, max_primitives = 1) out;
    void main() { SetMeshOutputsEXT(0, 0); }
"""
RAY = "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}\n"
NEWER = {
    "a.mesh": MESH,
    "a.task": "#version 450\n#extension GL_EXT_mesh_shader : require\n"
    "void main() { EmitMeshTasksEXT(1, 1, 1); }\n",
    **{f"a.{stage}": RAY for stage in ("rgen", "rint", "rahit", "rchit", "rmiss", "rcall")},
    "extension.frag": RAY,
}


def remarks(answer):
    return {file: each["remark"] for each in answer["remarks"] for file in each["files"]}


def test_a_stage_or_extension_gets_the_vulkan_that_it_needs(tmp_path):
    write(tmp_path, NEWER | {"old.comp": COMPUTE})
    answer = report("check", ".", cwd=tmp_path)
    assert (answer["checked"], answer["diagnostics"]) == (10, [])
    assert remarks(answer) == dict.fromkeys(NEWER, "checked for vulkan1.2, the oldest that will do")
    assert report("check", ".", cwd=tmp_path)["validated"] == 0
    invoke("check", "a.mesh", "--compiler", "glslangValidator", cwd=tmp_path)
    given = report("check", "extension.frag", "--target-env", "vulkan1.1", cwd=tmp_path, status=1)
    assert "SPIR-V version" in places(given)["extension.frag:2"]


def test_loose_spirv_is_validated_and_held_to_the_profile(tmp_path):
    write(tmp_path, {"s/a.comp": COMPUTE, "s/wide.comp": COMPUTE.replace("= 1", "= 512")})
    command = [locate.program("glslc"), "--target-env=vulkan1.3", "-c", "s/a.comp", "s/wide.comp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    (tmp_path / "cut.spv").write_bytes((tmp_path / "a.comp.spv").read_bytes()[:-4])
    (tmp_path / "empty.spv").touch()
    write(tmp_path, {"lfs.spv": "version https://git-lfs.invalid/spec/v1\n"})
    found = places(report("check", *sorted(tmp_path.glob("*.spv")), cwd=tmp_path, status=1))
    assert found.keys() == {"cut.spv:0", "empty.spv:0", "lfs.spv:0", "wide.comp.spv:0"}
    assert "512 invocations" in found["wide.comp.spv:0"]
    assert "Git LFS" in found["lfs.spv:0"]


@pytest.mark.parametrize("compiler", ["glslc", "glslangValidator"])
def test_the_compiler_s_whole_answer_is_shown_without_its_echoes(tmp_path, compiler):
    uses = '#version 450\n#include "h.glsl"\nvoid main() {}\n'
    files = {
        "made_up.comp": COMPUTE.replace("\n", "\n#extension GL_EXT_made_up : enable\n", 1),
        "two.comp": "void main() {\n float a = gama;\n a = gama;\n vec2 b = 1.0;\n}\n",
        "type.comp": "\n//\nlayout(binding = 0) readonly buffer X { A_TYPE x[]; };\nvoid main() {}",
        "mian.comp": "void mian() {}\n",
        "macro.glsl": COMPUTE.replace("void main", "#define ENTRY main\nvoid ENTRY"),
        "given.glsl": "layout(local_size_x = 1) in;\nvoid ENTRY() { no; }\n",
        "h.glsl": "float f() { return gama; }\n",
        **{f"uses{n}.comp": uses for n in range(7)},
    }
    check = ("check", ".", "--compiler", compiler, "-D", "ENTRY=main")
    answer = report(*check, cwd=write(tmp_path, files), status=1)
    found = places(answer)
    assert found.pop("made_up.comp:2") == "extension not supported: GL_EXT_made_up (compiler)"
    assert found.pop("type.comp:2").startswith("`A_TYPE` is not a type")
    assert found.keys() == {"two.comp:2", "two.comp:4", "mian.comp:0", "given.glsl:2", "h.glsl:1"}
    by_file = {each["file"]: each for each in answer["diagnostics"]}
    assert "pass `-D A_TYPE=...`, or give a rule" in by_file["type.comp"]["notes"][0]
    users = [f"uses{n}.comp" for n in range(7)]
    assert by_file["h.glsl"]["shaders"] == users
    assert answer["failed"] == ["given.glsl", "mian.comp", "two.comp", "type.comp", *users]
    assert answer["includeOnly"] == ["h.glsl"]


def test_a_dialect_gets_one_message_that_names_it(tmp_path):
    named = {
        "oil.wgsl": ("#ifdef A\n#import bevy_pbr::mesh\n#endif\nfn f() { a; b; }", 2, "naga_oil"),
        "js.wgsl": ("//\nconst a = ${a};\nconst b = ${b};", 2, "`${...}`"),
        "js.frag": ("#version 450\nvoid main() { ${body} }", 2, "`${...}`"),
        "jinja.wgsl": ("//\n{% if a %}\nconst a = 1;\n{% endif %}", 2, "Jinja"),
        "jinja.comp": ("#version 450\n{{ type }} a;\nvoid main() {}", 2, "Jinja"),
        "c.wgsl": ("//\n#define A 1\nconst a = A;", 2, "C preprocessor"),
        "holder.wgsl": ("//\nvar t: texture_2d<{FORMAT}>;", 2, "placeholder"),
        "direct.frag": ("//\nfloat4 main() : SV_TARGET { return 0; }", 2, "HLSL"),
        "alone.wgsl.jinja": ("{{ a }}", 0, "Jinja template that no spec uses"),
        # These only look like one.
        "braces.comp": ("void main() {{ gama; }}", 1, "undeclared identifier"),
        "comment.wgsl": ("// ${a} #import\nconst a = gama;", 2, "no definition in scope"),
    }
    write(tmp_path, {name: text for name, (text, _, _) in named.items()})
    found = places(report("check", ".", "--skip", "tint", cwd=tmp_path, status=1))
    assert found.keys() == {f"{name}:{line}" for name, (_, line, _) in named.items()}
    for name, (_, line, words) in named.items():
        assert words in found[f"{name}:{line}"], name


def test_what_is_passed_over_is_counted_and_named(tmp_path):
    passed_over = {
        "a.fs": "#version 330\nvoid main() {}\n",
        "a.hlsl": "",
        "a.metal": "",
        "a.glslh": "",
        "a.wgsl.in": "",
        "templates/t.wgsl.jinja": "",
    }
    others = {"Program.fs": "let x = 1\n", "page.html.jinja": "{{ a }}", "config.h.in": "#undef A"}
    others["recipe.yaml"] = "name: x\nsource:\n  path: a.comp\n"
    write(tmp_path, passed_over | others | {"a.comp": COMPUTE, "op.yaml": "name: op\ntemplate: t"})
    answer = report("check", ".", "--deny", "all", cwd=tmp_path)
    assert {each["file"] for each in answer["notChecked"]} == passed_over.keys()
    lines = invoke("check", ".", cwd=tmp_path).stdout.splitlines()
    assert "NOT checked, as no rule gives the `stage`: a.fs" in lines
    assert lines[-1] == "1 shader (passed over 6 unchecked files): no problems"
    assert "`stage`: a.fs" in invoke("check", "a.fs", cwd=tmp_path, status=1).stderr


def test_a_linked_folder_is_checked_once_or_named(tmp_path):
    broken = "void main() { no }\n"
    write(tmp_path, {"s/real/a.comp": broken, "s/.store/b.comp": broken, "far/c.comp": broken})
    links = {"alias": "real", "kept": ".store", "loop": ".", "out": "../far", "gone.comp": "none"}
    links |= {"lost": "../none", "compile_commands.json": "../none"}
    for name, target in links.items():
        (tmp_path / "s" / name).symlink_to(target)
    found = places(report("check", "s", cwd=tmp_path, status=1))
    assert found.pop("s/out:0").endswith("so it was not checked (unchecked)")
    assert found.pop("s/lost:0").startswith("this link leads nowhere")
    assert found.keys() == {"s/real/a.comp:1", "s/kept/b.comp:1", "s/gone.comp:0"}
    assert "s/out/c.comp:1" in places(report("check", "s", "-I", "far", cwd=tmp_path, status=1))


def test_every_stage_of_both_languages_is_held_to_the_limits(tmp_path):
    def wgsl(declarations, stage="@fragment", body="_ = b0[0];"):
        return f"{declarations}\n{stage} fn main() {{ {body} }}\n"

    def glsl(declarations):
        return f"#version 450\n{declarations}\nvoid main() {{}}\n"

    compute, storage = "@compute @workgroup_size(1)", "var<storage> b{0}: array<f32>;"
    twenty = "".join(f"@group(0) @binding({n}) {storage.format(n)}" for n in range(20))
    uniform = "@group(0) @binding(0) var<uniform> b0: array<vec4f, 8192>;"
    ninth = f"@group(9) @binding(0) {storage.format(0)}"
    refused = {
        "buffers.wgsl": (wgsl(twenty, body="".join(f"_ = b{n}[0];" for n in range(20))), "20 st"),
        "buffers.frag": (
            glsl("".join(f"layout(binding = {n}) buffer B{n} {{ int b{n}; }};" for n in range(20))),
            "20 storage buffers",
        ),
        "array.comp": (glsl("layout(binding = 0) buffer B { int x; } b[40];"), "40 storage"),
        "set.comp": (glsl("layout(set = 9, binding = 0) buffer B { int x; };"), "10 bind groups"),
        "set.wgsl": (wgsl(ninth), "10 bind groups"),
        "group.wgsl": (wgsl(ninth, compute), "group decoration (9)"),
        "uniform.vert": (glsl("layout(binding = 0) uniform U { vec4 v[8192]; };"), "131,072 bytes"),
        "uniform.wgsl": (wgsl(uniform, compute), "131,072 bytes"),
        "override.wgsl": (
            wgsl("override n: u32; var<workgroup> w: array<f32, 20000>;", compute, "w[n] = 1;"),
            "80,000 bytes of workgroup memory",
        ),
    }
    # No entry point uses more than one of its buffers, and a shared array is exactly at the limit.
    spread = twenty + "".join(f"@fragment fn f{n}() {{ _ = b{n}[0]; }}" for n in range(9))
    full = glsl("shared float a[4093]; shared vec3 b;").replace("{}", "{ a[0] = b.x; }")
    write(tmp_path, {name: text for name, (text, _) in refused.items()})
    write(tmp_path, {"spread.wgsl": spread, "full.comp": full})
    found = places(report("check", ".", cwd=tmp_path, status=1))
    assert found.keys() == {f"{name}:0" for name in refused}
    for name, (_, words) in refused.items():
        assert words in found[f"{name}:0"], name
    assert report("check", ".", "--profile", "none", cwd=tmp_path)["diagnostics"] == []
    unreflected = report("check", "buffers.wgsl", "--skip", "naga", cwd=tmp_path)
    assert remarks(unreflected) == {"buffers.wgsl": "device limits not fully checked"}


def test_a_rule_s_profile_and_a_small_profile_file_reach_wgsl(tmp_path):
    def wgsl(size=1, declarations="", body=""):
        return f"{declarations}\n@compute @workgroup_size({size}) fn main() {{ {body} }}\n"

    def buffer(name, group=0):
        return f"@group({group}) @binding({name}) var<storage> b{name}: array<f32>;"

    five = wgsl(1, "".join(map(buffer, range(5))), "".join(f"_ = b{n}[0];" for n in range(5)))
    refused = {
        "phone/a.wgsl": (wgsl(256), "256 invocations a workgroup, of 128"),
        "lanes.wgsl": (wgsl(128), "128 invocations a workgroup, of 64"),
        "memory.wgsl": (wgsl(1, "var<workgroup> w: array<f32, 999>;", "w[0] = 1;"), "of 1,024"),
        "buffers.wgsl": (five, "5 storage buffers, of 4"),
        # The file has no keys for these limits, which come from the profile that it extends.
        "group.wgsl": (wgsl(1, buffer(0, 7), "_ = b0[0];"), "group decoration (7)"),
        "set.comp": (COMPUTE + "layout(set = 9, binding = 0) buffer B { int x; };", "10 bind"),
    }
    files = {name: text for name, (text, _) in refused.items()} | {
        "fits.wgsl": wgsl(64),
        "small.yaml": "{extends: webgpu, invocations: 64, workgroupBytes: 1024, storageBuffers: 4}",
        ".shadergen.yaml": "check: {rules: [{files: '*', profile: small.yaml}, "
        "{files: phone, profile: mobile}]}",
    }
    found = places(report("check", ".", cwd=write(tmp_path, files), status=1))
    assert found.keys() == {f"{name}:0" for name in refused}
    for name, (_, words) in refused.items():
        assert words in found[f"{name}:0"], name
    unreflected = report("check", "lanes.wgsl", "--skip", "naga", cwd=tmp_path)
    assert remarks(unreflected) == {"lanes.wgsl": "device limits not fully checked"}
