"""Which values differ among the invocations of a workgroup, as sources for `Dependence`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from shadergen.spirv import grammar, pointers
from shadergen.spirv.dependence import Dependence, Runs
from shadergen.spirv.enums import BuiltIn, Decoration, Glsl, Op, StorageClass
from shadergen.spirv.layout import TypeLayout
from shadergen.spirv.module import Words
from shadergen.spirv.reflection import workgroup_size

_INVOCATION_IDS = (BuiltIn.LocalInvocationId, BuiltIn.GlobalInvocationId)
_VARYING = (
    *_INVOCATION_IDS,
    BuiltIn.LocalInvocationIndex,
    BuiltIn.SubgroupId,
    BuiltIn.SubgroupLocalInvocationId,
    BuiltIn.SubgroupEqMask,
    BuiltIn.SubgroupGeMask,
    BuiltIn.SubgroupGtMask,
    BuiltIn.SubgroupLeMask,
    BuiltIn.SubgroupLtMask,
)
_COMPARISONS = grammar.opcodes(
    *(Op.ULessThan, Op.ULessThanEqual, Op.UGreaterThan, Op.UGreaterThanEqual, Op.IEqual),
    *(Op.SLessThan, Op.SLessThanEqual, Op.SGreaterThan, Op.SGreaterThanEqual, Op.INotEqual),
)
_LOAD, _ELECT = Op.Load.value, Op.GroupNonUniformElect.value
_EXTREMES = (Glsl.FMin, Glsl.UMin, Glsl.SMin, Glsl.FMax, Glsl.UMax, Glsl.SMax)
# How many values and stores are followed to see whether an id cancels in a comparison.
_MOST_TERMS = 200


class Uniformity(Dependence):
    """The search for what makes a value differ among invocations.

    Tint distrusts whatever is read from writable memory. Here a read is uniform where its address
    is, as it must be unless the shader races.
    """

    def __init__(self, layout: TypeLayout) -> None:
        super().__init__(layout.module, through_control=True)
        self._values = layout.values
        self._reduced_into: dict[int, bool] = {}
        self._terms_left = 0
        self._size = workgroup_size(layout.module, layout.values) or (2, 2, 2)
        found = {i: self.module.decoration(i, Decoration.BuiltIn) for i in self.module.variables}
        self._built_ins = {i: which for i, which in found.items() if which in _VARYING}

    def source_of(self, instruction: Words) -> str | None:
        opcode, operands = instruction
        if opcode in pointers.ATOMIC_UPDATES:
            return "the result of an atomic"
        if opcode != _LOAD:
            return "`subgroupElect`" if opcode == _ELECT else None
        variable, axis = operands[2], None
        if (chain := self.module.definitions.get(variable)) and chain[0] in pointers.CHAINS:
            variable, axis = chain[1][2], self._values.get(chain[1][-1])
        if variable not in self._built_ins:
            return None
        name = self.module.names.get((variable, None)) or "the invocation's id"
        if axis is None or self._built_ins[variable] not in _INVOCATION_IDS:
            return f"`{name}`"
        # A width that is left to a specialization constant is 1 until the host sets it.
        return f"`{name}.{'xyz'[axis]}`" if axis == 0 or self._size[axis] > 1 else None

    def operands_of(self, instruction: Words) -> Iterable[Hashable]:
        """In `for (t = start + id; t < end + id; t += step)`, the id cancels."""
        if instruction[0] in _COMPARISONS:
            rest: list[Hashable] = []
            self._terms_left = _MOST_TERMS
            left = self._ids_added(instruction[1][2], rest, ())
            right = left and self._ids_added(instruction[1][3], rest, ())
            if left and right and sorted(left) == sorted(right):
                return rest
        return super().operands_of(instruction)

    def inputs_of_load(self, load: Words) -> Iterable[Hashable]:
        """What a load depends on, which is less at the end of a reduction.

        After `peak = max(peak, partial[i])` over workgroup memory, an invocation's own part is
        among those in memory, so the result depends on them alone.
        """
        variable, places = load[1][2], self.places
        if self._is_reduced_into(variable):
            last = places.last_write(variable, places.of(load))
            if last and (part := self._partial_stored(places.instruction(last))):
                return [part, Runs(last.function, last.block)]
        return super().inputs_of_load(load)

    def _is_reduced_into(self, variable: int) -> bool:
        if variable not in self._reduced_into:
            writes = [] if variable in self.module.variables else self.places.writes(variable)
            partials = map(self._partial_stored, map(self.places.instruction, writes))
            self._reduced_into[variable] = any(partials)
        return self._reduced_into[variable]

    def _partial_stored(self, write: Words) -> int | None:
        """The load from workgroup memory in a store of a `min` or a `max`."""
        value = write[1][1] if write[0] == Op.Store else 0
        opcode, operands = self.module.definitions.get(value, (Op.Nop, []))
        for operand in operands[4:] if opcode == Op.ExtInst and operands[3] in _EXTREMES else ():
            opcode, words = self.module.definitions.get(operand, (Op.Nop, []))
            if opcode == _LOAD and self.module.pointee(words[2]).storage == StorageClass.Workgroup:
                return operand
        return None

    def _ids_added(
        self, value: int, rest: list[Hashable], within: tuple[int, ...]
    ) -> list[str] | None:
        """The varying built-ins among the terms of a sum. Its other terms are added to `rest`.

        `within` lists the variables that are being followed. None is for a sum that is not known.
        """
        self._terms_left -= 1
        if self._terms_left < 0:
            return None
        opcode, operands = instruction = self.module.definitions.get(value, (Op.Nop, []))
        if opcode == Op.IAdd:
            left = self._ids_added(operands[2], rest, within)
            right = None if left is None else self._ids_added(operands[3], rest, within)
            return None if left is None or right is None else left + right
        if opcode == _LOAD and (source := self.source_of(instruction)):
            return [source] if self.module.type(operands[0])[0] == Op.TypeInt else None
        declared = self.module.definitions.get(operands[2]) if opcode == _LOAD else None
        if not declared or declared[0] != Op.Variable or declared[1][2] != StorageClass.Function:
            rest.append(value)
            return []
        variable, itself = operands[2], f"%{operands[2]}"
        if variable in within:
            return [itself]
        found, writes = [], self.places.writes(variable)
        if len(writes) > self._terms_left:
            return None
        for place in writes:
            opcode, (target, stored, *_) = self.places.instruction(place)
            if opcode != Op.Store or target != variable:
                return None
            rest.append(Runs(place.function, place.block))
            if (ids := self._ids_added(stored, rest, (*within, variable))) is None:
                return None
            found.append(ids)
        # A store such as `t += step` leaves the variable with the ids that it had.
        found = [each for each in found if each != [itself]]
        same = found and all(each == found[0] and itself not in each for each in found)
        return found[0] if same else None
