"""Each validator does its own share, and none is left out in silence."""

import json
import shutil

import pytest

from shadergen.toolchain import locate
from support import contents, write
from support.inprocess import invoke, places, report
from support.manifests import expanded
from support.projects import SCALE_ADD_GLSL

HEAD = "@group(0) @binding(0) var<storage, read_write> y: array<f32>;\n"
MAIN = "@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32)"
ONLY_NAGA_ACCEPTS = {
    "barrier.wgsl": f"{HEAD}{MAIN} {{ if (i > 3u) {{ return; }} workgroupBarrier(); }}",
    "subgroups.wgsl": f"{HEAD}{MAIN} {{ y[i] = subgroupAdd(y[i]); }}",
    "infinity.wgsl": f"{HEAD}{MAIN} {{ y[i] = bitcast<f32>(0xff800000u); }}",
    "largest.wgsl": f"{HEAD}{MAIN} {{ y[i] = 3.4028235e38; }}",
    "precedence.wgsl": f"{HEAD}{MAIN} {{ y[i * 2u ^ 1u] = 0.0; }}",
}
ONLY_TINT_ACCEPTS = {
    "elect.wgsl": f"enable subgroups; {HEAD}{MAIN} {{ if (subgroupElect()) {{ y[0] = 1.0; }} }}",
    "pointer.wgsl": "var<workgroup> s: f32;\n"
    f"fn put(p: ptr<workgroup, f32>) {{ *p = 1.0; }} {MAIN} {{ put(&s); }}",
    "uniform.wgsl": f"{HEAD}@group(0) @binding(1) var<uniform> u: array<f32, 4>; "
    f"{MAIN} {{ y[i] = u[i]; }}",
}
BOTH_ACCEPT = {
    "f16.wgsl": f"enable f16; {HEAD}{MAIN} {{ y[i] = f32(f16(y[i])); }}",
    "enabled.wgsl": f"enable subgroups; {HEAD}{MAIN} {{ y[i] = subgroupAdd(y[i]); }}",
}


@pytest.fixture
def project(tmp_path):
    invoke("init", ".", cwd=tmp_path)
    return tmp_path


@pytest.fixture
def without_naga_cli(tmp_path_factory):
    """An environment in which there is a node, and no naga but the one inside wgpu."""
    folder, toolchain = tmp_path_factory.mktemp("path"), tmp_path_factory.mktemp("toolchain")
    (folder / "node").symlink_to(locate.program("node"))
    for component in (locate.pins.COMPILERS, locate.pins.DRIVER, locate.pins.TINT):
        (toolchain / component.folder.name).symlink_to(component.folder)
    return {"PATH": folder, "SHADERGEN_NAGA": None, "SHADERGEN_TOOLCHAIN_DIR": toolchain}


def record(pack):
    return json.loads((pack / "build.json").read_text())


def test_naga_and_tint_each_catch_what_the_other_accepts(tmp_path):
    write(tmp_path, ONLY_NAGA_ACCEPTS | ONLY_TINT_ACCEPTS | BOTH_ACCEPT)
    found = places(report("check", ".", cwd=tmp_path, status=1))
    assert {place: message[-6:] for place, message in found.items()} == {
        **{f"{name}:2": "(tint)" for name in ONLY_NAGA_ACCEPTS},
        **{f"{name}:2": "(naga)" for name in ONLY_TINT_ACCEPTS},
    }
    invoke("check", *ONLY_NAGA_ACCEPTS, "--skip", "tint", cwd=tmp_path)
    invoke("check", *ONLY_TINT_ACCEPTS, "--skip", "naga", cwd=tmp_path)


@pytest.mark.heavy
def test_the_naga_inside_wgpu_stands_in_and_says_so(project, without_naga_cli):
    invoke("build", "-o", "real", cwd=project)
    summary = invoke("build", cwd=project, env=without_naga_cli).stdout
    assert "there is no naga-cli, so the naga of wgpu" in summary
    assert "wgpu-naga" in record(project / "out")["tools"]
    assert contents(project / "out") | {"build.json": b""} == (
        contents(project / "real") | {"build.json": b""}
    )
    bad = {"name.wgsl": f"{HEAD}{MAIN} {{ y[i] = gama; }}", **ONLY_TINT_ACCEPTS}
    write(project / "loose", bad | BOTH_ACCEPT)
    found = places(report("check", "loose", cwd=project, env=without_naga_cli, status=1))
    assert found.keys() == {f"loose/{name}:2" for name in bad}
    assert found["loose/name.wgsl:2"] == "no definition in scope for `gama` (naga)"


