"""Profiles, layouts, tuning files, and how a build reports."""

import contextlib
import os
import pty
import random
import re
import subprocess

import pytest

from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.spec.tuning import spell_tuning
from shadergen.spirv.module import Module
from shadergen.spirv.reflection import reflect
from shadergen.toolchain.locate import program
from shadergen.validate.profiles import PROFILES
from support import COMMAND
from support.projects import SCALE, Project, only

SIZED = """
    template: t
    axes: {lanes: [128, 256, 1024, 2048], floats: [4096, 8192, 8196]}
    exclude: [lanes > 128 and floats > 4096]
    """
# The sizes are computed in the shader, so that only a compiler can know them.
SIZED_TEMPLATES = {
    "wgsl": """
        const HALF = {{ lanes // 2 }};
        var<workgroup> tile: array<f32, {{ floats // 4 }} * 4>;
        @compute @workgroup_size(HALF, 2)
        fn main(@builtin(local_invocation_index) lane: u32) { tile[lane] = 1.0; }
        """,
    "glsl": """
        #define HALF {{ lanes // 2 }}
        shared float tile[{{ floats // 4 }} * 4];
        layout(local_size_x = HALF, local_size_y = 2) in;
        void main() { tile[gl_LocalInvocationIndex] = 1.0; }
        """,
}


@pytest.mark.parametrize("languages", [["wgsl"], ["glsl"], ["wgsl", "glsl"]], ids="+".join)
@pytest.mark.parametrize(
    ("profile", "kept"),
    [
        ("mobile", [(128, 4096)]),
        ("webgpu", [(128, 4096), (256, 4096)]),
        ("desktop", [(128, 4096), (128, 8192), (256, 4096), (1024, 4096)]),
    ],
)
def test_a_profile_leaves_out_what_it_cannot_run(tmp_path, languages, profile, kept):
    project = Project(tmp_path).op(SIZED, **{name: SIZED_TEMPLATES[name] for name in languages})
    report = project.build("--profile", profile)
    manifest = project.manifest()
    variants = manifest["ops"]["op"]["variants"]
    assert manifest["profile"] == profile
    assert [tuple(variant["axes"].values()) for variant in variants] == kept
    assert len(report["leftOut"]) == 6 - len(kept)
    assert "needs 2,048 invocations" in report["leftOut"]["op-lanes2048-floats4096"]
    assert "32,784 bytes of workgroup memory" in report["leftOut"]["op-lanes128-floats8196"]
    assert len(list(project.out.glob(f"{languages[0]}/op/*"))) == len(kept)
    for variant in variants:
        needs = (variant["axes"]["lanes"], 4 * variant["axes"]["floats"])
        limits = variant["limits"]
        assert (limits["invocations"], limits["workgroupBytes"]) == needs


def test_a_profile_below_webgpus_defaults_holds_wgsl_too(tmp_path):
    project = Project(tmp_path).op(
        "template: t\naxes: {lanes: [64, 128], floats: [256, 1000]}", wgsl=SIZED_TEMPLATES["wgsl"]
    )
    project.write({"p.yaml": "extends: webgpu\ninvocations: 64\nworkgroupBytes: 1024"})
    project.build("--profile", "p.yaml")
    assert [variant["id"] for variant in project.built_variants()] == ["op-lanes64-floats256"]


def test_the_report_names_only_the_validators_that_ran(tmp_path):
    project = Project(tmp_path).op("template: t\ndialects: [naga]")
    assert list(project.build()["tools"]) == ["naga"]


def test_an_op_that_is_left_with_nothing_is_an_error(tmp_path):
    project = Project(tmp_path).op(SIZED, glsl=SIZED_TEMPLATES["glsl"])
    assert project.error("build", "--set", "lanes=1024").startswith(
        "specs/op.yaml:1: error: no variant of op fits the profile `webgpu`: "
        "op-lanes1024-floats4096 needs 1,024 invocations a workgroup, of 256 allowed\n"
    )


DECLARED = {
    "wgsl": "{{ env.wgsl.resourceDeclarations }}\n@compute @workgroup_size(1) fn main() {}",
    "glsl": "{{ env.glsl.resourceDeclarations }}\nvoid main() {}",
}


@pytest.mark.parametrize("language", ["wgsl", "glsl"])
def test_storage_buffers_are_counted(tmp_path, language):
    names = [f"x{index}" for index in range(9)]
    inputs = "".join(f"  {name}: {{dtype: f32, shape: [n]}}\n" for name in names)
    spec = f"template: t\ninputs:\n{inputs}reads: [{', '.join(names)}]"
    project = Project(tmp_path).op(spec, **{language: DECLARED[language]})
    assert "needs 9 storage buffers, of 8 allowed" in project.error("build")
    assert project.build("--profile", "desktop")["ops"] == {"op": 1}


