"""Walking a graph once, with real shapes, and recording what each node calls."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx import helper

from shadergen.runtime import DeviceError, ShadergenError, Tensor

from .graph import NUMPY_TYPES, Graph, ModelError, Node, definition
from .patterns import Match, fuse, side_by_side
from .recorder import Recorder, Value, type_of
from .table import HANDLERS, Declined

Scope = dict[str, Value]
_steps: weakref.WeakKeyDictionary[Graph, list[Node | Match]] = weakref.WeakKeyDictionary()


class Tracer(Recorder):
    """While a handler runs, `node` is its node and `scope` has the values around that."""

    node: Node
    scope: Scope

    def run(self, graph: Graph, inputs: Sequence[Value], outer: Mapping[str, Value]) -> list[Value]:
        if graph not in _steps:
            _steps[graph] = side_by_side(fuse(graph), graph)
        steps = _steps[graph]
        scope: Scope = {name: outer[name] for name in graph.outer} | graph.constants
        scope.update(zip(graph.inputs, inputs, strict=True))
        last_reader = {name: step for step in steps for name in step.needs}
        for step in steps:
            self._fused(step, scope) if isinstance(step, Match) else self._single(step, scope)
            # Dropping a tensor is what lets a later one take its memory.
            for name in {*step.needs, *step.outputs}.difference(graph.outputs):
                if last_reader.get(name, step) is step:
                    scope.pop(name, None)
        return [scope[name] for name in graph.outputs]

    def _fused(self, match: Match, scope: Scope) -> None:
        try:
            made = match.function(self, match.within(scope))
            scope.update(
                zip(match.outputs, made if isinstance(made, list) else [made], strict=True)
            )
        except DeviceError:
            raise
        except (Declined, ShadergenError, ValueError, IndexError):
            # One at a time, the nodes either run, or say which of them is wrong.
            own = dict(scope)
            for node in match.nodes:
                self._single(node, own)
            scope.update({name: own[name] for name in match.outputs})

    def _single(self, node: Node, scope: Scope) -> None:
        values = [scope[name] if name else None for name in node.inputs]
        try:
            results = self._results(node, values, scope)
        except DeviceError:
            raise
        except (ShadergenError, ValueError, IndexError, TypeError, ZeroDivisionError) as error:
            given = ", ".join(f"{type_of(x)}{list(x.shape)}" for x in values if x is not None)
            raise ModelError(f"{node} cannot take {given}: {error}") from None
        scope.update(results)

    def _results(self, node: Node, values: Sequence[Value | None], scope: Scope) -> Scope:
        named = [name for name in node.outputs if name]
        if node.folds and not any(isinstance(each, Tensor) for each in values):
            arrays = {name: self.host(scope[name]) for name in node.needs}
            try:
                return dict(zip(named, node.fold(arrays), strict=True))
            except ModelError:
                # ONNX's reference refuses some valid nodes.
                if node.op not in HANDLERS:
                    raise
        handler, objection = HANDLERS.get(node.op), "no handler"
        first = type_of(values[0]) if values and values[0] is not None else None
        if handler and not (objection := handler.objection(node.attributes, first) or ""):
            inputs = [self._as(handler.form_of(index), x) for index, x in enumerate(values)]
            self.node, self.scope = node, scope
            try:
                results = handler.function(self, *inputs, **node.attributes)
            except Declined as reason:
                objection = str(reason)
            else:
                listed = results if isinstance(results, list) else [results]
                return dict(zip(node.outputs, listed[: len(node.outputs)], strict=True))
        if not (body := _definition(node, tuple(map(_described, values)))):
            raise ModelError(f"{node} is not supported with {objection}")
        return dict(
            zip(named, self.run(body, [x for x in values if x is not None], {}), strict=True)
        )

    def _as(self, form: str, value: Value | None) -> Any:
        if value is None or form == "Value":
            return value
        if form == "Tensor":
            return self.device(value)
        return self.host(value).reshape(-1).tolist() if form == "Ints" else self.host(value)


def _described(value: Value | None) -> tuple[int, tuple[int, ...]] | None:
    if value is None:
        return None
    dtype = NUMPY_TYPES[value.dtype] if isinstance(value, Tensor) else value.dtype
    return helper.np_dtype_to_tensor_dtype(dtype), value.shape


@functools.lru_cache(maxsize=256)
def _definition(node: Node, inputs: tuple[tuple[int, tuple[int, ...]] | None, ...]) -> Graph | None:
    types = [helper.make_tensor_type_proto(*each) if each else onnx.TypeProto() for each in inputs]
    return definition(node, types)
