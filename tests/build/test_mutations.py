"""Damaged specs, templates and packs give a located error or a sound result, and nothing else."""

import contextlib
import json
import random
import re
import shutil

import pytest
import yaml

from shadergen import limits
from shadergen.diagnostics import ShadergenError
from shadergen.expressions.tree import Refusal
from shadergen.pack.plan import Target
from shadergen.pack.reader import Pack
from shadergen.pack.selection import select
from shadergen.validate.profiles import PROFILES
from support import ROOT
from support.inprocess import invoke
from support.mutations import diagnostics_of, mutated_data, mutated_text

EXAMPLES = ROOT / "tests" / "support" / "language"


@pytest.mark.parametrize(
    ("name", "how", "count"),
    [
        ("column_reduce.yaml", "data", 200),
        ("column_reduce.yaml", "text", 200),
        ("column_reduce/fold.jinja", "text", 30),
    ],
)
def test_mutated_inputs(tmp_path, name, how, count):
    shutil.copytree(EXAMPLES, tmp_path / "specs")
    path, rng = tmp_path / "specs" / name, random.Random(name + how)
    original, refused = path.read_text(), 0
    document = yaml.safe_load(original) if how == "data" else None
    for _ in range(count):
        text = (
            json.dumps(mutated_data(document, rng), indent=1)
            if document
            else mutated_text(original, rng)
        )
        path.write_text(text, "utf-8")
        found = diagnostics_of(tmp_path / "specs/column_reduce.yaml")
        refused += bool(found)
        for diagnostic in found:
            assert diagnostic.where and diagnostic.where.line, (diagnostic, text)
            assert diagnostic.where.path.is_relative_to(tmp_path)
    assert 0 < refused < count


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack")
    where = "dtype == 'f16' and op == 'sum' and hasBias"
    invoke("build", EXAMPLES / "column_reduce.yaml", "--where", where, cwd=folder)
    return folder / "out"


@pytest.fixture
def pack(built, tmp_path):
    return shutil.copytree(built, tmp_path / "out")


def use(folder):
    """What any consumer does with a pack."""
    pack = Pack(folder)
    target = Target("spirv", frozenset({"f16"}), PROFILES["webgpu"].limits, 1 << 30)
    for op in pack.manifest.ops.values():
        for file in op.files():
            pack.read(file)
        for size in (0, 300, 5000):
            scalars = dict.fromkeys([*op.dimensions, *op.attributes], size)
            with contextlib.suppress(Refusal):
                select(op, op.variants[0].axes, scalars, target)


def test_mutated_manifests(pack):
    path, rng = pack / "manifest.json", random.Random(0)
    document, refused, count = json.loads(path.read_bytes()), 0, 500
    document["ops"]["column_reduce"]["prefer"] = [
        {"when": [">", "rows", 1], "variant": document["ops"]["column_reduce"]["variants"][0]["id"]}
    ]
    for _ in range(count):
        path.write_text(json.dumps(mutated_data(document, rng)))
        try:
            use(pack)
        except ShadergenError as error:
            assert error.diagnostics[0].where.path.is_relative_to(pack)
            refused += 1
    assert 0 < refused < count


def test_a_truncated_manifest(pack):
    path = pack / "manifest.json"
    whole = path.read_bytes()
    for length in range(0, len(whole) - 1, 97):
        path.write_bytes(whole[:length])
        with pytest.raises(ShadergenError, match=r"manifest\.json: error: the manifest is damaged"):
            Pack(pack)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":2', '"format":3', "format 3, and this shadergen reads formats 1 to 2; upgrade"),
        ('"stem":"', '"stem":"../', "is not a plain path inside the pack"),
        ('"stem":', '"paths":{"wgsl":"/a"},"stem":', "is not a plain path inside the pack"),
        ('"stem":', '"paths":{"wgsl":"C:\\\\a"},"stem":', "is not a plain path inside the pack"),
        ('"limits":0', '"limits":99', "the table `limits` has no entry 99"),
        ('"requires":[0', '"requires":[-1', "the manifest is damaged"),
        ('"column_reduce":', '"../up":', "the manifest is damaged"),
        ('["<","rows"', '["<","depth"', "it uses the unknown name `depth`"),
        ('["<","rows"', '["**","rows"', "unknown operator"),
        ('["<","rows"', '["<",' + '["+",1,' * 99 + "1" + "]" * 99, "limit of 64"),
        ('["<","rows"', "[" * 100_000, "the manifest is damaged"),
        ('"offset":4', '"offset":400', "lies past the end of the params"),
    ],
    ids=lambda value: value[:20],
)
def test_a_manifest_that_cannot_be_trusted(pack, old, new, message):
    path = pack / "manifest.json"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(ShadergenError, match=re.escape(message)):
        Pack(pack)


def test_keys_of_a_later_release_are_ignored(pack):
    path = pack / "manifest.json"
    before = Pack(pack).manifest
    path.write_text(path.read_text().replace('"kernel":', '"later":[1],"kernel":'))
    assert Pack(pack).manifest == before


def test_a_damaged_file_of_a_pack(pack, tmp_path):
    path = min(pack.glob("spirv/*/*"))
    good = shutil.copy(path, tmp_path / "good")
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ShadergenError, match="does not match its hash"):
        use(pack)
    path.unlink()
    with pytest.raises(ShadergenError, match="this file of the pack is missing"):
        use(pack)
    path.symlink_to(good)
    with pytest.raises(ShadergenError, match="this is a link"):
        use(pack)


@pytest.mark.parametrize("limit", ["MANIFEST_BYTES", "PACK_FILE_BYTES"])
def test_a_pack_past_a_size_limit(pack, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(ShadergenError, match="size limit of 100 bytes"):
        use(pack)


def test_a_folder_that_is_no_pack_and_an_op_that_is_not_in_one(pack, tmp_path):
    with pytest.raises(ShadergenError, match="no pack here"):
        Pack(tmp_path)
    with pytest.raises(ShadergenError, match="did you mean `column_reduce`"):
        Pack(pack).op("colum_reduce")
