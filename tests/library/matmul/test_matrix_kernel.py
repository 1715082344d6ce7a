"""matmul's kernel on cooperative matrices, at lavapipe's 8x8x8: on Vulkan, and vendored on Dawn."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from export import hosts, tools
from shadergen.harness.calls.boundaries import BoundarySearch, invocations
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.reference.contents import first_fault, initial_bytes, make_reference_data
from shadergen.harness.testing.runner import Setup, plan_tasks, run_tasks
from shadergen.pack.reader import Pack
from shadergen.spec.load import load
from shadergen.toolchain import pins
from support import SPECS
from support.inprocess import invoke, report

SMALLEST = ["--set", "matrixShape=8x8x8", "--set", "matrixTile=32x32x32"]
SMALLEST += ["--set", "multiprocessors=132"]
# The plain form has the hard inputs. The others bring each part of the epilogue.
FORMS = {
    "f16": "plain",
    "q4_0": "plain",
    "q8_0": "plain",
    "q4_k": "hasUp",
    "q5_0": "hasResidual",
    "q6_k": "hasGamma and hasBias",
    "q2_k": "plain",
    "iq4_xs": "plain",
    "mxfp4": "plain",
}


@pytest.fixture(scope="module")
def tested(tmp_path_factory, shared_cache):
    folder = tmp_path_factory.mktemp("matrices")
    forms = " or ".join(f'weights == "{name}" and {form}' for name, form in FORMS.items())
    chosen = [*SMALLEST, "--where", f'kernel == "matrices" and ({forms})']
    invoke("build", SPECS / "matmul.yaml", "-o", "pack", *chosen, cwd=folder)
    return OpUnderTest(load(SPECS / "matmul.yaml"), Pack(folder / "pack"))


@pytest.fixture(scope="module")
def tasks(tested):
    """Each variant's calls, but for those that only fold a grid, which take seconds on a CPU."""

    def is_short(variant, call):
        return invocations(BoundarySearch(variant, []).plan(call.scalars)) < 1 << 18

    variants = tested.entry.variants
    planned = plan_tasks(tested, variants, ["vulkan"])
    return {
        variant.axes["weights"]: replace(
            task, calls=[c for c in task.calls if is_short(variant, c)]
        )
        for variant, task in zip(variants, planned, strict=True)
    }


@pytest.mark.heavy
def test_the_forms_reach_every_hard_input_that_the_kernel_takes(tested, tasks):
    assert tasks.keys() == FORMS.keys()
    reached = {call.case for task in tasks.values() for call in task.calls}
    missed = [case.name for index, case in enumerate(tested.tests.cases) if index not in reached]
    assert set(missed) == {
        "ragged tiles of floats",
        "f32 activations keep their digits in many rows",
    }


@pytest.mark.heavy
def test_it_is_right_on_vulkan(tested, tasks):
    setup = Setup(tested.pack.folder, (), "cpu", 0)
    reports = [report for _, report in run_tasks(list(tasks.values()), setup, 1, 300)]
    assert [(each.status, each.message) for each in reports] == [("passed", "")] * len(FORMS)


@pytest.mark.heavy
def test_it_is_right_on_dawn_through_vendored_typescript(tested, tasks, tmp_path):
    invoke("vendor", tested.pack.folder, "ops", "--lang", "ts", cwd=tmp_path)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    tools.tsc(*hosts.TSC, *tmp_path.glob("ops/*.ts"), cwd=tmp_path)

    runs, calls = [], []
    for variant in tested.entry.variants:
        for call in tasks[variant.axes["weights"]].calls:
            plan = BoundarySearch(variant, []).plan(call.scalars)
            case = None if call.case is None else tested.tests.cases[call.case]
            data = make_reference_data(tested, plan, call.scalars, 0, case)
            for name, buffer in plan.buffers.items():
                given = initial_bytes(plan, data, name, buffer.size)
                given.tofile(tmp_path / f"{len(runs)}-{name}.bin")
            runs.append((plan, data))
            calls.append(variant.axes | call.scalars)
    (tmp_path / "calls.json").write_text(json.dumps(calls))

    script = shutil.copy(Path(__file__).with_name("matmul_on_dawn.mjs"), tmp_path)
    package = pins.TINT.folder / "node_modules/webgpu"
    printed = tools.run(tools.node(), script, package, cwd=tmp_path, **tools.lavapipe())
    assert json.loads(printed) == {"variants": [plan.variant.id for plan, _ in runs], "error": None}
    assert len(runs) >= 10 * len(FORMS)
    for index, (plan, data) in enumerate(runs):
        after = {n: np.fromfile(tmp_path / f"{index}-{n}.bin", np.uint8) for n in plan.buffers}
        assert first_fault(plan, data, after.__getitem__) is None, calls[index]


@pytest.mark.heavy
@pytest.mark.parametrize("weights", ["f16", "q4_k"])
def test_rows_of_f16_need_no_pass_before(tmp_path, weights):
    chosen = [*SMALLEST, "--set", "dtype=f16", "--set", f"weights={weights}", "--backend", "vulkan"]
    chosen += ["--where", 'kernel == "matrices" and plain and not prepass']
    (row,) = report("test", SPECS / "matmul.yaml", *chosen, cwd=tmp_path)["results"]
    assert (row["status"], row["sanitizer"]["status"]) == ("passed", "passed")


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("shape", "tile"), [("8x16x16", "64x128x64"), ("8x8x16", "64x128x64"), ("16x8x16", "64x128x32")]
)
def test_other_makers_shapes_need_no_new_code(tmp_path, shape, tile):
    chosen = [
        "--set",
        f"matrixShape={shape}",
        "--set",
        f"matrixTile={tile}",
        "--set",
        "weights=q4_0",
    ]
    chosen += ["--set", "multiprocessors=132"]
    chosen += ["--where", 'kernel == "matrices" and hasUp', "--backend", "sanitizer"]
    rows = report("test", SPECS / "matmul.yaml", *chosen, cwd=tmp_path)["results"]
    assert "passed" in {row["status"] for row in rows}
