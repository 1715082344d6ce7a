"""An op's one namespace: each name is declared once, and used only where it has a value."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text, suggest
from shadergen.dtypes import DTYPES
from shadergen.expressions.expression import Expression
from shadergen.expressions.sandbox import FUNCTIONS
from shadergen.pack.manifest import Value, spell_value, view_attributes
from shadergen.spec import schema
from shadergen.spec.adoption import macro_mistake, placeholders
from shadergen.spec.document import plain_value

NAME = re.compile(rf"[A-Za-z][A-Za-z0-9_]{{0,{limits.NAME_LENGTH - 1}}}")

_RESERVED = {
    *FUNCTIONS,
    *DTYPES,
    *("env", "tunables", "params", "DISPATCH_FOLD_WIDTH", "range", "self", "loop"),
    *("true", "false", "none", "True", "False", "None"),
    *("and", "or", "not", "if", "else", "in", "is"),
}
_BUILD_TIME = ("an axis", "a tunable", "a derived value")
_RUN_TIME = ("a dimension", "an attribute", "a `let`")
_TENSORS = ("an input", "an output", "a scratch buffer")


def check_spelling(name: Text) -> None:
    if not NAME.fullmatch(name):
        raise ShadergenError(
            f"`{name[:100]}` is not a name: start with a letter, then use ASCII letters, digits "
            f"and `_`, up to the limit of {limits.NAME_LENGTH}",
            name.where,
        )


class _Namespace:
    def __init__(self, roles: Mapping[str, str]) -> None:
        self.roles: dict[str, str] = dict(roles)

    def declare(self, name: Text, role: str) -> None:
        check_spelling(name)
        if name in _RESERVED:
            raise ShadergenError(f"`{name}` is reserved; choose another name", name.where)
        if name in self.roles:
            first = next(other for other in self.roles if other == name)
            assert isinstance(first, Text)
            message = f"`{name}` is already {self.roles[name]}, from {first.where}"
            raise ShadergenError(message, name.where)
        if len(self.roles) >= limits.NAMES:
            raise LimitError(f"this op is past the limit of {limits.NAMES:,} names", name.where)
        self.roles[name] = role

    def has(self, name: str, roles: tuple[str, ...]) -> bool:
        return self.roles.get(name) in roles

    def having(self, roles: Iterable[str]) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def use(self, roles: tuple[str, ...], *sources: Text | list[Text] | None) -> None:
        for source in sources:
            for text in source if isinstance(source, list) else [source]:
                if text is not None:
                    self._use(Expression(text), roles)

    def _use(self, expression: Expression, roles: tuple[str, ...]) -> None:
        for name in expression.names:
            role = self.roles.get(name)
            if role is None:
                hint = "; put a string in quotes inside the expression"
                expression.check_names(self.having(roles), hint)
            elif role not in roles:
                tail = "has no value" if role in _TENSORS else "has no value until run time"
                raise ShadergenError(f"`{name}` is {role}, and {tail}", expression.where)

    def build_time(self, *sources: Text | list[Text] | None) -> None:
        self.use(_BUILD_TIME, *sources)

    def run_time(self, *sources: Text | list[Text] | None) -> None:
        self.use(_BUILD_TIME + _RUN_TIME, *sources)

    def matrix(self, matrix: dict[Text, list[Value]], role: str) -> None:
        for name, values in matrix.items():
            self.declare(name, role)
            spellings = [spell_value(value) for value in values]
            if not values or len(set(spellings)) != len(values) or len(set(values)) != len(values):
                raise ShadergenError(
                    f"`{name}` needs one or more values, all different", name.where
                )
            if any(isinstance(value, float) and value - value != 0 for value in values):
                raise ShadergenError(f"the values of `{name}` must be finite", name.where)
            if any(isinstance(value, int) and not -(2**63) <= value < 2**63 for value in values):
                raise ShadergenError(f"the values of `{name}` must fit 64 bits", name.where)

    def derive(self, scope: schema.Definitions) -> None:
        for name, source in scope.derive.items():
            self.build_time(source)
            self.declare(name, "a derived value")

    def let(self, scope: schema.Definitions) -> None:
        for name, source in scope.let.items():
            self.run_time(source)
            self.declare(name, "a `let`")

    def dtype(self, name: Text | None, encodings: Collection[str] = ()) -> None:
        if name is None or name in DTYPES or name in encodings or self.has(name, _BUILD_TIME):
            return
        types = [*DTYPES, *encodings]
        known = [*types, *self.having(_BUILD_TIME)]
        tail = suggest(name, known) or f"; the types are {', '.join(types)}"
        raise ShadergenError(f"unknown type `{name}`{tail}", name.where)

    def tensors(self, tensors: Iterable[schema.Tensor], encodings: Collection[str]) -> None:
        for tensor in tensors:
            self.dtype(tensor.dtype, encodings)
            self.build_time(tensor.condition, tensor.packed, tensor.atomic)
            if tensor.init and not isinstance(plain_value(tensor.init), float):
                self.build_time(tensor.init)
            if isinstance(tensor, schema.Argument):
                view = tensor.view
                self.build_time(view.condition if isinstance(view, schema.View) else view)
            self.run_time(tensor.shape)

    def conditions(self, method: schema.KernelKeys) -> None:
        self.build_time(method.exclude, method.on_request)
        for entry in method.requires:
            if isinstance(entry, schema.Requirement):
                self.build_time(entry.condition)
            self.run_time(entry.test if isinstance(entry, schema.Requirement) else entry)

    def buffers(self, names: Iterable[Text], roles: tuple[str, ...], what: str) -> None:
        for name in names:
            if not self.has(name, roles):
                tail = suggest(name, self.having(roles))
                raise ShadergenError(f"`{name}` is not {what}{tail}", name.where)


def check_names(
    spec: schema.Spec, kernels: list[tuple[Text, schema.Kernel, dict[Text, schema.Pass]]]
) -> list[str]:
    """Check every name of a spec, and return its run-time dimensions."""
    check_spelling(spec.name)
    names = _Namespace({})
    names.matrix(spec.axes, "an axis")
    # An op with one kernel may hold that kernel's tunables, which its `derive` can then use.
    names.matrix(spec.tunables, "a tunable")
    for name in spec.variants[0].values if spec.variants else ():
        names.declare(name, "a derived value")
    names.derive(spec)
    for named in spec.variants:
        names.build_time(list(named.constants.values()))
    for name, attribute in spec.attributes.items():
        names.dtype(attribute.type)
        names.declare(name, "an attribute")
    for name, tensor in spec.inputs.items():
        names.declare(name, "an input")
        if tensor.init:
            raise ShadergenError("`init` is for outputs and scratch", tensor.init.where)
        for size in tensor.shape:
            if NAME.fullmatch(size) and not names.has(size, _BUILD_TIME + _RUN_TIME):
                names.declare(size, "a dimension")
    for name, output in spec.outputs.items():
        if name not in spec.inputs:
            names.declare(name, "an output")
        names.buffers([output.alias] if output.alias else [], ("an input",), "an input")
        if output.alias_if and not output.alias:
            raise ShadergenError("`aliasIf` needs `alias`", output.alias_if.where)
        names.build_time(output.alias_if)
    names.let(spec)
    names.tensors([*spec.inputs.values(), *spec.outputs.values()], spec.encodings)
    for name, tensor in (spec.outputs | spec.inputs).items():
        for each in view_attributes(name) if tensor.view is not None else ():
            names.declare(Text(each, name.where), "an attribute")
    _check_added(spec)
    _check_encodings(spec)
    names.conditions(spec)
    seen: set[str] = set()
    for name, kernel, passes in kernels:
        check_spelling(name)
        if name.lower() in seen:
            raise ShadergenError(f"two kernels are named `{name}`", name.where)
        seen.add(name.lower())
        _check_kernel(_Namespace(names.roles), spec, kernel, passes)
    return [str(name) for name in names.having(["a dimension"])]


def _check_added(spec: schema.Spec) -> None:
    known = [*spec.axes, *spec.attributes]
    for name in spec.added:
        if name not in known:
            message = f"`{name}` is not an axis or attribute{suggest(name, known)}"
            raise ShadergenError(message, name.where)
        if name in spec.attributes and spec.attributes[name].default is None:
            raise ShadergenError(f"to be `added`, `{name}` needs a default", name.where)


def _check_encodings(spec: schema.Spec) -> None:
    for name, block in spec.encodings.items():
        check_spelling(name)
        if name in DTYPES:
            raise ShadergenError(f"`{name}` is a type, and cannot name an encoding", name.where)
        if not all(0 < size <= limits.BLOCK_SIZE for size in (block.values, block.bytes)):
            limit = f"from 1 to the limit of {limits.BLOCK_SIZE:,}"
            raise LimitError(f"the `values` and `bytes` of `{name}` must be {limit}", name.where)


def _check_kernel(
    names: _Namespace, spec: schema.Spec, kernel: schema.Kernel, passes: dict[Text, schema.Pass]
) -> None:
    if spec.kernels:
        names.matrix(kernel.tunables, "a tunable")
    _check_tunings(kernel)
    names.derive(kernel)
    names.let(kernel)
    for name in kernel.scratch:
        names.declare(name, "a scratch buffer")
    names.tensors(kernel.scratch.values(), spec.encodings)
    names.build_time(
        kernel.subgroup_size, kernel.optional, kernel.matrix.shape if kernel.matrix else None
    )
    names.conditions(kernel)
    names.run_time(kernel.when)
    for name, step in passes.items():
        check_spelling(name)
        _check_pass(_Namespace(names.roles), spec, step)


def _check_tunings(kernel: schema.Kernel) -> None:
    tunables = {name: name for name in kernel.tunables}
    for name, value in (pair for tuning in kernel.tunings for pair in tuning.items()):
        if name not in tunables:
            raise ShadergenError(f"`{name}` is not a tunable{suggest(name, tunables)}", name.where)
        # A spec that includes the kernel may have narrowed the tunable, and its tunings with it.
        if value not in kernel.tunables[name] and tunables[name].where.path == name.where.path:
            message = f"`tunables` does not list {spell_value(value)} for `{name}`"
            raise ShadergenError(message, name.where)


def _check_pass(names: _Namespace, spec: schema.Spec, step: schema.Pass) -> None:
    names.build_time(step.condition)
    names.derive(step)
    names.let(step)
    names.buffers([*step.reads, *step.writes, *step.vectorize], _TENSORS, "a tensor of this op")
    names.buffers([n for n in step.bindings if n != "params"], _TENSORS, "a tensor of this op")
    for name in step.writes:
        if name in spec.inputs and name not in spec.outputs:
            message = f"`{name}` is an input; to update it in place, list it under `outputs` too"
            raise ShadergenError(message, name.where)
    prelude = step.prelude if isinstance(step.prelude, list) else [step.prelude]
    sources = [step.source, *(each.source for each in spec.variants)]
    for name in [*filter(None, sources), *prelude, *step.defines]:
        names.build_time(placeholders(name))
    for name in step.defines:
        if not placeholders(name) and (mistake := macro_mistake(name, "")):
            raise ShadergenError(mistake, name.where)
    for values in (step.vectorize, step.defines, step.constants):
        names.build_time(list(values.values()))
    names.build_time(step.workgroup_size)
    if isinstance(step.workgroups, schema.Indirect):
        names.buffers([step.workgroups.indirect], _TENSORS, "a tensor of this op")
    else:
        names.run_time(step.workgroups)
    for name, param in step.params.items():
        check_spelling(name)
        if isinstance(param, schema.Param):
            names.dtype(param.type)
            names.build_time(param.condition)
        names.run_time(param.value if isinstance(param, schema.Param) else param)
