"""Holding a compiled shader against its spec, and taking from it what the spec leaves unsaid."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from shadergen.diagnostics import Location, ShadergenError, suggest
from shadergen.pack.manifest import Binding, Constant, Field, Params, Pass
from shadergen.spec.passes import Draft, View
from shadergen.spirv.constants import holds
from shadergen.spirv.reflection import Block, Reflection, Resource

_ACCESS = {"read": "only reads", "write": "only writes", "readWrite": "reads and writes"}


def reconcile(draft: Draft, reflection: Reflection, *, from_glsl: bool) -> None:
    """Complete the draft's record, or raise where the two disagree."""
    record = draft.record
    if from_glsl:
        record.constants = _constants(draft, reflection.constants)
    _workgroup_size(draft, reflection.workgroup_size)
    resources = list(reflection.resources)
    params = _params_of(record, reflection, resources)
    if record.params:
        _check_params(draft, record.params, params, from_glsl)
    else:
        record.params = params
    # GLSL may declare one binding several times, with different types.
    aliases: dict[tuple[int, int], list[Resource]] = defaultdict(list)
    for resource in resources:
        aliases[resource.binding.set, resource.binding.binding].append(resource)
    if draft.declares_resources:
        _check_resources(draft, aliases, from_glsl)
    else:
        record.bindings = [_merged(group) for group in aliases.values()]


def _merged(aliases: list[Resource]) -> Binding:
    bindings = [resource.binding for resource in aliases]
    mixed = len({binding.access for binding in bindings}) > 1
    return replace(bindings[0], access="readWrite" if mixed else bindings[0].access)


def _disagreement(where: Location, draft: Draft, how: str) -> ShadergenError:
    return ShadergenError(f"the spec and `{draft.shader}` disagree: {how}", where)


def _workgroup_size(draft: Draft, found: tuple[int, int, int] | None) -> None:
    declared = draft.record.workgroup_size
    if declared and found and declared != found:
        given = draft.spec.workgroup_size
        where = (given[0] if isinstance(given, list) else given) if given else draft.shader
        sizes = [" x ".join(map(str, size)) for size in (declared, found)]
        how = f"the workgroup size is {sizes[0]} here, and {sizes[1]} in the shader"
        raise _disagreement(where.where, draft, how)
    if found and not all(0 < size < 2**32 for size in found):
        raise ShadergenError(f"the workgroup size cannot be {found}", draft.shader.where)
    draft.record.workgroup_size = found or declared


def _params_of(record: Pass, reflection: Reflection, resources: list[Resource]) -> Params | None:
    """The shader's push constants, or else its one uniform buffer, which leaves `resources`."""
    block: Block | None = reflection.push_constants
    uniforms = [resource for resource in resources if resource.block]
    if block is not None:
        free = max((resource.binding.binding + 1 for resource in resources), default=0)
        group, number = (record.params.set, record.params.binding) if record.params else (0, free)
        return Params(block.size, True, group, number, block.fields)
    if len(uniforms) != 1 or (block := uniforms[0].block) is None or block.size > 65536:
        return None
    resources.remove(uniforms[0])
    binding = uniforms[0].binding
    return Params(block.size, False, binding.set, binding.binding, block.fields)


def _check_params(draft: Draft, declared: Params, found: Params | None, from_glsl: bool) -> None:
    names = list(draft.spec.params)
    if found is None:
        if draft.spec.source:
            how = "the shader has no push constants, and not one uniform buffer, to take `params`"
            raise _disagreement(names[0].where, draft, how)
        return
    if (declared.set, declared.binding) != (found.set, found.binding):
        how = f"`params` is binding {declared.binding} here, and {found.binding} in the shader"
        raise _disagreement(names[0].where, draft, f"{how}; `bindings` gives the order")
    theirs = {field.offset: field for field in found.fields}
    by_name = {field.name: field for field in found.fields}
    for field in declared.fields:
        where = next(name for name in names if name == field.name).where
        moved = by_name.get(field.name)
        if moved and moved.offset != field.offset:
            how = f"`{field.name}` is at byte {field.offset} here, and {moved.offset} in the shader"
            raise _disagreement(where, draft, how)
        if not _same_type(field, theirs):
            there = theirs.get(field.offset)
            what = f"`{there.name}`, of type {there.type}" if there else "nothing"
            how = f"`{field.name}` is {field.type} at byte {field.offset}; the shader has {what}"
            raise _disagreement(where, draft, how)
    if unset := [field for field in found.fields if field.offset >= declared.size]:
        how = f"the shader's param `{unset[0].name}`, at byte {unset[0].offset}, has no value here"
        raise _disagreement(names[-1].where, draft, how)
    if from_glsl:
        declared.push_constants = found.push_constants


