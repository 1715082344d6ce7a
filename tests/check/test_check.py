"""`shadergen check`, on shaders that it did not write."""

import json
import shutil
import subprocess

import pytest

from shadergen.files import sha256
from shadergen.toolchain import locate
from support import SPECS, contents, write
from support.inprocess import invoke, places, report
from support.projects import Project
from support.sample_shaders import COMPUTE

WGSL = "@compute @workgroup_size(1) fn main() {}\n"
RISKY = """
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) writeonly buffer Sums { float sums[]; };
    layout(binding = 1) buffer Keys { int keys[]; };
    void main() {
        sums[0] += 1.0;
        keys[0] = (keys[1] - 1) % 3;
        keys[2] = int(uint(keys[1]) % 3u) + sums.length();
    }
"""


def test_a_mixed_folder_passes_and_is_then_cached(tmp_path):
    files = {
        "a.comp": '#version 450\n#include "lib/types.comp"\n#include <body.glsl>\n',
        "lib/types.comp": "#define T float\n",
        "lib/unused.glsl": "float half_of(float x) { return x / 2.0; }\n",
        "lib/body.glsl": "layout(local_size_x = 1) in;\nvoid main() { T x = T(SEED); }\n",
        "draw.vert": "#version 450\nvoid main() { gl_Position = vec4(SEED); }\n",
        "draw.frag.glsl": "#version 450\nvoid main() { discard; }",
        "pragma.glsl": "#version 450\n#pragma shader_stage(fragment)\nvoid main() { discard; }\n",
        "kernel.glsl": COMPUTE,
        "draw.wgsl": "@vertex fn v() -> @builtin(position) vec4f { return vec4f(); }\n",
        "two.wgsl": WGSL + WGSL.replace("main", "other"),
        "open.wgsl": "override n: u32;\n@compute @workgroup_size(n) fn main() {}\n",
        "manifest.json": '{"name": "a web app"}',
        ".hidden/bad.comp": "#version 450\nvoid main() { no }\n",
        "node_modules/bad.wgsl": "no",
    }
    write(tmp_path / "shaders", files)
    arguments = ("check", "shaders", "-I", "shaders/lib", "-D", "SEED")
    options = {"cwd": tmp_path, "env": {"SHADERGEN_CACHE_DIR": None}}
    answer = report(*arguments, **options)
    assert (answer["checked"], answer["validated"], answer["diagnostics"]) == (8, 8, [])
    assert answer["includeOnly"] == [
        f"shaders/lib/{name}" for name in ("body.glsl", "types.comp", "unused.glsl")
    ]
    assert report(*arguments, **options)["validated"] == 0
    summary = invoke(*arguments, **options).stdout.splitlines()[-1]
    assert summary == "8 shaders (passed over 3 include-only files): no problems"


def test_every_mistake_is_reported_once_at_its_own_line(tmp_path):
    uses_header = '#version 450\n#include "broken.glsl"\nvoid main() {}\n'
    files = {
        "a.comp": uses_header,
        "b.comp": uses_header + "// another\n",
        "broken.glsl": "// a header\nfloat f() { return gama; }\n",
        "c.frag": "#version 450\n\nvoid main() { gl_Position = vec4(0); }\n",
        "lost.comp": '#version 450\n#include "lost.h"\nvoid main() {}\n',
        "cycle.comp": '#version 450\n#include "cycle.h"\nvoid main() {}\n',
        "cycle.h": '// again\n#include "cycle.h"\n',
        "mian.comp": "#version 450\nvoid mian() {}\n",
        "stage.glsl": "#version 450\nvoid main() {}\n",
        "w.wgsl": "//\n\nfn f() -> f32 { return gama; }\n",
        "good.comp": COMPUTE,
    }
    write(tmp_path, files)
    (tmp_path / "latin.wgsl").write_bytes(b"\n// caf\xe9\n")
    answer = report("check", ".", cwd=tmp_path, status=1)
    expected = {
        "broken.glsl:2": "undeclared identifier: `gama`",
        "c.frag:3": "undeclared identifier: `gl_Position`",
        "lost.comp:2": "cannot find the include file",
        "cycle.h:2": "includes itself",
        "mian.comp:0": "Missing entry point",
        "stage.glsl:0": "cannot tell this shader's stage",
        "w.wgsl:3": "no definition in scope for `gama`",
        "latin.wgsl:2": "not UTF-8",
    }
    found = places(answer)
    assert found.keys() == expected.keys()
    assert all(expected[place] in message for place, message in found.items()), found
    assert ["included by a.comp, b.comp"] in [each["notes"] for each in answer["diagnostics"]]