def test_too_many_push_constants_fit_a_uniform_buffer(tmp_path):
    params = ", ".join(f"p{index}: 1" for index in range(33))
    project = Project(tmp_path).op(f"template: t\nparams: {{{params}}}", **DECLARED)
    assert "needs 132 bytes of push constants, of 128 allowed" in project.error("build")
    assert project.build("--glsl-params", "uniform")["ops"] == {"op": 1}


def test_layout_options_reach_the_shaders_and_the_manifest(tmp_path):
    project = Project(tmp_path, SCALE)
    project.build("--group", "2", "--read-write", "--glsl-params", "uniform", "--set", "dtype=f32")
    pack = Pack(project.out)
    (step,) = pack.op("scale").variants[0].passes
    assert {(each.set, each.access) for each in step.bindings} == {(2, "readWrite")}
    assert (step.params.set, step.params.binding, step.params.push_constants) == (2, 2, False)
    assert b"@group(2) @binding(0) var<storage, read_write> x" in pack.read(step.files.wgsl)
    assert b"layout(set = 2, binding = 2, std140) uniform Params" in pack.read(step.files.glsl)


@pytest.mark.parametrize("place", ["push", "uniform"])
def test_param_offsets_agree_with_the_compiled_shaders(tmp_path, place):
    rng = random.Random(place)
    layouts = [rng.choices(["f32", "i32", "u32", "i64"], k=rng.randint(1, 9)) for _ in range(20)]
    passes = [
        {"template": "t", "params": {f"p{i}": {"type": t, "value": 1} for i, t in enumerate(kinds)}}
        for kinds in layouts
    ]
    wgsl = DECLARED["wgsl"].replace("{}", "{ let used = params.p0; }")
    project = Project(tmp_path).op(f"passes: {passes}", wgsl=wgsl, glsl=DECLARED["glsl"])
    project.build("--glsl-params", place)
    pack = Pack(project.out)
    for step in pack.op("op").variants[0].passes:
        command = [program("naga"), "-g", project.out / step.files.wgsl.path, tmp_path / "w.spv"]
        subprocess.run(command, check=True)
        for spirv in (pack.read(step.files.spirv), (tmp_path / "w.spv").read_bytes()):
            found = reflect(Module(spirv), {})
            block = found.push_constants or found.resources[0].block
            offsets = [each.offset for each in block.fields if not each.name.endswith("[1]")]
            assert offsets == [each.offset for each in step.params.fields]
            assert block.size <= step.params.size


def winner(**changes):
    return {"op": "scale", "axes": {"dtype": "f16"}, "when": "n > 100", "kernel": "main"} | changes


@pytest.fixture
def tuned(tmp_path):
    project = Project(tmp_path, only("glsl", SCALE))
    return lambda *winners: project.write({"tuning.yaml": spell_tuning("a: GPU", winners)})


def test_a_tuning_file_adds_its_winners_and_prefers_them(tuned):
    absent = winner(op="absent")
    project = tuned(winner(tunables={"workgroupSize": 32}), winner(when="n > 0"), absent)
    assert project.build("--tuning", "tuning.yaml")["ops"] == {"scale": 5}
    assert project.manifest()["ops"]["scale"]["prefer"] == [
        {"when": [">", "n", 100], "variant": "scale-f16-workgroupSize32", "device": "a: GPU"},
        {"when": [">", "n", 0], "variant": "scale-f16-workgroupSize64", "device": "a: GPU"},
    ]
    tuned(winner(tunables={"workgroupSize": 512}))
    assert list(project.build("--tuning", "tuning.yaml")["leftOut"]) == [
        "scale-f16-workgroupSize512"
    ]
    assert "prefer" not in project.manifest()["ops"]["scale"]


@pytest.mark.parametrize(
    ("device", "size"),
    [("RTX 4060", 32), ("rtx-4060", 32), ("RTX 4060 Ti", 16), ("RTX", 64), (None, 64)],
)
def test_each_tuning_file_applies_to_the_device_that_it_names(tuned, device, size):
    project = tuned()
    for name, won in [("RTX 4060", 32), ("RTX 4060 Ti", 16)]:
        winners = [winner(tunables={"workgroupSize": won})]
        project.write({f"{won}.yaml": spell_tuning(name, winners)})
    project.build("--tuning", "32.yaml", "--tuning", "16.yaml")
    op = Pack(project.folder / "out").op("scale")
    target = Target("spirv", frozenset({"f16"}), PROFILES["webgpu"].limits, 1 << 30, name=device)
    scalars = dict.fromkeys(op.attributes, 1) | {"n": 1000}
    chosen = select(
        op,
        {name: axis.default for name, axis in op.axes.items()} | {"dtype": "f16"},
        scalars,
        target,
    )
    assert chosen.plan.variant.tunables == {"workgroupSize": size}
    assert any(why.startswith("is listed under `prefer` only for") for _, why in chosen.passed_over)


