"""Today's packs under the released code, and the release's files and tomorrow's under today's."""

import json
import shutil

import pytest

import released
from inprocess import report
from mutations import diagnostics_of
from projects import Project
from shadergen.diagnostics import ShadergenError
from shadergen.pack.reader import Pack
from support import SPECS, shadergen
from tensor_kinds import SPECS as KINDS
from tensor_kinds import project_of

# Runs each released op once on the released Runtime, against the released reference.
RUN_EVERY_OP = """
import sys
from pathlib import Path

import numpy as np
import shadergen
from shadergen.harness.calls.planning import plan_calls
from shadergen.harness.reference.compare import mismatch
from shadergen.harness.subject import Subject
from shadergen.harness.trial import pose
from shadergen.harness.calls.boundaries import Explorer
from shadergen.pack.reader import Pack
from shadergen.runtime import Runtime
from shadergen.spec.load import load

release, folder = map(Path, sys.argv[1:])
assert Path(shadergen.__file__).is_relative_to(release)
old, new = Pack(release / "out"), Pack(folder)
runtimes = [Runtime(folder, backend) for backend in ("webgpu", "vulkan")]
for name, op in old.manifest.ops.items():
    subject, variant = Subject(load(release / "specs" / f"{name}.yaml"), old), op.variants[-1]
    call = next(c for c in plan_calls(subject, [variant])[variant.id] if c.case is None)
    problem = pose(subject, Explorer(variant, []).plan(call.scalars), call.scalars, 0)
    given = {key: value for key, value in call.scalars.items() if key in op.attributes}
    for gpu in runtimes:
        for key, got in gpu.run(name, **problem.inputs, **given, **variant.axes).items():
            assert mismatch(key, got, problem.expected[key], problem.tolerance) is None
    print(name)
"""
LIST_VARIANTS = """
import json, sys
from pathlib import Path
from shadergen.pack.reader import Pack

ops = Pack(Path(sys.argv[1])).manifest.ops
print(json.dumps({name: [each.id for each in op.variants] for name, op in ops.items()}))
"""


def test_the_released_runtime_runs_its_eleven_ops_from_todays_pack(
    release, released_pack, library_pack
):
    ran = released.python(release, "-c", RUN_EVERY_OP, release, library_pack).split()
    assert ran == list(Pack(released_pack).manifest.ops)
    assert len(ran) == 11


def test_the_released_ops_keep_their_variants_and_defaults(released_pack, library_pack):
    today = json.loads((library_pack / "manifest.json").read_bytes())["ops"]
    for name, op in json.loads((released_pack / "manifest.json").read_bytes())["ops"].items():
        now = today[name]
        assert [each["id"] for each in now["variants"]] == [each["id"] for each in op["variants"]]
        assert (now["attributes"], now["dimensions"]) == (op["attributes"], op["dimensions"])
        for axis, entry in now["axes"].items():
            if axis in op["axes"]:
                assert entry == op["axes"][axis]
            else:
                assert entry["default"] is False and entry["added"]


def test_a_copy_of_a_released_spec_still_gets_glsl(release, tmp_path):
    (tmp_path / "specs").mkdir()
    for name in ("glu", "softmax"):
        shutil.copy(release / "specs" / f"{name}.yaml", tmp_path / "specs")
    only = ["--set", "dtype=f16", "--set", "hasMask=false", "--set", "log=false"]
    shaders = Project(tmp_path).build(*only)["shaders"]
    assert shaders["glsl"] == shaders["wgsl"] > 0


def test_every_released_spec_and_template_gives_the_variants_that_it_did(release, released_pack):
    for name, op in Pack(released_pack).manifest.ops.items():
        spec = release / "specs" / f"{name}.yaml"
        assert Project(release).ids(spec) == [variant.id for variant in op.variants]
        assert diagnostics_of(spec) == []


@pytest.mark.heavy
def test_today_s_code_builds_the_released_library_and_tests_its_pack(
    release, released_pack, tmp_path
):
    shadergen("build", release / "specs", "-o", tmp_path / "out")
    changes = report("diff", released_pack, "out", "--fail-on", "never", cwd=tmp_path)["changes"]
    # The release left this need unsaid, so Chrome could be given a kernel that it cannot compile.
    corrected = "needs the feature `subgroupId` in WGSL for tint"
    assert {each["what"] for each in changes if each["kind"] == "contract"} == {corrected}
    some = ["--shard", "1/41", "--no-sanitize"]
    assert " 0 failed" in shadergen("test", "--pack", released_pack, *some, cwd=release).stdout


def test_the_released_reader_gets_what_it_can_plan_and_no_more(release, tmp_path):
    project = project_of(tmp_path, *KINDS)
    project.build()
    assert json.loads(released.python(release, "-c", LIST_VARIANTS, project.out)) == {
        "double": ["double", "double-inPlace"],
        "evens": ["evens"],
        "histogram": ["histogram"],
        "widen": ["widen-f16"],
    }
    assert Pack(project.out).manifest.ops.keys() == KINDS.keys()
    assert len(Pack(project.out).op("double").variants) == 4


def test_the_released_reader_opens_the_library_with_views(release, tmp_path):
    one = ["--set", "dtype=f32", "--where", 'kernel == "streamed" and not hasGamma']
    shadergen("build", SPECS / "rms_norm.yaml", "-o", tmp_path, "--set", "strided=false,true", *one)
    seen = json.loads(released.python(release, "-c", LIST_VARIANTS, tmp_path))["rms_norm"]
    every = [variant.id for variant in Pack(tmp_path).op("rms_norm").variants]
    assert seen == [each for each in every if "strided" not in each] != every


@pytest.fixture
def extended(tmp_path):
    """A pack, its manifest as JSON, and a function that saves that and opens the pack again."""
    project = project_of(tmp_path, "double", "scaled", "evens")
    project.build()
    manifest = project.manifest()

    def reopen():
        (project.out / "manifest.json").write_text(json.dumps(manifest))
        return Pack(project.out)

    return manifest["extendedOps"], reopen


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"extensions": ["formulas", "warp"]}, "uses the extension `warp`; upgrade shadergen"),
        ({"inputs": {"x": {"dtype": "f8", "shape": ["D"]}}}, "from a newer shadergen"),
        ({"when": [["xor", True, False]]}, "unknown operator"),
    ],
)
def test_an_op_that_cannot_be_understood_leaves_the_others(extended, change, said):
    ops, reopen = extended
    ops["scaled"]["variants"][0] |= change
    pack = reopen()
    assert list(pack.manifest.ops) == ["double", "evens"]
    with pytest.raises(ShadergenError, match=said):
        pack.op("scaled")
    (warning,) = pack.unread_warnings()
    assert warning.message.startswith("the op scaled cannot be read")


def test_a_variant_from_the_future_leaves_the_rest_of_its_op(extended):
    ops, reopen = extended
    ops["double"]["variants"][-1] = {"extensions": ["warp"], "shape": "unheard of"}
    pack = reopen()
    assert [each.id for each in pack.op("double").variants] == [
        "double",
        "double-inPlace",
        "double-strided",
    ]
    assert pack.unread_warnings()[0].message.startswith("some variants of double cannot be read")
