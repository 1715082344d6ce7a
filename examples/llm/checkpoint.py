"""A Llama model as a GGUF file holds it, checked against what the model can run."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

FORMATS = ("f32", "f16", "bf16", "q4_0", "q5_0", "q8_0", "q4_k", "q5_k", "q6_k")


class ModelError(Exception):
    """A file or a prompt that this example cannot take. The message is for the user."""


@dataclass(frozen=True)
class Weight:
    """A tensor of the file. `data` is mapped, not read, and each of its rows is whole blocks."""

    format: str
    data: NDArray[Any]

    def as_f32(self) -> NDArray[np.float32]:
        kind = gguf.GGMLQuantizationType[self.format.upper()]
        return np.asarray(gguf.dequantize(self.data, kind), np.float32)


class Checkpoint:
    """A file's sizes, and its `weights` by their names in the file, less `.weight`."""

    def __init__(self, path: Path) -> None:
        self.path, self._reader = path, _open(path)
        if (architecture := self.field("general.architecture")) != "llama":
            raise ModelError(f"{path} has the architecture `{architecture}`; only `llama` is run")
        self.width = self._size("llama.embedding_length")
        self.hidden = self._size("llama.feed_forward_length")
        self.layers = self._size("llama.block_count")
        if self.layers > len(self._reader.tensors):
            count = len(self._reader.tensors)
            raise ModelError(f"{path} has {count} tensors, too few for {self.layers} layers")
        self.context = self._size("llama.context_length")
        self.heads = self._size("llama.attention.head_count")
        self.kv_heads = self._size("llama.attention.head_count_kv", self.heads)
        self.head_size = self._size("llama.attention.key_length", self.width // self.heads)
        self.rotary_size = self._size("llama.rope.dimension_count", self.head_size)
        self.epsilon = self._number("llama.attention.layer_norm_rms_epsilon")
        self.weights = self._weights()
        self.vocabulary = len(self.weights["token_embd"].data)
        self.frequencies = self._frequencies()

    def field(self, key: str, default: Any = None) -> Any:
        """A value of the file's metadata. Without a default, it must be there."""
        if field := self._reader.get_field(key):
            try:
                return field.contents()
            except UnicodeDecodeError:
                raise ModelError(f"{self.path}: `{key}` is not UTF-8") from None
        if default is None:
            raise ModelError(f"{self.path} has no `{key}`")
        return default

    def _size(self, key: str, default: int | None = None) -> int:
        size = self.field(key, default)
        if not isinstance(size, int) or size < 1:
            raise ModelError(f"{self.path}: `{key}` is {size!s:.40}, not a positive integer")
        return size

    def _number(self, key: str, default: float | None = None) -> float:
        number = self.field(key, default)
        if not isinstance(number, int | float) or not 0 <= number < math.inf:
            raise ModelError(f"{self.path}: `{key}` is {number!s:.40}, not a number from 0 up")
        return number

    def _shapes(self, vocabulary: int) -> dict[str, list[int]]:
        """Every tensor that a Llama has."""
        queries, keys = self.heads * self.head_size, self.kv_heads * self.head_size
        layer = {
            "attn_norm": [self.width],
            "attn_q": [queries, self.width],
            "attn_k": [keys, self.width],
            "attn_v": [keys, self.width],
            "attn_output": [self.width, queries],
            "ffn_norm": [self.width],
            "ffn_gate": [self.hidden, self.width],
            "ffn_up": [self.hidden, self.width],
            "ffn_down": [self.width, self.hidden],
        }
        return {
            "token_embd": [vocabulary, self.width],
            "rope_freqs": [self.rotary_size // 2],
            **{f"blk.{i}.{name}": layer[name] for i in range(self.layers) for name in layer},
            "output_norm": [self.width],
            "output": [vocabulary, self.width],
        }

    def _weights(self) -> dict[str, Weight]:
        tensors = {each.name.removesuffix(".weight"): each for each in self._reader.tensors}
        shapes = self._shapes(len(tensors["token_embd"].data) if "token_embd" in tensors else 0)
        weights = {}
        for name, tensor in tensors.items():
            subject = f"{self.path}: `{tensor.name}`"
            format, shape = tensor.tensor_type.name.lower(), tensor.shape.tolist()[::-1]
            if name not in shapes:
                raise ModelError(f"{subject} is no part of a plain Llama, and would be ignored")
            if format not in FORMATS:
                raise ModelError(f"{subject} is in {format}; the formats are {', '.join(FORMATS)}")
            if shape != shapes[name]:
                raise ModelError(f"{subject} has the shape {shape}, and must have {shapes[name]}")
            weights[name] = Weight(format, tensor.data)
        for name in shapes:
            if name not in weights and name not in ("output", "rope_freqs"):
                raise ModelError(f"{self.path} has no tensor `{name}.weight`")
        return weights

    def _frequencies(self) -> NDArray[np.float64]:
        """The angle by which each pair of a head's values turns from one position to the next."""
        scaling = self.field("llama.rope.scaling.type", "linear")
        if scaling not in ("none", "linear"):
            raise ModelError(f"{self.path} scales positions by `{scaling}`; only `linear` is run")
        # The factor has an older name, and 0 stands for none.
        factor = self._number(
            "llama.rope.scaling.factor", self._number("llama.rope.scale_linear", 0)
        )
        stretch = np.array(factor if factor and scaling == "linear" else 1.0)
        if "rope_freqs" in self.weights:  # Llama 3.1 and later stretch each pair by its own factor
            stretch = stretch * self.weights["rope_freqs"].as_f32()
        if not (base := self._number("llama.rope.freq_base", 10000.0)):
            raise ModelError(f"{self.path}: `llama.rope.freq_base` is 0")
        if not (stretch > 0).all():
            raise ModelError(f"{self.path}: `rope_freqs.weight` has a factor that is not positive")
        return np.asarray(base ** -(np.arange(0, self.rotary_size, 2) / self.rotary_size) / stretch)


def _open(path: Path) -> gguf.GGUFReader:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"{path} is not a GGUF file")
    try:
        reader = gguf.GGUFReader(path)
    except (ValueError, IndexError, KeyError) as error:
        raise ModelError(f"{path} is truncated or damaged ({error})") from None
    if reader.endianess != gguf.GGUFEndian.LITTLE:
        raise ModelError(f"{path} is big-endian, and the kernels read little-endian blocks")
    return reader
