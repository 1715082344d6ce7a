"""Inputs for a call: those that a case spells out, and random ones."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from shadergen.diagnostics import ShadergenError, Text, suggest
from shadergen.dtypes import DTYPES
from shadergen.expressions.expression import Expression
from shadergen.harness.op_under_test import OpUnderTest, Scalars
from shadergen.pack.plan import Buffer, Plan
from shadergen.runtime.device import NUMPY_TYPES, Array
from shadergen.spec import schema


def number(source: Text, values: Mapping[str, Any]) -> Any:
    value = Expression(source).value(values)
    if not isinstance(value, int | float):
        raise ShadergenError(f"`{source}` is `{value}`, not a number", source.where)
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
    values = tested.values(plan.variant) | scalars
    spelt: dict[str, Text] = {name: name for name in given}
    ranges: dict[str, schema.Uniform] = dict(tested.tests.random.items())
    inputs = {}
    for name in plan.variant.inputs:
        buffer = plan.buffers[name]
        if name in spelt:
            inputs[name] = literal_array(
                spelt[name], given[spelt[name]], buffer, NUMPY_TYPES[buffer.dtype]
            )
        else:
            generator = np.random.default_rng([seed, zlib.crc32(name.encode()), *buffer.shape])
            inputs[name] = _random(generator, buffer, ranges.get(name), values)
    return inputs


def literal_array(name: Text, data: schema.Data, buffer: Buffer, dtype: np.dtype[Any]) -> Array:
    pattern = data if isinstance(data, schema.Pattern) else schema.Pattern(fill=data)
    count = math.prod(buffer.shape)
    try:
        with np.errstate(over="ignore"):
            fill = np.array(pattern.fill, dtype)
            flat = np.tile(fill, count // len(fill) + 1)[:count]
            for index, value in pattern.at.items():
                flat[int(index)] = value
    except (ValueError, OverflowError, IndexError, ZeroDivisionError) as error:
        message = (
            f"this does not fit `{name}`, which is {buffer.dtype}{list(buffer.shape)}: {error}"
        )
        raise ShadergenError(message, name.where) from None
    return flat.reshape(buffer.shape)


def _random(
    generator: np.random.Generator,
    buffer: Buffer,
    wanted: schema.Uniform | None,
    values: Mapping[str, Any],
) -> Array:
    dtype = NUMPY_TYPES[buffer.dtype]
    low, high, step = (
        (-1, 1, 0) if dtype.kind == "f" else (0 if dtype.kind == "u" else -100, 100, 0)
    )
    if wanted:
        low, high = number(wanted.low, values), number(wanted.high, values)
        step = number(wanted.step, values) if wanted.step else 0
    if dtype.kind == "f":
        numbers = generator.random(buffer.shape, np.float32) * np.float32(high - low) + np.float32(
            low
        )
        return np.asarray(np.round(numbers / step) * step if step else numbers, dtype)
    least, most = DTYPES[buffer.dtype].range
    low = min(max(int(low), least), most)
    high = min(max(int(high), low), most)
    integers = generator.integers(low, high, buffer.shape, dtype.type, endpoint=True)
    return np.asarray(integers - (integers - low) % int(step) if step > 1 else integers, dtype)
