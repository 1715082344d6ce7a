"""What a plan's buffers hold before a test, and what they must hold after it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from shadergen.diagnostics import ShadergenError
from shadergen.harness.op_under_test import OpUnderTest, Scalars
from shadergen.harness.reference.compare import Tolerance, mismatch
from shadergen.harness.reference.inputs import literal_array, make_inputs
from shadergen.pack.plan import Plan
from shadergen.rounding import round_up
from shadergen.runtime.shared.device import Array, Bytes
from shadergen.runtime.shared.host_arrays import host_array, host_dtype, is_written_by_words
from shadergen.spec import schema

# A NaN as f16 and as f32, and an unlikely integer.
_POISON = 0xFFF5
_FOUR_DIGITS = Tolerance(relative=2e-4, absolute=0)
_FOUR_PLACES = 1e-4


@dataclass(frozen=True)
class ReferenceData:
    """One call's inputs and right answers, which serve every variant with the same axes.

    The masked elements of an expected output are those that the op must leave alone.
    """

    inputs: dict[str, Array]
    expected: dict[str, Array]
    tolerance: Tolerance


def make_reference_data(
    tested: OpUnderTest, plan: Plan, scalars: Scalars, seed: int, case: schema.Case | None = None
) -> ReferenceData:
    values = tested.expression_values(plan, scalars)
    inputs = make_inputs(tested, plan, scalars, seed, case.data if case else {})
    expected = tested.expected(plan, scalars, inputs)
    for name, data in case.expect.items() if case else ():
        if name in expected:
            integers = host_dtype(plan.buffers[name]).kind != "f"
            wide = np.dtype("i8" if integers else "f8")
            known = literal_array(name, data, plan.buffers[name], wide)
            given = np.where(np.ma.getmask(expected[name]), known, expected[name]).astype(wide)
            given = given if integers else _rounded_like(known, given)
            if wrong := mismatch(name, given, known, _FOUR_DIGITS):
                raise ShadergenError(f"the reference fails this case: {wrong}", name.where)
    tolerance = Tolerance().amended(tested.tests.tolerance, values)
    tolerance = tolerance.amended(case.tolerance if case else None, values)
    return ReferenceData(inputs, expected, tolerance)


def _rounded_like(known: Array, given: Array) -> Array:
    """`given`, with each value replaced by the one that a case expects, if that is it rounded.

    A number may be cut after four places or, if it is written with more, rounded at its last digit.
    A zero may stand for what is four places below the largest number.
    """
    values, places = np.unique(known, return_inverse=True)
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)

    def slack(value: float) -> float:
        last = Decimal(repr(value)).as_tuple().exponent
        if not value or isinstance(last, str):
            return float(max(_FOUR_PLACES * min(1, largest), 1e-12 * (not largest)))
        return _FOUR_PLACES if last >= -4 else 0.51 * 10.0**last

    allowed = np.array([slack(float(each)) for each in values])[places].reshape(known.shape)
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(given - known) <= allowed, known, given)


class LaxOutputs:
    """The outputs whose tolerance proves nothing, since zeros would pass every call so far."""

    def __init__(self) -> None:
        self._lax: dict[str, bool] = {}

    def add(self, reference_data: ReferenceData) -> None:
        tolerance = reference_data.tolerance
        for name, expected in reference_data.expected.items():
            if expected.dtype.kind == "f" and self._lax.get(name, True):
                wanted = np.ma.filled(expected, 0)
                if (sizes := np.abs(wanted[np.isfinite(wanted)])).any():
                    within = sizes * (1 - tolerance.relative) <= tolerance.absolute
                    self._lax[name] = bool(within.all())

    def names(self) -> tuple[str, ...]:
        return tuple(name for name, lax in self._lax.items() if lax)


def _poison(size: int) -> Bytes:
    return np.full(size // 2, _POISON, np.uint16).view(np.uint8)


def initial_bytes(plan: Plan, reference_data: ReferenceData, name: str, size: int) -> Bytes:
    """A buffer of `size` bytes before the run: its input if it has one, and poison all around."""
    data = _poison(size)
    owner = plan.storage_of(name)
    if owner in reference_data.inputs:
        host_array(data, plan.buffers[owner])[...] = reference_data.inputs[owner]
    return data


def first_fault(
    plan: Plan, reference_data: ReferenceData, read: Callable[[str], Bytes]
) -> str | None:
    """The first thing that a run did wrong, if any. `read` gives a tensor's whole buffer."""
    overwritten = {plan.storage_of(name) for name in plan.variant.outputs}
    for name, buffer in plan.buffers.items():
        data = read(name)
        if stray := _stray_write(plan, name, data):
            return stray
        got = host_array(data, buffer)
        if name in plan.variant.outputs:
            if wrong := _wrong_output(plan, reference_data, name, got, len(data)):
                return wrong
        elif name in reference_data.inputs and name not in overwritten:
            given = np.asarray(reference_data.inputs[name], got.dtype)
            if not np.array_equal(_bits(got), _bits(given)):
                return f"the input `{name}` was changed"
    return None


def _bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def _stray_write(plan: Plan, name: str, data: Bytes) -> str | None:
    """A write to a buffer outside its tensor: past the end, or between the rows of a view."""
    buffer = plan.buffers[name]
    unit, start = host_dtype(buffer).itemsize, 0
    noun = "byte" if buffer.encoding else "element"
    if buffer.is_view:
        changed = data != _poison(len(data))
        host_array(changed.view(np.uint8), buffer)[...] = 0
    else:
        # A shader that has the buffer as words can only write its last word whole.
        start = round_up(buffer.dense_bytes, 4 if is_written_by_words(plan, name) else 1)
        changed = data[start:] != _poison(len(data) - start // 2 * 2)[start % 2 :]
    if not changed.any():
        return None
    index = (start + int(changed.argmax())) // unit
    if buffer.is_view:
        return f"{noun} {index:,} of the buffer of `{name}` was written, and is outside its view"
    count = buffer.dense_bytes // unit
    return f"`{name}` has {count:,} {noun}s, and {noun} {index:,} was written"


def _wrong_output(
    plan: Plan, reference_data: ReferenceData, name: str, got: Array, size: int
) -> str | None:
    want = reference_data.expected[name]
    left_alone = np.ma.getmask(want)
    if left_alone.any():
        before = initial_bytes(plan, reference_data, name, size)
        touched = left_alone & (_bits(got) != _bits(host_array(before, plan.buffers[name])))
        if touched.any():
            return f"{name}{_place(touched)} was written, and must be left alone"
        got, want = np.where(left_alone, 0, got).astype(got.dtype), np.ma.filled(want, 0)
    if got.dtype.kind == "b":
        # NumPy takes any byte but 0 for true, poison included.
        got, want = got.view(np.uint8), np.asarray(want, bool).view(np.uint8)
    if got.dtype.kind == "f":
        # Poison is a NaN, so where NaN is right, only its bits can give it away.
        untouched = _bits(got) == _poison(got.itemsize).view(f"u{got.itemsize}")[0]
        if untouched.any():
            return (
                f"{name}{_place(untouched)} was never written, or comes from memory that was not; "
                f"{np.count_nonzero(untouched):,} of {got.size:,} elements are so"
            )
    return mismatch(name, got, np.asarray(want), reference_data.tolerance)


def _place(marks: Array) -> list[int]:
    """The index of the first element that is marked."""
    return [int(each) for each in np.unravel_index(marks.argmax(), marks.shape)]
