"""Holding a compiled shader against its spec, and taking from it what the spec leaves unsaid."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from shadergen.build.params_check import disagreement, match_params
from shadergen.diagnostics import Location, ShadergenError, suggest
from shadergen.dtypes import fits
from shadergen.languages import Language
from shadergen.pack.manifest import Binding, Constant, Params
from shadergen.spec.passes import BoundBuffer, ResolvedPass
from shadergen.spirv.reflection import Reflection, Resource

_ACCESS = {"read": "only reads", "write": "only writes", "readWrite": "reads and writes"}


@dataclass(frozen=True)
class Interface:
    """What a host must bind and set to run a pass."""

    bindings: list[Binding]
    params: Params | None
    constants: list[Constant]
    workgroup_size: tuple[int, int, int] | None


def declared_interface(step: ResolvedPass) -> Interface:
    return Interface(step.bindings, step.params, [], step.workgroup_size)


def with_workgroup_size(
    step: ResolvedPass, known: Interface, size: tuple[int, int, int]
) -> Interface:
    """The interface, with the size that a shader has. Raises if the spec or another has its own."""
    found = _workgroup_size(step, known, size)
    return Interface(known.bindings, known.params, known.constants, found)


def check_interface(
    step: ResolvedPass, known: Interface, reflection: Reflection, language: Language
) -> Interface:
    """The interface, completed from a compiled shader. Raises where that and the spec disagree."""
    from_glsl = language == Language.GLSL
    constants = _constants(step, reflection) if from_glsl else known.constants
    # A shader that is only validated may count on constants that its host will set.
    if reflection.array_fault and (step.constants or step.workgroups or step.indirect):
        where = next(iter(step.constants), step.shader).where
        raise ShadergenError(f"in `{step.shader}`, {reflection.array_fault}", where)
    workgroup_size = _workgroup_size(step, known, reflection.workgroup_size)
    params, resources = _split_params(step.params, reflection)
    if step.params:
        placed = match_params(step, step.params, params)
        pushed = params.push_constants if params and from_glsl else placed.push_constants
        params = replace(placed, push_constants=pushed)
    # GLSL may declare one binding several times, with different types.
    aliases: dict[tuple[int, int], list[Resource]] = defaultdict(list)
    for resource in resources:
        aliases[resource.binding.set, resource.binding.binding].append(resource)
    if step.declares_resources:
        _check_resources(step, aliases, from_glsl)
        bindings = [_completed(each, aliases, from_glsl) for each in known.bindings]
    else:
        bindings = [_merged(group) for group in aliases.values()]
    return Interface(bindings, params, constants, workgroup_size)


def _completed(
    declared: Binding, aliases: Mapping[tuple[int, int], list[Resource]], from_glsl: bool
) -> Binding:
    if (declared.set, declared.binding) not in aliases:
        return declared
    found = _merged(aliases[declared.set, declared.binding])
    # WebGPU wants a layout to say what the shader declares, whatever it does.
    access = found.access if not from_glsl and declared.access == "read" else declared.access
    element_bytes = math.lcm(declared.element_bytes, found.element_bytes or 1)
    return replace(declared, access=access, element_bytes=element_bytes)


def _merged(aliases: list[Resource]) -> Binding:
    bindings = [resource.binding for resource in aliases]
    if any(resource.count != 1 for resource in aliases):
        # No plan can fill an array of buffers.
        return replace(bindings[0], kind="opaque", element_bytes=0)
    mixed = len({binding.access for binding in bindings}) > 1
    # A buffer that is bound as several types must hold a whole number of each.
    sizes = [binding.element_bytes for binding in bindings if binding.element_bytes] or [0]
    size = math.lcm(*sizes) if math.lcm(*sizes) < 2**32 else max(sizes)
    access = "readWrite" if mixed else bindings[0].access
    return replace(bindings[0], access=access, element_bytes=size)


def _workgroup_size(
    step: ResolvedPass, known: Interface, found: tuple[int, int, int] | None
) -> tuple[int, int, int] | None:
    declared = step.workgroup_size
    if declared and found and declared != found:
        given = step.spec.workgroup_size
        where = (given[0] if isinstance(given, list) else given) if given else step.shader
        sizes = [" x ".join(map(str, size)) for size in (declared, found)]
        how = f"the workgroup size is {sizes[0]} here, and {sizes[1]} in the shader"
        raise disagreement(where.where, step, how)
    if known.workgroup_size and found and known.workgroup_size != found:
        sizes = [" x ".join(map(str, size)) for size in (known.workgroup_size, found)]
        message = f"the shaders of `{step.shader}` have workgroups of {sizes[0]} and of {sizes[1]}"
        raise ShadergenError(message, step.shader.where)
    if found and not all(0 < size < 2**32 for size in found):
        raise ShadergenError(f"the workgroup size cannot be {found}", step.shader.where)
    return found or declared


def _split_params(
    declared: Params | None, reflection: Reflection
) -> tuple[Params | None, list[Resource]]:
    """The shader's push constants, or else its one uniform buffer; and its other resources."""
    resources = reflection.resources
    if (block := reflection.push_constants) is not None:
        free = max((resource.binding.binding + 1 for resource in resources), default=0)
        group, number = (declared.set, declared.binding) if declared else (0, free)
        return Params(block.size, True, group, number, block.fields), resources
    uniforms = [resource for resource in resources if resource.block and resource.count == 1]
    if len(uniforms) != 1 or (block := uniforms[0].block) is None or block.size > 65536:
        return None, resources
    binding = uniforms[0].binding
    others = [resource for resource in resources if resource is not uniforms[0]]
    return Params(block.size, False, binding.set, binding.binding, block.fields), others


