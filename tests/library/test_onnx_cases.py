"""ONNX's own node cases, through `Runtime`. Axes are moved on the host to meet each contract."""

import math
from collections import Counter

import numpy as np
import onnx
import pytest

from shadergen.runtime import Runtime, ShadergenError
from support.onnx_oracle import node_cases

LEFT_OUT = {
    "test_logsoftmax_small_log_probability_float64_axis_-1": "float64",
    "test_logsoftmax_small_log_probability_float64_axis_0": "float64",
    "test_logsoftmax_small_log_probability_float64_axis_1": "float64",
    "test_logsoftmax_tied_maxima": "float64",
    "test_reduce_log_sum_exp_default_axes_keepdims_example": "float64",
    "test_reduce_log_sum_exp_default_axes_keepdims_random": "float64",
    "test_reduce_log_sum_exp_do_not_keepdims_example": "float64",
    "test_reduce_log_sum_exp_do_not_keepdims_random": "float64",
    "test_reduce_log_sum_exp_keepdims_example": "float64",
    "test_reduce_log_sum_exp_keepdims_random": "float64",
    "test_reduce_log_sum_exp_negative_axes_keepdims_example": "float64",
    "test_reduce_log_sum_exp_negative_axes_keepdims_random": "float64",
    "test_reduce_max_bool_inputs": "bool",
    "test_reduce_max_empty_set_bool": "bool",
    "test_reduce_min_bool_inputs": "bool",
}
COUNTS = {
    "Reduce": 92,
    "LayerNormalization": 19,
    "RMSNormalization": 19,
    "GroupNormalization": 2,
    "Softmax": 7,
    "LogSoftmax": 20,
    "RotaryEmbedding": 8,
}


def reduce(gpu, kind, x, axes=(), keepdims=1, noop_with_empty_axes=0):
    axes = sorted(int(axis) % x.ndim for axis in axes)
    if not axes and not noop_with_empty_axes:
        axes = list(range(x.ndim))
    first = axes[0] if axes else 0
    moved = np.moveaxis(x, axes, range(first, first + len(axes)))
    cuts = np.split(moved.shape, [first, first + len(axes)])
    cube = moved.reshape([int(cut.prod()) for cut in cuts])
    y = gpu.run("reduce", x=cube, op=kind.removeprefix("Reduce").lower())["y"]
    return y.reshape(
        [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    )


def row_norm(gpu, kind, x, gamma, beta=None, axis=-1, epsilon=1e-5):
    def flat(weights):
        return None if weights is None else np.broadcast_to(weights, x.shape[axis:]).ravel()

    op = "layer_norm" if kind == "LayerNormalization" else "rms_norm"
    rows = x.reshape(-1, math.prod(x.shape[axis:]))
    y = gpu.run(op, x=rows, gamma=flat(gamma), beta=flat(beta), epsilon=epsilon)["y"]
    return y.reshape(x.shape)


def group_norm(gpu, _, x, gamma, beta, num_groups, epsilon=1e-5):
    cube = x.reshape(*x.shape[:2], -1)
    y = gpu.run("group_norm", x=cube, gamma=gamma, beta=beta, groups=num_groups, epsilon=epsilon)
    return y["y"].reshape(x.shape)


def softmax(gpu, kind, x, axis=-1):
    moved = np.moveaxis(x, axis, -1)
    y = gpu.run("softmax", x=moved.reshape(-1, x.shape[axis]), log=kind == "LogSoftmax")["y"]
    return np.moveaxis(y.reshape(moved.shape), -1, axis)


def rotary(gpu, _, x, cos, sin, ids=None, interleaved=0, num_heads=0, rotary_embedding_dim=0):
    heads = x.swapaxes(1, 2) if x.ndim == 4 else x.reshape(*x.shape[:2], num_heads, -1)
    pairs = (rotary_embedding_dim or heads.shape[-1]) // 2
    if ids is None:
        # The tables then hold one row for each token.
        ids = np.arange(math.prod(cos.shape[:2])).reshape(cos.shape[:2])
    y = gpu.run(
        "rotary_embedding",
        x=heads,
        cos=cos.reshape(-1, pairs),
        sin=sin.reshape(-1, pairs),
        position_ids=ids.astype(np.int32),
        interleaved=bool(interleaved),
    )["y"]
    return y.swapaxes(1, 2) if x.ndim == 4 else y.reshape(x.shape)


MAPPINGS = {
    "Reduce": reduce,
    "LayerNormalization": row_norm,
    "RMSNormalization": row_norm,
    "GroupNormalization": group_norm,
    "Softmax": softmax,
    "LogSoftmax": softmax,
    "RotaryEmbedding": rotary,
}


def family(case):
    kind = case.model.graph.node[0].op_type
    return "Reduce" if kind.startswith("Reduce") else kind


def run_case(gpu, case):
    (node,) = case.model.graph.node
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    for inputs, (want, *_) in case.data_sets:
        got = MAPPINGS[family(case)](gpu, node.op_type, *inputs, **attributes)
        np.testing.assert_allclose(got, want, case.rtol, case.atol, strict=True)


@pytest.mark.heavy
def test_every_case_passes_on_both_back_ends_but_for_types_that_the_ops_lack(library_pack):
    cases = node_cases(*(kind.replace("Reduce", "Reduce*") for kind in MAPPINGS))
    assert Counter(map(family, cases)) == COUNTS
    for backend in ("webgpu", "vulkan"):
        refused, wrong = {}, []
        with Runtime(library_pack, backend) as gpu:
            for case in cases:
                try:
                    run_case(gpu, case)
                except ShadergenError as error:
                    assert "wrong types" in str(error), case.name
                    refused[case.name] = case.data_sets[0][0][0].dtype.name
                except AssertionError as error:
                    wrong.append(f"{case.name} on {backend}: {error}")
        assert not wrong, "\n".join(wrong)
        assert refused == LEFT_OUT
