"""Every instruction that the interpreter has, but for control flow."""

from __future__ import annotations

from shadergen.sanitizer.context import Builder
from shadergen.sanitizer.instructions import (
    access,
    arithmetic,
    atomics,
    ballots,
    barriers,
    bits,
    composites,
    cooperative,
    extended,
    linear,
    subgroups,
)

BUILDERS: dict[int, Builder] = {
    int(opcode): builder
    for module in (
        access,
        arithmetic,
        atomics,
        ballots,
        barriers,
        bits,
        composites,
        cooperative,
        extended,
        linear,
        subgroups,
    )
    for opcode, builder in module.BUILDERS.items()
}
