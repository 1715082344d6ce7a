"""An op under test: its spec, its reference, and its entry in a pack."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from shadergen.diagnostics import Diagnostic, Location, ShadergenError, Text, suggest
from shadergen.expressions.tree import Argument, Refusal, Tree, evaluate
from shadergen.files import sha256
from shadergen.harness.user_functions import UserFunction, load_function
from shadergen.pack import manifest
from shadergen.pack.arguments import checked_arguments, dense_layouts
from shadergen.pack.layouts import derived_names, operand_groups
from shadergen.pack.plan import Plan
from shadergen.pack.reader import Pack
from shadergen.runtime.shared.device import Array
from shadergen.runtime.shared.host_arrays import host_shape
from shadergen.spec import schema
from shadergen.spec.calls import RecordedCall
from shadergen.spec.discover import find_specs
from shadergen.spec.load import OpSpec, load
from shadergen.spec.matrix import VariantConfig, make_config, variant_names
from shadergen.spec.offer import calls_for
from shadergen.spec.request import VariantRequest
from shadergen.spec.scope import Scope

Scalars = dict[str, Argument]


def load_ops(
    specs: Sequence[Path], include: Sequence[Path], names: Sequence[str], request: VariantRequest
) -> list[OpSpec]:
    ops = [load(path, include) for path in find_specs(specs)]
    known = [op.name for op in ops]
    for name in names:
        if name not in known:
            raise ShadergenError(f"--op: no op `{name}`{suggest(name, known)}")
    ops = [op for op in ops if not names or op.name in names]
    if request.choices:
        ops = [op for op in ops if op.name in dict(request.choices)]
        if not ops:
            raise ShadergenError("--calls has no call of the ops that --op names")
    request.check([variant_names(op) for op in ops])
    return ops


def load_calls(
    specs: Sequence[Path], include: Sequence[Path], path: Path | None
) -> list[RecordedCall]:
    """The calls in the file that `--calls` names, if it names one."""
    return calls_for(path, [load(each, include) for each in find_specs(specs)]) if path else []


@dataclass(frozen=True)
class OpUnderTest:
    """An op's spec, together with the pack that was built from it.

    `warnings` say what was left out of the pack, or of the calls that were planned for it.
    """

    op: OpSpec
    pack: Pack
    warnings: list[Diagnostic] = field(default_factory=list)
    _known_lets: dict[str, dict[str, Tree]] = field(default_factory=dict, init=False)

    def warn(self, message: str, at: Text) -> None:
        self.warnings.append(Diagnostic(message, at.where, severity="warning"))

    @property
    def entry(self) -> manifest.Op:
        return self.pack.op(self.op.name)

    @property
    def tests(self) -> schema.Tests:
        return self.op.spec.tests or schema.Tests()

    @functools.cached_property
    def spec_digest(self) -> str:
        """A hash of all that the spec says, with its includes merged and its comments left out."""
        return sha256(ascii(self.op.spec))

    @functools.cached_property
    def view_attributes(self) -> list[str]:
        """The offsets and strides that the spec has, whether or not the pack has those views."""
        tensors = self.op.spec.inputs | self.op.spec.outputs
        views = [name for name, tensor in tensors.items() if tensor.takes_rows]
        return [attribute for name in views for attribute in manifest.view_attributes(name)]

    def takes_views(self, variant: manifest.Variant, scalars: Scalars) -> bool:
        """Whether a variant has every view that a call gives."""
        given = {name for name in self.view_attributes if scalars.get(name)}
        return given.issubset(variant.view_attributes())

    def values(self, variant: manifest.Variant) -> dict[str, Any]:
        """A variant's build-time values."""
        return self.config(variant).values

    def config(self, variant: manifest.Variant) -> VariantConfig:
        """The choice of the spec's axes and tunables that a variant was built from."""
        spec, axes = self.op.spec, variant.axes
        for kernel in self.op.kernels:
            same = axes.keys() == spec.axes.keys() and kernel.name == variant.kernel
            if same and (config := make_config(self.op, kernel, axes, variant.tunables, [])):
                return config
        message = f"the pack's {variant.id} is not from this spec; build it again"
        raise ShadergenError(message, self.op.name.where)

    def scalars(self, call: Mapping[Any, Any]) -> Scalars:
        """A call's dimensions, attributes and layouts, checked, with the defaults added."""
        entry = self.entry
        defaults = {
            name: a.default for name, a in entry.attributes.items() if a.default is not None
        }
        given = checked_arguments(self.op.name, entry, call, self.view_attributes)
        return {**defaults, **self._dense_layouts, **given}

    @functools.cached_property
    def _dense_layouts(self) -> Scalars:
        return dense_layouts(self.entry.strided())

    def needed(self, variant: manifest.Variant) -> list[str]:
        """The dimensions, attributes and layouts that a call of this variant must give."""
        attributes = [name for name, each in self.entry.attributes.items() if not each.view_of]
        views = [*variant.view_attributes(), *dense_layouts(variant.strided())]
        return [*variant.binds(self.entry.dimensions), *attributes, *views]

    def complete(
        self, variant: manifest.Variant, call: Mapping[Any, Any], where: Location | None
    ) -> Scalars:
        """A user's call as a variant takes it. Raises if it lacks a size, or has a stray view."""
        scalars, needed = self.scalars(call), self.needed(variant)
        if missing := [name for name in needed if name not in scalars]:
            raise ShadergenError(f"this call of {self.op.name} needs `{missing[0]}`", where)
        if not self.takes_views(variant, scalars):
            raise ShadergenError(f"this call gives a view that {variant.id} does not take", where)
        return {name: scalars[name] for name in needed}

    @functools.cached_property
    def reference(self) -> UserFunction:
        name = self.op.spec.reference
        if name is None:
            message = f"{self.op.name} has no `reference` to be checked against"
            raise ShadergenError(message, self.op.name.where)
        return load_function(name, "reference", "the reference", self.op.path.parent)

    @functools.cached_property
    def input_maker(self) -> UserFunction | None:
        name = self.tests.inputs
        role = "the function that makes inputs"
        return load_function(name, "inputs", role, self.op.path.parent) if name else None

    def offered(self, plan: Plan, scalars: Scalars) -> dict[str, Any]:
        """What a user's function may ask for by name. Inputs are None until they are added."""
        offered: dict[str, Any] = dict.fromkeys([*self.op.spec.inputs, *self.op.dimensions])
        offered |= self.values(plan.variant)
        for name, tree in self._lets(plan.variant).items():
            # A `let` may be undefined for a call that has nothing to compute.
            offered[name] = None
            with contextlib.suppress(Refusal):
                offered[name] = evaluate(tree, plan.values)
        return offered | _group_shapes(plan) | {n: _as_f32(value) for n, value in scalars.items()}

    def expression_values(self, plan: Plan, scalars: Scalars) -> dict[str, Any]:
        """What the expressions under `tests` and `benchmarks` can use."""
        counts = {name: plan.values[name] for name in _group_shapes(plan)}
        return self.values(plan.variant) | counts | scalars

    def _lets(self, variant: manifest.Variant) -> dict[str, Tree]:
        """The op's `let` values, each in terms of dimensions and attributes alone."""
        if variant.id not in self._known_lets:
            scope = Scope(self.values(variant))
            scope.bind(variant.binds(self.entry.dimensions))
            scope.bind_attributes(self.entry.scalar_types())
            scope.bind(derived_names(operand_groups(variant.inputs, variant.outputs)))
            scope.let(self.op.spec.let)
            self._known_lets[variant.id] = {str(n): scope.meaning(n) for n in self.op.spec.let}
        return self._known_lets[variant.id]

    def expected(
        self, plan: Plan, scalars: Scalars, inputs: Mapping[str, Array]
    ) -> dict[str, Array]:
        """The reference's outputs, from exactly the numbers that the device is given."""
        wide = {
            n: a.astype(np.float64 if a.dtype.kind == "f" else a.dtype) for n, a in inputs.items()
        }
        shapes = _group_shapes(plan)
        for name, tensor in plan.variant.inputs.items():
            if (sizes := shapes.get(tensor.group_name or "")) is not None:
                wide[name] = _broadcast(wide[name], tensor, sizes)
        result = self.reference(self.offered(plan, scalars) | wide)
        names = list(plan.variant.outputs)
        outputs = result if isinstance(result, Mapping) else dict.fromkeys(names[:1], result)
        for name in names:
            shape = host_shape(plan.buffers[name])
            if not is_numbers(outputs.get(name), shape):
                message = f"the reference must return `{name}`, numbers of the shape {list(shape)}"
                raise ShadergenError(message, self.reference.name.where)
        masked = np.ma.isMaskedArray
        return {n: outputs[n] if masked(outputs[n]) else np.asarray(outputs[n]) for n in names}