def test_includes_mean_what_they_would_to_a_preprocessor(tmp_path):
    files = {
        "branches.comp": """
            #version 450
            #extension GL_GOOGLE_include_directive : require
            // #include "commented.h"
            #if 0
            #include "absent.h"
            #include "once.h"
            #include "guarded.h"
            #else
            #include "once.h" /* a comment that
                                 goes on */
            #include "guarded.h"
            #endif
            #include "once.h"
            #include "guarded.h"
            void main() { once(); guarded(); }
        """,
        "once.h": '#pragma once\n#include "once.h"\nvoid once() {}\n',
        "guarded.h": "#ifndef G\n#define G\nvoid guarded() {}\n#endif\n",
        "twice.comp": """
            #version 450
            #define NAME a
            #include "body.h"
            #undef NAME
            #undef BODY
            #define NAME b
            #include "body.h"
            void main() { a(); b(); }
        """,
        "body.h": "#ifndef BODY\n#define BODY\nvoid NAME() {}\n#endif\n",
        "diamond.comp": '#version 450\n#include "h24.h"\nvoid main() { f0(); f24(); }\n',
    }
    for n in range(25):
        earlier = "".join(f'#include "h{m}.h"\n' for m in range(n))
        files[f"h{n}.h"] = f"#ifndef H{n}\n#define H{n}\n{earlier}void f{n}() {{}}\n#endif\n"
    answer = report("check", ".", cwd=write(tmp_path, files))
    assert (answer["checked"], answer["diagnostics"]) == (3, [])


def test_nothing_is_read_from_outside_the_search_folders(tmp_path):
    source = '#version 450\n#include "../private/h.glsl"\nvoid main() { f(); }\n'
    write(tmp_path, {"s/a.comp": source, "private/h.glsl": "void f() {}", "private/w.wgsl": WGSL})
    (tmp_path / "s/link.wgsl").symlink_to(tmp_path / "private/w.wgsl")
    found = places(report("check", "s", cwd=tmp_path, status=1))
    assert found.keys() == {"s/a.comp:2", "s/link.wgsl:0"}
    assert all("outside the search folders" in message for message in found.values())
    assert report("check", "s", "-I", "private", cwd=tmp_path)["checked"] == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["empty"], 1, "found no shaders to check"),
        (["headers"], 1, "passed over 1 include-only file"),
        (["absent.comp"], 1, "absent.comp: error: there is no such file or folder"),
        (["empty/notes.txt"], 1, "this is not named as a shader"),
        (["headers", "-D", "A B=1"], 2, "write it as NAME or NAME=VALUE"),
        (["headers", "-D", "A=1\n#error"], 2, "must be one line"),
        ([], 2, "Missing argument"),
    ],
)
def test_having_nothing_to_check_is_an_error(tmp_path, arguments, status, message):
    write(tmp_path, {"empty/notes.txt": "", "headers/h.glsl": "void f() {}"})
    assert message in invoke("check", *arguments, cwd=tmp_path, status=status).stderr


def test_defines_and_the_target_reach_the_compiler(tmp_path):
    source = """
        #version 450
        #extension GL_KHR_shader_subgroup_basic : require
        void main() { TYPE x = TYPE(gl_SubgroupSize); }
    """
    check = ("check", write(tmp_path, {"a.comp": source}))
    invoke(*check, "-D", "TYPE=uint", cwd=tmp_path)
    assert "TYPE" in invoke(*check, cwd=tmp_path, status=1).stderr
    old = invoke(*check, "-DTYPE=uint", "--target-env", "vulkan1.0", cwd=tmp_path, status=1)
    assert "Vulkan 1.0" in old.stderr


