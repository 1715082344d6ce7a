"""How vendored code names an axis's values."""

import re

import pytest

from export.project import built
from shadergen.export import names
from support.inprocess import invoke


@pytest.mark.parametrize(
    ("language", "file", "enum", "ends"),
    [
        ("c", "shadergen_scale.h", "scale_mode_value", ["_MODE_PLAIN", "_MODE_ADD_ONE"]),
        ("rust", "scale.rs", "Mode", ["Plain", "AddOne"]),
    ],
)
def test_values_that_differ_only_in_case_or_punctuation(tmp_path, language, file, enum, ends):
    pack = built(
        tmp_path, replace={"[plain, add_one]": "[plain, add-one, ADD_ONE, addOne, add_one]"}
    )
    invoke("vendor", pack, "ops", "--lang", language, cwd=tmp_path)
    text = (tmp_path / "ops" / file).read_text()
    members = re.findall(r"\w+", re.search(rf"enum \w*{enum} \{{(.*?)\}}", text, re.DOTALL)[1])
    assert members[0].endswith(ends[0]) and members[-1].endswith(ends[1])
    assert len(set(members)) == 5


@pytest.mark.parametrize(
    ("value", "in_c", "in_rust"),
    [
        ("gelu_tanh", "GELU_TANH", "GeluTanh"),
        ("top_2", "TOP_2", "Top_2"),
        ("NCHW", "NCHW_", "NCHW_"),
        ("a-b", "V_a_b_xbd7fe874", "V_a_b_xbd7fe874"),
        (3, "V_3_x4e074085", "V_3_x4e074085"),
    ],
)
def test_how_a_value_is_named(value, in_c, in_rust):
    assert (names.member(value, str.upper), names.member(value, names.pascal)) == (in_c, in_rust)
