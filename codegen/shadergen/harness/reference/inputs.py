"""Inputs for a call: those that a case spells out, those that a function makes, and random ones."""

from __future__ import annotations

import math
import sys
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from shadergen.diagnostics import ShadergenError, Text, suggest
from shadergen.dtypes import DTYPES
from shadergen.expressions.expression import Expression
from shadergen.harness.op_under_test import OpUnderTest, Scalars, is_numbers
from shadergen.pack.layouts import overlaps
from shadergen.pack.plan import Buffer, Plan
from shadergen.runtime.shared.device import NUMPY_TYPES, Array
from shadergen.runtime.shared.host_arrays import host_array, host_dtype, host_shape
from shadergen.spec import schema


def number(source: Text, values: Mapping[str, Any]) -> Any:
    value = Expression(source).value(values)
    if not isinstance(value, int | float):
        raise ShadergenError(f"`{source}` is `{value}`, not a number", source.where)
    return value


def finite_number(source: Text, values: Mapping[str, Any]) -> Any:
    value = number(source, values)
    if not abs(value) <= sys.float_info.max:
        raise ShadergenError(f"`{source}` is not a finite number", source.where)
    return value


def check_tensor_names(tested: OpUnderTest) -> None:
    spec, tests = tested.op.spec, tested.tests
    inputs = [*tests.random, *(name for case in tests.cases for name in case.data)]
    outputs = [name for case in tests.cases for name in case.expect]
    for names, known, what in ((inputs, spec.inputs, "input"), (outputs, spec.outputs, "output")):
        for name in names:
            if name not in known:
                raise ShadergenError(f"no {what} `{name}`{suggest(name, known)}", name.where)


def make_inputs(
    tested: OpUnderTest, plan: Plan, scalars: Scalars, seed: int, given: Mapping[Text, schema.Data]
) -> dict[str, Array]:
    """Each input: from the case's data, else from `tests.inputs`, else from its random range."""
    buffers = {name: plan.buffers[name] for name in plan.variant.inputs}
    inputs = {
        str(name): literal_array(name, data, buffers[name], host_dtype(buffers[name]))
        for name, data in given.items()
        if name in buffers
    }
    inputs = _made(tested, plan, scalars, seed, inputs) | inputs
    values = tested.expression_values(plan, scalars)
    ranges: dict[str, schema.Uniform] = dict(tested.tests.random.items())
    for name, buffer in buffers.items():
        if name in inputs:
            continue
        if buffer.encoding:
            raise ShadergenError(
                f"`{name}` is encoded as {buffer.encoding.name}, so no range can describe it",
                (tested.tests.inputs or tested.op.name).where,
                ["return its bytes from a function that `tests: {inputs: FILE.py:FUNCTION}` names"],
            )
        generator = np.random.default_rng([seed, zlib.crc32(name.encode()), *buffer.shape])
        inputs[name] = _random(generator, buffer, ranges.get(name), values)
    return {name: _as_stored(inputs[name], buffer) for name, buffer in buffers.items()}


def _as_stored(array: Array, buffer: Buffer) -> Array:
    """An input as its view reads it back, which differs where the view overlaps itself."""
    if not (array.size and buffer.placement and overlaps(buffer.shape, buffer.placement.strides)):
        return array
    stored = host_array(np.zeros(buffer.size, np.uint8), buffer)
    stored[...] = array
    return stored.copy()


def _made(
    tested: OpUnderTest, plan: Plan, scalars: Scalars, seed: int, given: Mapping[str, Array]
) -> dict[str, Array]:
    """The inputs that the spec's function makes. It sees those that the case has given."""
    maker = tested.input_maker
    if maker is None:
        return {}
    sizes = [size for name in plan.variant.inputs for size in plan.buffers[name].shape]
    offered = {"rng": np.random.default_rng([seed, *sizes])}
    result = maker(offered | tested.offered(plan, scalars) | dict(given))
    where = maker.name.where
    if not isinstance(result, Mapping):
        raise ShadergenError(f"{maker.role} must return a dict of arrays, by input name", where)
    inputs = {}
    for name, value in result.items():
        if name not in tested.op.spec.inputs:
            tail = suggest(str(name), tested.op.spec.inputs)
            raise ShadergenError(f"{maker.role} returned `{name}`, which is no input{tail}", where)
        if name not in plan.variant.inputs or name in given:
            continue
        dtype, shape = host_dtype(plan.buffers[name]), host_shape(plan.buffers[name])
        fractions = is_numbers(value, shape) and np.asarray(value).dtype.kind == "f"
        if not is_numbers(value, shape) or (fractions and dtype.kind != "f"):
            message = f"{maker.role} must return `{name}` as {dtype} of the shape {list(shape)}"
            raise ShadergenError(message, where)
        with np.errstate(over="ignore"):
            inputs[name] = np.asarray(value).astype(dtype, copy=False)
    return inputs


def literal_array(name: Text, data: schema.Data, buffer: Buffer, dtype: np.dtype[Any]) -> Array:
    """The array that a case spells out. The values of an encoded tensor are its bytes."""
    pattern = data if isinstance(data, schema.Pattern) else schema.Pattern(fill=data)
    shape = host_shape(buffer)
    count = math.prod(shape)
    try:
        if len(pattern.fill) > max(count, 1):
            raise ValueError(f"there are {len(pattern.fill):,} values")
        if dtype.kind != "f" and any(each % 1 for each in (*pattern.fill, *pattern.at.values())):
            raise ValueError("a value is not an integer")
        with np.errstate(over="ignore"):
            fill = np.array(pattern.fill, dtype)
            flat = np.tile(fill, count // len(fill) + 1)[:count]
            for index, value in pattern.at.items():
                flat[int(index)] = value
    except (ValueError, OverflowError, IndexError, ZeroDivisionError) as error:
        kind = "bytes" if buffer.encoding else buffer.dtype
        message = f"this does not fit `{name}`, which is {kind}{list(shape)}: {error}"
        raise ShadergenError(message, name.where) from None
    return flat.reshape(shape)


def _random(
    generator: np.random.Generator,
    buffer: Buffer,
    wanted: schema.Uniform | None,
    values: Mapping[str, Any],
) -> Array:
    dtype = NUMPY_TYPES[buffer.dtype]
    low, high, step = (
        (-1, 1, 0) if dtype.kind == "f" else (-100 if dtype.kind == "i" else 0, 100, 0)
    )
    if wanted:
        low, high = finite_number(wanted.low, values), finite_number(wanted.high, values)
        step = finite_number(wanted.step, values) if wanted.step else 0
    if dtype.kind == "f":
        fractions = generator.random(buffer.shape, np.float32)
        numbers = fractions * np.float32(high - low) + np.float32(low)
        return np.asarray(np.round(numbers / step) * step if step else numbers, dtype)
    least, most = DTYPES[buffer.dtype].range
    low = min(max(int(low), least), most)
    high = min(max(int(high), low), most)
    integers = generator.integers(low, high, buffer.shape, dtype.type, endpoint=True)
    if step > 1 and dtype.kind != "b":
        # The distance from `low` may not fit the input's own type.
        distances = integers.astype(np.uint64) - np.uint64(low % 2**64)
        integers = integers - (distances % np.uint64(min(step, 2**64 - 1))).astype(dtype)
    return np.asarray(integers, dtype)
