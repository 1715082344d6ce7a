"""The manifest as its file holds it."""

import json
import re

import pytest

from shadergen import limits
from shadergen.diagnostics import ShadergenError
from shadergen.pack.reader import Pack
from support import ROOT
from support.manifests import expanded, write_manifest

# Its pack has dialects, other stages than compute, and files that variants share.
AWKWARD = ROOT / "tests" / "stored" / "66f5fae" / "pack"


def documented_reader():
    """The reader that docs/pack.md prints, which uses nothing of shadergen."""
    page = (ROOT / "docs" / "pack.md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names["variants_of"]


def test_the_documented_reader_gives_what_shadergens_does(library_pack, tmp_path):
    write_manifest(tmp_path, Pack(AWKWARD).manifest)
    variants_of = documented_reader()
    for folder in (library_pack, tmp_path):
        stored = json.loads((folder / "manifest.json").read_bytes())
        for name, op in expanded(folder)["ops"].items():
            assert variants_of(name, stored["ops"][name]) == op["variants"]


def test_writing_a_manifest_loses_nothing(tmp_path):
    write_manifest(tmp_path, Pack(AWKWARD).manifest)
    assert Pack(tmp_path).manifest == Pack(AWKWARD).manifest


def test_the_librarys_manifest_is_small_and_repeats_no_entry(library_pack):
    data = (library_pack / "manifest.json").read_bytes()
    ops = json.loads(data)["ops"].values()
    variants = sum(len(op["variants"]) for op in ops)
    assert variants <= 2500 and len(data) <= 2_000_000
    assert len(data) <= 950 * variants
    for op in ops:
        for table in op["tables"].values():
            assert len(set(map(json.dumps, table))) == len(table)


def test_a_small_manifest_that_stands_for_a_vast_one_is_refused(scale_pack, tmp_path, monkeypatch):
    stored = json.loads((scale_pack / "manifest.json").read_bytes())
    op = stored["ops"]["scale"]
    op["tables"]["requires"] = [{"test": True, "message": "long" * 1000}]
    op["variants"][0]["requires"] = [0] * 1000
    (tmp_path / "manifest.json").write_text(json.dumps(stored))
    monkeypatch.setattr(limits, "MANIFEST_BYTES", 1 << 20)
    with pytest.raises(ShadergenError, match="with its tables expanded, it is over the size limit"):
        Pack(tmp_path)
