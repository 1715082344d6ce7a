"""How WGSL and GLSL spell types, casts and literals. Templates get these as filters."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass

from shadergen.dtypes import DTYPES, fits
from shadergen.languages import Language


@dataclass(frozen=True)
class ShaderSyntax:
    """One language's spellings. `vectors` has a `{}` where the width goes."""

    scalars: dict[str, str]
    vectors: dict[str, str]
    i32_suffix: str

    def type(self, dtype: str, vector: int = 1) -> str:
        widths = (1, 2, 3, 4) if dtype in self.vectors else (1,)
        if dtype not in self.scalars or vector not in widths:
            raise ValueError(f"there is no type for {vector} of `{dtype}`")
        return self.scalars[dtype] if vector == 1 else self.vectors[dtype].format(vector)

    def cast(self, text: str, source: str, target: str, vector: int = 1) -> str:
        """A conversion. Between equal types there is none, since some glslangs miscompile it."""
        return text if source == target else f"{self.type(target, vector)}({text})"

    def literal(self, value: float, dtype: str = "f32") -> str:
        """Text that every compiler reads as exactly the nearest value of that type."""
        if dtype in DTYPES and DTYPES[dtype].kind == "float":
            digits = _float_digits(value, dtype)
            return digits if dtype == "f32" else f"{self.scalars[dtype]}({digits})"
        if dtype not in DTYPES or not fits(value, dtype):
            raise ValueError(f"{value!r} does not fit `{dtype}`")
        if dtype == "bool":
            return str(bool(value)).lower()
        number = int(value)
        if dtype == "i64":
            return f"{self.scalars[dtype]}({number % 2**32}u, {(number >> 32) % 2**32}u)"
        if number == DTYPES["i32"].range[0]:
            return f"{self.scalars[dtype]}({number + 1} - 1)"
        return f"{number}u" if dtype == "u32" else f"{number}{self.i32_suffix}"


def _float_digits(value: float, dtype: str) -> str:
    if not isinstance(value, int | float):
        raise TypeError(f"`{value}` is not a number")
    if not math.isfinite(value):
        raise ValueError(f"{value} has no literal; use the macros in lib/float")
    code = DTYPES[dtype].packing
    try:
        bits = struct.pack(code, float(value))
    except OverflowError:
        raise ValueError(f"{value!r} does not fit `{dtype}`") from None
    exact = float(struct.unpack(code, bits)[0])
    # Tint refuses digits that lie past the largest float, even where they would round to it.
    candidates = (float(f"{exact:.{digits}g}") for digits in range(1, 10) if abs(exact) < 3.4e38)
    return repr(
        next((c for c in candidates if struct.pack("<f", c) == struct.pack("<f", exact)), exact)
    )


_VECTORS = {name: row.glsl_vector for name, row in DTYPES.items() if row.glsl_vector}

WGSL = ShaderSyntax(
    {name: row.wgsl for name, row in DTYPES.items()},
    {name: f"vec{{}}<{name}>" for name in _VECTORS},
    i32_suffix="i",
)
GLSL = ShaderSyntax(
    {name: row.glsl for name, row in DTYPES.items()},
    {name: f"{stem}{{}}" for name, stem in _VECTORS.items()},
    i32_suffix="",
)
SYNTAX = {Language.WGSL: WGSL, Language.GLSL: GLSL}
