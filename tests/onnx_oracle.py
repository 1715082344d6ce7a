"""Running a small ONNX graph on onnxruntime's CPU kernels."""

import onnxruntime
from onnx import helper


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
