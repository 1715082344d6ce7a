"""The models that llm_speed.py times: random weights, in the shapes of models that people run."""

from dataclasses import replace

from benchmarks.llm_architectures import Design, RandomModel, linear_attention, yarn
from benchmarks.llm_random import q4_k_m


def q4_0(_):
    return "q4_0"


def mxfp4(name):
    return "mxfp4" if name.endswith("_exps") else "q8_0"


LLAMA_8B = Design("llama", 4096, 14336, 32, 32, 8, 128, 128256)
SLIDING = {"attention.sliding_window": 128, "rope.freq_base": 150000.0} | yarn(32, 4096)
HYBRID = {"rope.dimension_count": 64, "rope.dimension_sections": [11, 11, 10, 0]}
HYBRID |= linear_attention(16, 32, 128)
# Where scores are nearly tied, two engines pick different experts. A low gain keeps that harmless.
GPT_OSS = Design("gpt-oss", 2880, 2880, 24, 64, 8, 64, 201088, 32, 4, gain=0.3, fields=SLIDING)
# Each has a design, and a function from a matrix's name to its format.
MODELS = {
    "8b-q4_0": (LLAMA_8B, q4_0),
    "8b-q4_k_m": (LLAMA_8B, q4_k_m),
    "1b-q4_0": (Design("llama", 2048, 8192, 16, 32, 8, 64, 128256), q4_0),
    "qwen3.5-9b": (Design("qwen35", 4096, 12288, 32, 16, 4, 256, 248320, fields=HYBRID), q4_0),
    "gpt-oss-20b": (GPT_OSS, mxfp4),
    "qwen3-30b-a3b": (
        Design("qwen3moe", 2048, 768, 48, 32, 4, 128, 151936, 128, 8, gain=0.7),
        q4_0,
    ),
    "tiny-q4_0": (Design("llama", 256, 512, 2, 4, 2, 64, 320), q4_0),
    "tiny-experts": (Design("qwen3moe", 64, 32, 2, 4, 2, 16, 320, 4, 2), q4_0),
}


def written(name, folder, layers=None):
    """The model's file in a folder. One that is there already is kept."""
    design, format_of = MODELS[name]
    design = replace(design, layers=layers or design.layers)
    path = folder / f"{name}-{design.layers}.gguf"
    if not path.exists():
        RandomModel(design, format_of, alike_layers=True).write(path.with_suffix(".part")).rename(
            path
        )
    return path
