"""Types and constants as GLSL spells them, and what a piece of GLSL needs declared before it."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence

from shadergen.translate.glsl import layout
from shadergen.translate.glsl.code import PREFIX, PRIMARY, Code, call
from shadergen.translate.wgsl import constants, types
from shadergen.translate.wgsl.typed import Value
from shadergen.translate.wgsl.types import F16, F32, Array, Matrix, Scalar, Structure, Type, Vector

F16_STORAGE = "GL_EXT_shader_16bit_storage"
F16_ARITHMETIC = "GL_EXT_shader_explicit_arithmetic_types_float16"
LOOP_HINTS = "GL_EXT_control_flow_attributes"
COOPERATIVE_MATRIX = {"GL_KHR_cooperative_matrix", "GL_KHR_memory_scope_semantics"}
_USES = {"left": "A", "right": "B", "result": "Accumulator"}
# A scalar's name, and the prefix of its vectors and matrices.
_SCALARS = {
    types.BOOL: ("bool", "b"),
    types.I32: ("int", "i"),
    types.U32: ("uint", "u"),
    F32: ("float", ""),
    F16: ("float16_t", "f16"),
}
_F16_VALUES = {F16, *(Vector(F16, count) for count in (2, 3, 4))}
# The scalars and vectors that need no extension, by far the commonest types.
_PLAIN: dict[Type, str] = {
    type: f"{prefix}vec{count}" if count > 1 else name
    for scalar, (name, prefix) in _SCALARS.items()
    for count in (1, 2, 3, 4)
    for type in [Vector(scalar, count) if count > 1 else scalar]
    if scalar != F16
}
_UNFOLDED = """\
// glslang folds a constant array of one array of matrices wrongly. A call is never folded.
{0} wgsl_unfolded({0} matrices) {{
    return matrices;
}}"""


def _is_misfolded(type: Type) -> bool:
    if not isinstance(type, Array) or type.count != 1 or not isinstance(type.element, Array):
        return False
    while isinstance(type, Array):
        type = type.element
    return isinstance(type, Matrix)


def can_be_const(type: Type) -> bool:
    """Whether GLSL can construct this type in a constant expression."""
    return not _is_misfolded(type) and all(map(can_be_const, types.parts(type)))


class Spelling:
    """Spells one declaration's types, and gathers the extensions, helpers and structs it needs.

    Without `native_f16`, an f16 outside a buffer is held in a `float`, which is exact. Whatever
    cannot be done that way asks for F16_ARITHMETIC, and the module is then written again.
    """

    def __init__(self, renamed: Mapping[str, str], native_f16: bool) -> None:
        self.renamed = renamed
        self.native_f16 = native_f16
        self.extensions: set[str] = set()
        self.helpers: dict[str, None] = {}
        self.structs: set[str] = set()

    def widens(self, type: Type) -> bool:
        return not self.native_f16 and type in _F16_VALUES

    def computes(self, type: Type) -> None:
        """Notes that a value of this type is computed on, or held as it is."""
        if types.holds_f16(type):
            self.extensions.add(F16_ARITHMETIC)

    def type(self, type: Type) -> str:
        """The type of a value."""
        return _PLAIN.get(type) or "".join(self.declarator(type))

    def declarator(
        self, type: Type, lengths: Sequence[str] = (), stored: bool = False
    ) -> tuple[str, str]:
        """The text before a declared name and after it. `stored` is for a buffer's contents."""
        if plain := _PLAIN.get(type):
            return plain, ""
        if not stored and self.widens(type):
            type = types.with_scalar(type, F32)
        elif types.holds_f16(type):
            self.extensions.add(F16_STORAGE if stored else F16_ARITHMETIC)
        counts: list[str] = []
        while isinstance(type, Array):
            written = lengths[len(counts)] if len(counts) < len(lengths) else type.count
            counts.append(f"[{written or ''}]")
            type = type.element
        return self._element(type), "".join(counts)

    def _element(self, type: Type) -> str:
        match type:
            case Scalar():
                return _SCALARS[type][0]
            case Vector(scalar, count):
                return f"{_SCALARS[scalar][1]}vec{count}"
            case Matrix(Vector(scalar, rows), columns):
                self.computes(scalar)
                return f"{_SCALARS[scalar][1]}mat{columns}" + f"x{rows}" * (rows != columns)
            case types.SubgroupMatrix(use, scalar, columns, rows):
                self.extensions |= COOPERATIVE_MATRIX
                sizes = f"gl_ScopeSubgroup, {rows}, {columns}"
                return f"coopmat<{_SCALARS[scalar][0]}, {sizes}, gl_MatrixUse{_USES[use]}>"
            case types.Atomic(scalar):
                return _SCALARS[scalar][0]
            case Structure(name, members) if name.startswith("__"):
                body = "".join(f"    {self.type(each.type)} {each.name};\n" for each in members)
                self.helpers[f"struct wgsl{name[1:]} {{\n{body}}};"] = None
                return f"wgsl{name[1:]}"
            case Structure(name):
                self.structs.add(name)
                return self.renamed.get(name, name)
        return "void"

    def cast(self, code: Code, source: Type, target: Type) -> Code:
        """A conversion by GLSL's constructor, unless the two types are held alike."""
        name = self.type(target)
        return code if self.type(source) == name else call(name, code)

    def to_f16(self, code: Code, type: Type) -> Code:
        """Narrows floats to the f16 that a buffer holds."""
        return call(self.declarator(type, stored=True)[0], code)

    def construct(self, type: Type, parts: Sequence[Code]) -> Code:
        if isinstance(type, Structure):
            parts = [
                self.zero(member.type) if position is None else parts[position]
                for member, position in layout.fields(type)
            ]
        elif isinstance(type, Array) and _is_misfolded(type):
            before, after = self.declarator(type.element)
            self.helpers[_UNFOLDED.format(before + after)] = None
            parts = [call("wgsl_unfolded", *parts)]
        return call(self.type(type), *parts)

    def zero(self, type: Type) -> Code:
        return self.constant(constants.zero(type), type)

    def constant(self, value: Value, type: Type, digits: str = "") -> Code:
        """A constant's literal. `digits` is how the source wrote it, if it did."""
        if isinstance(type, Scalar):
            text = self._number(value, type, digits)
            return Code(text, PREFIX if text[0] == "-" else PRIMARY)
        if isinstance(type, Matrix) and set(map(repr, constants.flatten(value))) == {"0.0"}:
            return call(self.type(type), self.zero(type.element.element))
        if isinstance(type, Vector) and len(set(map(repr, value))) == 1:
            value = value[:1]
        parts = types.parts(type) * (1 if isinstance(type, Structure) else len(value))
        return self.construct(type, [self.constant(*p) for p in zip(value, parts, strict=True)])

    def _number(self, value: Value, scalar: Scalar, digits: str) -> str:
        if scalar in types.INTEGERS:
            return (digits or str(value)) + "u" * (scalar == types.U32)
        if scalar == types.BOOL:
            return str(value).lower()
        if scalar == F16 and self.native_f16:
            self.computes(scalar)
            return _shortest(value, "e") + "hf"
        if scalar == F16 or not digits or digits[:2] in ("0x", "0X"):
            return _shortest(value, "f")
        return f"{digits}.0" if digits.isdigit() else digits


def _shortest(value: float, code: str) -> str:
    """The fewest digits that round to this value in a `struct` format."""
    bits = struct.pack(code, value)
    if abs(value) < (3.4e38 if code == "f" else 6e4) and not value.is_integer():
        for count in range(1, 10):
            if struct.pack(code, rounded := float(f"{value:.{count}g}")) == bits:
                return repr(rounded)
    return repr(value)
