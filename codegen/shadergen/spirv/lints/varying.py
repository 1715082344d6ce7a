"""Which values differ among the invocations of a workgroup, as sources for `Dependence`."""

from __future__ import annotations

from shadergen.spirv import grammar, pointers
from shadergen.spirv.dependence import Dependence, Node, Runs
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
_DEEPEST = 16


class Uniformity(Dependence):
    """Tint distrusts whatever is read from writable memory. Here a read is uniform where its
    address is, as it must be unless the shader races.
    """

    def __init__(self, layout: TypeLayout) -> None:
        super().__init__(layout.module, through_control=True)
        self._values = layout.values
        self._folds: dict[int, bool] = {}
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

    def operands_of(self, instruction: Words) -> list[Node]:
        """In `for (t = start + id; t < end + id; t += step)`, the id cancels."""
        if instruction[0] in _COMPARISONS:
            rest: list[Node] = []
            left, right = (self._ids_added(each, rest, ()) for each in instruction[1][2:])
            if left and right and sorted(left) == sorted(right):
                return rest
        return super().operands_of(instruction)

    def inputs_of_load(self, load: Words) -> list[Node]:
        """What a load depends on, which is less at the end of a reduction.

        `peak = max(peak, partial[i])`, over workgroup memory, is the end of a reduction.

        An invocation's own part is among those in memory, so the result depends on them alone.
        """
        variable = load[1][2]
        writes = self.writes(variable)
        if variable not in self._folds:
            stores = (write[1][1] for write in writes if write[0] == Op.Store)
            self._folds[variable] = variable not in self.module.variables and any(
                map(self._folded_in, stores)
            )
        if self._folds[variable]:
            earlier = [write for write in writes if self.place(write) < self.place(load)]
            last = max(earlier, key=self.place, default=None)
            if last and last[0] == Op.Store and (part := self._folded_in(last[1][1])):
                return [part, Runs(self.place(last).block)]
        return super().inputs_of_load(load)

    def _folded_in(self, value: int) -> int | None:
        """The load from workgroup memory that is an operand of a `min` or a `max`."""
        opcode, operands = self.module.definitions.get(value, (Op.Nop, []))
        for operand in operands[4:] if opcode == Op.ExtInst and operands[3] in _EXTREMES else ():
            opcode, words = self.module.definitions.get(operand, (Op.Nop, []))
            if opcode == _LOAD and self.module.pointee(words[2]).storage == StorageClass.Workgroup:
                return operand
        return None

    def _ids_added(self, value: int, rest: list[Node], within: tuple[int, ...]) -> list[str] | None:
        """The varying built-ins among the terms of a sum. Its other terms are added to `rest`.

        `within` lists the variables that are being followed. None is for a sum that is not known.
        """
        opcode, operands = instruction = self.module.definitions.get(value, (Op.Nop, []))
        if opcode == Op.IAdd:
            left, right = (self._ids_added(each, rest, within) for each in operands[2:])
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
        found = []
        for write in self.writes(variable):
            if write[0] != Op.Store or write[1][0] != variable or len(within) > _DEEPEST:
                return None
            rest.append(Runs(self.place(write).block))
            found.append(self._ids_added(write[1][1], rest, (*within, variable)))
        # A store such as `t += step` leaves the variable with the ids that it had.
        found = [each for each in found if each != [itself]]
        same = found and all(each == found[0] and itself not in (each or ()) for each in found)
        return found[0] if same else None
