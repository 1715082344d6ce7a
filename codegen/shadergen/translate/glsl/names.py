"""The names that GLSL keeps for itself, and what a WGSL name becomes where it is one of them."""

from __future__ import annotations

import functools
import re
from collections.abc import Container

_KEYWORDS = """
    active asm atomic_uint attribute bool buffer cast centroid class coherent common devicecoherent
    do double enum extern external filter fixed flat float goto half highp in inline inout input int
    interface invariant layout long lowp main mediump namespace noinline nonprivate noperspective
    out output packed partition patch precise precision public queuefamilycoherent readonly resource
    restrict sample shadercallcoherent shared short sizeof smooth static subgroupcoherent subroutine
    superp template this typedef uint uniform union unsigned using varying void volatile
    workgroupcoherent writeonly nontemporal nonuniformEXT demote terminateInvocation defined VULKAN
"""
# The built-in functions that the writer calls where the WGSL names another function, or none. A
# variable of the same name would hide them.
_CALLED = """
    atan atomicAdd atomicCompSwap atomicLoad barrier bitCount bitfieldExtract bitfieldInsert
    bitfieldReverse clamp controlBarrier coopMatLoad coopMatMulAdd coopMatStore dotPacked4x8EXT
    equal faceforward findLSB findMSB floatBitsToInt
    floatBitsToUint greaterThan greaterThanEqual intBitsToFloat inversesqrt lessThan lessThanEqual
    max memoryBarrierBuffer min mix not notEqual packFloat2x16 packHalf2x16 packSnorm2x16
    packSnorm4x8 packUnorm2x16 packUnorm4x8 roundEven subgroupQuadBroadcast subgroupQuadSwapDiagonal
    subgroupQuadSwapHorizontal subgroupQuadSwapVertical uintBitsToFloat unpackFloat2x16
    unpackHalf2x16 unpackSnorm2x16 unpackSnorm4x8 unpackUnorm2x16 unpackUnorm4x8
"""
# GLSL's other built-in functions, which a variable may hide and a function may not.
_UNCALLED = """
    abs acos acosh all any asin asinh atanh average averageRounded ceil cos cosh
    countLeadingZeros countTrailingZeros cross degrees determinant distance dot exp exp2 floor fma
    fract frexp ftransform groupMemoryBarrier imulExtended inverse isinf isnan ldexp length log log2
    matrixCompMult max3 mid3 min3 mod modf normalize outerProduct pow radians reflect refract round
    sign sin sinh smoothstep sqrt step tan tanh transpose trunc uaddCarry umulExtended usubBorrow
    absoluteDifference addSaturate subtractSaturate multiply32x16 allInvocations anyInvocation
    allInvocationsEqual fwidth dFdx dFdy memoryBarrier texture
"""
_RESERVED = frozenset((_KEYWORDS + _CALLED).split())
_FUNCTIONS = frozenset(_UNCALLED.split())
_RESERVED_FORM = re.compile(
    r"(?:gl|GL|wgsl|spirv)_.*|.*__.*"
    r"|(?:[bdfhiu]|(?:f|i|u|bf|fe\dm)\d+)?(?:vec[234]|mat[234](?:x[234])?)"
    r"|(?:b?float|u?int|floate\dm)\d+_t"
    r"|(?:[iu]|[fiu]\d+)?(?:(?:sampler|image|texture)(?:[123]D|Cube|Buffer|External)\w*"
    r"|subpassInput(?:MS)?)|sampler(?:Shadow)?|[fiu]?coop(?:mat|vec)(?:NV)?"
)
_FUNCTION_FORM = re.compile(
    r"(?:atomic|image|texel|texture|subgroup|memoryBarrier|(?:un)?pack|noise|shadow|coop)"
    r"[A-Z0-9][A-Za-z0-9]*|[a-z0-9]+BitsTo\w+|\w+(?:EXT|KHR|NV|AMD|ARB|QCOM|ARM)"
)
_LONGEST = 200


@functools.lru_cache(maxsize=4096)
def is_reserved(name: str) -> bool:
    """Whether no variable or member can have this name."""
    if name in _RESERVED or not name.isascii() or len(name) > _LONGEST:
        return True
    return bool(_RESERVED_FORM.fullmatch(name))


def is_function(name: str) -> bool:
    """Whether GLSL has, or may have, a built-in function of this name."""
    return name in _FUNCTIONS or bool(_FUNCTION_FORM.fullmatch(name))


def fresh(name: str, *taken: Container[str], count: int = 0) -> str:
    """A free name: this one, or `name_`, `name_2` and so on. `count` of them are known taken."""
    stem = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in name)[: _LONGEST - 20]
    stem = re.sub("_+", "_", stem).strip("_")
    if not stem[:1].isalpha() or is_reserved(f"{stem}_"):
        stem = f"v_{stem}".rstrip("_")
    found, count = name, max(count - 1, 0)
    while is_reserved(found) or any(found in names for names in taken):
        count += 1
        found = f"{stem}_{count if count > 1 else ''}"
    return found
