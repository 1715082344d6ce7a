"""An op's one namespace: each name is declared once, and used only where it has a value."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text, suggest
from shadergen.dtypes import DTYPES
from shadergen.expressions.expression import Expression
from shadergen.expressions.sandbox import FUNCTIONS
from shadergen.pack.manifest import Value, spell_value
from shadergen.spec import schema
from shadergen.spec.groups import sizes_of
from shadergen.yaml_document import plain_value

NAME = re.compile(rf"[A-Za-z][A-Za-z0-9_]{{0,{limits.NAME_LENGTH - 1}}}")

_RESERVED = {
    *FUNCTIONS,
    *(name for name in DTYPES if name != "bool"),
    *("env", "tunables", "params", "DISPATCH_FOLD_WIDTH", "range", "self", "loop"),
    *("true", "false", "none", "True", "False", "None"),
    *("and", "or", "not", "if", "else", "in", "is"),
}
OTHER_TYPES = "`encodings` declares other types, and `include: lib/encodings.yaml` the narrow ones"
BUILD_TIME = ("an axis", "a tunable", "a derived value")
RUN_TIME = ("a dimension", "an attribute", "a `let`", "part of a layout")
TENSORS = ("an input", "an output", "a scratch buffer")


def check_spelling(name: Text) -> None:
    if not NAME.fullmatch(name):
        raise ShadergenError(
            f"`{name[:100]}` is not a name: start with a letter, then use ASCII letters, digits "
            f"and `_`, up to the limit of {limits.NAME_LENGTH}",
            name.where,
        )


class Namespace:
    """The names declared so far, each with its role as a message would say it."""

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
                tail = "has no value" if role in TENSORS else "has no value until run time"
                raise ShadergenError(f"`{name}` is {role}, and {tail}", expression.where)

    def build_time(self, *sources: Text | list[Text] | None) -> None:
        self.use(BUILD_TIME, *sources)

    def run_time(self, *sources: Text | list[Text] | None) -> None:
        self.use(BUILD_TIME + RUN_TIME, *sources)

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

    def dtype(self, name: Text | None, encodings: Collection[str] | None = None) -> None:
        """Check the name of a type. A tensor gives the `encodings` that it could also be."""
        if (
            name is None
            or name in DTYPES
            or name in (encodings or ())
            or self.has(name, BUILD_TIME)
        ):
            return
        types = [*DTYPES, *(encodings or ())]
        known = [*types, *self.having(BUILD_TIME)]
        tail = suggest(name, known) or f"; the types are {', '.join(types)}"
        notes = [] if encodings is None else [OTHER_TYPES]
        raise ShadergenError(f"unknown type `{name}`{tail}", name.where, notes)

    def tensors(self, tensors: Iterable[schema.Tensor], encodings: Collection[str]) -> None:
        for tensor in tensors:
            self.dtype(tensor.dtype, encodings)
            self.build_time(tensor.condition, tensor.packed, tensor.atomic)
            if tensor.init and not isinstance(plain_value(tensor.init), float):
                self.build_time(tensor.init)
            if isinstance(tensor, schema.Argument):
                view = tensor.view if tensor.takes_rows else None
                self.build_time(view.condition if isinstance(view, schema.View) else view)
            self.run_time(sizes_of(tensor))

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
