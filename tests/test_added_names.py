"""The public names that came after the first release. Entries may be added, and never changed.

test_vendor_names.py has the names in vendored code. test_format1_additions.py has files' keys.
"""

import inspect
import re
import typing

import jinja2
import numpy as np
import pytest
import yaml
from jinja2 import nodes

from inprocess import flags_of, report
from shadergen import runtime
from shadergen.features import FEATURES, matrix_feature, subgroup_size_feature
from shadergen.sanitizer import findings
from shadergen.spec.load import load
from shadergen.toolchain.locate import VARIABLES
from support import ROOT, SPECS, TEMPLATES

FIXTURES = ROOT / "tests" / "fixtures" / "format1_additions"
NAMES = yaml.safe_load((FIXTURES / "names.yaml").read_text())

WARNINGS = """divergent-barrier component-store private-memory binding-clash compiler binding-limit
    left-out suspect-value license unchecked unused-setting"""
# The flags and arguments of each command, with the values that they gained.
FLAGS = {
    "build": {
        "--target-env": "vulkan1.0 vulkan1.1 vulkan1.2 vulkan1.3 vulkan1.4",
        "--profile": "none",
        "--allow": WARNINGS,
        "--deny": WARNINGS,
    },
    "render": {
        "--dialect": "naga tint",
        "--variant": "",
        "--glsl-params": "push uniform",
        "--group": "",
        "--read-write": "",
    },
    "check": {
        "--baseline": "",
        "--write-baseline": "",
        "--watch": "",
        "--preprocessor": "c wesl none",
        "--profile": "none",
        "--allow": WARNINGS,
        "--deny": WARNINGS,
    },
    "test": {"--no-sanitize": "", "--backend": "sanitizer", "--profile": "none"},
    "bench": {"--data": "", "--profile": "none"},
    "tune": {"--data": "", "--profile": "none"},
    "vendor": {"--compress": "", "--no-compress": ""},
    "schema": {"kind": "settings profile"},
}


@pytest.mark.parametrize("name", FLAGS)
def test_flags(name):
    flags = flags_of(name)
    for flag, values in FLAGS[name].items():
        assert set(values.split()) <= set(getattr(flags[flag].type, "choices", ())), flag


def test_features_findings_and_variables():
    assert set(NAMES["features"].split()) <= FEATURES.keys()
    assert subgroup_size_feature(32) == "subgroupSize32"
    mixed = matrix_feature(16, 8, 32, "i8", "u8", "i32", "i32", saturating=True, scope="Workgroup")
    assert mixed == "matrix16x8x32_i8_u8_i32_i32_saturating_workgroup"
    found = "race out-of-bounds uninitialized divergent-barrier undefined endless-loop"
    assert set(found.split()) <= set(typing.get_args(findings.FindingKind))
    assert VARIABLES["wesl"] == "SHADERGEN_WESL"


def test_the_python_api():
    def parameters(function):
        return " ".join(inspect.signature(function).parameters)

    assert {"Tensor", "Program", "StepTime"} <= set(runtime.__all__)
    assert issubclass(runtime.OutOfMemoryError, runtime.DeviceError)
    assert issubclass(runtime.DeviceError, runtime.ShadergenError)
    assert parameters(runtime.Runtime).startswith("pack backend device validate")
    assert parameters(runtime.StepTime).startswith("op variant seconds")
    with runtime.Runtime(FIXTURES / "pack", "vulkan") as gpu:
        assert gpu.device_name and "f16" in gpu.features and gpu.binding_bytes > 0
        tensor = gpu.empty(shape=(2, 3), dtype="u32")
        tensor.write(array=np.arange(6, dtype=np.uint32).reshape(2, 3))
        gpu.wait()
        assert (tensor.shape, tensor.dtype) == ((2, 3), "u32")
        assert tensor.reshape(-1)[4:].read().tolist() == [4, 5]
        assert isinstance(gpu.upload(array=np.ones(1, np.float32)), runtime.Tensor)
        assert isinstance(gpu.program(), runtime.Program)
    assert {"add", "run", "profile"} <= set(dir(runtime.Program))


