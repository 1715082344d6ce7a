"""route and the experts as one layer: against onnxruntime's MoE, whole and cut into pieces."""

import itertools

import gguf
import numpy as np
import pytest

from shadergen.pack.selection import select
from support.library_tasks import CHROME, with_tensor_cores
from support.onnx_oracle import contrib

EXPERTS, CHOSEN, WIDTH, HIDDEN = 5, 3, 64, 96
# Each model's format and gate, and that gate in the words of onnxruntime.
MODELS = {
    "qwen3moe": ("q4_0", "silu", {"activation_alpha": 1.0, "activation_beta": 0.0}),
    "gpt-oss": (
        "mxfp4",
        "clamped_swiglu",
        {"activation_alpha": 1.702, "activation_beta": 1.0, "swiglu_limit": 7.0},
    ),
}


class Layer:
    def __init__(self, model, tokens):
        self.format, self.activation, self.gate = MODELS[model]
        self.kind = gguf.GGMLQuantizationType[self.format.upper()]
        rng = np.random.default_rng(tokens)

        def floats(*shape):
            return rng.standard_normal(shape, np.float32)

        self.x, self.logits = floats(tokens, WIDTH), floats(tokens, EXPERTS)
        self.gamma = floats(WIDTH)
        shapes = {"gate": (HIDDEN, WIDTH), "up": (HIDDEN, WIDTH), "down": (WIDTH, HIDDEN)}
        self.w = {n: gguf.quantize(floats(EXPERTS, *s) / 2, self.kind) for n, s in shapes.items()}
        self.bias = {n: floats(EXPERTS, s[0]) for n, s in shapes.items() if model == "gpt-oss"}

    def on_device(self, gpu, cuts=(0, EXPERTS)):
        def piece(name, first, end, suffix=""):
            bias = self.bias[name][first:end] if self.bias else None
            return {"w" + suffix: self.w[name][first:end], "bias" + suffix: bias}

        routes = gpu.run("route", logits=gpu.upload(self.logits), k=CHOSEN, renormalise=True)
        common = {"ids": routes["ids"], "weights": self.format}
        hidden = gpu.upload(np.full((len(self.x), CHOSEN, HIDDEN), np.nan, np.float32))
        y = self.x
        for first, end in itertools.pairwise(cuts):
            own = piece("gate", first, end) | piece("up", first, end, "_up") | common
            own |= {"gamma": self.gamma, "activation": self.activation}
            gpu.run("experts_up", x=self.x, y=hidden, first=first, **own)
        for first, end in itertools.pairwise(cuts):
            own = piece("down", first, end) | common | {"scores": routes["weights"]}
            y = gpu.run("experts_down", x=hidden, residual=y, first=first, **own)["y"]
        return y.read()

    def in_onnxruntime(self):
        def interleaved(both):
            pairs = np.stack([both["gate"], both["up"]], axis=2)
            return pairs.reshape(EXPERTS, 2 * HIDDEN, *pairs.shape[3:])

        w = {name: gguf.dequantize(blocks, self.kind) for name, blocks in self.w.items()}
        normed = self.x / np.sqrt(np.mean(self.x**2, axis=1, keepdims=True) + 1e-5) * self.gamma
        tensors = {"x": normed, "logits": self.logits, "w1": interleaved(w), "w2": w["down"]}
        if self.bias:
            tensors |= {"b1": interleaved(self.bias), "b2": self.bias["down"]}
        attributes = {"activation_type": "swiglu", "swiglu_fusion": 1, **self.gate}
        attributes |= {"k": CHOSEN, "normalize_routing_weights": 1}
        return self.x + contrib("MoE", "x logits w1 b1 w2 b2", tensors, ["y"], **attributes)["y"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("tokens", [1, 150])
@pytest.mark.parametrize("cuts", [(0, EXPERTS), (0, 2, 3, EXPERTS)], ids=["whole", "pieces"])
def test_a_layer_agrees_with_onnxruntime_and_with_itself(gpu, model, tokens, cuts):
    layer = Layer(model, tokens)
    y, expected = layer.on_device(gpu, cuts), layer.in_onnxruntime()
    np.testing.assert_allclose(y, expected, rtol=0, atol=2e-5 * np.abs(expected).max())
    np.testing.assert_array_equal(layer.on_device(gpu, cuts), y)


TENSOR_CORES = with_tensor_cores(CHROME)


def plan_of(library, name, device, tokens, experts=128):
    op = library.op(name)
    axes = next(each.axes for each in op.variants if each.axes["weights"] == "q4_0")
    call = {key: each.default for key, each in op.attributes.items()} | {"halfPrecision": True}
    call |= {"T": tokens, "chosen": 8, "E": experts, "N": 768, "K": 768}
    return select(op, axes, call, device).plan


@pytest.mark.parametrize("name", ["experts_up", "experts_down"])
@pytest.mark.parametrize("device", [CHROME, TENSOR_CORES], ids=["browser", "tensor cores"])
@pytest.mark.parametrize("tokens", [1, 32])
def test_a_few_tokens_take_one_dispatch(library, name, device, tokens):
    assert len(plan_of(library, name, device, tokens).launches) == 1


@pytest.mark.parametrize("name", ["experts_up", "experts_down"])
@pytest.mark.parametrize(
    ("tokens", "experts", "tile"),
    [
        (128, 128, "32x128x64"),
        (512, 128, "32x128x64"),
        (768, 128, "64x64x64"),
        (512, 32, "128x128x64"),
    ],
)
def test_a_tile_suits_the_slots_of_an_expert(library, name, tokens, experts, tile):
    variant = plan_of(library, name, TENSOR_CORES, tokens, experts).variant
    assert variant.tunables["matrixTile"] == tile
    assert plan_of(library, name, CHROME, 512, experts).variant.kernel == "tiled"
