"""Llama-architecture GGUF files of random weights, for timing and for tests."""

import functools
from dataclasses import dataclass

import gguf
import numpy as np

Kind = gguf.GGMLQuantizationType


@dataclass(frozen=True)
class Shape:
    width: int
    hidden: int
    layers: int
    heads: int
    kv_heads: int
    vocabulary: int
    context: int = 32768


SHAPES = {
    "8b": Shape(4096, 14336, 32, 32, 8, 128256),  # Llama-3-8B
    "1b": Shape(2048, 8192, 16, 32, 8, 128256),  # Llama-3.2-1B, with an output matrix of its own
    "tiny": Shape(256, 512, 2, 4, 2, 320),
}
# Where each block keeps the f16 numbers that scale it.
_SCALES = {"q4_0": [0], "q5_0": [0], "q8_0": [0], "q4_k": [0, 2], "q5_k": [0, 2], "q6_k": [208]}


def q4_k_m(name):
    """The format of a matrix in a mix like Llama 3's Q4_K_M."""
    finer = name.endswith(("attn_v", "ffn_down")) and int(name.split(".")[1]) % 2
    return "q6_k" if finer or name == "output" else "q4_k"


def random_matrix(rows, columns, format, seed):
    """A matrix as GGUF stores it. Its values have a mean of 0 and a variance of 1 / columns."""
    random, kind = np.random.default_rng(seed), Kind[format.upper()]
    if format not in _SCALES:
        values = random.standard_normal((rows, columns), np.float32) * columns**-0.5
        return gguf.quantize(values, kind)
    # The gguf package cannot quantise the K formats, so these are random bytes with chosen scales.
    values, size = gguf.GGML_QUANT_SIZES[kind]
    count = rows * columns // values
    blocks = random.integers(0, 2**64, -(-count * size // 8), np.uint64).view(np.uint8)
    blocks = blocks[: count * size].reshape(count, size)
    signs = random.choice(np.float32([-1, 1]), (count, 1))

    def scaled(blocks, scale):
        halves = (signs[: len(blocks)] * scale).astype(np.float16).view(np.uint8)
        for offset in _SCALES[format]:
            blocks[:, offset : offset + 2] = halves
        return blocks

    spread = gguf.dequantize(scaled(blocks[:1024], 1), kind).std()
    return scaled(blocks, columns**-0.5 / spread).reshape(rows, -1)


def random_tensors(shape, format_of, alike_layers=False):
    """`{name: (data, format)}`. With `alike_layers`, which is quicker, layers share matrices."""
    keys = shape.width // shape.heads * shape.kv_heads
    sizes = {
        "attn_q": (shape.width, shape.width),
        "attn_k": (keys, shape.width),
        "attn_v": (keys, shape.width),
        "attn_output": (shape.width, shape.width),
        "ffn_gate": (shape.hidden, shape.width),
        "ffn_up": (shape.hidden, shape.width),
        "ffn_down": (shape.width, shape.hidden),
    }
    matrix, random, tensors = functools.cache(random_matrix), np.random.default_rng(0), {}

    def add(name, size, seed):
        tensors[f"{name}.weight"] = matrix(*size, format_of(name), seed), format_of(name)

    def add_norm(name):
        tensors[f"{name}.weight"] = random.uniform(0.5, 1.5, shape.width).astype(np.float32), "f32"

    add("token_embd", (shape.vocabulary, shape.width), 0)
    add("output", (shape.vocabulary, shape.width), 1)
    add_norm("output_norm")
    for layer in range(shape.layers):
        add_norm(f"blk.{layer}.attn_norm")
        add_norm(f"blk.{layer}.ffn_norm")
        for index, (name, size) in enumerate(sizes.items()):
            add(f"blk.{layer}.{name}", size, (2, index, 0 if alike_layers else layer))
    return tensors


def write_model(path, shape, tensors, fields=(), architecture="llama"):
    """Write a GGUF file. `fields` adds to its metadata, which by default has no vocabulary."""
    metadata = {
        "llama.context_length": shape.context,
        "llama.embedding_length": shape.width,
        "llama.feed_forward_length": shape.hidden,
        "llama.block_count": shape.layers,
        "llama.vocab_size": shape.vocabulary,
        "llama.attention.head_count": shape.heads,
        "llama.attention.head_count_kv": shape.kv_heads,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.ggml.model": "none",
        **dict(fields),
    }
    file = gguf.GGUFWriter(path, architecture)
    for key, value in metadata.items():
        if type(value) is int:
            file.add_uint32(key, value)
        else:
            file.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name, (data, format) in tensors.items():
        file.add_tensor(name, data, raw_dtype=Kind[format.upper()])
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
    return path
