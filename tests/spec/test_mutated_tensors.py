"""Seeded damage to tensors, profiles and SPIR-V gives a located error or a valid result."""

import contextlib
import json
import random
import shutil

import pytest
import yaml

from shadergen.diagnostics import ShadergenError
from shadergen.expressions.tree import Refusal
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.validate.profile_lookup import load_profile
from support import contents
from support.inprocess import places
from support.mutations import diagnostics_of, mutated_data, mutated_text
from support.projects import Project
from support.tensor_kinds import DEVICE, project_of

KINDS = ["double", "widen", "histogram", "first", "scaled"]
ADDED_KEYS = {
    "encodings": {"q": {"values": 32, "bytes": 18}},
    "dialects": ["tint", "glsl"],
    "targetEnv": "vulkan1.2",
    "subgroupSize": 32,
    "matrix": {"shape": [8, 8, 8], "input": "f16", "accumulator": "f32"},
    "optional": True,
    "tunables": {"depth": [1, 2]},
    "tunings": [{"depth": 2}],
}


@pytest.mark.parametrize("kind", KINDS)
def test_mutated_specs(tmp_path, kind):
    path, rng = project_of(tmp_path, kind).folder / f"specs/{kind}.yaml", random.Random(kind)
    document = yaml.safe_load(path.read_text().replace("-.inf", "-1")) | ADDED_KEYS
    refused = 0
    for _ in range(150):
        text = json.dumps(mutated_data(document, rng), indent=1)
        path.write_text(text, "utf-8")
        found = diagnostics_of(path)
        refused += bool(found)
        assert all(each.where and each.where.line for each in found), (found, text)
    assert 0 < refused < 150


def test_mutated_profiles(tmp_path):
    rng, refused = random.Random(0), 0
    for _ in range(200):
        text = mutated_text("extends: mobile\ninvocations: 64\nworkgroupBytes: 0x8000\n", rng)
        (tmp_path / "p.yaml").write_text(text, "utf-8")
        try:
            assert load_profile("p.yaml", tmp_path).limits.invocations >= 0
        except ShadergenError as error:
            assert error.diagnostics[0].where.path == tmp_path / "p.yaml"
            refused += 1
    assert 0 < refused < 200


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = project_of(tmp_path_factory.mktemp("kinds"), *KINDS)
    project.build()
    return project.out


def test_a_mutated_op_is_refused_or_can_be_planned(built, tmp_path):
    folder, rng = shutil.copytree(built, tmp_path / "out"), random.Random(0)
    manifest, refused = json.loads((built / "manifest.json").read_bytes()), 0
    for name in list(manifest["ops"]) * 60:
        damaged = {name: mutated_data(manifest["ops"][name], rng)}
        (folder / "manifest.json").write_text(json.dumps(manifest | {"ops": damaged}))
        try:
            op = Pack(folder).op(name)
        except ShadergenError:
            refused += 1
            continue
        for size in (0, 4):
            scalars = dict.fromkeys([*op.dimensions, *op.attributes], size)
            with contextlib.suppress(Refusal):
                select(op, op.variants[-1].axes, scalars, DEVICE)
    assert 0 < refused < 60 * len(manifest["ops"])


def test_mutated_spirv(built, tmp_path):
    module, rng = next(built.glob("spirv/histogram/*main.spv")).read_bytes(), random.Random(0)
    for index in range(40):
        damaged = bytearray(module)
        damaged[rng.randrange(len(module))] = rng.randrange(256)
        length = rng.choice([len(module)] * 7 + [rng.randrange(len(module))])
        (tmp_path / f"{index}.spv").write_bytes(damaged[:length])
    answer = Project(tmp_path).report("check", ".", status=1)
    assert 0 < len(places(answer)) < 40
    assert all(each["file"].endswith(".spv") for each in answer["diagnostics"])


def test_specs_saved_on_windows_give_the_same_pack(built, tmp_path):
    project = project_of(tmp_path / "mes spécs (1)", *KINDS)
    for path in project.folder.glob("specs/*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    project.build()
    assert contents(project.out) == contents(built)