def test_profiles_hold_both_languages_to_the_same_limits(tmp_path):
    files = {}
    for name, lanes, floats in [("lanes256", 256, 1), ("lanes512", 512, 1), ("huge", 512, 9000)]:
        files[f"{name}.comp"] = f"""
            #version 450
            layout(local_size_x = {lanes}) in;
            shared float s[{floats}];
            void main() {{ s[0] = 1.0; }}
        """
        files[f"{name}.wgsl"] = f"""
            var<workgroup> s: array<f32, {floats}>;
            @compute @workgroup_size({lanes}) fn main() {{ s[0] = 1.0; }}
        """
    files["second.wgsl"] = WGSL + "@workgroup_size(512) @compute fn wide() {}\n"
    write(tmp_path, files)

    def refused(profile):
        return places(report("check", ".", "--profile", profile, cwd=tmp_path, status=1))

    assert refused("mobile").keys() == {f"{name}:0" for name in files}
    assert refused("webgpu").keys() == {f"{name}:0" for name in files if "256" not in name}
    message = (
        "this shader needs 36,000 bytes of workgroup memory, of 32,768 allowed "
        "by the profile `desktop`"
    )
    assert refused("desktop") == {"huge.comp:0": message, "huge.wgsl:0": message}


@pytest.mark.parametrize("compiler", ["glslc", "glslangValidator"])
def test_warnings_point_at_their_lines(tmp_path, compiler):
    write(tmp_path, {"a.comp": RISKY})
    assert places(report("check", ".", "--compiler", compiler, cwd=tmp_path)) == {
        "a.comp:6": "`sums` is declared writeonly, and is read (writeonly-read)",
        "a.comp:7": "`%` on signed integers is undefined for a negative operand; "
        "use unsigned ones (signed-modulo)",
    }


@pytest.mark.parametrize(
    ("flags", "severities"),
    [
        ("--allow all", []),
        ("--allow signed-modulo", ["warning"]),
        ("--deny signed-modulo", ["warning", "error"]),
        ("--deny all --allow writeonly-read", ["error"]),
        ("--allow all --deny writeonly-read", ["error"]),
    ],
)
def test_warnings_can_be_turned_off_or_made_errors(tmp_path, flags, severities):
    write(tmp_path, {"a.comp": RISKY})
    answer = report("check", ".", *flags.split(), cwd=tmp_path, status=int("error" in severities))
    assert [each["severity"] for each in answer["diagnostics"]] == severities
    assert answer["ok"] == ("error" not in severities)


def test_annotations_keep_names_and_messages_as_text(tmp_path):
    write(tmp_path, {"a,b:100%.comp": "#version 450\n#error 5% off\nvoid main() {}\n"})
    write(tmp_path, {"x\n::notice::y.wgsl": "//\nno", "risky.comp": RISKY})
    lines = invoke("check", ".", "--format", "github", cwd=tmp_path, status=1).stdout.splitlines()
    commands = [line.split("::")[1] for line in lines if line.lstrip().startswith("::")]
    assert commands == [
        "error file=a%2Cb%3A100%25.comp,line=2",
        "error file=x%0A%3A%3Anotice%3A%3Ay.wgsl,line=2",
        "warning file=risky.comp,line=6",
        "warning file=risky.comp,line=7",
    ]
    assert "%25 off" in lines[0]


