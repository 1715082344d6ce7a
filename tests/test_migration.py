"""What each release stored opens whole, and a name that is gone gets the step to upgrade."""

import json
import shutil

import numpy as np
import pytest

from shadergen.diagnostics import ShadergenError
from shadergen.migration import lock_variants
from shadergen.pack.reader import Pack
from shadergen.runtime import Runtime
from support import ROOT, SPECS, write
from support.inprocess import invoke, report
from support.library_tasks import FOUR_LANES
from support.manifests import expanded

FIRST, SECOND = (ROOT / "tests" / "stored" / commit for commit in ("887461a", "66f5fae"))
releases = pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda path: path.name)
backends = pytest.mark.parametrize("backend", ["webgpu", "vulkan"])


def meaning(value):
    """JSON without the keys that are empty, or that only kept older readers working."""
    if isinstance(value, list):
        return list(map(meaning, value))
    if not isinstance(value, dict):
        return value
    gone = ("format", "added", "extensions", "extendedOps")
    return {k: meaning(v) for k, v in value.items() if k not in gone and v not in ([], {})}


@releases
def test_a_pack_keeps_every_key(release):
    stored = json.loads((release / "pack/manifest.json").read_bytes())
    stored["ops"] |= stored.get("extendedOps", {})
    assert meaning(expanded(release / "pack")) == meaning(stored)


@pytest.mark.parametrize("ops", ['"ops":[]', '"ops":{},"extendedOps":1', '"ops":{"a":{}}', '"a":1'])
def test_a_damaged_pack_of_format_1_is_refused(tmp_path, ops):
    with pytest.raises(ShadergenError, match="the manifest is damaged"):
        Pack(write(tmp_path, {"manifest.json": f'{{"format":1,"profile":"webgpu",{ops}}}'}))


@backends
def test_the_packs_run(backend):
    x = np.array([[1, 2, 3], [10, 20, 30]], np.float32)
    with Runtime(FIRST / "pack", backend) as gpu:
        assert gpu.run("column_sum", x=x, scale=2)["y"].tolist() == [22, 44, 66]
        halves = {"x": x.astype(np.float16), "bias": np.ones(3, np.float16)}
        assert gpu.run("column_sum", **halves)["y"].tolist() == [12, 23, 34]
    w, bias = np.arange(8, dtype=np.uint8).reshape(2, 4), np.array([10, 20], np.float16)
    words = {"ids": [1, 1, 0], "weights": [5, 100], "grid": [2, 1, 1]}
    with Runtime(SECOND / "pack", backend) as gpu:
        wide = gpu.empty((2, 6))
        gpu.run("widen", w=w, bias=bias, y=wide[:, 1:5])
        assert wide.read().tolist() == [[0, 10, 10.5, 11, 11.5, 0], [0, 22, 22.5, 23, 23.5, 0]]
        inputs = {name: np.array(values, np.uint32) for name, values in words.items()}
        assert gpu.run("histogram", **inputs)["counts"].tolist() == [7, 207]


@pytest.mark.parametrize(("release", "files"), [(FIRST, 21), (SECOND, 23)], ids=["first", "second"])
def test_a_pack_checks_and_vendors(tmp_path, release, files):
    answer = report("check", release / "pack", cwd=tmp_path)
    assert (answer["checked"], answer["diagnostics"]) == (files, [])
    vendored = report("vendor", release / "pack", "ops", "--lang", "c", cwd=tmp_path)["ops"]
    assert vendored.keys() == Pack(release / "pack").manifest.ops.keys()


@releases
def test_its_specs_profile_and_tuning_file_rebuild_a_pack_with_the_same_contract(tmp_path, release):
    out = shutil.copytree(release / "pack", tmp_path / "pack")
    profile = ["--profile", "profile.yaml", "--deny", "all"] if release == SECOND else []
    invoke("build", "-o", out, "--tuning", "tuning.yaml", *profile, cwd=release)
    assert json.loads((out / "manifest.json").read_bytes())["format"] == 2
    invoke("diff", release / "pack", out, "--fail-on", "contract", cwd=tmp_path)
    old, new = Pack(release / "pack").manifest, Pack(out).manifest
    assert new.profile_limits == old.profile_limits
    preferred = [
        [(each.when, each.variant) for op in side.ops.values() for each in op.prefer]
        for side in (old, new)
    ]
    assert preferred[0] == preferred[1] != []


def test_the_key_added_is_named_and_has_no_effect(tmp_path):
    (warning,) = report("build", "specs/widen.yaml", "-o", tmp_path, cwd=SECOND)["diagnostics"]
    assert warning["message"] == "`added` no longer has any effect; remove it (outdated)"
    assert (SECOND / warning["file"]).read_text().split("\n")[warning["line"] - 1][:6] == "added:"