def test_both_compilers_give_one_interface_and_one_error(project):
    manifests = []
    for compiler in ("glslc", "glslangValidator"):
        invoke("build", "--compiler", compiler, "--set", "dtype=f16", cwd=project)
        assert compiler in record(project / "out")["tools"]
        manifest = expanded(project / "out")
        for variant in manifest["ops"]["scale_add"]["variants"]:
            del variant["passes"][0]["files"]["spirv"]
        manifests.append(manifest)
    assert manifests[0] == manifests[1]
    template = project / "templates/scale_add.glsl.jinja"
    template.write_text(SCALE_ADD_GLSL.replace("params.scale", "scael"))
    arguments = ("build", "--set", "dtype=f16", "--compiler")
    errors = [
        invoke(*arguments, name, cwd=project, status=1).stderr
        for name in ("glslc", "glslangValidator")
    ]
    assert errors[0] == errors[1]
    assert errors[0].startswith("templates/scale_add.glsl.jinja:12: error: undeclared identifier")


@pytest.mark.parametrize("compiler", ["glslc", "glslangValidator"])
def test_optimisation_is_opt_in_and_changes_only_the_spirv(project, compiler):
    build = ("build", "--set", "dtype=f32", "--set", "hasBias=true", "--compiler", compiler)
    invoke(*build, cwd=project)
    plain = contents(project / "out")
    invoke(*build, "--optimize", cwd=project)
    optimised = contents(project / "out")
    record, manifest, module = (name for name in plain if plain[name] != optimised[name])
    assert (record, manifest, module[-4:]) == ("build.json", "manifest.json", ".spv")
    assert b"spirv-opt" in optimised[record]
    assert len(optimised[module]) < len(plain[module])
    assert len(optimised[manifest]) == len(plain[manifest])


def test_a_skipped_validator_is_recorded_and_its_verdict_is_not_assumed(project):
    template = project / "templates/scale_add.wgsl.jinja"
    template.write_text(template.read_text().replace("var value", "workgroupBarrier(); var value"))
    done = invoke("build", "--skip", "tint", "--skip", "spirv-val", cwd=project)
    assert "NOT checked by spirv-val, tint" in done.stdout
    assert record(project / "out")["skipped"] == ["spirv-val", "tint"]
    assert record(project / "out")["tools"].keys() == {"glslc", "naga"}
    assert "uniform control flow (tint)" in invoke("build", cwd=project, status=1).stderr


@pytest.mark.parametrize("command", [["build"], ["check", "loose"]])
def test_missing_tools_are_one_error_before_any_work(project, command):
    write(project, {"loose/a.wgsl": "no", "loose/a.comp": "void main() { no }"})
    (project / "templates/scale_add.wgsl.jinja").write_text("{{ never_rendered }}")
    env = dict.fromkeys(locate.VARIABLES.values())
    env |= {"PATH": project / "none", "SHADERGEN_TOOLCHAIN_DIR": project / "none"}
    (error,) = report(*command, cwd=project, env=env, status=1)["diagnostics"]
    assert error["message"] == "cannot find glslang, spirv-val, tint"
    assert "`shadergen toolchain install`" in error["notes"][0]
    assert not (project / "out").exists()


def test_only_the_tools_of_the_languages_in_use_are_needed(tmp_path):
    write(tmp_path, {"a.comp": "#version 450\nvoid main() {}\n"})
    answer = report("check", ".", cwd=tmp_path, env={"PATH": tmp_path})
    assert answer["tools"].keys() == {"glslc", "spirv-val"}


def test_a_tool_comes_from_its_variable_then_the_toolchain_then_path(tmp_path):
    real = locate.program("glslc")
    for folder in ("chosen", "path"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "glslc").symlink_to(real)

    def found(**env):
        env = {"PATH": tmp_path / "path", "SHADERGEN_GLSLC": None, **env}
        env["SHADERGEN_NAGA"] = locate.program("naga")
        return report("toolchain", "status", cwd=tmp_path, env=env)["tools"]["glslc"]["path"]

    assert found(SHADERGEN_GLSLC=tmp_path / "chosen/glslc") == str(tmp_path / "chosen/glslc")
    assert found() == str(locate.pins.COMPILERS.folder / "bin/glslc")
    assert found(SHADERGEN_TOOLCHAIN_DIR=tmp_path) == str(tmp_path / "path/glslc")
    shutil.rmtree(tmp_path / "chosen")
    env = {"SHADERGEN_GLSLC": tmp_path / "chosen/glslc"}
    refusal = invoke("toolchain", "status", cwd=tmp_path, env=env, status=1).stderr
    assert "SHADERGEN_GLSLC names" in refusal
