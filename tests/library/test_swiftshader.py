"""A sample of the library on a second driver, Chromium's SwiftShader. It has no f16."""

from pathlib import Path

import pytest

from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.testing.runner import plan_tasks
from shadergen.languages import Language
from shadergen.spec.load import load
from support import SPECS
from support.library_tasks import assert_pass, without_wrapped_grids

DRIVER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
# What SwiftShader does differently lies in arithmetic, so each function gets a variant.
FUNCTIONS = ("op", "activation", "log")


def runs_there(variant):
    lacking = {"f16", "cooperativeMatrix"} & set(variant.features_for(Language.SPIRV))
    return not lacking and variant.limits.invocations <= 256


@pytest.mark.heavy
def test_a_variant_of_each_op_and_function_is_right(library, monkeypatch):
    assert DRIVER.is_file(), "there is no Debian Chromium; run tests/install-heavy.sh"
    monkeypatch.setenv("VK_DRIVER_FILES", str(DRIVER))
    tasks = []
    for spec in sorted(SPECS.glob("*.yaml")):
        tested = OpUnderTest(load(spec), library)
        variants = filter(runs_there, tested.entry.variants)
        sample = {tuple(map(variant.axes.get, FUNCTIONS)): variant for variant in variants}
        planned = plan_tasks(tested, list(sample.values()), ["vulkan"])
        assert planned, spec
        tasks += [without_wrapped_grids(tested, task) for task in planned]
    assert_pass(library, tasks, "SwiftShader")