def passes_on_both_back_ends(folder, *options):
    rows = report("test", "-j", 1, *options, cwd=folder, env=FOUR_LANES)["results"]
    return {(row["backend"], row["status"]) for row in rows} == {
        ("webgpu", "passed"),
        ("vulkan", "passed"),
    }


@releases
@pytest.mark.parametrize(
    ("project", "variant"),
    [("starter", None), ("rms_norm", "rms_norm-streamed-f16-hasGamma-vector1-workgroupSize128")],
)
@pytest.mark.heavy
def test_a_project_that_init_made_builds_and_passes(release, project, variant):
    few = ["--variant", variant] if variant else ["--set", "dtype=f16", "--set", "hasBias=true"]
    assert passes_on_both_back_ends(release / "init" / project, *few)


@pytest.mark.parametrize(
    "variant",
    [
        "softmax-streamed-f32-vector1-workgroupSize128",
        "rotary_embedding-f32-vector4-workgroupSize128-depth4",
    ],
)
@pytest.mark.heavy
def test_a_copy_of_a_spec_with_strided_takes_views_on_the_librarys_templates(variant):
    assert passes_on_both_back_ends(SECOND, "library_specs", "--variant", variant, "--no-sanitize")


def test_a_lock_file_is_checked_and_renewed(scale_pack, tmp_path):
    assert report("vendor", "--check", FIRST / "vendored", cwd=tmp_path)["ops"] == {"scale": 1}
    folder = shutil.copytree(FIRST / "vendored", tmp_path / "ops")
    assert report("vendor", scale_pack, folder, cwd=tmp_path)["ops"] == {"scale": 1}
    invoke("vendor", "--check", scale_pack, folder, cwd=tmp_path)


def test_a_lock_file_keeps_its_options(tmp_path):
    folder = shutil.copytree(SECOND / "vendored", tmp_path / "ops")
    assert report("vendor", SECOND / "pack", folder, cwd=tmp_path)["ops"] == {
        "histogram": 1,
        "widen": 3,
    }
    old, new = (
        json.loads((each / "shadergen.lock").read_bytes()) for each in (SECOND / "vendored", folder)
    )
    assert old["options"].items() <= new["options"].items()


@pytest.mark.parametrize("lock", ["where", "variants"])
def test_a_lock_file_that_names_what_is_gone_gets_its_heirs(library_pack, tmp_path, lock):
    folder = shutil.copytree(SECOND / "library_locks" / lock, tmp_path / "ops")
    ops = ["--op", "attention", "--op", "rms_norm"]
    invoke("vendor", library_pack, folder, *ops, cwd=tmp_path)
    found = json.loads((folder / "shadergen.lock").read_bytes())["ops"]
    assert "rms_norm-streamed-f32-vector4-workgroupSize256" in found["rms_norm"]["variants"]
    assert all("workgroupHeads8-laneHeads4" in each for each in found["attention"]["variants"])


def test_an_id_that_ended_in_a_hash_gets_the_variants_that_start_as_it_did():
    known = ["norm-f16-vector4-size128", "norm-f16-vector1-size128"]
    assert lock_variants(["norm-f16-strided-vector4-si-0123456789"], known) == known[:1]
    rotary = "rotary_embedding-f16-vector4-workgroupSize128-depth"
    assert lock_variants([f"{rotary}4"], [f"{rotary}2"]) == [f"{rotary}2"]
    assert lock_variants(["norm-f64"], known) == ["norm-f64"]


def test_a_tuning_file_of_the_library_applies_whole(tmp_path):
    specs = [SPECS / "rms_norm.yaml", SPECS / "attention.yaml"]
    few = ["--set", "dtype=f32", "--set", "causal=true", "--set", "hasGamma=false"]
    few += ["--where", 'kernel == "streamed" or kernel == "direct" and headSize == 64']
    tuning = ["--tuning", SECOND / "library_tuning.yaml"]
    assert report("build", *specs, *few, *tuning, cwd=tmp_path)["diagnostics"] == []
    assert [
        each.variant for op in Pack(tmp_path / "out").manifest.ops.values() for each in op.prefer
    ] == [
        "attention-split-f32-causal-headSize64-workgroupHeads8-laneHeads4-workgroupSize128-depth1-grid768",
        "rms_norm-held-f32-vector4-lanes128-depth6-workgroupSize128",
    ]


