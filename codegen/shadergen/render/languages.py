"""What differs between the shading languages: types, literals, declarations and headers."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shadergen.pack.manifest import INTEGER_RANGES, Params, fits
from shadergen.spec.passes import View

_GLSL_EXTENSIONS = {
    "f16": ["GL_EXT_shader_16bit_storage"],
    "subgroups": ["GL_KHR_shader_subgroup_basic", "GL_KHR_shader_subgroup_arithmetic"],
}
_GLSL_QUALIFIERS = {"read": "readonly ", "write": "writeonly ", "readWrite": ""}

GLSL_VERSION = re.compile(r"^[ \t]*#[ \t]*version\b.*$", re.MULTILINE)
_WGSL_ENABLE = re.compile(r"^[ \t]*enable\s++([\w\s,]{1,200}+);", re.MULTILINE)


@dataclass(frozen=True)
class Language:
    name: str
    extension: str
    scalars: dict[str, str]
    vectors: dict[str, str]
    declare: Callable[[Sequence[View], Params | None], str]

    def type(self, dtype: str, vector: int = 1) -> str:
        widths = (1, 2, 3, 4) if dtype in self.vectors else (1,)
        if dtype not in self.scalars or vector not in widths:
            raise ValueError(f"there is no type for {vector} of `{dtype}`")
        return self.scalars[dtype] if vector == 1 else self.vectors[dtype].format(vector)

    def cast(self, text: str, source: str, target: str, vector: int = 1) -> str:
        """Some glslang versions make invalid SPIR-V of a cast between equal types."""
        return text if source == target else f"{self.type(target, vector)}({text})"

    def literal(self, value: float, dtype: str = "f32") -> str:
        """Text that every compiler reads as exactly the nearest value of that type."""
        if dtype in ("f32", "f16"):
            digits = _float_digits(value, dtype)
            return digits if dtype == "f32" else f"{self.scalars[dtype]}({digits})"
        if dtype == "bool" and isinstance(value, bool):
            return str(value).lower()
        if dtype not in INTEGER_RANGES or not fits(value, dtype):
            raise ValueError(f"{value!r} does not fit `{dtype}`")
        number = int(value)
        if dtype == "i64":
            return f"{self.scalars[dtype]}({number % 2**32}u, {(number >> 32) % 2**32}u)"
        if number == INTEGER_RANGES["i32"][0]:
            return f"{self.scalars[dtype]}({number + 1} - 1)"
        return f"{number}u" if dtype == "u32" else f"{number}{'i' if self is WGSL else ''}"


def _float_digits(value: float, dtype: str) -> str:
    if not isinstance(value, int | float):
        raise TypeError(f"`{value}` is not a number")
    if not math.isfinite(value):
        raise ValueError(f"{value} has no literal; use the macros in lib/float")
    code = "<f" if dtype == "f32" else "<e"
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


def _declare_wgsl(views: Sequence[View], params: Params | None) -> str:
    lines = []
    if params:
        members = [f"    {field.name}: {WGSL.type(field.type)}," for field in params.fields]
        lines += ["struct Params {", *members, "}", ""]
    for view in views:
        binding = view.binding
        mode = "read" if binding.access == "read" else "read_write"
        lines.append(
            f"@group({binding.set}) @binding({binding.binding}) var<storage, {mode}> "
            f"{binding.name}: array<{WGSL.type(view.dtype, view.vector)}>;"
        )
    if params:
        lines.append(
            f"@group({params.set}) @binding({params.binding}) var<uniform> params: Params;"
        )
    return "\n".join(lines)


def _declare_glsl(views: Sequence[View], params: Params | None) -> str:
    lines = []
    for view in views:
        binding = view.binding
        lines.append(
            f"layout(set = {binding.set}, binding = {binding.binding}, std430) "
            f"{_GLSL_QUALIFIERS[binding.access]}buffer Buffer{binding.binding} "
            f"{{ {GLSL.type(view.dtype, view.vector)} {binding.name}[]; }};"
        )
    if params:
        uniform = f"set = {params.set}, binding = {params.binding}, std140"
        place = "push_constant" if params.push_constants else uniform
        members = [f"    {GLSL.type(field.type)} {field.name};" for field in params.fields]
        lines += ["", f"layout({place}) uniform Params {{", *members, "} params;"]
    return "\n".join(lines)


def wgsl_enabled(text: str) -> set[str]:
    # Directives come first, so the search need not go past the line of the last.
    last = text.rfind("enable")
    found = _WGSL_ENABLE.findall(text, 0, text.find(";", last) + 1 or last) if last >= 0 else []
    return {name.strip() for names in found for name in names.split(",")}


def without_subgroups_directive(text: str) -> str:
    """Chrome demands `enable subgroups;` and naga refuses it. No line moves."""

    def drop(directive: re.Match[str]) -> str:
        names = [name.strip() for name in directive[1].split(",") if name.strip()]
        if "subgroups" not in names:
            return directive[0]
        others = ", ".join(name for name in names if name != "subgroups")
        kept = f"enable {others};" if others else "/* naga takes subgroups with no `enable`. */"
        return kept + "\n" * directive[0].count("\n")

    return _WGSL_ENABLE.sub(drop, text)


def header(language: Language, text: str, features: Sequence[str]) -> tuple[int, list[str]]:
    """The directives that `text` still needs, and how many of its lines must come before them."""
    if language is WGSL:
        return 0, [f"enable {name};" for name in features if name not in wgsl_enabled(text)]
    lines = [
        f"#extension {extension} : require"
        for feature in features
        for extension in _GLSL_EXTENSIONS[feature]
        if extension not in text
        or not re.search(rf"^[ \t]*#[ \t]*extension\s+{extension}\b", text, re.MULTILINE)
    ]
    if "version" in text and (version := GLSL_VERSION.search(text)):
        return text.count("\n", 0, version.end()) + 1, lines
    return 0, ["#version 450", *lines]


WGSL = Language(
    "wgsl",
    ".wgsl",
    {"f32": "f32", "f16": "f16", "i32": "i32", "u32": "u32", "i64": "vec2<u32>", "bool": "bool"},
    {name: f"vec{{}}<{name}>" for name in ("f32", "f16", "i32", "u32", "bool")},
    _declare_wgsl,
)
GLSL = Language(
    "glsl",
    ".comp",
    {
        "f32": "float",
        "f16": "float16_t",
        "i32": "int",
        "u32": "uint",
        "i64": "uvec2",
        "bool": "bool",
    },
    {"f32": "vec{}", "f16": "f16vec{}", "i32": "ivec{}", "u32": "uvec{}", "bool": "bvec{}"},
    _declare_glsl,
)
LANGUAGES = {"wgsl": WGSL, "glsl": GLSL}