def _same_type(field: Field, theirs: dict[int, Field]) -> bool:
    found = [theirs[at].type if at in theirs else None for at in (field.offset, field.offset + 4)]
    return found[0] == field.type or (field.type == "i64" and found == ["u32", "u32"])


def _check_resources(
    draft: Draft, aliases: Mapping[tuple[int, int], list[Resource]], from_glsl: bool
) -> None:
    views = {(view.binding.set, view.binding.binding): view for view in draft.views}
    for place, group in aliases.items():
        found = _merged(group)
        if place not in views or found.kind != "storage":
            what = f"`{found.name}` ({found.kind}) at {_place(found)}"
            raise _disagreement(
                draft.shader.where, draft, f"the shader has {what}, which the spec lacks"
            )
        declared = views[place].binding
        if how := _difference(draft, views[place], group):
            raise _disagreement(_listing(draft, declared), draft, f"{_is(declared)}{how}")
        declared.element_bytes = math.lcm(declared.element_bytes, found.element_bytes or 1)
        if not from_glsl and declared.access == "read":
            # WebGPU wants a layout to say what the shader declares, whatever it does.
            declared.access = found.access
    # naga's SPIR-V leaves out what is declared and never used; glslang's does not.
    absent = [view.binding for place, view in views.items() if place not in aliases]
    if absent and from_glsl and draft.spec.source:
        declared = absent[0]
        how = f"{_is(declared)}, which the shader lacks"
        raise _disagreement(_listing(draft, declared), draft, how)


def _difference(draft: Draft, view: View, aliases: list[Resource]) -> str | None:
    declared, found = view.binding, _merged(aliases)
    if found.name in {other.binding.name for other in draft.views} - {declared.name}:
        return f" here, and `{found.name}` in the shader; `bindings` gives the order"
    writes = found.access == "write" or any(resource.written for resource in aliases)
    if writes if declared.access == "read" else found.access == "read":
        theirs = "writes" if writes else "only reads"
        return f", which the pass {_ACCESS[declared.access]}; the shader {theirs} it"
    # Unsigned words are how shaders commonly carry packed types.
    if not any(each.scalar in (None, view.dtype, "u32", "u16", "u8") for each in aliases):
        return f", of type {view.dtype}; the shader has an array of {aliases[0].scalar}"
    return None


def _place(binding: Binding) -> str:
    return f"binding {binding.binding}" + (f" of set {binding.set}" if binding.set else "")


def _is(binding: Binding) -> str:
    return f"{_place(binding)} is `{binding.name}`"


def _listing(draft: Draft, binding: Binding) -> Location:
    return next(name for name in draft.spec.writes + draft.spec.reads if name == binding.name).where


def _constants(draft: Draft, found: list[Constant]) -> list[Constant]:
    known = {key: each for each in found for key in (each.name, str(each.id)) if key}
    for name, value in draft.constants.items():
        if name not in known:
            how = f"the shader has no specialization constant `{name}`{suggest(name, known)}"
            raise _disagreement(name.where, draft, how)
        kind = known[name].type
        if not holds(kind, value):
            raise _disagreement(name.where, draft, f"`{name}` is {kind}, which cannot hold {value}")
    casts = {"bool": bool, "f32": float, "i32": int, "u32": int}
    return [
        Constant(each.id, each.name, each.type, casts[each.type](each.value))
        for each in found
        if math.isfinite(each.value)
    ]