def test_matmuls_winners_apply_to_the_kernels_that_took_their_place(tmp_path):
    winners = {
        "matrices": "shape: 16, tile: small",
        "matvec": "ragged: false, batch: 4, lanes: 32",
        "tiled": "ragged: false",
    }
    entry = "- {op: matmul, axes: {weights: f16}, when: M == %d, kernel: %s, tunables: {%s}}"
    lines = [entry % (rows, *each) for rows, each in enumerate(winners.items())]
    write(tmp_path, {"tuning.yaml": "\n".join(["format: 1", "winners:", *lines])})
    few = ["--set", "weights=f16", "--where", "plain and ragged", "--tuning", "tuning.yaml"]
    assert report("build", SPECS / "matmul.yaml", *few, cwd=tmp_path)["diagnostics"] == []
    op = Pack(tmp_path / "out").op("matmul")
    tunables = {variant.id: variant.tunables for variant in op.variants}
    matrices, matvec, tiled = (tunables[each.variant] for each in op.prefer)
    assert (matrices["matrixTile"], matvec["tileRows"], tiled["tile"]) == ("64x64x128", 4, "64x128")


@pytest.mark.parametrize(
    ("stored", "heirs"),
    [
        ("matmul-matvec-q4_0-f32-hasGamma-batch8-lanes16", 1),
        ("matmul-matrices-q4_0-f32-hasGamma-shape16-square", 1),
        ("matmul-matrices-q4_0-f32-shape16-small", 3),
        ("matmul-tiled-f16-f32", 2),
        ("matmul-tiled-f16-f32-ragged", 1),
    ],
)
def test_matmuls_ids_get_their_heirs(library, stored, heirs):
    known = {variant.id for variant in library.op("matmul").variants}
    found = lock_variants([stored], known)
    assert len(found) == heirs and known.issuperset(found)


def test_tune_replaces_a_winner_that_has_the_axis_strided(library_pack, tmp_path):
    stored = (SECOND / "library_tuning.yaml").read_text().replace("device:", "# device:")
    write(tmp_path, {"tuning.yaml": stored})
    call = ["--op", "rms_norm", "--call", "rows=8,width=2560", "--set", "lanes=128", "--quick"]
    invoke("tune", SPECS, "--pack", library_pack, *call, "--set", "vector=4", cwd=tmp_path)
    written = (tmp_path / "tuning.yaml").read_text()
    assert (written.count("op: rms_norm"), written.count("op: attention")) == (1, 1)
    assert "strided" not in written


def test_the_settings_and_the_baseline_hide_what_they_did():
    answer = report("check", ".", "--deny", "all", cwd=SECOND / "checked")
    assert (answer["checked"], answer["diagnostics"]) == (6, [])
    assert answer["excluded"] == ["third_party/broken.comp"]
    assert answer["baseline"] == {"file": "baseline.json", "known": 2, "gone": 0}


@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("build rms_norm.yaml --set strided=false,true", "leave `strided` out"),
        ("list softmax.yaml --where strided", "leave `strided` out"),
        ("test softmax.yaml --variant softmax-held-f32-strided-vector4", "leave `strided` out"),
        ("list attention.yaml --set teamHeads=8", "`teamHeads` is now `workgroupHeads`"),
        ("list attention.yaml --where crewHeads==2", "`crewHeads` is now `laneHeads`"),
        ("list matmul.yaml --set batch=4", "`batch` is now `tileRows`"),
        ("list matmul.yaml --set shape=8", "`matrixShape=8x8x8`"),
        ("list matmul.yaml --set tile=tall", "`matrixTile=256x64x64`"),
    ],
)
def test_a_flag_value_that_is_gone_gets_its_step(command, step):
    assert step in invoke(*command.split(), cwd=SPECS, status=1).stderr


def test_a_keyword_that_is_gone_gets_its_step(library_pack):
    with Runtime(library_pack) as gpu, pytest.raises(ShadergenError, match="leave `strided` out"):
        gpu.run("softmax", x=np.ones((1, 4), np.float32), strided=True)


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ('{% extends "row/skeleton.glsl.jinja" %}', "extends row/skeleton.wgsl.jinja"),
        ('{% from "row/sweep.glsl.jinja" import sweep %}', "extends row/skeleton.wgsl.jinja"),
        ('{% from "row/fold.wgsl.jinja" import fold_row %}', "from row/sweep.wgsl.jinja"),
    ],
)
def test_a_macro_that_is_gone_gets_its_step(tmp_path, line, step):
    write(tmp_path, {"op.yaml": "{name: op, template: op}", "op.glsl.jinja": line})
    printed = invoke("render", "op.yaml", "--lang", "glsl", cwd=tmp_path, status=1).stderr
    assert printed.startswith("op.glsl.jinja:1: error") and step in printed
