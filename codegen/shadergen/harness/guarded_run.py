"""Running a plan in poisoned, guarded memory, and finding all that it did wrong."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shadergen.diagnostics import ShadergenError
from shadergen.dtypes import DTYPES
from shadergen.harness.compare import Tolerance, mismatch
from shadergen.harness.data import literal_array, make_inputs
from shadergen.harness.op_under_test import OpUnderTest, Scalars
from shadergen.pack.plan import Plan
from shadergen.runtime.buffers import allocated, as_array, as_bytes
from shadergen.runtime.device import NUMPY_TYPES, Array, Bytes, Device, Memory
from shadergen.spec import schema

GUARD_BYTES = 1024

# A NaN as f16 and as f32, and an unlikely integer.
_POISON = 0xFFF5
_FOUR_DIGITS = Tolerance(relative=2e-4, absolute=1e-4)


@dataclass(frozen=True)
class ReferenceData:
    """One call's inputs and right answers, which serve every variant with the same axes."""

    inputs: dict[str, Array]
    expected: dict[str, Array]
    tolerance: Tolerance


def make_reference_data(
    tested: OpUnderTest, plan: Plan, scalars: Scalars, seed: int, case: schema.Case | None = None
) -> ReferenceData:
    values = tested.values(plan.variant) | scalars
    inputs = make_inputs(tested, plan, scalars, seed, case.data if case else {})
    expected = tested.expected(plan, scalars, inputs)
    for name, data in case.expect.items() if case else ():
        if name in expected:
            integers = NUMPY_TYPES[plan.buffers[name].dtype].kind != "f"
            known = literal_array(
                name, data, plan.buffers[name], np.dtype("i8" if integers else "f8")
            )
            if wrong := mismatch(name, expected[name].astype(known.dtype), known, _FOUR_DIGITS):
                raise ShadergenError(f"the reference fails this case: {wrong}", name.where)
    tolerance = Tolerance().amended(tested.tests.tolerance, values)
    return ReferenceData(
        inputs, expected, tolerance.amended(case.tolerance if case else None, values)
    )


def _poison(size: int) -> Bytes:
    return np.full(size // 2, _POISON, np.uint16).view(np.uint8)


@dataclass(frozen=True)
class GuardedRun:
    device: Device
    plan: Plan
    reference_data: ReferenceData
    memories: dict[str, Memory]

    def reset(self) -> None:
        """Write the inputs, and poison everything else."""
        for name, memory in self.memories.items():
            if self.plan.storage_of(name) == name:
                data = _poison(memory.size)
                if name in self.reference_data.inputs:
                    given = as_bytes(self.reference_data.inputs[name], self.plan.buffers[name])
                    data[: len(given)] = given
                self.device.write(memory, data)

    def fault(self) -> str | None:
        """The first thing that the run did wrong, if any."""
        plan = self.plan
        overwritten = {plan.storage_of(name) for name in plan.variant.outputs}
        for name, buffer in plan.buffers.items():
            data = self.device.read(self.memories[name])
            array = as_array(data, buffer)
            if stray := np.flatnonzero(data[array.nbytes :].view(np.uint16) != _POISON).tolist():
                index = array.size + 2 * stray[0] // DTYPES[buffer.dtype].bytes
                return f"`{name}` has {array.size:,} elements, and element {index:,} was written"
            if name in plan.variant.outputs:
                if wrong := self._wrong(name, array):
                    return wrong
            elif name in self.reference_data.inputs and name not in overwritten:
                given = as_bytes(self.reference_data.inputs[name], buffer)
                if not np.array_equal(data[: len(given)], given):
                    return f"the input `{name}` was changed"
        return None

    def _wrong(self, name: str, got: Array) -> str | None:
        want = self.reference_data.expected[name]
        if got.dtype.kind == "f":
            # Poison is a NaN, so where NaN is right, only its bits can give it away.
            bits = got.reshape(-1).view(f"u{got.itemsize}")
            untouched = np.flatnonzero(bits == _poison(got.itemsize).view(bits.dtype)[0])
            if untouched.size:
                place = [int(each) for each in np.unravel_index(untouched[0], got.shape)]
                return (
                    f"{name}{place} was never written, or comes from memory that was not; "
                    f"{untouched.size:,} of {got.size:,} elements are so"
                )
        return mismatch(name, got, want, self.reference_data.tolerance)


@contextlib.contextmanager
def guarded_run(device: Device, plan: Plan, reference_data: ReferenceData) -> Iterator[GuardedRun]:
    """The guard lies inside each binding, since WebGPU confines a stray write to that."""
    room = device.target.binding_bytes - max(buffer.size for buffer in plan.buffers.values())
    with allocated(device, plan, min(GUARD_BYTES, room // 16 * 16)) as memories:
        run = GuardedRun(device, plan, reference_data, memories)
        run.reset()
        yield run
