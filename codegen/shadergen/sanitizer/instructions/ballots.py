"""Subgroup ballots: four words with a bit for each lane of a subgroup."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from shadergen.sanitizer.builtins import BALLOT_BITS, ballot
from shadergen.sanitizer.context import Builder, Context, Instruction, Step
from shadergen.sanitizer.instructions.subgroups import by_subgroup, pooled_taint
from shadergen.sanitizer.machine import Machine
from shadergen.sanitizer.values import Array, Value, derived, lane_taint
from shadergen.spirv.enums import GroupOperation, Op

_COUNTED: dict[int, Callable[[Array, Array], Array]] = {
    GroupOperation.Reduce: lambda bit, own: bit >= 0,
    GroupOperation.InclusiveScan: np.less_equal,
    GroupOperation.ExclusiveScan: np.less,
}


def _ballot(context: Context, instruction: Instruction) -> Step:
    def step(machine: Machine) -> Value:
        vote = context.registers[instruction.operands[1]]
        rows = by_subgroup(machine, vote.data, False)
        bits = np.zeros((len(BALLOT_BITS), len(rows)), bool)
        bits[: rows.shape[1]] = rows.T
        return derived(ballot(bits)[:, machine.grid.subgroup], pooled_taint(machine, vote))

    return step


def _bits(machine: Machine, words: Array) -> Array:
    """A ballot as a row of booleans for each lane of a subgroup. Its other bits are ignored."""
    bit = BALLOT_BITS[: machine.grid.subgroups.size]
    result: Array = (words[bit[:, 0] // 32] >> (bit % 32)) & 1 == 1
    return result


def _test_bit(context: Context, instruction: Instruction) -> Step:
    """Extract the bit at an index, or with no index, each lane's own."""

    def step(machine: Machine) -> Value:
        values = [context.registers[each] for each in instruction.operands[1:]]
        bits = _bits(machine, values[0].data)
        index = values[1].data if values[1:] else machine.grid.subgroup_lane
        what = "a ballot is asked about a lane that is past the end of the subgroup"
        outside = machine.undefined(index >= len(bits), what, instruction.frame)
        found = (bits & (BALLOT_BITS[: len(bits)] == index)).any(0)
        return derived(np.asarray(found), lane_taint(values), outside)

    return step


def _count(context: Context, instruction: Instruction) -> Step:
    _, how, operand = instruction.operands

    def step(machine: Machine) -> Value:
        value = context.registers[operand]
        bits = _bits(machine, value.data)
        counted = _COUNTED[how](BALLOT_BITS[: len(bits)], machine.grid.subgroup_lane)
        return derived((bits & counted).sum(0, np.uint32), lane_taint([value]))

    return step


def _find(context: Context, instruction: Instruction) -> Step:
    lowest = instruction.opcode == Op.GroupNonUniformBallotFindLSB

    def step(machine: Machine) -> Value:
        value = context.registers[instruction.operands[1]]
        bits = _bits(machine, value.data)
        place = bits.argmax(0) if lowest else len(bits) - 1 - bits[::-1].argmax(0)
        what = "a bit is looked for in an empty ballot"
        empty = machine.undefined(np.asarray(~bits.any(0)), what, instruction.frame)
        return derived(place.astype(np.uint32), lane_taint([value]), empty)

    return step


BUILDERS: dict[Op, Builder] = {
    Op.GroupNonUniformBallot: _ballot,
    Op.GroupNonUniformInverseBallot: _test_bit,
    Op.GroupNonUniformBallotBitExtract: _test_bit,
    Op.GroupNonUniformBallotBitCount: _count,
    Op.GroupNonUniformBallotFindLSB: _find,
    Op.GroupNonUniformBallotFindMSB: _find,
}
