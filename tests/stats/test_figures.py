"""Reading the statistics of a driver that no shim stands in for."""

import pytest

from shadergen.stats.figures import Figures, figures_of


@pytest.mark.parametrize(("size", "spills"), [(0, {}), (96, {"Local Memory Size": 96})])
def test_nvidias_stray_upper_bits_are_no_spill(size, spills):
    said = {"Register Count": 158, "Stack Size": 0, "Local Memory Size": 2**36 + size}
    assert figures_of(said) == Figures(158, spills, 12, "warps an SM")


def test_unknown_names_give_no_figures():
    assert figures_of({"Registers": 3}) is None
