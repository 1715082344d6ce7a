"""The table of element types. Specs, shaders, planners and the runtime all read it."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from typing import Literal

F32_LARGEST = 3.4028234663852886e38


@dataclass(frozen=True)
class DType:
    """An element type, and how each language spells it.

    `packing` is its little-endian format, which both `struct` and NumPy read. `glsl_vector` is
    the stem of its GLSL vectors, and None if it has no vectors. `c` is None for a type that an
    attribute or param cannot have. `feature` is what a device needs to hold it in a buffer.
    """

    name: str
    kind: Literal["float", "signed", "unsigned", "bool"]
    packing: str
    wgsl: str
    glsl: str
    glsl_vector: str | None
    c: str | None
    feature: str | None = None

    @property
    def bytes(self) -> int:
        return struct.calcsize(self.packing)

    @property
    def range(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        count = 2 if self.kind == "bool" else 1 << 8 * self.bytes
        return (-count // 2, count // 2 - 1) if self.kind == "signed" else (0, count - 1)


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("f32", "float", "<f", "f32", "float", "vec", "float"),
        DType("f16", "float", "<e", "f16", "float16_t", "f16vec", None, feature="f16"),
        DType("i32", "signed", "<i", "i32", "int", "ivec", "int32_t"),
        DType("u32", "unsigned", "<I", "u32", "uint", "uvec", "uint32_t"),
        # Shaders see two words, the low one first, so that it needs no feature.
        DType("i64", "signed", "<q", "vec2<u32>", "uvec2", None, "int64_t"),
        # One byte in a buffer, which shaders see as words.
        DType("bool", "bool", "<?", "bool", "bool", "bvec", None),
    )
}
SCALAR_TYPES = {name: dtype for name, dtype in DTYPES.items() if dtype.c}


def fits(value: object, name: str) -> bool:
    """Whether a scalar type, or `bool`, can hold a value. A float may have to be rounded."""
    if name == "bool":
        return value in (0, 1)
    dtype = DTYPES[name]
    if dtype.kind == "float":
        return isinstance(value, int | float) and not F32_LARGEST < abs(value) < math.inf
    least, greatest = dtype.range
    return isinstance(value, int) and least <= value <= greatest


def pack_scalar(value: float, name: str) -> bytes:
    """A scalar's bytes as a shader reads them. A `bool` is a word."""
    if name == "bool":
        return pack_scalar(bool(value), "u32")
    dtype = DTYPES[name]
    return struct.pack(dtype.packing, float(value) if dtype.kind == "float" else value)


def unpack_scalar(data: bytes, name: str) -> int | float:
    value: int | float = struct.unpack(DTYPES[name].packing, data)[0]
    return value
