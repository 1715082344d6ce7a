"""What the first release promised: its files open, and its commands and names stand.

Entries may be added here, and never changed or removed. test_vendor.py has the lock file.
What came later is in test_format1_additions.py and test_added_names.py.
"""

import inspect
import json
import shutil

import numpy as np
import pytest

from inprocess import flags_of
from shadergen import runtime
from shadergen.diagnostics import ShadergenError
from shadergen.pack.reader import Pack
from support import ROOT, shadergen

FIXTURES = ROOT / "tests" / "fixtures" / "format1"

COMMANDS = {
    "init": "folder --op",
    "build": (
        "specs -o --out -j --jobs -I --set --where --all --profile --tuning --glsl-params "
        "--group --read-write --compiler --optimize --skip --allow --deny --check --watch "
        "--depfile --format "
    ),
    "list": "specs -I --set --where --all --format",
    "render": "spec --lang --set --kernel --pass -I",
    "check": (
        "paths -I -D --target-env --profile -j --jobs --compiler --skip --allow --deny --format "
    ),
    "test": (
        "specs --op --backend --set --where --all --variant --shard --seed --timeout "
        "--junit --device --pack -I --profile --skip -j --jobs --format "
    ),
    "run": "--output op --pack --input --set --backend --device --format",
    "explain": "op --pack --input --set --backend --device --format",
    "bench": (
        "specs --op --call --set --backend --quick --tuning --device --pack -I --profile "
        "--skip --format "
    ),
    "tune": (
        "specs --op --call --set -o --out --backend --quick --device --pack -I --profile "
        "--skip --format "
    ),
    "vendor": "paths --lang --op --where --shaders --prefix --force --check --format",
    "diff": "old new --fail-on --format",
    "schema": "kind",
    "toolchain install": "--no-driver --require-naga-cli",
    "toolchain status": "--format",
}
CHOICES = {
    "build": {
        "--profile": "webgpu mobile desktop",
        "--glsl-params": "push uniform",
        "--compiler": "glslc glslangValidator",
        "--skip": "naga tint spirv-val",
        "--allow": "writeonly-read signed-modulo idle-axis unreflected all",
        "--deny": "writeonly-read signed-modulo idle-axis unreflected all",
        "--format": "text json github",
    },
    "list": {"--format": "text json"},
    "render": {"--lang": "wgsl glsl"},
    "check": {
        "--target-env": "vulkan1.0 vulkan1.1 vulkan1.2 vulkan1.3 vulkan1.4",
        "--profile": "webgpu mobile desktop",
        "--compiler": "glslc glslangValidator",
        "--skip": "naga tint spirv-val",
        "--allow": "writeonly-read signed-modulo idle-axis unreflected all",
        "--deny": "writeonly-read signed-modulo idle-axis unreflected all",
        "--format": "text json github",
    },
    "test": {
        "--backend": "webgpu vulkan",
        "--profile": "webgpu mobile desktop",
        "--skip": "naga tint spirv-val",
        "--format": "text json",
    },
    "run": {"--backend": "webgpu vulkan", "--format": "text json"},
    "explain": {"--backend": "webgpu vulkan", "--format": "text json"},
    "bench": {
        "--backend": "webgpu vulkan",
        "--profile": "webgpu mobile desktop",
        "--skip": "naga tint spirv-val",
        "--format": "text json",
    },
    "tune": {
        "--backend": "webgpu vulkan",
        "--profile": "webgpu mobile desktop",
        "--skip": "naga tint spirv-val",
        "--format": "text json",
    },
    "vendor": {
        "--lang": "c ts rust",
        "--shaders": "spirv wgsl wgsl-naga",
        "--format": "text json github",
    },
    "diff": {"--fail-on": "contract any never", "--format": "text json"},
    "schema": {"kind": "spec manifest"},
    "toolchain status": {"--format": "text json"},
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_flags_stand(name):
    flags = flags_of(name)
    assert set(COMMANDS[name].split()) <= flags.keys()
    for flag, values in CHOICES.get(name, {}).items():
        assert set(values.split()) <= set(flags[flag].type.choices)


def test_the_python_names_stand():
    assert {"Runtime", "ShadergenError"} <= set(runtime.__all__)
    parameters = inspect.signature(runtime.Runtime).parameters
    assert list(parameters)[:3] == ["pack", "backend", "device"]
    assert (parameters["backend"].default, parameters["device"].default) == ("webgpu", None)
    assert {"run", "close", "__enter__", "__exit__"} <= set(dir(runtime.Runtime))


def test_the_pack_reader_stands(tmp_path):
    pack = Pack(FIXTURES / "pack")
    assert (list(pack.manifest.ops), pack.unread) == (["column_sum"], {})
    variant = pack.op("column_sum").variants[0]
    assert (variant.kernel, variant.axes["dtype"]) == ("two_pass", "f32")
    assert pack.read(variant.passes[0].files.spirv).startswith(b"\x03\x02\x23\x07")
    with pytest.raises(ShadergenError):
        Pack(tmp_path)


def test_the_exit_statuses_stand(tmp_path):
    shadergen("list", FIXTURES / "specs", status=0)
    shadergen("list", tmp_path / "absent", status=1)
    assert "did you mean `check`" in shadergen("chek", status=2).stderr


@pytest.mark.parametrize("backend", ["webgpu", "vulkan"])
def test_the_pack_runs(backend):
    x = np.array([[1, 2, 3], [10, 20, 30]], np.float32)
    with runtime.Runtime(FIXTURES / "pack", backend=backend) as gpu:
        assert gpu.run("column_sum", x=x, scale=2)["y"].tolist() == [22, 44, 66]
        halves = {"x": x.astype(np.float16), "bias": np.ones(3, np.float16)}
        assert gpu.run("column_sum", **halves)["y"].tolist() == [12, 23, 34]


def test_the_pack_checks_and_vendors(tmp_path):
    shadergen("check", FIXTURES / "pack")
    shadergen("vendor", FIXTURES / "pack", tmp_path, "--lang", "c")
    shadergen("vendor", "--check", tmp_path)


def test_the_spec_and_tuning_file_give_the_same_contract(tmp_path):
    pack = shutil.copytree(FIXTURES / "pack", tmp_path / "pack")
    shadergen("build", FIXTURES / "specs", "-o", pack, "--tuning", FIXTURES / "tuning.yaml")
    shadergen("diff", FIXTURES / "pack", pack, "--fail-on", "contract")
    old, new = (json.loads((p / "manifest.json").read_text()) for p in (FIXTURES / "pack", pack))
    assert new["ops"]["column_sum"]["prefer"] == old["ops"]["column_sum"]["prefer"] != []


def test_the_specs_tests_and_benchmarks_run():
    only = ["--variant", "column_sum-two_pass-f32-workgroupSize64"]
    given = [FIXTURES / "specs", "--pack", FIXTURES / "pack", "--backend", "vulkan"]
    assert "1 passed, 0 failed" in shadergen("test", *given, *only).stdout
    assert "wide" in shadergen("bench", *given, "--quick").stdout
