"""A model's GGUF file, or the parts of a split one: its metadata and its tensors."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

FORMATS = (
    *("f32", "f16", "bf16", "q4_0", "q4_1", "q5_0", "q5_1", "q8_0"),
    *("q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs", "mxfp4", "nvfp4"),
)


class ModelError(Exception):
    """A file or a prompt that this example cannot take. The message is for the user."""


@dataclass(frozen=True, eq=False)
class Weight:
    """A tensor of the file. `data` is mapped, not read, and each of its rows is whole blocks."""

    format: str
    data: NDArray[Any]

    def as_f32(self) -> NDArray[np.float32]:
        kind = gguf.GGMLQuantizationType[self.format.upper()]
        return np.asarray(gguf.dequantize(self.data, kind), np.float32)


class ModelFile:
    """Hands out a file's values and tensors, each checked, and knows which tensors are left.

    `setting`, `size` and `number` take a key without the architecture's name before it.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._reader = path, _open(path)
        parts = self._parts()
        self._reader = parts[0]
        self.tensors = {each.name: each for part in parts for each in part.tensors}
        if len(self.tensors) != self.field("split.tensors.count", len(self.tensors)):
            raise ModelError(f"{path}: its parts do not hold `split.tensors.count` tensors")
        self.architecture = str(self.field("general.architecture"))
        self.unused = dict.fromkeys(self.tensors)

    def _parts(self) -> list[gguf.GGUFReader]:
        if (count := self.field("split.count", 1)) in (0, 1):
            return [self._reader]
        name = re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.gguf", self.path.name)
        if not name or int(name[2]) != count:
            rule = "is not named as in `model-00001-of-00003.gguf`"
            raise ModelError(f"{self.path} is one of {count!s:.40} parts of a model, and {rule}")
        parts = []
        for number in range(1, count + 1):
            path = self.path.with_name(f"{name[1]}-{number:05}-of-{name[2]}.gguf")
            if not path.is_file():
                raise ModelError(f"{self.path} is split, and its part {path.name} is missing")
            parts.append(self._reader if path == self.path else _open(path))
        return parts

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

    def setting(self, key: str, default: Any = None) -> Any:
        return self.field(f"{self.architecture}.{key}", default)

    def fault(self, key: str, value: Any, rule: str) -> ModelError:
        return ModelError(f"{self.path}: `{self.architecture}.{key}` is {value!s:.40}, {rule}")

    def size(self, key: str, default: int | None = None, least: int = 1) -> int:
        size = self.setting(key, default)
        if not isinstance(size, int) or not least <= size < 2**32:
            raise self.fault(key, size, f"not an integer from {least} up")
        return size

    def number(self, key: str, default: float | None = None) -> float:
        number = self.setting(key, default)
        if not isinstance(number, int | float) or not 0 <= number < math.inf:
            raise self.fault(key, number, "not a number from 0 up")
        return number

    def tensor(self, name: str, *shape: int) -> Weight:
        if name not in self.tensors:
            raise ModelError(f"{self.path} has no tensor `{name}`")
        tensor, subject = self.tensors[name], f"{self.path}: `{name}`"
        format, found = tensor.tensor_type.name.lower(), tensor.shape.tolist()[::-1]
        if format not in FORMATS:
            raise ModelError(f"{subject} is in {format}; the formats are {', '.join(FORMATS)}")
        if found != list(shape):
            raise ModelError(f"{subject} has the shape {found}, and must have {list(shape)}")
        self.unused.pop(name, None)
        return Weight(format, tensor.data)

    def weight(self, name: str, *shape: int) -> Weight:
        return self.tensor(f"{name}.weight", *shape)

    def bias(self, name: str, *shape: int) -> Weight:
        return self.tensor(f"{name}.bias", *shape)

    def refuse(self, *names: str) -> None:
        """Refuse the file if it has one of these tensors."""
        for name in names:
            if name in self.tensors:
                what = f"is no part of `{self.architecture}` as it is run here"
                raise ModelError(f"{self.path}: `{name}` {what}, and would be ignored")

    @property
    def width(self) -> int:
        return self.size("embedding_length")

    @property
    def epsilon(self) -> float:
        return self.number("attention.layer_norm_rms_epsilon")

    @property
    def blocks(self) -> list[str]:
        """What the names of each block's tensors start with."""
        if (count := self.size("block_count")) > len(self.tensors):
            raise ModelError(
                f"{self.path} has {len(self.tensors)} tensors, too few for {count} layers"
            )
        return [f"blk.{index}" for index in range(count)]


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
