"""Numbers that the ops' own cases cannot show: under a compiler that regroups, and on request."""

import itertools
import math

import numpy as np
import pytest

from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.testing.runner import plan_tasks
from shadergen.pack.reader import Pack
from shadergen.runtime import Runtime
from shadergen.spec.load import load
from support import ROOT, SPECS, shadergen, write
from support.library_tasks import assert_pass, covering, without_wrapped_grids
from support.regrouping import regroup_pack

ONE_KERNEL = 'dtype == "f32" and kernel == "streamed" and vector == 1 and hasMask'


def log_softmax_under_a_large_mask(pack):
    x, mask = np.zeros((1, 4), "f4"), np.full((1, 4), -1e9, "f4")
    with Runtime(pack, "vulkan") as gpu:
        return gpu.run("softmax", x=x, mask=mask, log=True)["y"]


@pytest.mark.parametrize(("guarded", "expected"), [(True, -np.log(4)), (False, 0)])
def test_log_softmax_needs_its_guard_where_a_compiler_regroups(tmp_path, guarded, expected):
    template = (ROOT / "templates" / "softmax.wgsl.jinja").read_text("utf-8")
    if not guarded:
        template = template.replace("min(value - stats.peak, Chunk(0.0))", "value - stats.peak")
    files = {name: (SPECS / name).read_text("utf-8") for name in ("softmax.yaml", "softmax.py")}
    write(tmp_path, files | {"softmax.wgsl.jinja": template})
    narrowed = ["--where", f"{ONE_KERNEL} and log"]
    shadergen("build", "softmax.yaml", "--optimize", *narrowed, cwd=tmp_path)
    assert regroup_pack(tmp_path / "out", "right") == 1
    np.testing.assert_allclose(log_softmax_under_a_large_mask(tmp_path / "out"), expected, 1e-6)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("op", "direction"),
    [
        ("softmax", "right"),
        ("layer_norm", "right"),
        ("group_norm", "left"),
        ("group_norm", "right"),
    ],
)
def test_every_hard_input_is_right_where_a_compiler_regroups(tmp_path, op, direction):
    # In a vector kernel, a scalar sum that is made into a vector hides from the regrouping.
    narrowed = ["--where", 'dtype == "f32" and vector == 1']
    shadergen("build", SPECS / f"{op}.yaml", "-o", tmp_path, "--optimize", *narrowed)
    assert regroup_pack(tmp_path, direction) > 0
    tested = OpUnderTest(load(SPECS / f"{op}.yaml"), Pack(tmp_path))
    tasks = covering(tested, plan_tasks(tested, tested.entry.variants, ["vulkan"]))
    assert_pass(tested.pack, [without_wrapped_grids(tested, task) for task in tasks])


def test_a_safe_softmax_gives_zeros_for_a_row_that_is_all_masked(tmp_path):
    narrowed = ["--set", "safe=true", "--where", ONE_KERNEL]
    shadergen("build", SPECS / "softmax.yaml", "-o", tmp_path, *narrowed)
    x = np.array([[1, 2], [3, 3], [np.nan, 0]], "f4")
    mask = np.array([[-np.inf, -np.inf], [0, 0], [0, -np.inf]], "f4")
    expected = np.array([[0, 0], [0.5, 0.5], [np.nan, np.nan]])
    with Runtime(tmp_path, "vulkan") as gpu:
        plain, log = (
            gpu.run("softmax", x=x, mask=mask, safe=True, log=log) for log in (False, True)
        )
    np.testing.assert_allclose(plain["y"], expected, 1e-6)
    np.testing.assert_allclose(np.exp(log["y"]), expected, 1e-6)


EVERY_F16 = np.arange(2**16, dtype=np.uint16).view(np.float16)
NOT_IN_NUMPY = {
    "erf": np.vectorize(math.erf),
    "gelu": np.vectorize(lambda x: max(x, -40) * math.erfc(-x / math.sqrt(2)) / 2),
}


def assert_within_a_step(y, wanted):
    assert np.array_equal(np.isnan(y), np.isnan(wanted))
    assert np.array_equal(y[np.isinf(wanted)], wanted[np.isinf(wanted)])
    fits = np.abs(wanted) < 65504
    step = np.spacing(np.abs(wanted[fits]).astype(np.float16))
    assert np.max(np.abs(y[fits] - wanted[fits]) / step) < 1
    assert np.all(np.abs(y[np.abs(wanted) > 65536]) >= 65504)


@pytest.mark.parametrize("op", ["erf", "gelu", "log", "tanh", "sin", "cos"])
def test_the_short_forms_are_within_a_step_for_every_f16(gpu, op):
    with np.errstate(all="ignore"):
        wanted = (NOT_IN_NUMPY.get(op) or getattr(np, op))(EVERY_F16.astype(float))
    assert_within_a_step(gpu.run("unary", x=EVERY_F16, op=op)["y"], wanted)


def test_pow_is_within_a_step_for_every_f16_as_either_operand(gpu):
    sizes = [0, 6e-8, 0.3, 0.5, 0.9995, 1, 1.001, 1.063, 2, 3, 7, 2047, 16000, np.inf, np.nan]
    others = np.array([*sizes, *np.negative(sizes)], np.float16)[:, None]
    for a, b in itertools.permutations(np.broadcast_arrays(EVERY_F16, others)):
        y = gpu.run("binary", a=a.copy(), b=b.copy(), op="pow")["y"]
        with np.errstate(all="ignore"):
            # A product quiets the signalling NaNs, which C's pow treats apart.
            wanted = np.power(a.astype(float) * 1, b.astype(float) * 1)
            is_exact = wanted.astype(np.float16) == wanted
        assert_within_a_step(y, wanted)
        assert np.array_equal(y[is_exact], wanted[is_exact])
