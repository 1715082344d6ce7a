"""Code that zeroes a variable. WGSL promises zeros, and GLSL leaves memory as it was."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from shadergen.translate.glsl import layout
from shadergen.translate.glsl.code import Code, infix
from shadergen.translate.glsl.spacing import INDENT
from shadergen.translate.glsl.spelling import LOOP_HINTS, Spelling
from shadergen.translate.wgsl import types
from shadergen.translate.wgsl.types import Array, Structure, Type

# A variable of more scalars is zeroed by a loop, which is shorter than its constructor.
_LARGEST_CONSTRUCTED = 64


def is_zeroed_in_steps(type: Type) -> bool:
    """Whether a variable gets no initializer. An array of cooperative matrices can have none."""
    return types.scalar_count(type) > _LARGEST_CONSTRUCTED or any(
        lengths and isinstance(leaf, types.SubgroupMatrix)
        for _, lengths, leaf in _leaves("", [], type)
    )


def zero_statements(
    spelling: Spelling, name: str, type: Type, counter: Callable[[], str], invocations: str = ""
) -> list[str]:
    """Lines that zero a variable. With their number, the workgroup's invocations share the work."""
    lines = []
    for path, lengths, leaf in _leaves(name, [], type):
        value = spelling.zero(leaf.element if isinstance(leaf, types.Atomic) else leaf)
        if not lengths and invocations:
            lines += ["if (gl_LocalInvocationIndex == 0u) {", f"{INDENT}{path} = {value};", "}"]
        elif not lengths:
            lines.append(f"{path} = {value};")
        else:
            # One counter runs over all the elements of nested arrays.
            i = counter()
            index, indices = Code(i), []
            for length in reversed(lengths[1:]):
                indices.append(infix(index, "%", length))
                index = infix(index, "/", length)
            place = path.format(index, *reversed(indices))
            total = " * ".join(length.text for length in lengths)
            first, step = (
                ("gl_LocalInvocationIndex", f" += {invocations}") if invocations else ("0u", "++")
            )
            loop = f"for (uint {i} = {first}; {i} < {total}; {i}{step}) {{"
            if isinstance(leaf, types.SubgroupMatrix):
                # The matrices stay in registers only if each index is a constant.
                spelling.extensions.add(LOOP_HINTS)
                loop = f"[[unroll]] {loop}"
            lines += [loop, f"{INDENT}{place} = {value};", "}"]
    return lines


def _leaves(path: str, lengths: list[Code], type: Type) -> Iterator[tuple[str, list[Code], Type]]:
    if isinstance(type, Array):
        length = f"{type.count}u" if type.count else f"uint({path}.length())"
        yield from _leaves(path + "[{}]", [*lengths, Code(length)], type.element)
    elif isinstance(type, Structure):
        names = layout.member_names(type)
        for member in type.members:
            yield from _leaves(f"{path}.{names[member.name]}", lengths, member.type)
    else:
        yield path, lengths, type
