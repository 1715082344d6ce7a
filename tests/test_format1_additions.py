"""Files with the keys that format 1 gained after its first release open whole, and still work.

Entries may be added here, and never changed or removed.
"""

import json
import shutil

import msgspec
import numpy as np
import pytest

from inprocess import invoke, report
from shadergen.pack.reader import Pack
from shadergen.runtime import Runtime
from support import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "format1_additions"
PACK = FIXTURES / "pack"


def test_the_reader_keeps_every_key_of_the_pack():
    stored, pack = json.loads((PACK / "manifest.json").read_bytes()), Pack(str(PACK))
    assert pack.unread == {}
    read = json.loads(msgspec.json.encode(pack.manifest))
    assert read["ops"] == stored["ops"] | stored["extendedOps"]
    assert read["profileLimits"] == stored["profileLimits"]
    extensions = {
        name for op in pack.manifest.ops.values() for v in op.variants for name in v.extensions
    }
    assert extensions == {"encodings", "formulas", "indirect", "views", "wgslTint"}


@pytest.mark.parametrize("backend", ["webgpu", "vulkan"])
def test_the_pack_runs(backend):
    w, bias = np.arange(8, dtype=np.uint8).reshape(2, 4), np.array([10, 20], np.float16)
    words = {"ids": [1, 1, 0], "weights": [5, 100], "grid": [2, 1, 1]}
    with Runtime(PACK, backend) as gpu:
        wide = gpu.empty((2, 6))
        gpu.run("widen", w=w, bias=bias, y=wide[:, 1:5])
        assert wide.read().tolist() == [[0, 10, 10.5, 11, 11.5, 0], [0, 22, 22.5, 23, 23.5, 0]]
        inputs = {name: np.array(values, np.uint32) for name, values in words.items()}
        assert gpu.run("histogram", **inputs)["counts"].tolist() == [7, 207]


def test_the_pack_checks(tmp_path):
    answer = report("check", PACK, cwd=tmp_path)
    assert (answer["checked"], answer["diagnostics"]) == (23, [])


def test_the_specs_profile_and_tuning_file_give_the_same_contract(tmp_path):
    out = shutil.copytree(PACK, tmp_path / "pack")
    files = ["--profile", "profile.yaml", "--tuning", "tuning.yaml"]
    invoke("build", "-o", out, *files, "--deny", "all", cwd=FIXTURES)
    changes = report("diff", PACK, out, "--fail-on", "contract", cwd=tmp_path)["changes"]
    assert all(change["kind"] == "body" for change in changes)
    old, new = Pack(PACK).manifest, Pack(out).manifest
    assert new.profile_limits == old.profile_limits
    assert new.ops["widen"].prefer == old.ops["widen"].prefer != []


def test_the_lock_file_s_options_stand(tmp_path):
    folder = shutil.copytree(FIXTURES / "vendored", tmp_path / "ops")
    assert report("vendor", PACK, folder, cwd=tmp_path)["ops"] == {"histogram": 1, "widen": 3}
    old, new = (
        json.loads((each / "shadergen.lock").read_bytes())
        for each in (FIXTURES / "vendored", folder)
    )
    assert old["options"].items() <= new["options"].items()
    assert {name for name in old["files"] if name.endswith(".h")} <= new["files"].keys()


def test_the_settings_and_the_baseline_hide_what_they_did():
    answer = report("check", ".", "--deny", "all", cwd=FIXTURES / "checked")
    assert (answer["checked"], answer["diagnostics"]) == (6, [])
    assert answer["excluded"] == ["third_party/broken.comp"]
    assert answer["baseline"] == {"file": "baseline.json", "known": 2, "gone": 0}
