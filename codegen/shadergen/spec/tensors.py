"""A variant's tensors: those that it has, with their types, shapes, views and aliases."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from shadergen.diagnostics import ShadergenError, Text
from shadergen.dtypes import DTYPES
from shadergen.expressions.tree import Tree, names_in
from shadergen.pack.layouts import derived_names, operand_groups
from shadergen.pack.manifest import Condition, Encoding, Tensor, view_attributes
from shadergen.spec import schema
from shadergen.spec.groups import group_axis, group_of, sizes_of
from shadergen.spec.scope import Scope
from shadergen.spec.views import check_depth, make_view, product, span, view_axis, view_conditions

_WORD = "u32"


@dataclass(frozen=True)
class ResolvedTensor:
    """A tensor of a variant. `record` is what hosts see, and the rest is for its shaders.

    With `as_words`, shaders get the buffer as an array of u32, whatever it holds.
    """

    name: Text
    spec: schema.Tensor
    record: Tensor
    as_words: bool
    atomic: bool

    @property
    def bound_dtype(self) -> str:
        return _WORD if self.as_words else self.record.dtype

    def elements_in(self, vector: int) -> int:
        """How many elements a shader reaches at once, where it binds vectors of this width."""
        if self.record.encoding:
            return self.record.encoding.values
        return vector * DTYPES[self.bound_dtype].bytes // DTYPES[self.record.dtype].bytes


@dataclass(frozen=True)
class Tensors:
    """A variant's tensors by role. One that is updated in place is an input and an output."""

    inputs: dict[str, ResolvedTensor]
    outputs: dict[str, ResolvedTensor]
    scratch: dict[str, ResolvedTensor]

    @property
    def all(self) -> dict[str, ResolvedTensor]:
        return self.inputs | self.outputs | self.scratch


def records(tensors: Mapping[str, ResolvedTensor]) -> dict[str, Tensor]:
    return {name: tensor.record for name, tensor in tensors.items()}


def define_views(spec: schema.Spec, scope: Scope) -> None:
    """Give expressions the offset and stride of each tensor that can be a view, even if dense."""
    for name, tensor in (spec.outputs | spec.inputs).items():
        if not tensor.takes_rows or not scope.holds(tensor.condition):
            continue
        owner = _owner(name, tensor, scope)
        declared = spec.inputs.get(owner, tensor)
        axis = view_axis(owner, declared, scope)
        forms: list[tuple[Tree, Tree]] = []
        for lowered in (scope.integer, scope.written_out):
            shape = [lowered(size) for size in sizes_of(tensor)]
            check_depth(name, shape)
            if axis is None:
                first = tensor.view.axis + 1 if isinstance(tensor.view, schema.View) else 1
                forms.append((0, product(shape[first:])))
            else:
                view = make_view(owner, axis, shape)
                forms.append((view.offset, view.stride))
        for attribute, *trees in zip(view_attributes(name), *forms, strict=True):
            scope.define(attribute, *trees)


def define_layouts(spec: schema.Spec, scope: Scope) -> list[str]:
    """Give expressions the names that the planner derives from strided tensors, and return them."""
    if not any(each.is_strided for each in (*spec.inputs.values(), *spec.outputs.values())):
        return []

    def outlines(tensors: Mapping[Text, schema.Argument]) -> dict[str, Tensor]:
        return {
            str(name): Tensor(
                _WORD,
                list(map(str, sizes_of(each))),
                alias=owner if (owner := _owner(name, each, scope)) != name else None,
                group=group_axis(each),
                strided=each.is_strided,
            )
            for name, each in tensors.items()
            if scope.holds(each.condition)
        }

    derived = derived_names(operand_groups(outlines(spec.inputs), outlines(spec.outputs)))
    scope.bind(derived)
    return derived


def resolve_tensors(
    spec: schema.Spec, kernel: schema.Kernel, scope: Scope, derived: Sequence[str] = ()
) -> Tensors:
    def present(declared: Mapping[Text, schema.Tensor]) -> dict[str, ResolvedTensor]:
        return {
            str(name): _resolve(name, tensor, spec, scope, derived)
            for name, tensor in declared.items()
            if scope.holds(tensor.condition)
        }

    inputs = present(spec.inputs)
    outputs: dict[str, ResolvedTensor] = {}
    for name, output in present(spec.outputs).items():
        alias = name if name in inputs else _owner(output.name, output.spec, scope)
        shares = name in inputs or alias != name
        outputs[name] = _sharing(output, str(alias), inputs, outputs) if shares else output
    return Tensors(inputs, outputs, present(kernel.scratch))