def test_crlf_a_bom_and_odd_paths_change_nothing(tmp_path):
    write(tmp_path / "plain", {"a.comp": RISKY, "b.wgsl": "\n\nfn f() { x = 1; }\n"})
    odd = tmp_path / "mes données"
    odd.mkdir()
    for name, data in contents(tmp_path / "plain").items():
        (odd / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    expected = places(report("check", ".", cwd=tmp_path / "plain", status=1))
    assert places(report("check", ".", cwd=odd, status=1)) == expected
    assert len(expected) == 3


def test_500_files_take_a_few_processes(tmp_path):
    files = {f"s/{n}.comp": f"{COMPUTE}// {n}\n" for n in range(250)}
    files |= {f"s/{n}.wgsl": f"{WGSL}// {n}\n" for n in range(250)}
    env = {"SHADERGEN_CACHE_DIR": tmp_path / "cache"}
    for name in ("glslc", "spirv-val", "node"):
        files[name] = f'#!/bin/sh\necho >> "{tmp_path}/starts"\nexec "{locate.program(name)}" "$@"'
        env[locate.VARIABLES[name]] = tmp_path / name
        write(tmp_path, {name: files.pop(name)}).joinpath(name).chmod(0o755)
    answer = report("check", "s", "-j", 1, cwd=write(tmp_path, files), env=env)
    assert answer["validated"] == 500
    # Each is asked its version, and then given one batch.
    assert len((tmp_path / "starts").read_text()) == 6


@pytest.fixture(scope="module")
def starter_pack(tmp_path_factory):
    project = tmp_path_factory.mktemp("starter")
    invoke("init", ".", cwd=project)
    invoke("build", "--optimize", "--set", "workgroupSize=256", cwd=project)
    return project / "out"


@pytest.fixture
def pack(starter_pack, tmp_path):
    return shutil.copytree(starter_pack, tmp_path / "out")


def first(pack, suffix):
    return min(pack.rglob(f"*{suffix}"))


def test_a_pack_is_found_and_held_to_a_profile(pack):
    count = len(contents(pack)) - 2
    for path in (".", "out", "out/manifest.json"):
        answer = report("check", path, cwd=pack.parent)
        assert (answer["packs"], answer["checked"]) == (["out"], count)
    refusal = invoke("check", "out", "--profile", "mobile", cwd=pack.parent, status=1)
    assert "the profile `mobile` cannot run 4 variants of scale_add" in refusal.stderr


def test_a_pack_of_wgsl_alone_is_held_to_a_profile_below_the_defaults(tmp_path):
    project = Project(tmp_path, {"small.yaml": "extends: webgpu\ninvocations: 32"})
    project.op("template: t", wgsl=WGSL.replace("(1)", "(64)")).build()
    assert "64 invocations" in project.error("check", "out", "--profile", "small.yaml")


def test_a_packs_changed_missing_and_stray_files_are_named(pack):
    changed, missing = first(pack, ".wgsl"), first(pack, ".spv")
    changed.write_text(changed.read_text() + "// harmless\n")
    missing.unlink()
    write(pack, {"wgsl/stray.wgsl": "no"})
    found = places(report("check", ".", cwd=pack, status=1))
    assert "does not match its hash" in found.pop(f"{changed.relative_to(pack)}:0")
    assert "is missing" in found.pop(f"{missing.relative_to(pack)}:0")
    assert list(found) == ["wgsl/stray.wgsl:1"]


def test_a_pack_that_git_changed_gets_the_cause_from_every_reader(pack):
    shader, manifest = first(pack, ".wgsl"), pack / "manifest.json"
    shader.write_bytes(shader.read_bytes().replace(b"\n", b"\r\n"))
    commands = [("check", "out"), ("vendor", "out", "v", "--lang", "ts")]
    for command in commands:
        assert "changed to CRLF" in invoke(*command, cwd=pack.parent, status=1).stderr
    manifest.write_text(manifest.read_text().replace("\n", "\n<<<<<<< HEAD\n", 1))
    for command in [*commands, ("diff", "out", "out")]:
        refusal = invoke(*command, cwd=pack.parent, status=1).stderr
        assert refusal.startswith("out/manifest.json:2: error: this file has an unresolved merge")


def test_a_packs_own_spirv_is_validated(pack):
    module, manifest = first(pack, ".spv"), pack / "manifest.json"
    sound = module.read_bytes()
    module.write_bytes(sound[:-4])
    manifest.write_text(manifest.read_text().replace(sha256(sound), sha256(sound[:-4])))
    ((place, message),) = places(report("check", ".", cwd=pack, status=1)).items()
    assert place == f"{module.relative_to(pack)}:0"
    assert message.endswith("(spirv-val)")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace('"passes"', '"steps"'), "passes"),
        (lambda text: json.dumps(json.loads(text) | {"format": 3}), "upgrade shadergen"),
        (lambda text: json.dumps(json.loads(text) | {"profile": "tv"}), "give --profile"),
    ],
)
def test_a_damaged_manifest_is_one_error(pack, damage, message):
    manifest = pack / "manifest.json"
    manifest.write_text(damage(manifest.read_text()))
    (found,) = report("check", ".", cwd=pack, status=1)["diagnostics"]
    assert found["file"] == "manifest.json"
    assert message in found["message"]


def test_the_library_gives_no_warning(library_pack, tmp_path):
    answer = report("build", SPECS, "-o", library_pack, "--check", "--deny", "all", cwd=tmp_path)
    assert answer["diagnostics"] == []


@pytest.mark.heavy
def test_the_library_pack_passes(library_pack, tmp_path):
    answer = report("check", library_pack, "--deny", "all", cwd=tmp_path)
    shaders = [name for name in contents(library_pack) if name.endswith((".wgsl", ".comp", ".spv"))]
    assert (answer["checked"], answer["diagnostics"]) == (len(shaders), [])


def test_the_cache_stays_out_of_git(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=write(tmp_path, {"a.comp": COMPUTE}), check=True)
    invoke("check", ".", cwd=tmp_path, env={"SHADERGEN_CACHE_DIR": None})
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path, text=True)
    assert status == "?? a.comp\n"
