"""The warning `signed-modulo`: Vulkan leaves `%` undefined where an operand is negative.

Most signed integers in shaders are indices, which are never negative. So the warning needs a reason
that it can see: a negative constant, a negation or a subtraction, with no test of the result.
"""

from __future__ import annotations

import itertools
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
# The search is for a reason that a reader would see too, so it looks only this far.
_MOST_VALUES, _MOST_TERMS, _DEEPEST = 100, 32, 12


def signed_modulo(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    if remainders := module.find(opcodes(Op.SMod, Op.SRem)):
        signs = _Signs(module, layout)
        for remainder in remainders:
            dividend, divisor = remainder[1][2:]
            if signs.negative(dividend, divisor) or signs.negative_constant(divisor):
                yield LintMessage(_MESSAGE, remainder)


class _Signs:
    """The search for a reason that a value may be negative."""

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

    def negative(self, dividend: int, divisor: int) -> bool:
        """Whether the dividend, or a value that it takes its sign from, can be below zero."""
        found, seen = [(dividend, 0)], {dividend}
        for value, depth in found:
            if value not in self.definitions:
                if self.negative_constant(value):
                    return True
            # `(i - 1 + n) % n` is the usual way to stay above zero.
            elif depth <= _DEEPEST and not self._adds(value, divisor):
                if self._lowers(value):
                    return True
                for each in self._signed_by(value)[: _MOST_VALUES - len(found)]:
                    found += [] if each in seen else [(each, depth + 1)]
                    seen.add(each)
        return False

    def _lowers(self, value: int) -> bool:
        opcode, operands = self.definitions[value]
        if opcode == Op.ISub:
            # `i - row * width` is the usual way to take what is left of an index.
            return self.definitions.get(operands[3], (Op.Nop,))[0] != Op.IMul
        return opcode == Op.SNegate

    def _signed_by(self, value: int) -> list[int]:
        """The values that make this one negative where they are."""
        opcode, operands = self.definitions[value]
        if opcode == Op.Load and self._source(value) not in self.tested:
            return self.stored[operands[2]]
        return operands[2:] if opcode in _KEEP_SIGN else []

    def _adds(self, value: int, term: int) -> bool:
        """Whether a sum has `term` among what it adds."""
        terms = [value]
        for each in itertools.islice(terms, _MOST_TERMS):
            opcode, operands = self.definitions.get(each, (Op.Nop, []))
            terms += operands[2:4] if opcode == Op.IAdd else operands[2:3] * (opcode == Op.ISub)
        return len(terms) > 1 and self._source(term) in map(self._source, terms[1:])

    def _source(self, value: int, depth: int = 0) -> object:
        """A key that is equal for two loads of one variable, or of one member of it."""
        opcode, operands = self.definitions.get(value, (Op.Nop, []))
        if opcode in (Op.Load, Op.AccessChain) and depth < _DEEPEST:
            return tuple(self._source(each, depth + 1) for each in operands[2:])
        return value
