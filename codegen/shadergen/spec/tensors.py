"""A variant's tensors: those that it has, with their types, shapes and aliases."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from shadergen.diagnostics import ShadergenError, Text
from shadergen.pack.manifest import Tensor
from shadergen.spec import schema
from shadergen.spec.scope import Scope


@dataclass(frozen=True)
class Tensors:
    """A variant's tensors by role. One that is updated in place is an input and an output."""

    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    scratch: dict[str, Tensor]

    @property
    def all(self) -> dict[str, Tensor]:
        return self.inputs | self.outputs | self.scratch


def resolve_tensors(spec: schema.Spec, kernel: schema.Kernel, scope: Scope) -> Tensors:
    inputs = _present(spec.inputs, scope, {})
    tensors = Tensors(
        inputs, _present(spec.outputs, scope, inputs), _present(kernel.scratch, scope, {})
    )
    _check_aliases(spec, tensors)
    return tensors


def _present(
    declared: Mapping[Text, schema.Tensor], scope: Scope, inputs: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    tensors = {}
    for name, tensor in declared.items():
        if scope.holds(tensor.condition):
            shape = [scope.integer(size) for size in tensor.shape]
            alias = str(name) if name in inputs else _alias(tensor, scope)
            tensors[str(name)] = Tensor(scope.dtype(tensor.dtype), shape, alias)
    return tensors


def _alias(tensor: schema.Tensor, scope: Scope) -> str | None:
    if isinstance(tensor, schema.Output) and tensor.alias and scope.holds(tensor.alias_if):
        return str(tensor.alias)
    return None


def _check_aliases(spec: schema.Spec, tensors: Tensors) -> None:
    taken = set()
    for name in spec.outputs:
        output = tensors.outputs.get(name)
        if output is None or output.alias is None:
            continue
        shared = tensors.inputs.get(output.alias)
        if not shared or (shared.dtype, shared.shape) != (output.dtype, output.shape):
            message = f"to share its buffer, `{name}` needs the type and shape of `{output.alias}`"
            raise ShadergenError(message, name.where)
        if output.alias in taken:
            raise ShadergenError(f"two outputs share the buffer of `{output.alias}`", name.where)
        taken.add(output.alias)
