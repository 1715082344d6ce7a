"""The warning `signed-modulo`: Vulkan leaves `%` undefined where an operand is negative.

Most signed integers in shaders are indices, which are never negative. So the warning needs a reason
that it can see: a negative constant, a negation or a subtraction, with no test of the result.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from shadergen.spirv.enums import Op
from shadergen.spirv.grammar import opcodes
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.module import Module

_MESSAGE = "`%` on signed integers is undefined for a negative operand; use unsigned ones"
_COMPARISONS = opcodes(Op.SLessThan, Op.SLessThanEqual, Op.SGreaterThan, Op.SGreaterThanEqual)
# These are negative where one of their operands is.
_KEEP_SIGN = opcodes(Op.IAdd, Op.IMul, Op.SDiv, Op.SConvert, Op.CompositeConstruct)
_DEEPEST = 12


def signed_modulo(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    if remainders := module.find(opcodes(Op.SMod, Op.SRem)):
        signs = _Signs(module, layout)
        for remainder in remainders:
            dividend, divisor = remainder[1][2:]
            if signs.negative(dividend, divisor) or signs.negative_constant(divisor):
                yield LintMessage(_MESSAGE, remainder)


class _Signs:
    def __init__(self, module: Module, layout: TypeLayout) -> None:
        self.definitions = module.definitions
        self.constants = layout.values
        self.stored: dict[int, list[int]] = defaultdict(list)
        for _, operands in module.find(opcodes(Op.Store)):
            self.stored[operands[0]].append(operands[1])
        compared = (each for _, operands in module.find(_COMPARISONS) for each in operands[2:])
        self.tested = {self._source(each) for each in compared}

    def negative_constant(self, value: int) -> bool:
        constant = self.constants.get(value, 0)
        return bool((min(constant) if isinstance(constant, list) else constant) < 0)

    def negative(self, value: int, divisor: int, seen: tuple[int, ...] = ()) -> bool:
        if value not in self.definitions:
            return self.negative_constant(value)
        if value in seen or len(seen) > _DEEPEST:
            return False
        opcode, (_, _, *operands) = self.definitions[value]
        seen = (*seen, value)
        if opcode == Op.Load:
            stored = [] if self._source(value) in self.tested else self.stored[operands[0]]
            return any(self.negative(each, divisor, seen) for each in stored)
        if self._adds(value, divisor):
            # `(i - 1 + n) % n` is the usual way to stay above zero.
            return False
        if opcode == Op.ISub:
            # `i - row * width` is the usual way to take what is left of an index.
            return self.definitions.get(operands[1], (Op.Nop,))[0] != Op.IMul
        if opcode in _KEEP_SIGN:
            return any(self.negative(each, divisor, seen) for each in operands)
        return opcode == Op.SNegate

    def _adds(self, value: int, term: int) -> bool:
        """Whether a sum has `term` among what it adds."""
        opcode, operands = self.definitions.get(value, (Op.Nop, []))
        added = operands[2:] if opcode == Op.IAdd else operands[2:3] if opcode == Op.ISub else []
        return any(
            self._source(each) == self._source(term) or self._adds(each, term) for each in added
        )

    def _source(self, value: int) -> object:
        """A key that is equal for two loads of one variable, or of one member of it."""
        opcode, operands = self.definitions.get(value, (Op.Nop, []))
        if opcode in (Op.Load, Op.AccessChain):
            return tuple(self._source(each) for each in operands[2:])
        return value
