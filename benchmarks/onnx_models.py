"""The PyTorch models that onnx_speed.py times, with random weights, and their export to ONNX."""

import copy
import warnings

import torch
import torchvision
import transformers
from torch import nn


class Hidden(nn.Module):
    """A model of transformers, which gives only its last hidden state."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x).last_hidden_state


class Block(nn.Module):
    """A residual block of Stable Diffusion's decoder."""

    def __init__(self, channels, filters):
        super().__init__()
        self.layers = nn.Sequential(*_stage(channels, filters), *_stage(filters, filters))
        self.shortcut = nn.Conv2d(channels, filters, 1) if channels != filters else nn.Identity()

    def forward(self, x):
        return self.layers(x) + self.shortcut(x)


def _stage(channels, filters):
    return nn.GroupNorm(32, channels), nn.SiLU(), nn.Conv2d(channels, filters, 3, padding=1)


def vae_decoder():
    """Stable Diffusion's decoder, but for its one layer of attention."""
    model = nn.Sequential(nn.Conv2d(4, 512, 3, padding=1), Block(512, 512), Block(512, 512))
    for channels, filters in [(512, 512), (512, 512), (512, 256), (256, 128)]:
        model.extend([Block(channels, filters), Block(filters, filters), Block(filters, filters)])
        if filters > 128:
            model.extend([nn.Upsample(scale_factor=2), nn.Conv2d(filters, filters, 3, padding=1)])
    return model.extend(_stage(128, 3))


def whisper_encoder():
    sizes = {"d_model": 768, "encoder_layers": 12, "encoder_ffn_dim": 3072, "decoder_layers": 1}
    heads = {"encoder_attention_heads": 12, "decoder_attention_heads": 12}
    return Hidden(transformers.WhisperModel(transformers.WhisperConfig(**sizes, **heads)).encoder)


def calibrated(make):
    """A model whose batch norms have seen an input. Untrained, they let it vanish or pass f16."""
    model = make()
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    model(torch.randn(2, 3, 224, 224))
    return model


# Each model's maker, and the shape of its input.
MODELS = {
    "resnet50": (lambda: calibrated(torchvision.models.resnet50), (1, 3, 224, 224)),
    "resnet50x32": (lambda: calibrated(torchvision.models.resnet50), (32, 3, 224, 224)),
    "mobilenet_v2": (lambda: calibrated(torchvision.models.mobilenet_v2), (1, 3, 224, 224)),
    "whisper_small_encoder": (whisper_encoder, (1, 80, 3000)),
    "vae_decoder": (vae_decoder, (1, 4, 64, 64)),
    "vit_base": (lambda: Hidden(transformers.ViTModel(transformers.ViTConfig())), (1, 3, 224, 224)),
    "bert_base": (lambda: Hidden(transformers.BertModel(transformers.BertConfig())), (1, 128)),
}


def made(name):
    """A model, and an input for it."""
    torch.manual_seed(0)
    make, shape = MODELS[name]
    return make().eval(), torch.randint(9999, shape) if "bert" in name else torch.randn(shape)


def converted(model, x, dtype, device):
    given = x.to(device, dtype if x.is_floating_point() else None)
    return copy.deepcopy(model).to(device, dtype), given


def export(model, x, path):
    # In f16, the exporter gives their fused attention a mask in f32, which is invalid ONNX.
    if type(getattr(model, "model", None)) in (transformers.ViTModel, transformers.BertModel):
        model = copy.deepcopy(model)
        model.model.set_attn_implementation("eager")
    names = {"input_names": ["x"], "output_names": ["y"]}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (x,), path, opset_version=20, dynamo=False, **names)
