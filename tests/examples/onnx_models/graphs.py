"""Writing small ONNX models, and running them on onnxruntime's CPU and on ours."""

import sys

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from support import ROOT

sys.path.insert(0, str(ROOT))

from examples import onnx_backend as backend


class Builder:
    """A graph in the making. `Add(a, 1.0)` adds a node, in which all but a name is a constant."""

    def __init__(self, opset=17, seed=0, dtype=np.float32):
        self.opset, self.random, self.dtype = opset, np.random.default_rng(seed), dtype
        self.nodes, self.constants, self.feeds, self.declared = [], [], {}, []

    def values(self, *shape, scale=1.0):
        return np.asarray(self.random.standard_normal(shape) * scale, self.dtype)

    def input(self, *shape, array=None, declared=None):
        array = self.values(*shape) if array is None else array
        self.feeds[name := f"in{len(self.feeds)}"] = array
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.declared.append(helper.make_tensor_value_info(name, kind, declared or array.shape))
        return name

    def constant(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value, self.dtype if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __getattr__(self, op):
        def add(*inputs, **attributes):
            name = f"{op}{len(self.nodes)}"
            self.nodes.append(
                helper.make_node(op, map(self.constant, inputs), [name], **attributes)
            )
            return name

        return add

    def model(self, *outputs):
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.declared, results, self.constants)
        opsets = [helper.make_opsetid(*each) for each in (("", self.opset), ("com.microsoft", 1))]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        model = onnx.shape_inference.infer_shapes(model)
        for each in model.graph.output:
            # The checker wants a type and a shape, which nothing else reads.
            each.type.tensor_type.elem_type = each.type.tensor_type.elem_type or 1
            each.type.tensor_type.shape.SetInParent()
        return model


def on_cpu(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return lambda feeds: session.run(None, feeds)


def assert_close(got, wanted, tolerance=2e-5):
    """Within a share of the largest value."""
    assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in wanted]
    for a, b in zip(got, wanted, strict=True):
        bound = tolerance * max(1e-3, np.abs(b.astype(float)).max(initial=0))
        np.testing.assert_allclose(a.astype(float), b.astype(float), rtol=0, atol=bound)


def ops_of_run(gpu, builder, *outputs, tolerance=2e-5):
    """Check a graph against onnxruntime, and give the ops that it called, less the copies."""
    model = builder.model(*outputs)
    session = backend.prepare(model, pack=gpu)
    assert_close(session.run(builder.feeds), on_cpu(model)(builder.feeds), tolerance)
    [recording] = session.recordings.values()
    return [step.op for step in recording.last.profile() if step.op != "convert"]
