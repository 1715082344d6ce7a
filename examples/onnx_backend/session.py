"""A model that is ready to run, as `onnx.backend` asks for one."""

from __future__ import annotations

import os
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx.backend.base import BackendRep

from shadergen.runtime import Runtime

from . import fusions, nodes  # noqa: F401  (they fill the tables)
from .graph import TYPES, Array, Graph, ModelError
from .recorder import Constants, Recording
from .support import infer_types, refusals, type_name
from .tracer import Tracer

SPECS = Path(__file__).parents[2] / "specs"
# Each recording holds the memory of its activations.
KEPT_RECORDINGS = 4

Model = onnx.ModelProto | str | os.PathLike[str]


def prepare(
    model: Model,
    device: str | None = None,
    pack: str | os.PathLike[str] | Runtime = "out",
    backend: str = "vulkan",
    specs: str | os.PathLike[str] | None = SPECS,
) -> Session:
    """Check a model, and open a device for it. What `pack` lacks is built from `specs`.

    `device` is part of a device's name. Sessions can share a device: give its `Runtime` as `pack`.
    """
    proto = _load(model)
    versions = {each.domain or "ai.onnx": each.version for each in proto.opset_import}
    newest = onnx.defs.onnx_opset_version()
    opset = versions.get("ai.onnx", newest)
    if opset > newest:
        raise ModelError(f"the model has opset {opset}, and the installed onnx knows {newest}")
    graph, types = Graph(proto.graph, opset), infer_types(proto)
    refused = [f"{node}: {reason}" for node, reason in refusals(graph, types)]
    for name in graph.inputs:
        if (kind := type_name(types[name])) not in TYPES.values():
            refused.append(f"the input `{name}`: the type {kind}")
    if refused:
        raise ModelError("\n  ".join(["the model has what this back end cannot run:", *refused]))
    named = None if device in ("CPU", "CUDA") else device  # all that onnx.backend knows of
    gpu = pack if isinstance(pack, Runtime) else Runtime(pack, backend, named, specs=specs)
    return Session(graph, [types[name] for name in graph.inputs], gpu, closes=gpu is not pack)


def run_model(model: Model, inputs: Any, device: str | None = None, **options: Any) -> list[Array]:
    with prepare(model, device, **options) as session:
        return session.run(inputs)


def supports_device(device: str) -> bool:
    return device == "CPU"  # where the inputs and outputs are


def _load(model: Model) -> onnx.ModelProto:
    try:
        proto = model if isinstance(model, onnx.ModelProto) else onnx.load(model, "protobuf")
        onnx.checker.check_model(model)
        return onnx.inliner.inline_local_functions(proto) if proto.functions else proto
    except (DecodeError, onnx.checker.ValidationError, ValueError, OSError) as error:
        name = "the model" if isinstance(model, onnx.ModelProto) else model
        raise ModelError(f"{name} cannot be read: {str(error).strip()}") from None


class Session(BackendRep):
    """A model on a device. The calls for each set of input shapes are recorded once."""

    def __init__(
        self, graph: Graph, types: Sequence[onnx.TypeProto], gpu: Runtime, closes: bool
    ) -> None:
        self.gpu, self.inputs, self.outputs = gpu, graph.inputs, graph.outputs
        self._graph, self._types, self._closes = graph, types, closes
        self._constants = Constants()
        self.recordings: OrderedDict[Hashable, Recording] = OrderedDict()

    def run(self, inputs: Any, **_: Any) -> list[Array]:  # type: ignore[override]
        """The outputs, in order. `inputs` is a list in the model's order, or a dict by name."""
        arrays = self._checked(inputs)
        key = tuple(each.shape for each in arrays)
        recording = self.recordings.pop(key, None)
        if not recording or (outputs := recording.replay(arrays)) is None:
            tracer = Tracer(self.gpu, self._constants)
            tensors = tracer.recording.inputs = list(map(self.gpu.upload, arrays))
            recording = tracer.finish(tracer.run(self._graph, tensors, {}))
            outputs = recording.finish()
        self.recordings[key] = recording
        if len(self.recordings) > KEPT_RECORDINGS:
            self.recordings.popitem(last=False)
        return outputs

    def _checked(self, inputs: Any) -> list[Array]:
        if isinstance(inputs, Mapping):
            if inputs.keys() != set(self.inputs):
                raise ModelError(f"the model's inputs are {self.inputs}, and not {list(inputs)}")
            inputs = [inputs[name] for name in self.inputs]
        arrays = list(map(np.asarray, [inputs] if isinstance(inputs, np.ndarray) else inputs))
        if len(arrays) != len(self.inputs):
            raise ModelError(f"the model's inputs are {self.inputs}, and {len(arrays)} were given")
        for name, kind, array in zip(self.inputs, self._types, arrays, strict=True):
            axes = kind.tensor_type.shape.dim
            sizes = [
                each.dim_value if each.dim_value > 0 else each.dim_param or "?" for each in axes
            ]
            fits = not kind.tensor_type.HasField("shape") or (
                len(sizes) == array.ndim
                and all(
                    isinstance(a, str) or a == b for a, b in zip(sizes, array.shape, strict=True)
                )
            )
            given = TYPES.get(array.dtype.newbyteorder("="), str(array.dtype))
            if given != type_name(kind) or not fits:
                wanted = f"{type_name(kind)}[{', '.join(map(str, sizes))}]"
                raise ModelError(
                    f"the input `{name}` is {given}{list(array.shape)}, and must be {wanted}"
                )
        return arrays

    def close(self) -> None:
        self.recordings.clear()
        if self._closes:
            self.gpu.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
