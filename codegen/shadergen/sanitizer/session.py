"""Running dispatches, one after another, on buffers that remember what was written to them."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shadergen.sanitizer.context import Context
from shadergen.sanitizer.control import Allowance, Interpreter
from shadergen.sanitizer.findings import Finding, TooLarge
from shadergen.sanitizer.globals import Bindings, declare_globals
from shadergen.sanitizer.lanes import Grid, Subgroups
from shadergen.sanitizer.limits import MOST_INVOCATIONS, MOST_WORK
from shadergen.sanitizer.machine import Hindsight, Machine
from shadergen.sanitizer.memory import UNWRITTEN, WatchedMemory
from shadergen.sanitizer.program import PreparedModule, require_known_instructions
from shadergen.sanitizer.taint import Causes
from shadergen.spirv import pointers
from shadergen.spirv.constants import specialize
from shadergen.spirv.enums import Capability, Op
from shadergen.spirv.errors import reading
from shadergen.spirv.grammar import implied_capabilities, name_of
from shadergen.spirv.module import Module

# No sound loop is expected to go round more often than this, plus once for each byte of a buffer.
_SPARE_ROUNDS = 1024


class Kernel:
    """A compute shader's SPIR-V, with values for its specialization constants by name or id."""

    def __init__(
        self,
        name: str,
        spirv: bytes,
        constants: Mapping[str, float] | None = None,
        *,
        from_wgsl: bool = False,
    ) -> None:
        self._from_wgsl = from_wgsl
        self.name = name
        self.module = Module(spirv)
        self._constants = constants or {}
        self._programs: dict[int, PreparedModule] = {}
        types = self.module.types.values()
        self._matrices = [words[2:4] for op, words in types if op == Op.TypeCooperativeMatrixKHR]
        self.uses_matrices = bool(self._matrices)

    @property
    def uses_subgroups(self) -> bool:
        declared = (name_of(Capability, each) for each in self.module.capabilities)
        names = implied_capabilities(declared)
        return self.uses_matrices or Capability.GroupNonUniform.name in names

    @property
    @reading()
    def matrix_elements(self) -> int:
        """The largest number that divides the elements of each of its cooperative matrices."""
        values = specialize(self.module, self._constants)[0]
        return math.gcd(*(values[rows] * values[columns] for rows, columns in self._matrices))

    @functools.cached_property
    def written(self) -> set[int]:
        return pointers.written(self.module)

    @functools.cached_property
    def incoherent(self) -> set[int]:
        return pointers.incoherent(self.module)

    def program(self, subgroup_size: int) -> PreparedModule:
        # The subgroup size decides how much of a cooperative matrix each invocation holds.
        key = subgroup_size if self.uses_matrices else 0
        if key not in self._programs:
            require_known_instructions(self.module)
            context = Context(self.module, self._constants, subgroup_size, self._from_wgsl)
            self._programs[key] = PreparedModule(self.name, context)
        return self._programs[key]


@dataclass
class Session:
    """The dispatches of one call. `work` is roughly the microseconds that they have cost.

    `most_work` limits each dispatch, and `budget` all of them. `Allowance` says how.
    """

    most_work: float = MOST_WORK
    budget: float = math.inf
    work: float = 0.0

    def __post_init__(self) -> None:
        self._causes = Causes()

    def dispatch(
        self, kernel: Kernel, counts: tuple[int, int, int], bindings: Bindings, subgroups: Subgroups
    ) -> None:
        """Run a grid of workgroups. Raises `Finding`, `NotSanitized` or `TooLarge`."""
        program = kernel.program(subgroups.size)
        if math.prod((*counts, *program.workgroup_size)) > MOST_INVOCATIONS:
            raise TooLarge
        if 0 in counts:
            return
        grid = Grid(counts, program.workgroup_size, subgroups)
        memories = set(bindings.buffers.values())
        for identifier, memory in bindings.of(kernel.module).items():
            kind = program.context.types[kernel.module.variables[identifier].type]
            memory.refine(program.context.grain(kind))
        before = {memory: memory.snapshot() for memory in memories}
        rounds = _SPARE_ROUNDS + max((len(memory.data) for memory in memories), default=0)

        def run(earlier: Hindsight | None) -> Hindsight:
            allowance = Allowance(self.budget - self.work, self.most_work, rounds)
            machine = Machine(grid, self._causes, earlier)
            program.context.reset(self._causes)
            declare_globals(program.context, machine, bindings, kernel.written, kernel.incoherent)
            try:
                with np.errstate(all="ignore"):
                    Interpreter(program, machine, allowance).run()
            finally:
                self.work += machine.work
            return machine.learnt

        if (learnt := run(None)).reads or learnt.loads:
            for memory, snapshot in before.items():
                memory.restore(snapshot)
            run(learnt)

    def read_grid(self, memory: WatchedMemory, name: str) -> tuple[int, int, int]:
        """The three words from which an indirect dispatch takes its grid."""
        taints = [] if memory.taints is None else memory.taints[: 12 // memory.grain].tolist()
        if UNWRITTEN in taints:
            raise Finding("uninitialized", f"`{name}` gives a grid, and nothing has written it")
        if any(taints):
            cause = self._causes.finding(max(taints))
            message = f"{cause.message}, and the result becomes the grid in `{name}`"
            raise Finding(cause.kind, message, *cause.events)
        x, y, z = memory.data[:12].view("<u4").tolist()
        return x, y, z
