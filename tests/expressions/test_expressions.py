"""A run-time expression means the same in the spec and in the manifest."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shadergen.diagnostics import ShadergenError
from shadergen.expressions.expression import Expression
from shadergen.expressions.lowering import lower
from shadergen.expressions.tree import (
    COMPARISONS,
    LARGEST,
    Refusal,
    evaluate,
    evaluate_size,
    kind_of,
    spell,
    tree_error,
)

BUILD_TIME = {"size": 64, "one": 1, "fused": True, "plain": False, "dtype": "f16", "sizes": [2, 4]}
RUN_TIME = {"m": "m", "n": "n"}


def tree_of(source, kind=None):
    """As a consumer gets it: through JSON."""
    return json.loads(json.dumps(lower(Expression(source), BUILD_TIME, RUN_TIME, kind)))


@pytest.mark.parametrize(
    ("source", "tree"),
    [
        ("size * 2 + n", ["+", 128, "n"]),
        ("n < 2 ** 31", ["<", "n", 2**31]),
        ("n if dtype == 'f16' else m", "n"),
        ("fused and n > 1", [">", "n", 1]),
        ("plain and n > 1 // 0", False),
        ("n % one == 0", True),
        ("ceilDiv(n, one)", "n"),
        ("max(n, m, 1)", ["max", ["max", "n", "m"], 1]),
        ("n * (sizes | sum)", ["*", "n", 6]),
        ("n in sizes", ["or", ["==", "n", 2], ["==", "n", 4]]),
        ("n not in (1,)", ["not", ["==", "n", 1]]),
        ("0 < n <= m", ["and", ["<", 0, "n"], ["<=", "n", "m"]]),
        ("n or 1", ["if", ["!=", "n", 0], "n", 1]),
    ],
)
def test_build_time_values_are_folded_in(source, tree):
    assert json.dumps(tree_of(source)) == json.dumps(tree)


@pytest.mark.parametrize(
    ("source", "n", "reason"),
    [
        ("n + 1", LARGEST, r"`n \+ 1` is 9007199254740992, past ±\(2\^53-1\)"),
        ("n - 1 + 1", -LARGEST, "past"),
        ("n", -LARGEST - 1, "past"),
        ("magicNumber(n)", -1, "takes 0 to 2"),
        ("1 // n", 0, "`1 // n` divides by zero"),
        ("1 % n", 0, "divides by zero"),
        ("ceilDiv(1, n)", 0, "divides by zero"),
    ],
)
def test_refusals(source, n, reason):
    with pytest.raises(Refusal, match=reason):
        evaluate(tree_of(source), {"n": n})


def test_a_step_may_be_negative_and_a_size_may_not():
    values = [evaluate(tree_of(each), {"n": 7}) for each in ("-n // 2", "-n % 3", "ceilDiv(-n, 2)")]
    assert values == [-4, 2, -3]
    with pytest.raises(Refusal, match="`n - 8` is -1, and a size cannot be negative"):
        evaluate_size(tree_of("n - 8"), {"n": 7})


@pytest.mark.parametrize(
    ("source", "value"),
    [("n > 0 and 8 // n > 1", False), ("n == 0 or 8 // n > 1", True), ("8 // n if n else 7", 7)],
)
def test_short_circuits(source, value):
    assert evaluate(tree_of(source), {"n": 0}) == value


def test_equal_values_of_different_types_are_told_apart():
    expression = Expression("value ~ ''")
    assert [expression.value({"value": each}) for each in (1, True, 1.0)] == ["1", "true", "1.0"]


def _wider(inner):
    operators = st.sampled_from(["+", "-", "*", "//", "%", *COMPARISONS, "and", "or"])
    functions = st.sampled_from(["ceilDiv", "min", "max"])
    return st.one_of(
        st.builds("({} {} {})".format, inner, operators, inner),
        st.builds("{}({}, {})".format, functions, inner, inner),
        st.builds("({} if {} else {})".format, inner, inner, inner),
        st.builds("({} < {} <= {})".format, inner, inner, inner),
        st.builds("({} in [{}, {}])".format, inner, inner, inner),
        st.builds("(not {})".format, inner),
    )


LEAVES = st.sampled_from(["m", "n", "m", "n", "size", "one", "fused", "plain", "0", "1", "3"])
SOURCES = st.recursive(LEAVES, _wider, max_leaves=8)
SIZES = st.sampled_from([0, 1, 2, 7, 64, 2**32, LARGEST])


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(SOURCES, SIZES, SIZES)
def test_the_manifest_agrees_with_jinja(source, m, n):
    call = {"m": m, "n": n}
    try:
        tree = tree_of(source)
    except ShadergenError as error:
        assert "division by zero" in str(error) or "is not an integer from 0" in str(error)
        return
    assert tree_error(tree, kind_of(tree), set(call)) is None
    try:
        value = evaluate(tree, call)
    except Refusal as refusal:
        if "divides by zero" in refusal.reason:
            with pytest.raises(ShadergenError, match="division by zero"):
                Expression(source).value(BUILD_TIME | call)
        return
    assert value == Expression(source).value(BUILD_TIME | call)
    assert value == Expression(spell(tree)).value(call)
    assert evaluate(tree_of(source, "int"), call) == value
    assert evaluate(tree_of(source, "bool"), call) == bool(value)
