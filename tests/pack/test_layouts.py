"""The planner's layouts, against NumPy's own broadcasting and addressing."""

import random

import numpy as np
import pytest

from export.layouts import random_layouts
from shadergen.expressions.tree import Refusal, magic_number
from shadergen.pack.plan import call_values


def addresses(shape, strides, offset):
    return offset + sum(i * s for i, s in zip(np.indices(shape), strides, strict=True))


def test_merged_axes_reach_the_same_elements_and_stay_inside_the_buffer(library):
    op, chance, planned = library.op("binary"), random.Random(0), 0
    for _ in range(1500):
        call = random_layouts(chance, op, op.variants[0])
        try:
            values, placements = call_values(op.variants[0], call)
        except Refusal:
            continue
        if not 0 < values["dims"] < 5000:
            continue
        planned += 1
        shape = np.broadcast_shapes(*(call[f"{name}Shape"] for name in "aby"))
        sizes = [values[f"dims[{axis}]"] for axis in range(6)]
        assert sizes[: 6 - values["dimsRank"]] == [1] * (6 - values["dimsRank"])
        for name, place in placements.items():
            given = call[f"{name}Strides"] or np.empty(place.shape, "u1").strides
            wanted = np.broadcast_to(addresses(place.shape, given, call[f"{name}Offset"]), shape)
            strides = [values[f"{name}Strides[{axis}]"] for axis in range(6)]
            reached = addresses(sizes, strides, values[f"{name}Offset"]).ravel()
            np.testing.assert_array_equal(reached, wanted.ravel())
            assert reached.min() >= 0 and reached.max() == place.extent - 1
            assert name != "y" or len(set(reached)) == len(reached)
            chunks = reached.reshape(-1, values["dimsVector"])
            if strides[-1]:
                assert not (chunks[:, 0] % values["dimsVector"]).any()
                assert (np.diff(chunks) == 1).all()
    assert planned > 500


def test_a_dense_call_has_one_axis(library):
    call = {"aShape": (2, 1, 3, 4), "bShape": (2, 1, 3, 4)}
    values = call_values(library.op("binary").variants[0], call)[0]
    assert (values["dimsRank"], values["dims[5]"], values["dimsVector"]) == (1, 24, 8)


@pytest.mark.parametrize("divisor", [1, 2, 3, 7, 641, 2**16, 2**16 + 1, 2**31 - 1, 2**31])
def test_a_magic_number_divides_exactly(divisor):
    magic, shift = magic_number(divisor), 31 + (divisor - 1).bit_length()
    top = 2**31 // divisor * divisor
    numbers = [n for n in (0, divisor - 1, divisor, top - 1, top, 2**31 - 1) if n < 2**31]
    assert magic < 2**32
    assert [n * magic >> shift for n in numbers] == [n // divisor for n in numbers]
