"""Classify an image with ResNet-50: `python -m examples.onnx_backend.models.resnet IMAGE`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file

from shadergen.runtime import Runtime

from .. import prepare
from ..command import device_options
from ..graph import Array

REPOSITORY = "microsoft/resnet-50"


def model() -> onnx.ModelProto:
    """The repository has only weights, so the graph is made here, as an exporter would write it."""
    weights = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    nodes: list[onnx.NodeProto] = []

    def node(op: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [name := f"{op}{len(nodes)}"], **attributes))
        return name

    def normed(x: str, layer: str, stride: int = 1) -> str:
        filters = f"{layer}.convolution.weight"
        y = node(
            "Conv", x, filters, strides=[stride] * 2, pads=[weights[filters].shape[2] // 2] * 4
        )
        names = ("weight", "bias", "running_mean", "running_var")
        return node("BatchNormalization", y, *(f"{layer}.normalization.{each}" for each in names))

    x = node("Relu", normed("pixels", "resnet.embedder.embedder", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, count in enumerate([3, 4, 6, 3]):
        for index in range(count):
            block, stride = (
                f"resnet.encoder.stages.{stage}.layers.{index}",
                2 if stage and not index else 1,
            )
            y = node("Relu", normed(x, f"{block}.layer.0"))
            y = node("Relu", normed(y, f"{block}.layer.1", stride))
            shortcut = x if index else normed(x, f"{block}.shortcut", stride)
            x = node("Relu", node("Add", normed(y, f"{block}.layer.2"), shortcut))
    features = node("Flatten", node("GlobalAveragePool", x))
    logits = node("Gemm", features, "classifier.1.weight", "classifier.1.bias", transB=1)

    graph = helper.make_graph(
        nodes,
        "resnet50",
        [helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info(logits, onnx.TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(w, name) for name, w in weights.items() if w.ndim],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


def pixels(image: Image.Image) -> Array:
    """The middle 7/8 of an image, at 224 by 224, with the colours that the model was trained on."""
    margin = (np.array(image.size) - min(image.size) * 7 / 8) / 2
    box = (margin[0], margin[1], image.width - margin[0], image.height - margin[1])
    colours = np.asarray(image.convert("RGB").resize((224, 224), box=box)) / 255
    scaled: Array = (colours - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return scaled.transpose(2, 0, 1)[None].astype(np.float32)


@click.command(context_settings={"show_default": True})
@click.argument("image", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@device_options
def main(gpu: Runtime, image: Path) -> None:
    """Print the five likeliest classes of IMAGE, with their logits."""
    given = pixels(Image.open(image))
    [[logits]] = prepare(model(), pack=gpu).run([given])
    labels = json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_bytes())["id2label"]
    for index in np.argsort(-logits)[:5]:
        click.echo(f"{logits[index]:7.3f}  {labels[str(index)]}")


if __name__ == "__main__":
    main()