def tensor_conditions(
    tensors: Tensors, vectors: Mapping[str, list[int]], scope: Scope
) -> Iterator[Condition]:
    """What encodings and views demand of a call. `vectors` are the widths that each is bound at."""
    sharers = {each.record.alias: each for each in tensors.outputs.values()}
    for name, tensor in (tensors.outputs | tensors.inputs | tensors.scratch).items():
        record = tensor.record
        if record.alias or not (record.encoding or record.view):
            continue
        shape = [scope.written_out(size) for size in sizes_of(tensor.spec)]
        check_depth(tensor.name, shape)
        if record.encoding and record.encoding.values > 1:
            block = f"{record.encoding.name} blocks of {record.encoding.values}"
            test: Tree = ["==", ["%", shape[-1], record.encoding.values], 0]
            yield Condition(test, f"a row of `{name}` must be whole {block}")
        if record.view:
            units = [
                each.elements_in(width)
                for each in (tensor, sharers.get(name, tensor))
                for width in vectors.get(each.name, ())
            ]
            yield from view_conditions(name, record.view.axis, shape, math.lcm(*units))


def _owner(name: Text, tensor: schema.Tensor, scope: Scope) -> Text:
    """The tensor in whose buffer this one lives."""
    if isinstance(tensor, schema.Output) and tensor.alias and scope.holds(tensor.alias_if):
        return tensor.alias
    return name


def _resolve(
    name: Text, tensor: schema.Tensor, spec: schema.Spec, scope: Scope, derived: Sequence[str]
) -> ResolvedTensor:
    strided, group = isinstance(tensor, schema.Argument) and tensor.is_strided, group_axis(tensor)
    # The planner lays these out before it works out any `let`.
    laid_out = strided or group_of(tensor) in derived
    shape = list(map(scope.written_out if laid_out else scope.integer, sizes_of(tensor)))
    encoding = _encoding(name, tensor, spec, scope)
    if encoding and (laid_out or group == len(shape) - 1):
        message = f"`{name}` is encoded, so it cannot be broadcast, be strided or end in a group"
        raise ShadergenError(message, name.where)
    for axis_index, each in enumerate(shape) if laid_out else ():
        if axis_index != group and (used := sorted(names_in(each).intersection(derived))):
            message = f"the shape of `{name}` cannot use `{used[0]}`, which follows from it"
            raise ShadergenError(message, name.where)
    dtype = _WORD if encoding else scope.dtype(tensor.dtype, spec.encodings)
    axis = view_axis(name, tensor, scope) if isinstance(tensor, schema.Argument) else None
    if encoding or tensor.init:
        check_depth(name, shape)
    if encoding and axis == len(shape) - 1:
        raise ShadergenError(f"the encoded axis of `{name}` cannot take a stride", name.where)
    view = None if axis is None else make_view(name, axis, shape)
    size: Tree | None = None
    if encoding or view:
        elements = span(view, shape) if view else product(shape)
        values, unit = (encoding.values, encoding.bytes) if encoding else (1, DTYPES[dtype].bytes)
        size = product([["//", elements, values] if values > 1 else elements, unit])
    packed = bool(tensor.packed) and scope.holds(tensor.packed) and DTYPES[dtype].bytes < 4
    packed |= dtype == "bool"
    atomic = bool(tensor.atomic) and scope.holds(tensor.atomic)
    if atomic and DTYPES[_WORD if packed else dtype].bytes != 4:
        raise ShadergenError(f"`{name}` is {dtype}, and only 32-bit types are atomic", name.where)
    record = Tensor(dtype, shape, None, encoding, view, size, group, strided)
    return ResolvedTensor(name, tensor, record, packed or bool(encoding), atomic)


def _encoding(
    name: Text, tensor: schema.Tensor, spec: schema.Spec, scope: Scope
) -> Encoding | None:
    chosen = scope.values.get(tensor.dtype, tensor.dtype)
    if not isinstance(chosen, str) or chosen not in spec.encodings:
        return None
    if not tensor.shape:
        raise ShadergenError(f"`{name}` is a scalar, which has no axis to encode", name.where)
    block = spec.encodings[Text(chosen, name.where)]
    return Encoding(str(chosen), block.values, block.bytes)


def _form(tensor: Tensor) -> object:
    return tensor.type_name, tensor.shape, tensor.group, tensor.strided


def _sharing(
    output: ResolvedTensor,
    alias: str,
    inputs: Mapping[str, ResolvedTensor],
    earlier: Mapping[str, ResolvedTensor],
) -> ResolvedTensor:
    """An output that lives in an input's buffer, and so has that input's view."""
    name, own = output.name, output.record
    shared = inputs[alias].record if alias in inputs else None
    if not shared or _form(shared) != _form(own):
        message = f"to share its buffer, `{name}` needs the type and shape of `{alias}`"
        raise ShadergenError(message, name.where)
    if any(each.record.alias == alias for each in earlier.values()):
        raise ShadergenError(f"two outputs share the buffer of `{alias}`", name.where)
    record = replace(shared, alias=alias)
    as_words = output.as_words or (alias == name and inputs[alias].as_words)
    return ResolvedTensor(name, output.spec, record, as_words, output.atomic)
