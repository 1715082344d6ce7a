"""An ONNX graph in the form that the tracer walks, with its constants folded."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Array = NDArray[Any]

# The types that a pack's tensors can have.
TYPES: dict[np.dtype[Any], str] = {
    np.dtype(np.float32): "f32",
    np.dtype(np.float16): "f16",
    np.dtype(np.int32): "i32",
    np.dtype(np.int64): "i64",
    np.dtype(np.bool_): "bool",
}
NUMPY_TYPES = {name: dtype for dtype, name in TYPES.items()}
OF_SHAPE_ALONE = {"Shape", "Size"}


class ModelError(Exception):
    """A model or an input that cannot be run."""


@dataclass(eq=False)
class Node:
    """A node. `needs` has its inputs, and the outer values that its subgraphs read."""

    proto: onnx.NodeProto
    opset: int
    attributes: dict[str, Any]
    op: str = field(init=False)
    inputs: list[str] = field(init=False)
    outputs: list[str] = field(init=False)
    needs: list[str] = field(init=False)

    def __post_init__(self) -> None:
        domain = self.proto.domain.removeprefix("ai.onnx").lstrip(".")
        self.op = f"{self.proto.domain}.{self.proto.op_type}" if domain else self.proto.op_type
        self.inputs, self.outputs = list(self.proto.input), list(self.proto.output)
        outer = [name for graph in self.subgraphs for name in graph.outer]
        self.needs = [name for name in (*self.inputs, *outer) if name]

    def __str__(self) -> str:
        return f"{self.op} `{self.proto.name or self.outputs[0]}`"

    @property
    def subgraphs(self) -> list[Graph]:
        return [each for each in self.attributes.values() if isinstance(each, Graph)]

    @property
    def is_random(self) -> bool:
        return self.op.startswith("Random") or self.op in ("Bernoulli", "Multinomial")

    @property
    def folds(self) -> bool:
        """Whether the host may compute it, given its inputs."""
        return not (self.subgraphs or self.is_random) and onnx.defs.has(self.op, self.opset)

    def fold(self, inputs: Mapping[str, Array]) -> list[Array]:
        """Its outputs, by ONNX's own NumPy reference."""
        if self.op == "Constant" and "value" in self.attributes:
            return [self.attributes["value"]]
        try:
            with np.errstate(all="ignore"):
                return list(map(np.asarray, self._evaluator.run(None, dict(inputs))))
        except Exception as error:  # the reference raises whatever NumPy does
            raise ModelError(f"{self} cannot be computed: {error}") from None

    @functools.cached_property
    def _evaluator(self) -> ReferenceEvaluator:
        inputs, outputs = (
            [helper.make_empty_tensor_value_info(name) for name in dict.fromkeys(names) if name]
            for names in (self.inputs, self.outputs)
        )
        graph = helper.make_graph([self.proto], "fold", inputs, outputs)
        return ReferenceEvaluator(graph, opsets={"": self.opset})


class Graph:
    """Nodes in order, with those of constants alone already computed.

    `varying` has the names whose values depend on the values of an input, and not on shapes alone.
    """

    def __init__(self, proto: onnx.GraphProto, opset: int, around: Graph | None = None) -> None:
        self.constants: dict[str, Array] = dict(around.constants) if around else {}
        own = {each.name: _array(each) for each in proto.initializer}
        self.inputs = [each.name for each in proto.input if each.name not in own]
        self.outputs = [each.name for each in proto.output]
        self.constants |= own
        self.varying: set[str] = {*self.inputs, *(around.varying if around else ())}
        for name in self.inputs:
            self.constants.pop(name, None)
        self.nodes: list[Node] = []
        for each in proto.node:
            attributes = {entry.name: self._value_of(entry, opset) for entry in each.attribute}
            self._add(Node(each, opset, attributes))
        made = {*self.inputs, *(name for node in self.nodes for name in node.outputs)}
        read = [*(name for node in self.nodes for name in node.needs), *self.outputs]
        self.outer = [name for name in read if name not in made and name not in self.constants]

    def _add(self, node: Node) -> None:
        if node.folds and all(name in self.constants for name in node.needs):
            with contextlib.suppress(ModelError):  # the tracer will say so, if it fails there too
                results = node.fold({name: self.constants[name] for name in node.needs})
                self.constants.update(zip(filter(None, node.outputs), results, strict=True))
                return
        self.nodes.append(node)
        if node.op not in OF_SHAPE_ALONE and not (
            node.folds and self.varying.isdisjoint(node.needs)
        ):
            self.varying.update(node.outputs)

    def _value_of(self, attribute: onnx.AttributeProto, opset: int) -> Any:
        value = helper.get_attribute_value(attribute)
        if isinstance(value, onnx.GraphProto):
            return Graph(value, opset, self)
        if isinstance(value, onnx.TensorProto):
            return _array(value)
        if attribute.type == attribute.STRINGS:
            return [each.decode(errors="replace") for each in value]
        return value.decode(errors="replace") if isinstance(value, bytes) else value


def _array(tensor: onnx.TensorProto) -> Array:
    if onnx.external_data_helper.uses_external_data(tensor):
        raise ModelError(f"the data of `{tensor.name}` is in another file: give the model's path")
    try:
        return numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError) as error:
        raise ModelError(f"the tensor `{tensor.name}` is damaged: {error}") from None


def definition(node: Node, types: Sequence[onnx.TypeProto]) -> Graph | None:
    """The simpler nodes by which ONNX defines a node with inputs of these types, if it does."""
    if node.is_random or not onnx.defs.has(node.op, node.opset):
        return None
    schema: Any = onnx.defs.get_schema(node.op, node.opset)
    if schema.has_context_dependent_function:
        given = node.proto.SerializeToString(), [each.SerializeToString() for each in types]
        body = onnx.FunctionProto.FromString(schema.get_context_dependent_function(*given))
    else:
        body = schema.function_body if schema.has_function else onnx.FunctionProto()
    if not body.node:
        return None
    defaults = {name: each.default_value for name, each in schema.attributes.items()}
    _bind(body.node, defaults | {each.name: each for each in node.proto.attribute})
    absent = {
        name
        for name, own in zip(body.input, [*node.inputs, *[""] * len(body.input)], strict=False)
        if not own
    }
    for each in body.node:
        each.input[:] = ["" if name in absent else name for name in each.input]
    inputs = [
        helper.make_value_info(name, kind)
        for name, kind, own in zip(body.input, types, node.inputs, strict=False)
        if own
    ]
    wanted = [name for name, own in zip(body.output, node.outputs, strict=False) if own]
    outputs = list(map(helper.make_empty_tensor_value_info, wanted))
    opset = next((each.version for each in body.opset_import if not each.domain), node.opset)
    return Graph(helper.make_graph(body.node, node.op, inputs, outputs), opset)


def _bind(nodes: Iterable[onnx.NodeProto], values: Mapping[str, onnx.AttributeProto]) -> None:
    """Put a node's own attributes where its definition refers to them."""
    for node in nodes:
        for attribute in list(node.attribute):
            if not attribute.ref_attr_name:
                _bind(attribute.g.node, values)
            elif values[attribute.ref_attr_name].type:
                name = attribute.name
                attribute.CopyFrom(values[attribute.ref_attr_name])
                attribute.name = name
            else:
                node.attribute.remove(attribute)
