"""Matching a spec's params to the fields of a compiled shader."""

from __future__ import annotations

from msgspec.structs import replace

from shadergen.diagnostics import Location, ShadergenError
from shadergen.dtypes import DTYPES
from shadergen.pack.manifest import Field, Params
from shadergen.spec.passes import ResolvedPass


def disagreement(where: Location, step: ResolvedPass, how: str) -> ShadergenError:
    return ShadergenError(f"the spec and `{step.shader}` disagree: {how}", where)


def match_params(step: ResolvedPass, declared: Params, found: Params | None) -> Params:
    """The spec's params, at the shader's offsets. Raises where the two disagree.

    The spec lays its params out with no gaps. A plain shader may have some, as before a vector,
    and then its scalars are matched in order. Hosts zero the bytes that no param covers.
    """
    where = next(iter(step.spec.params), step.shader).where
    if found is None:
        if step.spec.source:
            how = "the shader has no push constants, and not one uniform buffer, to take `params`"
            raise disagreement(where, step, how)
        return declared
    if (declared.set, declared.binding) != (found.set, found.binding):
        how = f"`params` is binding {declared.binding} here, and {found.binding} in the shader"
        raise disagreement(where, step, f"{how}; `bindings` gives the order")
    try:
        _check(step, declared, found)
    except ShadergenError:
        if not step.spec.source:
            raise
        placed = _in_order(declared, found)
        _check(step, placed, found)
        return replace(placed, size=max(placed.size, found.size))
    return declared


def _in_order(declared: Params, found: Params) -> Params:
    theirs, fields, end = list(reversed(found.fields)), [], 0
    for field in declared.fields:
        there = theirs.pop() if theirs else None
        if there and theirs and field.type == "i64" != there.type:
            theirs.pop()
        fields.append(replace(field, offset=there.offset if there else end))
        end = fields[-1].offset + DTYPES[field.type].bytes
    return replace(declared, size=end, fields=fields)


def _check(step: ResolvedPass, declared: Params, found: Params) -> None:
    lines = {str(name): name.where for name in step.spec.params}
    theirs = {field.offset: field for field in found.fields}
    by_name = {field.name: field for field in found.fields}
    where = step.shader.where
    for field in declared.fields:
        where = lines.get(field.name, where)
        moved = by_name.get(field.name)
        if moved and moved.offset != field.offset:
            how = f"`{field.name}` is at byte {field.offset} here, and {moved.offset} in the shader"
            raise disagreement(where, step, how)
        if not _same_type(field, theirs):
            there = theirs.get(field.offset)
            what = f"`{there.name}`, of type {there.type}" if there else "nothing"
            how = f"`{field.name}` is {field.type} at byte {field.offset}; the shader has {what}"
            raise disagreement(where, step, how)
    if unset := [field for field in found.fields if field.offset >= declared.size]:
        how = f"the shader's param `{unset[0].name}`, at byte {unset[0].offset}, has no value here"
        raise disagreement(where, step, how)


def _same_type(field: Field, theirs: dict[int, Field]) -> bool:
    found = [theirs[at].type if at in theirs else None for at in (field.offset, field.offset + 4)]
    return found[0] == field.type or (field.type == "i64" and found == ["u32", "u32"])
