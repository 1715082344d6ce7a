"""ONNX's own cases of one node, in the types that a pack has."""

import collections
import runpy
import warnings

import numpy as np
import pytest
from onnx.backend.test.case.node import collect_testcases

from support import ROOT

from .graphs import backend

TYPES = set(map(np.dtype, ["f4", "f2", "i4", "i8", "?"]))


def is_counted(case):
    nodes, tensors = case.model.graph.node, [*case.data_sets[0][0], *case.data_sets[0][1]]
    is_plain = all(isinstance(x, np.ndarray | np.generic) and x.dtype in TYPES for x in tensors)
    return "_expanded" not in case.name and len(nodes) == 1 and not nodes[0].domain and is_plain


def outcome(gpu, case):
    inputs, wanted = case.data_sets[0]
    try:
        got = backend.run_model(case.model, inputs, pack=gpu)
    except backend.ModelError:
        return "refused"
    for a, b in zip(got, wanted, strict=True):
        close = {"rtol": 2e-3, "atol": 1e-3 if b.dtype == "f2" else 1e-5, "equal_nan": True}
        if (a.dtype, a.shape) != (b.dtype, b.shape) or not np.allclose(a, b, **close):
            return case.name
    return "passed"


@pytest.mark.heavy
def test_most_cases_pass_and_none_is_wrong(gpu):
    with warnings.catch_warnings(action="ignore"):
        cases = list(filter(is_counted, collect_testcases(None)))
    assert collections.Counter(outcome(gpu, case) for case in cases) == {
        "passed": 1026,
        "refused": 99,
    }


def test_the_table_of_nodes_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_onnx.py"))
    page = (ROOT / "docs" / "onnx.md").read_text("utf-8")
    assert generator["current_page"]() == page, "run: python docs/generate_onnx.py"
