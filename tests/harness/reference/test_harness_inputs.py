"""Random inputs and users' functions, at the edges of what a spec can ask for."""

from pathlib import Path

import numpy as np
import pytest

from shadergen.diagnostics import Location, ShadergenError, Text
from shadergen.harness.reference.inputs import _random
from shadergen.harness.user_functions import load_function
from shadergen.pack.plan import Buffer
from shadergen.spec.schema import Uniform

HERE = Location(Path("op.yaml"), 7)


def drawn(dtype, **fields):
    wanted = Uniform(**{name: Text(str(value), HERE) for name, value in fields.items()})
    return _random(np.random.default_rng(0), Buffer(dtype, (500,), 0), wanted, {})


@pytest.mark.parametrize(("dtype", "bits"), [("i32", 31), ("i64", 63)])
def test_a_step_holds_across_the_whole_range_of_a_type(dtype, bits):
    low = -(2**bits)
    numbers = drawn(dtype, low=low, high=2**bits - 1, step=3).tolist()
    assert {(each - low) % 3 for each in numbers} == {0}
    assert min(numbers) < 0 < max(numbers)


@pytest.mark.parametrize("dtype", ["f32", "u32"])
def test_a_range_must_be_finite(dtype):
    with pytest.raises(ShadergenError, match=r"op.yaml:7: .* is not a finite number"):
        drawn(dtype, low=0, high="1e308 * 10")


def test_a_reference_whose_parameters_are_unknown_is_blamed(tmp_path):
    (tmp_path / "op.py").write_text("reference = max")
    function = load_function(Text("op.py:reference", HERE), "reference", "the reference", tmp_path)
    with pytest.raises(ShadergenError, match=r"op.py: error: the reference raised ValueError"):
        function({"x": 1})
