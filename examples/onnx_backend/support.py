"""Which of a model's nodes cannot be run, found before anything is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import onnx
from onnx import TypeProto, helper

from .graph import OF_SHAPE_ALONE, TYPES, Graph, Node, definition
from .table import HANDLERS

Types = Mapping[str, TypeProto]


def type_name(kind: TypeProto | None) -> str | None:
    """A type as a pack names it, or as ONNX does if no pack has it. None if it is not known."""
    if kind is None or not (form := kind.WhichOneof("value")):
        return None
    if form != "tensor_type":
        return str(form).removesuffix("_type")
    if not (element := kind.tensor_type.elem_type):
        return None
    own: str = onnx.TensorProto.DataType.Name(element).lower()
    return TYPES.get(helper.tensor_dtype_to_np_dtype(element), own)


def infer_types(model: onnx.ModelProto) -> Types:
    """The type of each value that ONNX can work out. No weight is copied for that."""
    graph = model.graph
    inputs = {each.name: each for each in graph.input}
    for each in graph.initializer:
        inputs[each.name] = helper.make_tensor_value_info(each.name, each.data_type, each.dims)
    bare = helper.make_graph(graph.node, graph.name, list(inputs.values()), graph.output)
    bare_model = helper.make_model(bare, opset_imports=model.opset_import)
    return dict(_declared(onnx.shape_inference.infer_shapes(bare_model).graph))


def _declared(graph: onnx.GraphProto) -> Iterator[tuple[str, TypeProto]]:
    yield from ((each.name, each.type) for each in (*graph.value_info, *graph.output, *graph.input))
    for attribute in (each for node in graph.node for each in node.attribute):
        yield from _declared(attribute.g)


def refusals(graph: Graph, types: Types) -> Iterator[tuple[Node, str]]:
    """Each node that cannot be run, and why."""
    for node in graph.nodes:
        is_for_host = node.op in OF_SHAPE_ALONE or graph.varying.isdisjoint(node.outputs)
        if not is_for_host and (reason := _objection(node, graph, types)):
            yield node, reason
        for inner in node.subgraphs:
            yield from refusals(inner, types)


def _objection(node: Node, graph: Graph, types: Types) -> str | None:
    for name in graph.varying.intersection([*node.inputs, *node.outputs]):
        if (kind := type_name(types.get(name))) and kind not in TYPES.values():
            return f"the type {kind}"
    reason = "no handler"
    if handler := HANDLERS.get(node.op):
        first = type_name(types.get(node.inputs[0])) if node.inputs else None
        if not (reason := handler.objection(node.attributes, first) or ""):
            return None
    unknown = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
    given = [types.get(name, unknown) if name else TypeProto() for name in node.inputs]
    if not (body := definition(node, given)):
        return reason
    inner = next(refusals(body, {}), None)
    return inner and f"its definition has {inner[0].op}, with {inner[1]}"
