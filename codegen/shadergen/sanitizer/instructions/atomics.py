"""Atomics. The lanes that share an address take their turns in order, all within one step."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from shadergen.sanitizer.atomic_kinds import AtomicKind
from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.findings import NotSanitized
from shadergen.sanitizer.instructions.barriers import acquire, fence
from shadergen.sanitizer.instructions.forms import Operation, on_signed
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.transfer import Transfer
from shadergen.sanitizer.types import TypeKind
from shadergen.sanitizer.values import Array, Value, derived
from shadergen.spirv import pointers
from shadergen.spirv.enums import Op

# Given memory, each lane's element of it and each lane's operands, returns what each lane found.
_Update = Callable[..., Array]


def _in_turns(combine: Operation, prepare: Operation = lambda operand: operand) -> _Update:
    """The update for an associative operation, as a scan over the lanes of each address."""

    def update(memory: Array, elements: Array, *operands: Array) -> Array:
        order = np.argsort(elements, kind="stable")
        places, operand = elements[order], operands[0] if operands else np.ones_like(elements)
        running, reach = prepare(operand.astype(memory.dtype))[order], 1
        while (same := places[reach:] == places[:-reach]).any():
            joined = combine(running[:-reach], running[reach:])
            running[reach:], reach = np.where(same, joined, running[reach:]), 2 * reach
        before = memory[places]
        after = combine(before, running)
        memory[places] = after
        before[1:] = np.where(places[1:] == places[:-1], after[:-1], before[1:])
        found = np.empty_like(before)
        found[order] = before
        return found

    return update


def _compare_exchange(memory: Array, elements: Array, new: Array, expected: Array) -> Array:
    """In each round the lanes that would fail go first, and then one lane an address succeeds."""
    found, waiting = np.empty_like(new), np.arange(len(elements))
    while len(waiting):
        found[waiting] = memory[elements[waiting]]
        waiting = waiting[found[waiting] == expected[waiting]]
        first = np.unique(elements[waiting], return_index=True)[1]
        memory[elements[waiting[first]]] = new[waiting[first]]
        waiting = np.delete(waiting, first)
    return found


def _begin(context: Context, instruction: Instruction, machine: Machine, verb: str) -> Transfer:
    target, scope, semantics = instruction.operands[:3]
    pointer = context.registers[target]
    place = pointer.variable.locate(machine, pointer, verb, instruction.frame)
    if place.type.kind is not TypeKind.SCALAR:
        raise NotSanitized("an atomic on a vector")
    fence(machine, context.integer(scope), context.integer(semantics))
    offsets = place.offset + np.zeros(len(machine.lanes.indices), np.int64)
    transfer: Transfer = pointer.variable.transfer(
        machine, pointer, offsets, place.type, instruction.frame
    )
    return transfer


def _finish(context: Context, instruction: Instruction, machine: Machine, *, writes: bool) -> None:
    for ordering in (machine.buffer_ordering, machine.workgroup_ordering):
        ordering.atomic(machine.lanes, machine.now, reads=bool(instruction.result), writes=writes)
    acquire(machine, *map(context.integer, instruction.operands[1:3]))


def _load(context: Context, instruction: Instruction) -> Step:
    def step(machine: Machine) -> Value:
        value = _begin(context, instruction, machine, "reads").read(atomic=True)
        _finish(context, instruction, machine, writes=False)
        return value

    return step


def _updating(kind: AtomicKind, update: _Update, *, replaces: bool = False) -> Builder:
    """The builder of an atomic that writes.

    With `replaces`, what the atomic leaves in memory does not depend on what was there.
    """

    def build(context: Context, instruction: Instruction) -> Step:
        # A compare-exchange has a second set of semantics before its values.
        first = 4 if instruction.opcode == Op.AtomicCompareExchange else 3
        draws = kind is AtomicKind.ADD and pointers.first_uses(context.module, [instruction.result])
        own = AtomicKind.TICKET if draws else kind

        def step(machine: Machine) -> Value:
            lanes = machine.lanes
            transfer = _begin(context, instruction, machine, "atomically updates")
            values = [context.registers[each] for each in instruction.operands[first:]]
            cells, elements = transfer.cells(), transfer.elements
            rivals = transfer.check_atomic(cells, own)
            operands = [np.broadcast_to(lanes.pick(v.data), elements.shape) for v in values]
            before = transfer.scalars[elements]
            data = lanes.spread(update(transfer.scalars, elements, *operands))
            if own is AtomicKind.STORE:
                rivals = transfer.rivals_of_store(rivals, operands[0], before)
            stored, raced = transfer.stored_taint(cells), transfer.order_taint(rivals, machine.now)
            left = derived(
                data, *(v.taint for v in values), raced, None if replaces else stored
            ).taint
            transfer.leave_taint(cells, _shared_by_address(machine, elements, left))
            _finish(context, instruction, machine, writes=True)
            return derived(data, stored, raced)

        return step

    return build


def _shared_by_address(machine: Machine, elements: Array, taint: Array | None) -> Array | None:
    """A taint in which each lane has the worst of all the lanes at its address."""
    if taint is None:
        return None
    places, group = np.unique(elements, return_inverse=True)
    worst = np.zeros(len(places), np.int64)
    np.maximum.at(worst, group, np.broadcast_to(machine.lanes.pick(taint), group.shape))
    return machine.lanes.spread(worst[group])


_REPLACE = _in_turns(lambda old, new: new)
_ADD = _updating(AtomicKind.ADD, _in_turns(np.add))
_SUBTRACT = _updating(AtomicKind.ADD, _in_turns(np.add, np.negative))

BUILDERS: dict[Op, Builder] = {
    Op.AtomicLoad: _load,
    Op.AtomicStore: _updating(AtomicKind.STORE, _REPLACE, replaces=True),
    Op.AtomicExchange: _updating(AtomicKind.EXCHANGE, _REPLACE, replaces=True),
    Op.AtomicCompareExchange: _updating(AtomicKind.EXCHANGE, _compare_exchange),
    **dict.fromkeys((Op.AtomicIAdd, Op.AtomicIIncrement, Op.AtomicFAddEXT), _ADD),
    **dict.fromkeys((Op.AtomicISub, Op.AtomicIDecrement), _SUBTRACT),
    Op.AtomicUMin: _updating(AtomicKind.MIN, _in_turns(np.minimum)),
    Op.AtomicUMax: _updating(AtomicKind.MAX, _in_turns(np.maximum)),
    Op.AtomicSMin: _updating(AtomicKind.MIN, _in_turns(on_signed(np.minimum))),
    Op.AtomicSMax: _updating(AtomicKind.MAX, _in_turns(on_signed(np.maximum))),
    Op.AtomicFMinEXT: _updating(AtomicKind.MIN, _in_turns(np.fmin)),
    Op.AtomicFMaxEXT: _updating(AtomicKind.MAX, _in_turns(np.fmax)),
    Op.AtomicAnd: _updating(AtomicKind.BITS, _in_turns(np.bitwise_and)),
    Op.AtomicOr: _updating(AtomicKind.BITS, _in_turns(np.bitwise_or)),
    Op.AtomicXor: _updating(AtomicKind.BITS, _in_turns(np.bitwise_xor)),
}
