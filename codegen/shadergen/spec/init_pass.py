"""The pass that fills a tensor with its `init` value, ahead of the kernel's own passes."""

from __future__ import annotations

import math

from shadergen.diagnostics import ShadergenError, Text
from shadergen.dtypes import DTYPES, fits, pack_scalar
from shadergen.expressions.tree import Tree
from shadergen.pack import manifest
from shadergen.spec import schema
from shadergen.spec.binding_layout import BindingLayout
from shadergen.spec.params import params_block
from shadergen.spec.passes import BoundBuffer, ResolvedPass
from shadergen.spec.scope import Scope
from shadergen.spec.tensors import ResolvedTensor
from shadergen.spec.views import product
from shadergen.yaml_document import plain_value

INIT_TEMPLATE = "lib/init"

# Every profile allows this size.
_WORKGROUP_SIZE = 128


def init_pass(tensor: ResolvedTensor, scope: Scope, layout: BindingLayout) -> ResolvedPass:
    """An ordinary pass, so that every planner and host gets `init` with no code of its own."""
    name, record, source = tensor.name, tensor.record, tensor.spec.init
    assert source is not None
    if record.alias:
        raise ShadergenError(f"`init` would overwrite the input `{record.alias}`", source.where)
    if record.view and tensor.as_words:
        message = "`init` cannot fill a view that is bound as words, whose rows may share one"
        raise ShadergenError(message, source.where)
    count = product(record.shape)
    if tensor.as_words:
        count = ["ceilDiv", record.bytes or product([count, DTYPES[record.dtype].bytes]), 4]
    values: dict[str, Tree] = {"count": count}
    pattern = _bit_pattern(tensor, source, scope)
    values |= {"low": pattern % 2**32, "high": pattern >> 32}
    if view := record.view:
        row = product(record.shape[view.axis + 1 :])
        values |= {"row": row, "offset": view.offset, "stride": view.stride}
    fields = [manifest.Field(key, "u32", 4 * i, values[key]) for i, key in enumerate(values)]
    dtype = DTYPES[tensor.bound_dtype]
    access: manifest.Access = "readWrite" if layout.read_write else "write"
    binding = manifest.Binding(str(name), layout.group, 0, "storage", access, dtype.bytes)
    return ResolvedPass(
        name=f"init_{name}"[:64],
        spec=schema.Pass(template=Text(INIT_TEMPLATE, source.where), writes=[name]),
        values={"tensor": str(name), "dtype": dtype.name, "isView": bool(record.view)}
        | {"isFloat": dtype.kind == "float", "words": max(1, dtype.bytes // 4)}
        | {"workgroupSize": _WORKGROUP_SIZE},
        buffers=[BoundBuffer(binding, dtype.name, 1)],
        params=params_block(fields, layout, 1),
        workgroup_size=(_WORKGROUP_SIZE, 1, 1),
        workgroups=[["ceilDiv", count, _WORKGROUP_SIZE]],
        features=[dtype.feature] if dtype.feature else [],
        translate=True,
        generated=True,
    )


def _bit_pattern(tensor: ResolvedTensor, source: Text, scope: Scope) -> int:
    """The bits to store. A float goes as an f32's, since JSON and WGSL have no infinity."""
    literal = plain_value(source)
    infinite = isinstance(literal, float) and not math.isfinite(literal)
    value = literal if isinstance(literal, float) and infinite else scope.number(source)
    record = tensor.record
    if record.encoding and value != 0:
        raise ShadergenError("an encoded tensor can only be filled with 0", source.where)
    try:
        if not fits(value, record.dtype):
            raise OverflowError
        data = pack_scalar(value, record.dtype)
    except OverflowError:
        message = f"`init` is {value}, which does not fit {record.dtype}"
        raise ShadergenError(message, source.where) from None
    if record.dtype == "bool":
        data = data[:1]
    if len(data) < 4:
        data = data * (4 // len(data)) if tensor.as_words else pack_scalar(value, "f32")
    return int.from_bytes(data, "little")
