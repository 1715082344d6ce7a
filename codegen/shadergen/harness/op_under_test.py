"""An op under test: its spec, its reference, and its entry in a pack."""

from __future__ import annotations

import functools
import inspect
import runpy
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shadergen.diagnostics import Location, ShadergenError, suggest
from shadergen.dtypes import fits
from shadergen.pack import manifest
from shadergen.pack.plan import Plan
from shadergen.pack.reader import Pack
from shadergen.runtime.device import Array
from shadergen.spec import schema
from shadergen.spec.discover import find_specs
from shadergen.spec.load import OpSpec, load
from shadergen.spec.matrix import make_config, variant_names
from shadergen.spec.request import VariantRequest

Scalars = dict[str, float]


def load_ops(
    specs: Sequence[Path], include: Sequence[Path], names: Sequence[str], request: VariantRequest
) -> list[OpSpec]:
    ops = [load(path, include) for path in find_specs(specs)]
    known = [op.name for op in ops]
    for name in names:
        if name not in known:
            raise ShadergenError(f"--op: no op `{name}`{suggest(name, known)}")
    ops = [op for op in ops if not names or op.name in names]
    request.check([variant_names(op) for op in ops])
    return ops


@dataclass(frozen=True)
class OpUnderTest:
    op: OpSpec
    pack: Pack

    @property
    def entry(self) -> manifest.Op:
        return self.pack.op(self.op.name)

    @property
    def tests(self) -> schema.Tests:
        return self.op.spec.tests or schema.Tests()

    def values(self, variant: manifest.Variant) -> dict[str, Any]:
        """A variant's build-time values."""
        for kernel in self.op.kernels:
            same = variant.axes.keys() == self.op.spec.axes.keys() and kernel.name == variant.kernel
            if same and (
                config := make_config(self.op, kernel, variant.axes, variant.tunables, [])
            ):
                return config.values
        message = f"the pack's {variant.id} is not from this spec; build it again"
        raise ShadergenError(message, self.op.name.where)

    def scalars(self, call: Mapping[Any, float]) -> Scalars:
        """A call's dimensions and attributes, checked, with the defaults added."""
        entry = self.entry
        scalars = {name: a.default for name, a in entry.attributes.items() if a.default is not None}
        for name, value in call.items():
            where = getattr(name, "where", None)
            known = [*entry.dimensions, *entry.attributes]
            if name not in known:
                message = f"{self.op.name} has no dimension or attribute `{name}`"
                raise ShadergenError(message + suggest(name, known), where)
            kind = entry.attributes[name].type if name in entry.attributes else "u32"
            if not fits(value, kind):
                raise ShadergenError(f"`{name}` is {kind}, which cannot be {value}", where)
            scalars[str(name)] = float(value) if kind == "f32" else value
        return scalars

    def needed(self, variant: manifest.Variant) -> list[str]:
        """The dimensions and attributes that a call of this variant must give."""
        return [*variant.binds(self.entry.dimensions), *self.entry.attributes]

    @functools.cached_property
    def reference(self) -> Callable[..., Any]:
        name = self.op.spec.reference
        if name is None:
            message = f"{self.op.name} has no `reference` to be checked against"
            raise ShadergenError(message, self.op.name.where)
        file, _, function = name.rpartition(":")
        path = self.op.path.parent / file
        if not path.is_file() or not path.resolve().is_relative_to(self.op.path.parent.resolve()):
            message = "`reference` must be FILE.py:FUNCTION, for a file in the spec's folder"
            raise ShadergenError(message, name.where)
        try:
            module = runpy.run_path(str(path))
        except (Exception, SystemExit) as error:
            raise _located(error, path) from None
        if not callable(module.get(function)):
            message = f"{file} has no function `{function}`{suggest(function, module)}"
            raise ShadergenError(message, name.where)
        found: Callable[..., Any] = module[function]
        return found

    def expected(
        self, plan: Plan, scalars: Scalars, inputs: Mapping[str, Array]
    ) -> dict[str, Array]:
        """The reference's outputs, from exactly the numbers that the device is given."""
        reference, spec = self.reference, self.op.spec
        assert spec.reference is not None
        offered: dict[str, Any] = dict.fromkeys([*spec.inputs, *self.op.dimensions])
        offered |= self.values(plan.variant)
        offered |= {
            n: float(np.float32(v)) if isinstance(v, float) else v for n, v in scalars.items()
        }
        offered |= {
            n: a.astype(np.float64 if a.dtype.kind == "f" else a.dtype) for n, a in inputs.items()
        }
        parameters = inspect.signature(reference).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            offered = {name: value for name, value in offered.items() if name in parameters}
        try:
            with np.errstate(all="ignore"):
                result = reference(**offered)
        except (Exception, SystemExit) as error:
            raise _located(error, self.op.path.parent / spec.reference.rpartition(":")[0]) from None
        names = list(plan.variant.outputs)
        outputs = result if isinstance(result, Mapping) else dict.fromkeys(names[:1], result)
        for name in names:
            shape = plan.buffers[name].shape
            if not _is_numbers(outputs.get(name), shape):
                message = f"the reference must return `{name}`, numbers of the shape {list(shape)}"
                raise ShadergenError(message, spec.reference.where)
        return {name: np.asarray(outputs[name]) for name in names}


def _is_numbers(result: object, shape: tuple[int, ...]) -> bool:
    try:
        array = np.asarray(result)
    except ValueError:
        return False
    return array.shape == shape and array.dtype.kind in "biuf"


def ignore_empty_means() -> None:
    """Empty and infinite inputs are tested on purpose, and NumPy need not remark on them."""
    warnings.filterwarnings("ignore", "Mean of empty slice|Degrees of freedom", RuntimeWarning)


def _located(error: BaseException, path: Path) -> ShadergenError:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else 0
    message = f"the reference raised {type(error).__name__}: {error}"
    return ShadergenError(message, Location(path, line or 0))
