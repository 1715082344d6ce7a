"""Calls files: recorded by a runtime, and read by build, vendor, test, bench and tune."""

import json

import numpy as np
import pytest

from shadergen.limits import LOGGED_CALLS
from shadergen.pack.call_log import CallLog
from shadergen.pack.reader import Pack
from shadergen.runtime import Runtime, ShadergenError
from shadergen.spec.calls import read_calls
from support import SPECS
from support.inprocess import invoke, report

OWN = [SPECS / f"{name}.yaml" for name in ("unary", "pad", "rms_norm", "glu")]


def run_model(gpu):
    x = np.linspace(-1, 1, 24, dtype=np.float16).reshape(1, 3, 8)
    # acos in f16, and a norm in place, are on request.
    y = gpu.run("unary", x=gpu.upload(x)[:, ::-1], op="acos")["y"]
    for _ in range(2):
        y = gpu.run("rms_norm", x=y, inPlace=True, epsilon=1e-6)["y"]
    return gpu.run("pad", x=y, pads=[0, 1, 0, 0, 0, 2], value=float("-inf"))["y"].read()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with a pack that lacks the model's variants, and the model's calls and result."""
    folder = tmp_path_factory.mktemp("calls é")
    invoke("build", OWN[1], "--set", "dtype=f32", cwd=folder)
    with Runtime(folder / "out", "vulkan", "cpu", specs=SPECS) as gpu:
        np.save(folder / "result.npy", run_model(gpu))
        with pytest.raises(ShadergenError, match="neither the pack nor the specs have an op `pud`"):
            gpu.run("pud")
        gpu.save_calls(folder / "calls.yaml")
    invoke("build", *OWN, "--calls", "calls.yaml", "-o", "small", cwd=folder)
    return folder


def test_each_distinct_call_is_saved(project):
    lines = (project / "calls.yaml").read_text().splitlines()
    assert lines[:3] == [
        "format: 1",
        "calls:",
        "  - {op: unary, axes: {dtype: f16, op: acos}, "
        "sizes: {xShape: [1, 3, 8], xStrides: [24, -8, 1], xOffset: 16}}",
    ]
    assert len(lines) == 5 and "{pads: [0, 1, 0, 0, 0, 2], value: -.inf}" in lines[4]


def test_the_small_pack_has_every_kernel_for_those_axes_and_runs_the_model(project, library):
    ops = Pack(project / "small").manifest.ops
    assert {name: len({repr(v.axes) for v in op.variants}) for name, op in ops.items()} == {
        "pad": 1,
        "rms_norm": 1,
        "unary": 1,
    }
    whole = library.op("rms_norm").variants
    tunings = [(v.kernel, v.tunables) for v in whole if v.axes == whole[0].axes]
    assert [(v.kernel, v.tunables) for v in ops["rms_norm"].variants] == tunings
    with Runtime(project / "small", "vulkan", "cpu") as gpu:
        np.testing.assert_array_equal(run_model(gpu), np.load(project / "result.npy"))


def test_vendor_takes_only_those_and_remembers_them(project, library_pack, tmp_path):
    text = "\ufeffcalls:\r\n  - {op: unary, axes: {op: relu}}\r\n  - op: glu\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    options = ["--lang", "c", "--calls", "mine.yaml"]
    counts = report("vendor", library_pack, "ops", *options, cwd=tmp_path)["ops"]
    assert counts.keys() == {"glu", "unary"} and counts["unary"] == 2
    (tmp_path / "mine.yaml").unlink()
    assert report("vendor", library_pack, "ops", cwd=tmp_path)["changed"] == []
    options[-1] = project / "calls.yaml"
    lacking = invoke("vendor", library_pack, "more", *options, cwd=tmp_path, status=1).stderr
    assert "calls.yaml:3" in lacking and "the pack has no unary with dtype=f16, op=acos" in lacking


def test_test_bench_and_tune_use_its_sizes(project):
    common = [*OWN, "--calls", "calls.yaml", "--backend", "vulkan", "--device", "cpu"]
    rows = report("bench", *common, "--quick", cwd=project)["results"]
    assert sorted(row["op"] for row in rows) == ["pad", "rms_norm", "unary"]
    invoke("tune", *common, "--op", "unary", "--quick", "-o", "tuning.yaml", cwd=project)
    assert "dims[4] == 3 and dims[5] == 8" in (project / "tuning.yaml").read_text()
    invoke(
        "build", *OWN, "--calls", "calls.yaml", "--tuning", "tuning.yaml", "-o", "t", cwd=project
    )
    assert len(Pack(project / "t").op("unary").prefer) == 1
    results = report("test", *common, "--op", "pad", cwd=project)["results"]
    assert len(results) == 2  # each of pad's kernels can run the file's call
    for mine in results:
        chosen = "--variant", mine["variant"]
        [usual] = report("test", OWN[1], *common[-4:], *chosen, cwd=project)["results"]
        assert (mine["status"], mine["calls"]) == ("passed", usual["calls"] + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("{op: unray}", "the specs have no op `unray`; did you mean `unary`"),
        ("{op: unary, axes: {type: f16}}", "unary has no axis `type`"),
        ("{op: unary, axes: {op: rellu}}", "no unary with op=rellu"),
        ("{op: unary, axes: {op: sin, dtype: i32}}", "no unary with dtype=i32, op=sin"),
        ("{op: unary, sizes: {xShape: 3}}", "`xShape` is a list of u32, which cannot be 3"),
        ("{op: rms_norm, sizes: {rows: -1}}", "`rows` is u32, which cannot be -1"),
        ("{op: pad, attributes: {pads: [1]}}", "`pads` is a list of 6 i32"),
        ("{op: pad, size: {}}", "unknown key `size`"),
    ],
)
def test_a_bad_call_is_reported_at_its_line(tmp_path, call, message):
    (tmp_path / "calls.yaml").write_text(f"calls:\n  - op: glu\n  - {call}\n")
    errors = invoke("build", *OWN, "--calls", "calls.yaml", cwd=tmp_path, status=1).stderr
    assert "calls.yaml:3" in errors and message in errors


def test_the_schema_describes_a_call(tmp_path):
    schema = json.loads(invoke("schema", "calls", cwd=tmp_path).stdout)
    assert {*schema["$defs"]["WrittenCall"]["properties"]} == {"op", "axes", "sizes", "attributes"}


def test_a_log_of_endless_sizes_stays_readable_and_keeps_every_choice_of_axes(library, tmp_path):
    log, op = CallLog(), library.op("glu")
    for n in range(1, LOGGED_CALLS + 10):
        log.add("glu", op, op.variants[0].axes, {"n": n})
    log.add("glu", op, op.variants[-1].axes, {"n": 1})
    (tmp_path / "calls.yaml").write_text(log.text())
    calls = read_calls(tmp_path / "calls.yaml")
    assert log.text().startswith("# After the first 2,000 calls")
    assert (len(calls), calls[-1].axes) == (LOGGED_CALLS + 1, op.variants[-1].axes)
