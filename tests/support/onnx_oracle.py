"""What ONNX says that an op computes: its own node cases, and onnxruntime's CPU kernels."""

import importlib
import pkgutil
import warnings
from fnmatch import fnmatchcase

import onnxruntime
from onnx import helper
from onnx.backend.test.case import node as onnx_cases


def node_cases(*patterns):
    """The cases of the ops that match a pattern, such as `Reduce*`. No other op's are made."""

    def wanted(name):
        return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)

    with warnings.catch_warnings(action="ignore"):
        for module in pkgutil.iter_modules(onnx_cases.__path__):
            if wanted(module.name):
                importlib.import_module(f"{onnx_cases.__name__}.{module.name}")
    # Importing a module adds its cases to one list, which also holds those of earlier calls.
    # An expanded case has the same data as another, with the op spelt out in simpler ones.
    return [
        case
        for case in onnx_cases._NodeTestCases
        if wanted(case.model.graph.node[0].op_type) and "_expanded" not in case.name
    ]


def evaluate(nodes, tensors, outputs, opset=21):
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in tensors.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    model = helper.make_model(
        helper.make_graph(nodes, "oracle", inputs, results),
        ir_version=11,
        opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return dict(zip(outputs, session.run(outputs, tensors), strict=True))


def contrib(kind, slots, tensors, outputs, **attributes):
    """One com.microsoft node. A slot with no tensor, and an output with no name, is left out."""
    inputs = [slot if slot in tensors else "" for slot in slots.split()]
    node = helper.make_node(kind, inputs, outputs, domain="com.microsoft", **attributes)
    return evaluate([node], tensors, list(filter(None, outputs)))