def _as_f32(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_as_f32, value))
    return float(np.float32(value)) if isinstance(value, float) else value


def _group_shapes(plan: Plan) -> dict[str, tuple[int, ...]]:
    """The sizes that the tensors of each group broadcast to."""
    shapes = {}
    for group, operands in operand_groups(plan.variant.inputs, plan.variant.outputs).items():
        if operands[0].grouped:
            own = [each.group_sizes(plan.buffers[each.name].shape) for each in operands]
            shapes[group] = np.broadcast_shapes(*own)
    return shapes


def _broadcast(array: Array, tensor: manifest.Tensor, sizes: tuple[int, ...]) -> Array:
    """An input with its group's full sizes, so that a reference need not align any axes."""
    axis, own = tensor.group or 0, array.ndim - len(tensor.fixed_shape)
    padded = np.expand_dims(array, tuple(range(axis, axis + len(sizes) - own)))
    shape = (*array.shape[:axis], *sizes, *array.shape[axis + own :])
    return array if array.shape == shape else np.broadcast_to(padded, shape)


def is_numbers(result: object, shape: tuple[int, ...]) -> bool:
    try:
        array = np.asarray(result)
    except ValueError:
        return False
    return array.shape == shape and array.dtype.kind in "biuf"


def ignore_empty_means() -> None:
    """Empty and infinite inputs are tested on purpose, and NumPy need not remark on them."""
    warnings.filterwarnings("ignore", "Mean of empty slice|Degrees of freedom", RuntimeWarning)
