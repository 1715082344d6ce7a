"""Random matrices in every weight format, and GGUF files of Llamas made of them."""

from dataclasses import dataclass

import gguf
import numpy as np

Kind = gguf.GGMLQuantizationType


@dataclass(frozen=True)
class Shape:
    """The sizes of a model. `hidden` is the width of its feed-forward layers."""

    width: int
    hidden: int
    layers: int
    heads: int
    kv_heads: int
    vocabulary: int
    context: int = 32768


TINY = Shape(256, 512, 2, 4, 2, 320)
# The f16 numbers that scale a block: each one's offset, and its size as a multiple of the first.
# A second one scales what is added or subtracted, so it is the middle of the integers' range.
_SCALES = {
    **dict.fromkeys(["q4_0", "q5_0", "q8_0", "iq4_nl", "iq4_xs"], ((0, 1),)),
    "q4_1": ((0, 1), (2, -7.5)),
    "q5_1": ((0, 1), (2, -15.5)),
    "q2_k": ((80, 1), (82, 1.5)),
    "q3_k": ((108, 1),),
    "q4_k": ((0, 1), (2, 7.5)),
    "q5_k": ((0, 1), (2, 15.5)),
    "q6_k": ((208, 1),),
}


def q4_k_m(name):
    """The format of a matrix in a mix like Llama 3's Q4_K_M."""
    finer = name.endswith(("attn_v", "ffn_down")) and int(name.split(".")[1]) % 2
    return "q6_k" if finer or name == "output" else "q4_k"


def random_matrix(rows, columns, format, seed, gain=1):
    """A matrix as GGUF stores it. Its values have a mean of 0 and a variance of gain² / columns."""
    random, kind = np.random.default_rng(seed), Kind[format.upper()]
    deviation = gain * columns**-0.5
    if format in ("f32", "f16", "bf16"):
        return gguf.quantize(random.standard_normal((rows, columns), np.float32) * deviation, kind)
    # The gguf package cannot quantise the K formats, so these are random bytes with chosen scales.
    values, size = gguf.GGML_QUANT_SIZES[kind]
    count = rows * columns // values
    blocks = random.integers(0, 2**64, -(-count * size // 8), np.uint64).view(np.uint8)
    blocks = blocks[: count * size].reshape(count, size)
    if format in ("q4_k", "q5_k"):
        _match_minimums_to_scales(blocks)
    elif format == "q2_k":
        blocks[:, :16] = blocks[:, :16] << 4 & 0xE0 | blocks[:, :16] & 0x1F
    elif format in ("mxfp4", "nvfp4"):
        return _with_byte_scales(blocks, kind, deviation).reshape(rows, -1)
    signs = random.choice(np.float32([-1, 1]), (count, 1))

    def scaled(blocks, scale):
        for offset, multiple in _SCALES[format]:
            halves = (signs[: len(blocks)] * scale * multiple).astype(np.float16)
            blocks[:, offset : offset + 2] = halves.view(np.uint8)
        return blocks

    spread = gguf.dequantize(scaled(blocks[:1024], 1), kind).std()
    return scaled(blocks, deviation / spread).reshape(rows, -1)


def _with_byte_scales(blocks, kind, deviation):
    """Start each block of mxfp4 or nvfp4 with the scales that come nearest to a deviation."""

    def scaled(blocks, byte):
        blocks[:, : 1 if kind == Kind.MXFP4 else 4] = byte
        return blocks

    def miss(byte):
        return abs(gguf.dequantize(scaled(blocks[:64], byte), kind).std() - deviation)

    return scaled(blocks, min(range(1, 127), key=miss))


def _match_minimums_to_scales(blocks):
    """Give each sub-block of q4_k or q5_k a minimum equal to its scale, but for the lowest bit.

    That centres its values on zero, as a quantiser does. With unrelated minimums, half of a
    matrix's variance lies in the means of its blocks, and the model magnifies every rounding.
    """
    scales, minimums, nibbles = blocks[:, 4:8], blocks[:, 8:12], blocks[:, 12:16]
    minimums[:] = scales & 0xFE | minimums & 0x01
    nibbles[:] = nibbles << 4 & 0xE0 | nibbles & 0x1F


def random_tensors(shape, format_of):
    """A Llama's tensors, as `{name: (data, format)}`."""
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
    random, tensors = np.random.default_rng(0), {}

    def add(name, size, seed):
        tensors[f"{name}.weight"] = random_matrix(*size, format_of(name), seed), format_of(name)

    def add_norm(name):
        tensors[f"{name}.weight"] = random.uniform(0.5, 1.5, shape.width).astype(np.float32), "f32"

    add("token_embd", (shape.vocabulary, shape.width), 0)
    add("output", (shape.vocabulary, shape.width), 1)
    add_norm("output_norm")
    for layer in range(shape.layers):
        add_norm(f"blk.{layer}.attn_norm")
        add_norm(f"blk.{layer}.ffn_norm")
        for index, (name, size) in enumerate(sizes.items()):
            add(f"blk.{layer}.{name}", size, (2, index, layer))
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
    }
    return write_file(path, architecture, metadata | dict(fields), tensors)


def write_file(path, architecture, metadata, tensors):
    file = gguf.GGUFWriter(path, architecture)
    for key, value in ({"tokenizer.ggml.model": "none"} | metadata).items():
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
