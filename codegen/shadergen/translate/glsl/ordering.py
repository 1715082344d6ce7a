"""Order of evaluation. WGSL goes from left to right, and GLSL mostly leaves the order open."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from shadergen.translate.wgsl.typed import STORAGE_BARRIER, WORKGROUP_BARRIER, Expr

_BARRIERS = {STORAGE_BARRIER, WORKGROUP_BARRIER}


def must_go_first(operands: Sequence[Expr]) -> Collection[int]:
    """The positions of the operands whose order with a later operand can change the result."""
    for operand in operands:
        if operand.writes:
            break
    else:
        return ()
    found = set()
    reads: set[str | int] = set()
    writes: set[str | int] = set()
    for position in reversed(range(len(operands))):
        operand = operands[position]
        if _disturbs(operand.writes, reads | writes) or _disturbs(writes, operand.reads):
            found.add(position)
        reads |= operand.reads
        writes |= operand.writes
    return found


def _disturbs(writes: Collection[str | int], touched: Collection[str | int]) -> bool:
    if any(variable in writes for variable in touched):
        return True
    # Across a barrier, other invocations may have written any module-scope variable.
    return not _BARRIERS.isdisjoint(writes) and any(isinstance(each, str) for each in touched)
