"""ONNX's own node cases for the elementwise, copying and indexing ops, with axes moved by views."""

import functools
import math

import numpy as np
import onnx
import pytest

from shadergen.runtime import Runtime
from support import SPECS
from support.onnx_oracle import node_cases

TYPES = {"float32", "float16", "int32", "int64", "bool"}
UNARY = """Abs Neg Sign Relu Not Reciprocal Sqrt Floor Ceil Round IsNaN Exp Log Erf Sin Cos Tan Asin
    Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Elu Celu Selu Shrink Softplus Softsign Mish
    Sigmoid"""
RENAMED = {
    "LeakyRelu": "leaky_relu",
    "ThresholdedRelu": "thresholded_relu",
    "HardSigmoid": "hard_sigmoid",
    "HardSwish": "hard_swish",
    "Swish": "silu",
    "BitwiseNot": "not",
}
BINARY = "Add Sub Mul Div Pow PRelu Equal Less Greater And Or Xor"


def unary(gpu, x, op, lambd=None, gamma=None, bias=None, **own):
    given = {"alpha": lambd, "beta": gamma or bias} | own
    return gpu.run("unary", x=x, op=op, **given)["y"]


def binary(gpu, a, b, op):
    b = gpu.run("convert", x=b, to=a.dtype)["y"]
    return gpu.run("binary", a=a, b=b, op=op)["y"]


def last(tensor, axis):
    order = list(range(len(tensor.shape)))
    order.append(order.pop(axis))
    return tensor.transpose(order)


def cube(x, axis):
    axis %= len(x.shape)
    return x.reshape(*x.shape[: axis + 1], math.prod(x.shape[axis + 1 :]))


def gather(gpu, x, indices, axis=0):
    axis %= len(x.shape)
    spread = last(x, axis)[(slice(None),) * axis + (None,) * len(indices.shape)]
    return gpu.run("gather", x=spread, indices=indices[(..., *[None] * (len(x.shape) - axis))])["y"]


def gather_elements(gpu, x, indices, axis=0):
    axis %= len(x.shape)
    cut = x[tuple(slice(None if i == axis else n) for i, n in enumerate(indices.shape))]
    spread = last(cut, axis)[(slice(None),) * axis + (None,)]
    return gpu.run("gather", x=spread, indices=indices[..., None])["y"]


def indexed_last(x, k, batch=0):
    """x as [batch, 1, the rest, n], and the `split` that says how n is k axes."""
    sizes = x.shape[batch : batch + k]
    rows = x.reshape(math.prod(x.shape[:batch]), 1, math.prod(sizes), -1).transpose(0, 1, 3, 2)
    return rows, [*sizes[1:], 1, 1, 1, 1][:4]


def gather_nd(gpu, x, indices, batch_dims=0):
    rows, split = indexed_last(x, k := indices.shape[-1], batch_dims)
    return gpu.run("gather", x=rows, indices=indices.reshape(len(rows), -1, 1, k), split=split)["y"]


def scatter_elements(gpu, y, indices, updates, axis=0, reduction="none"):
    axis %= len(y.shape)
    cut = y[tuple(slice(None if i == axis else n) for i, n in enumerate(indices.shape))]
    given = {"indices": last(indices, axis)[..., None], "updates": last(updates, axis)}
    gpu.run("scatter", y=last(cut, axis), reduction=reduction, **given)
    return y


def scatter_nd(gpu, y, indices, updates, reduction="none"):
    rows, split = indexed_last(y, k := indices.shape[-1])
    given = {"indices": indices.reshape(-1, k), "split": split, "reduction": reduction}
    gpu.run("scatter", y=rows, updates=updates.reshape(-1, rows.shape[2]).transpose(), **given)
    return y


def pad(gpu, x, pads, value=None, axes=None, mode="constant"):
    rank = len(x.shape)
    pairs = np.zeros((2, max(3, rank)), int)
    pairs[:, np.arange(-rank, 0)[axes.read() if axes else ...]] = pads.read().reshape(2, -1)
    assert not pairs[:, :-3].any()
    given = {
        "pads": list(pairs[:, -3:].ravel()),
        "value": 0 if value is None else value.read().item(),
    }
    return gpu.run("pad", x=x[None, None], mode=mode, **given)["y"]


def argmax(gpu, x, smallest, axis=0, keepdims=1, select_last_index=0):
    return gpu.run("argmax", x=cube(x, axis), smallest=smallest, last=select_last_index)["y"]


def cumsum(gpu, x, axis, **switches):
    return gpu.run("cumsum", x=cube(x, axis.read().item()), **switches)["y"]


def triangle(gpu, x, k=None, upper=1):
    return gpu.run("triangle", x=x, k=0 if k is None else k.read().item(), upper=upper)["y"]


def arange(gpu, start, limit, delta):
    count = math.ceil((limit.read() - start.read()) / delta.read())
    return gpu.run("arange", start=start, delta=delta, count=count)["y"]


MAPPINGS = {
    **{kind: functools.partial(unary, op=kind.lower()) for kind in UNARY.split()},
    **{kind: functools.partial(unary, op=op) for kind, op in RENAMED.items()},
    **{kind: functools.partial(binary, op=kind.lower()) for kind in BINARY.split()},
    "LessOrEqual": functools.partial(binary, op="less_equal"),
    "GreaterOrEqual": functools.partial(binary, op="greater_equal"),
    "Mod": lambda gpu, a, b, fmod=0: binary(gpu, a, b, "fmod" if fmod else "mod"),
    "Where": lambda gpu, c, a, b: gpu.run("where", condition=c, a=a, b=b)["y"],
    "ArgMax": functools.partial(argmax, smallest=False),
    "ArgMin": functools.partial(argmax, smallest=True),
    "Gather": gather,
    "GatherElements": gather_elements,
    "GatherND": gather_nd,
    "ScatterElements": scatter_elements,
    "ScatterND": scatter_nd,
    "Pad": pad,
    "CumSum": cumsum,
    "Trilu": triangle,
    "Range": arange,
}


def attributes_of(node):
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return {k: v.decode() if isinstance(v, bytes) else v for k, v in values.items()}


@pytest.mark.heavy
@pytest.mark.parametrize("backend", ["webgpu", "vulkan"])
def test_every_case_in_the_librarys_types_passes(library_pack, backend):
    ran, wrong = set(), []
    with Runtime(library_pack, backend, specs=SPECS) as gpu:
        for case in node_cases(*MAPPINGS, "*_or_equal", "rangeop", "not_", "or_", "and_"):
            [node], [(inputs, [want, *_])] = case.model.graph.node, case.data_sets
            if all(str(getattr(each, "dtype", None)) in TYPES for each in inputs):
                given = map(gpu.upload, map(np.asarray, inputs))
                tensors = [next(given) if name else None for name in node.input]
                got = MAPPINGS[node.op_type](gpu, *tensors, **attributes_of(node)).read()
                ran.add(node.op_type)
                if not np.allclose(
                    got.reshape(want.shape), want, case.rtol, case.atol, equal_nan=True
                ):
                    wrong.append(case.name)
    assert (ran, wrong) == (MAPPINGS.keys(), [])