def test_tuning_adds_nothing_for_axes_that_were_left_out(tuned):
    project = tuned(winner(tunables={"workgroupSize": 32}))
    assert project.build("--tuning", "tuning.yaml", "--set", "dtype=f32")["ops"] == {"scale": 2}


@pytest.mark.parametrize(
    ("changes", "line", "message"),
    [
        ({"axes": {"dtype": "i8"}}, 5, "the axis `dtype` has no value `i8`"),
        ({"when": "rows > 1"}, 6, "`rows` has no integer value"),
        ({"tunables": {"workgroupSize": "1); evil("}}, 8, "`workgroupSize` takes values like 64"),
    ],
)
def test_a_tuning_file_that_does_not_fit(tuned, changes, line, message):
    printed = tuned(winner(**changes)).error("build", "--tuning", "tuning.yaml")
    assert printed.startswith(f"tuning.yaml:{line}: error: ")
    assert message in printed


@pytest.mark.parametrize(
    ("changes", "line", "message"),
    [
        ({"kernel": "mian"}, 7, "scale has no kernel `mian`; did you mean `main`?"),
        ({"tunables": {"size": 1}}, 8, "no tunable `size`"),
    ],
)
def test_a_winner_that_is_gone_is_named_and_the_rest_apply(tuned, changes, line, message):
    project = tuned(winner(**changes), winner(when="n > 0"))
    (warning,) = project.build("--tuning", "tuning.yaml", "--deny", "all")["diagnostics"]
    assert (warning["severity"], warning["line"]) == ("warning", line)
    assert message in warning["message"]
    assert [each["when"] for each in project.manifest()["ops"]["scale"]["prefer"]] == [
        [">", "n", 0]
    ]
    assert message in project.error("build", "--tuning", "tuning.yaml", "--deny", "outdated")


def test_a_missing_or_newer_tuning_file(tuned):
    project = tuned()
    assert "none.yaml: error: cannot read" in project.error("build", "--tuning", "none.yaml")
    project.edit("tuning.yaml", "format: 1", "format: 2\nnew: key")
    assert "upgrade shadergen" in project.error("build", "--tuning", "tuning.yaml")


def test_a_pipe_gets_plain_lines(tmp_path):
    project = Project(tmp_path, SCALE)
    done = project.run("build", "--set", "workgroupSize=64,512", "--allow", "left-out")
    assert done.stderr == ""
    assert re.fullmatch(
        r"out: 1 op, 4 variants, 4 WGSL and 4 GLSL shaders\n"
        r"left out for `webgpu`: 4 variants of scale; each needs 512 invocations a workgroup, "
        r"of 256 allowed\n"
        r"checked by glslc, spirv-val, naga, tint\n"
        r"rebuilt 1 op, validated \d+ shaders? and changed 14 files in [\d.]+ s\n",
        done.stdout,
    )


def on_a_terminal(project):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if "COLOR" not in k} | {"TERM": "xterm"}
    child = subprocess.Popen(
        [*COMMAND, "build"], cwd=project.folder, env=environment, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while block := screen.read(4096):
            shown += block
    return child.wait(), shown.decode()


def test_a_terminal_gets_a_bar_and_colour(tmp_path):
    project = Project(tmp_path, only("glsl", SCALE))
    status, shown = on_a_terminal(project)
    assert status == 0
    assert re.search("(rendering|validating).*%", shown)
    assert "out: 1 op, 4 variants, 4 GLSL shaders" in shown
    project.edit("specs/scale.yaml", "reads:", "read:")
    status, shown = on_a_terminal(project)
    assert status == 1
    assert "specs/scale.yaml:15: \x1b[31m\x1b[1merror:\x1b[0m unknown key" in shown


def test_github_gets_annotations(tmp_path):
    project = Project(tmp_path).op("templat: t")
    assert project.run("build", "--format", "github", status=1).stdout == (
        "::error file=specs/op.yaml,line=2::unknown key `templat`; did you mean `template`?\n"
    )
