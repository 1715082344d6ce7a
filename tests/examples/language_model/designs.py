"""Tiny models of each architecture, in even sizes and in odd ones."""

from dataclasses import replace

import gguf
from benchmarks.llm_architectures import Design, RandomModel, linear_attention, yarn
from benchmarks.llm_random import Kind

BASE = Design("llama", 64, 96, layers=2, heads=4, kv_heads=2, head_size=16, vocabulary=96)
MOE = replace(BASE, hidden=32, experts=4, used=2)
ODD = Design("llama", 50, 37, layers=3, heads=3, kv_heads=1, head_size=24, vocabulary=101)
ODD_MOE = replace(ODD, experts=7, used=3)
WINDOW, PERIOD = "attention.sliding_window", "attention.sliding_window_pattern"
SECTIONS, INTERVAL = "rope.dimension_sections", "full_attention_interval"
GRANITE = {"embedding_scale": 12.0, "residual_scale": 0.22, "logit_scale": 6.0}


def _design(base, architecture, *fields, **sizes):
    joined = {key: value for each in fields for key, value in each.items()}
    return replace(base, architecture=architecture, fields=joined, **sizes)


EVEN = {
    each.architecture: each
    for each in [
        BASE,
        _design(BASE, "qwen3", {"rope.freq_base": 1e6}, tied=True),
        _design(MOE, "qwen3moe"),
        _design(BASE, "gemma3", {WINDOW: 5, PERIOD: 2, "rope.scaling.factor": 8.0}, tied=True),
        _design(MOE, "gpt-oss", {WINDOW: 5, "rope.freq_base": 150000.0}, yarn(32, 4096)),
        _design(BASE, "qwen35", {SECTIONS: [3, 3, 2, 0], INTERVAL: 2}, linear_attention(2, 4, 16)),
        _design(MOE, "granitemoe", GRANITE, {"attention.scale": 0.4}, tied=True),
    ]
}
UNEVEN = {
    each.architecture: each
    for each in [
        _design(
            ODD, "llama", yarn(4, 300), {"rope.freq_base": 50.0, "rope.scaling.attn_factor": 1.2}
        ),
        _design(ODD, "qwen3", yarn(3, 16), heads=5, kv_heads=5, head_size=8),
        _design(ODD_MOE, "qwen3moe", heads=6, kv_heads=2, head_size=136),
        _design(
            ODD,
            "gemma3",
            {WINDOW: 7, "rope.freq_base": 1e6, "final_logit_softcapping": 1.5},
            yarn(4, 64),
            layers=7,
        ),
        _design(ODD_MOE, "gpt-oss", {WINDOW: 17, "rope.freq_base_swa": 90.0}, heads=9, kv_heads=3),
        _design(
            ODD,
            "qwen35",
            {SECTIONS: [4, 1, 2, 1], "rope.dimension_count": 16, "rope.freq_base": 20.0},
            linear_attention(3, 9, 24, taps=3),
            layers=5,
        ),
        _design(ODD_MOE, "granitemoe", GRANITE, {"rope.scaling.finetuned": False}, used=7),
    ]
}


def write(folder, design, format_of=lambda _: "q4_0"):
    """A model's file, and its twin in f32, for which llama.cpp does not round the activations."""
    model = RandomModel(design, format_of)
    path = model.write(folder / "model.gguf")
    model.tensors = {
        name: (gguf.dequantize(data, Kind[format.upper()]), "f32")
        for name, (data, format) in model.tensors.items()
    }
    return path, model.write(folder / "twin.gguf")