def _check_resources(
    step: ResolvedPass, aliases: Mapping[tuple[int, int], list[Resource]], from_glsl: bool
) -> None:
    buffers = {(buffer.binding.set, buffer.binding.binding): buffer for buffer in step.buffers}
    for place, group in aliases.items():
        found = _merged(group)
        if place not in buffers or found.kind != "storage":
            what = f"`{found.name}` ({found.kind}) at {_place(found)}"
            raise disagreement(
                step.shader.where, step, f"the shader has {what}, which the spec lacks"
            )
        declared = buffers[place].binding
        if how := _difference(step, buffers[place], group):
            raise disagreement(_listing(step, declared), step, f"{_is(declared)}{how}")
    # naga's SPIR-V leaves out what is declared and never used; glslang's does not.
    absent = [buffer.binding for place, buffer in buffers.items() if place not in aliases]
    if absent and from_glsl and step.spec.source:
        declared = absent[0]
        how = f"{_is(declared)}, which the shader lacks"
        raise disagreement(_listing(step, declared), step, how)


def _difference(step: ResolvedPass, buffer: BoundBuffer, aliases: list[Resource]) -> str | None:
    declared, found = buffer.binding, _merged(aliases)
    if found.name in {other.binding.name for other in step.buffers} - {declared.name}:
        return f" here, and `{found.name}` in the shader; `bindings` gives the order"
    writes = found.access == "write" or any(resource.written for resource in aliases)
    if writes if declared.access == "read" else found.access == "read":
        theirs = "writes" if writes else "only reads"
        return f", which the pass {_ACCESS[declared.access]}; the shader {theirs} it"
    # Unsigned words are how shaders commonly carry packed types.
    if not buffer.as_words and not any(
        each.scalar in (None, buffer.dtype, "u32", "u16", "u8") for each in aliases
    ):
        return f", of type {buffer.dtype}; the shader has an array of {aliases[0].scalar}"
    return None


def _place(binding: Binding) -> str:
    return f"binding {binding.binding}" + (f" of set {binding.set}" if binding.set else "")


def _is(binding: Binding) -> str:
    return f"{_place(binding)} is `{binding.name}`"


def _listing(step: ResolvedPass, binding: Binding) -> Location:
    return next(name for name in step.spec.writes + step.spec.reads if name == binding.name).where


def _constants(step: ResolvedPass, reflection: Reflection) -> list[Constant]:
    found = reflection.constants
    known = {key: each for each in found for key in (each.name, str(each.id)) if key}
    known |= {alias: known[str(number)] for alias, number in reflection.constant_aliases.items()}
    for name, value in step.constants.items():
        if name not in known:
            how = f"the shader has no specialization constant `{name}`{suggest(name, known)}"
            raise disagreement(name.where, step, how)
        kind = known[name].type
        if not fits(value, kind):
            raise disagreement(name.where, step, f"`{name}` is {kind}, which cannot hold {value}")
    casts = {"bool": bool, "f32": float, "i32": int, "u32": int}
    return [
        Constant(each.id, each.name, each.type, casts[each.type](each.value))
        for each in found
        if math.isfinite(each.value)
    ]
