"""The type checker's rules for written types, and the names that WGSL predeclares."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Protocol

from shadergen.translate import limits
from shadergen.translate.errors import SourceError
from shadergen.translate.wgsl import builtins, subgroup_matrices, syntax, types
from shadergen.translate.wgsl.typed import Expr, Stage, Symbol
from shadergen.translate.wgsl.types import Pointer, Type

GENERATOR = re.compile(r"array|vec[234]|mat[234]x[234]")
_UNSUPPORTED = re.compile(r"texture\w+|sampler\w*|dpd[xy]\w*|fwidth\w*")
_SPACES = ("function", "private", "workgroup", "storage", "uniform")


class TypeScope(Protocol):
    """What a written type can refer to: declared names, and constants as array lengths."""

    @property
    def lookup(self) -> Callable[[str], Symbol | None]: ...

    def integer(self, written: syntax.Expression, least: int, latest: Stage) -> Expr: ...


def resolve(
    scope: TypeScope, written: syntax.Expression, lengths: list[Expr] | None = None
) -> Type:
    """A written type. `lengths` receives its array lengths as written, outermost first."""
    if not isinstance(written, syntax.Name):
        raise SourceError("expected a type", written.token)
    name, template, symbol = written.name, written.template, scope.lookup(written.name)
    if symbol is None and not is_predeclared(name):
        raise undefined(written)
    if not template and symbol and symbol.keyword in ("struct", "alias"):
        return symbol.type
    if not template and symbol is None and name in types.PREDECLARED:
        return types.PREDECLARED[name]
    if template and symbol is None and (found := _generate(scope, name, template, lengths)):
        check_depth(found, written.token)
        return found
    raise SourceError(f"`{name}{'<...>' * bool(template)}` is not a type", written.token)


def _generate(
    scope: TypeScope,
    name: str,
    template: tuple[syntax.Expression, ...],
    lengths: list[Expr] | None,
) -> Type | None:
    first = template[0]
    if name == "ptr" and len(template) in (2, 3):
        if isinstance(first, syntax.Name) and first.name in _SPACES:
            return Pointer(first.name, resolve(scope, template[1]))
        return None
    if name == "array" and len(template) <= 2:
        length = scope.integer(template[1], 1, Stage.OVERRIDE) if template[1:] else None
        if length and lengths is not None:
            lengths.append(length)
        element = resolve(scope, first, lengths if length else None)
        if isinstance(element, Pointer) or not types.layout(element)[0]:
            return None
        if length and length.value is None:
            return types.Array(element, 0, length)
        return types.Array(element, length.value if length else 0)
    scalar = resolve(scope, first)
    if name in subgroup_matrices.TYPES and len(template) == 3 and isinstance(scalar, types.Scalar):
        columns, rows = (scope.integer(each, 1, Stage.CONST).value for each in template[1:])
        made = types.SubgroupMatrix(subgroup_matrices.TYPES[name], scalar, columns, rows)
        return made if scalar in subgroup_matrices.ELEMENTS else None
    if len(template) > 1 or not isinstance(scalar, types.Scalar):
        return None
    if name == "atomic" and scalar in types.INTEGERS:
        return types.Atomic(scalar)
    if name == "atomic" and scalar in types.FLOATS:
        message = "float atomics are not translated; write this shader's GLSL by hand"
        raise SourceError(message, first.token)
    if name in ("vec2", "vec3", "vec4"):
        return types.Vector(scalar, int(name[3]))
    if name.startswith("mat") and GENERATOR.fullmatch(name) and scalar in types.FLOATS:
        return types.Matrix(types.Vector(scalar, int(name[5])), int(name[3]))
    return None


def check_depth(type: Type, token: int) -> None:
    level = {type}
    for _ in range(limits.TYPE_DEPTH):
        level = {part for each in level for part in types.parts(each)}
        if not level:
            return
    raise SourceError(f"this type is nested more than {limits.TYPE_DEPTH} deep", token)


def is_predeclared(name: str) -> bool:
    if name in types.PREDECLARED or name in builtins.FUNCTIONS:
        return True
    if name in subgroup_matrices.TYPES or name in subgroup_matrices.FUNCTIONS:
        return True
    return name in ("atomic", "bitcast", "ptr") or bool(GENERATOR.fullmatch(name))


def undefined(written: syntax.Name) -> SourceError:
    if _UNSUPPORTED.fullmatch(written.name):
        reason = "textures, samplers and derivatives are not translated"
        return SourceError(f"`{written.name}` is outside the subset: {reason}", written.token)
    return SourceError(f"no definition in scope for `{written.name}`", written.token)