@pytest.mark.parametrize("name", NAMES["ops"])
def test_how_an_op_is_called(name):
    spec, pinned = load(SPECS / f"{name}.yaml").spec, NAMES["ops"][name]
    for axis, values in pinned["axes"].items():
        assert spec.axes[axis][0] == values[0]
        assert set(values) <= set(spec.axes[axis])
    for attribute, default in pinned.get("attributes", {}).items():
        assert spec.attributes[attribute].default == default
    for group in ("inputs", "outputs"):
        for tensor, rank in pinned.get(group, {}).items():
            assert len(getattr(spec, group)[tensor].shape) == rank


def parsed(pattern):
    """The templates that a name stands for, where `*` is each language."""
    names = {pattern.replace("*", language) for language in ("wgsl", "glsl")}
    return [jinja2.Environment().parse((TEMPLATES / name).read_text()) for name in names]


@pytest.mark.parametrize("pattern", NAMES["macros"])
def test_a_macro_gains_only_parameters_that_have_defaults(pattern):
    for template in parsed(pattern):
        macros = {macro.name: macro for macro in template.find_all(nodes.Macro)}
        for signature in NAMES["macros"][pattern]:
            name, *parameters = re.findall(r"\w+", signature)
            now = [each.name for each in macros[name].args]
            assert now[: len(parameters)] == parameters, signature
            assert len(now) - len(macros[name].defaults) <= len(parameters), signature


def test_blocks_and_encodings():
    for skeleton in parsed("row/skeleton.*.jinja"):
        blocks = {block.name for block in skeleton.find_all(nodes.Block)}
        assert set(NAMES["blocks"].split()) <= blocks
    encodings = yaml.safe_load((TEMPLATES / "lib/encodings.yaml").read_text())["encodings"]
    for name, sizes in NAMES["encodings"].items():
        assert [encodings[name]["values"], encodings[name]["bytes"]] == sizes


def keys_of(value, prefix=""):
    """Every key of a JSON value, after those of the objects that hold it: `a.b`."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix)}
    if not isinstance(value, dict):
        return set()
    return {k for key in value for k in (prefix + key, *keys_of(value[key], f"{prefix}{key}."))}


WIDEN = "../specs/widen.yaml --pack ../pack --backend vulkan --set strided=false"
REPORTS = {
    "check . --baseline baseline.json --deny signed-modulo": """
        ok checked validated failed packs specs includeOnly excluded notChecked.file
        notChecked.reason remarks.remark remarks.files settings baseline.file baseline.known
        baseline.gone tools skipped diagnostics.severity diagnostics.message diagnostics.file
        diagnostics.line diagnostics.notes diagnostics.name diagnostics.shaders""",
    f"test {WIDEN} --variant widen-workgroupSize16 -j 1": """
        devices.vulkan results.op results.variant results.backend results.language results.status
        results.calls results.message results.sanitizer.status results.sanitizer.calls
        results.sanitizer.message results.sanitizer.finding""",
    f"bench {WIDEN} --quick": """
        devices.vulkan.name devices.vulkan.driver devices.vulkan.copyGBps
        devices.vulkan.emptyMicroseconds results.op results.case results.axes results.call
        results.backend results.variant results.bytes results.microseconds results.GBps
        results.shareOfCopy results.correct results.flops results.TFLOPps results.copies""",
    f"tune {WIDEN} --quick -o TEMPORARY/tuning.yaml": """
        device winners.op winners.axes winners.when winners.kernel winners.tunables
        winners.microseconds winners.tried winners.TFLOPps""",
    "explain widen --pack ../pack --backend vulkan --input w=bytes4[2,4] --input bias=f16[2] "
    "--set strided=true": """
        device variant reason passes.name passes.grid passes.workgroupSize passedOver
        buffers.w.dtype buffers.w.shape buffers.w.bytes buffers.w.encoding buffers.y.view.axis
        buffers.y.view.offset buffers.y.view.stride""",
    "explain histogram --pack ../pack --backend vulkan --input ids=u32[2] --input weights=u32[2] "
    "--input grid=u32[3]": "passes.indirect",
    "toolchain status": "folder tools.wesl.name tools.wesl.version tools.wesl.path",
}


@pytest.mark.parametrize("command", REPORTS, ids=lambda command: command.split(" -")[0])
def test_the_keys_of_a_json_report(tmp_path, command):
    words = [word.replace("TEMPORARY", str(tmp_path)) for word in command.split()]
    answer = report(*words, cwd=FIXTURES / "checked", status=None)
    assert set(REPORTS[command].split()) - keys_of(answer) == set()
