"""Mistakes in a spec's tensors, and in the inputs and cases that test them, are located."""

import re

import pytest

from support.projects import Project
from support.tensor_kinds import project_of


def test_an_encoded_tensor_needs_a_function_to_make_it(tmp_path):
    project = project_of(tmp_path, "widen")
    project.edit("specs/widen.yaml", ', inputs: "ops.py:halves"', "")
    assert "`x` is encoded as bf16, so no range" in project.error("test", "--backend=vulkan", "-j1")


@pytest.mark.parametrize(
    ("result", "said"),
    [
        ("[1]", "must return a dict of arrays"),
        ("{'xx': 1}", "returned `xx`, which is no input"),
        ("{'x': np.zeros(n)}", r"must return `x` as uint8 of the shape \[14\]"),
        ("1 // 0", r"ops.py:\d+: error: the function that makes inputs raised ZeroDivisionError"),
    ],
)
def test_a_wrong_inputs_function_is_located(tmp_path, result, said):
    project = project_of(tmp_path, "widen")
    project.edit("specs/ops.py", 'if type == "f16":\n        return {}', f"return {result}")
    only = ["--backend=vulkan", "-j1", "--set", "type=bf16"]
    assert re.search(said, project.error("test", *only))


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("where: type == 'fp16', call: {n: 4}", "the case `odd` is for no variant"),
        ("call: {n: 41}", "no variant takes the case `odd`: it requires n <= 40"),
        ("call: {n: 2}, data: {x: [1, 2, 3]}", "this does not fit `x`.*there are 3 values"),
        ("call: {n: 2}, expect: {y: [1, 2, 3]}", "this does not fit `y`.*there are 3 values"),
    ],
)
def test_a_case_that_would_not_run_as_written_is_an_error(tmp_path, case, said):
    project = project_of(tmp_path, "widen")
    project.edit("specs/widen.yaml", "tests: {", f"tests: {{cases: [{{name: odd, {case}}}], ")
    assert re.search(said, project.error("test", "--backend=vulkan", "-j1", "--set", "type=f16"))


TENSORS = "template: t\nencodings: {q: {values: 32, bytes: 18}}\nwrites: [y]\n"


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("outputs: {y: {dtype: q, shape: []}}", "a scalar, which has no axis to encode"),
        ("outputs: {y: {dtype: q, shape: [32], view: true}}", "encoded axis of `y` cannot take"),
        ("outputs: {y: {dtype: q, shape: [32], init: 1}}", "can only be filled with 0"),
        ("outputs: {y: {dtype: q4, shape: [32]}}", "unknown type `q4`"),
        (
            "outputs: {y: {dtype: u32, shape: [1], init: -1}}",
            "`init` is -1, which does not fit u32",
        ),
        ("outputs: {y: {dtype: f16, shape: [1], init: 70000}}", "does not fit f16"),
        ("outputs: {y: {dtype: f16, shape: [1], atomic: true}}", "only 32-bit types are atomic"),
        ("outputs: {y: {dtype: f32, shape: [1], view: {axis: 1}}}", "has no axis 1"),
        (
            "outputs: {y: {dtype: u32, shape: [4], atomic: true}}\nvectorize: {y: 4}",
            "cannot be bound as vectors of 4 atomic u32",
        ),
        (
            "outputs: {y: {dtype: u32, shape: [3]}}\nworkgroups: {indirect: y}",
            "cannot write `y`, which holds its own grid",
        ),
        (
            "inputs: {g: {dtype: u32, shape: [n]}}\noutputs: {y: {dtype: u32, shape: [3]}}\n"
            "workgroups: {indirect: g}",
            "must be a dense u32 tensor of the shape [3]",
        ),
        (
            "scratch: {g: {dtype: u32, shape: [3]}}\noutputs: {y: {dtype: u32, shape: [3]}}\n"
            "workgroups: {indirect: g}",
            "`g` is read before any pass writes it",
        ),
        (
            "inputs: {x: {dtype: u32, shape: [1], init: 0}}\n"
            "outputs: {y: {dtype: u32, shape: [1]}}",
            "`init` is for outputs and scratch",
        ),
        (
            "attributes: {yOffset: {type: u32}}\n"
            "outputs: {y: {dtype: u32, shape: [1], view: true}}",
            "`yOffset` is already an attribute",
        ),
    ],
)
def test_a_mistake_in_a_tensor_is_located(tmp_path, spec, said):
    printed = Project(tmp_path).op(TENSORS + spec).error("list")
    assert re.match(r"specs/op.yaml:[5-7]: error: ", printed)
    assert said in printed
