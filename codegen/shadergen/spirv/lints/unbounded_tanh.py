"""The warning `unbounded-tanh`: some drivers compute `tanh` from `exp(2x)`, so it is NaN past 44.

An argument counts as bounded if a reader could see that it is: it is clamped, is made of such
values and constants, or is tested by a comparison.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from shadergen.spirv import flow
from shadergen.spirv.enums import Op, StorageClass
from shadergen.spirv.grammar import opcodes
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.lints.message import LintMessage
from shadergen.spirv.module import Module

_LIMIT = 44
_MESSAGE = (
    f"`tanh` is NaN past about {_LIMIT} on some GPUs, and nothing bounds this value; "
    "clamp it to ±15"
)
# Instructions of GLSL.std.450.
_ABS, _TANH = 4, 21
_MINIMA, _MAXIMA, _CLAMPS = (37, 79), (40, 80), (43, 81)
_WITHIN_ONE = (6, 10, 13, 14, _TANH, 48, 49, 69)  # sign, fract, sin, cos, the steps and normalize
_COMPARISONS = opcodes(
    Op.FOrdLessThan, Op.FOrdLessThanEqual, Op.FOrdGreaterThan, Op.FOrdGreaterThanEqual
)
_ONE_OF_FIRST = opcodes(Op.CompositeExtract, Op.FConvert, Op.CopyObject, Op.VectorExtractDynamic)
_PRODUCTS = opcodes(Op.FMul, Op.VectorTimesScalar)
_DEEPEST = 24

_Range = tuple[float, float]
_ANY: _Range = (-math.inf, math.inf)


def unbounded_tanh(module: Module, layout: TypeLayout) -> Iterator[LintMessage]:
    code, sets = module.code, module.instruction_sets
    extended = code.positions(opcodes(Op.ExtInst))
    calls = [at for at, n in zip(extended, code.operands(extended, 3), strict=True) if n == _TANH]
    if calls:
        ranges = _Ranges(module, layout)
        for call in (each for each in map(code.at, calls) if sets[each[1][2]] == "GLSL.std.450"):
            low, high = ranges.of(call[1][4])
            if not (low >= -_LIMIT and high <= _LIMIT):
                yield LintMessage(_MESSAGE, call)


def _hull(ranges: Iterable[_Range]) -> _Range:
    lows, highs = zip(*[*ranges] or [_ANY], strict=True)
    return min(lows), max(highs)


class _Ranges:
    """The range of each float, over all its components."""

    def __init__(self, module: Module, layout: TypeLayout) -> None:
        self._module, self._constants = module, layout.values
        self._known: dict[int, _Range] = {}
        # What is stored to each variable, and what is passed as each parameter.
        self._given: dict[int, list[int]] = defaultdict(list)
        for _, (pointer, value, *_) in module.find(opcodes(Op.Store)):
            self._given[module.roots.get(pointer, pointer)].append(value)
        functions = flow.functions(module)
        for _, (_, _, callee, *arguments) in module.find(opcodes(Op.FunctionCall)):
            for parameter, argument in zip(functions[callee].parameters, arguments, strict=True):
                self._given[parameter].append(module.roots.get(argument, argument))
        compared = (each for _, operands in module.find(_COMPARISONS) for each in operands[2:])
        self._tested = {self._source(each) for each in compared if each not in self._constants}

    def of(self, value: int, depth: int = 0) -> _Range:
        if value not in self._known:
            # A value that depends on itself could grow without end.
            self._known[value] = _ANY
            if value in self._constants:
                constant = self._constants[value]
                numbers = constant if isinstance(constant, list) else [constant]
                self._known[value] = _hull((n, n) if type(n) is not list else _ANY for n in numbers)
            elif self._source(value) in self._tested:
                self._known[value] = (0, 0)
            elif depth < _DEEPEST:
                self._known[value] = self._computed(value, depth + 1)
        return self._known[value]

    def _computed(self, value: int, depth: int) -> _Range:
        module = self._module

        def hull(values: Iterable[int]) -> _Range:
            return _hull(self.of(each, depth) for each in values)

        if value in module.variables and module.variables[value].storage != StorageClass.Private:
            return _ANY
        opcode, (_, _, *operands) = module.definitions.get(value, (Op.Variable, [0, 0]))
        if opcode in (Op.Variable, Op.FunctionParameter):
            return hull(self._given[value])
        if opcode == Op.Load:
            return self.of(module.roots.get(operands[0], operands[0]), depth)
        if opcode == Op.ExtInst:
            return _of_function(operands[1], [self.of(each, depth) for each in operands[2:]])
        if opcode in _ONE_OF_FIRST:
            return hull(operands[:1])
        if opcode in (Op.CompositeConstruct, Op.VectorShuffle, Op.Select):
            return hull(operands[opcode == Op.Select :][: 2 if opcode == Op.VectorShuffle else 4])
        if opcode == Op.FNegate:
            return _product(hull(operands), (-1, -1))
        if opcode not in (Op.FAdd, Op.FSub, Op.FDiv, *_PRODUCTS):
            return _ANY
        a, b = (self.of(each, depth) for each in operands)
        if opcode == Op.FDiv:
            return _product(a, (1 / b[1], 1 / b[0])) if b[0] > 0 or b[1] < 0 else _ANY
        if opcode in _PRODUCTS:
            return _product(a, b)
        return (a[0] + b[0], a[1] + b[1]) if opcode == Op.FAdd else (a[0] - b[1], a[1] - b[0])

    def _source(self, value: int) -> int:
        """A value, less any `abs`. A load of a variable stands for that variable."""
        opcode, operands = self._module.definitions.get(value, (Op.Nop, []))
        if opcode == Op.ExtInst and operands[3] == _ABS:
            value = operands[4]
            opcode, operands = self._module.definitions.get(value, (Op.Nop, []))
        return operands[2] if opcode == Op.Load else value


def _product(a: _Range, b: _Range) -> _Range:
    corners = [x * y if x and y else 0 for x in a for y in b]
    return min(corners), max(corners)


def _of_function(number: int, arguments: list[_Range]) -> _Range:
    if number in _CLAMPS:
        # A bound that is not known is the author's to choose.
        (least, most), low, high = arguments[0], arguments[1][0], arguments[2][1]
        return max(least, low if low > -math.inf else 0), min(most, high if high < math.inf else 0)
    if number in (*_MINIMA, *_MAXIMA):
        pick, (a, b) = min if number in _MINIMA else max, arguments
        return pick(a[0], b[0]), pick(a[1], b[1])
    if number == _ABS:
        return 0, max(map(abs, arguments[0]))
    return (-1, 1) if number in _WITHIN_ONE else _ANY
