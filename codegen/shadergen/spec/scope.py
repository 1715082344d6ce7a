"""The values that a variant's expressions can see."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from shadergen.diagnostics import ShadergenError, Text
from shadergen.dtypes import DTYPES, SCALAR_TYPES
from shadergen.expressions.expression import Expression
from shadergen.expressions.formula import Formula
from shadergen.expressions.lowering import lower, lower_formula
from shadergen.expressions.tree import Tree, kind_of, names_in
from shadergen.pack.manifest import AttributeType, DType, ScalarType
from shadergen.spec.namespace import OTHER_TYPES


class Scope:
    """Build-time values, and what each run-time name stands for.

    Sizes refer to a `let` by name. Preconditions have it written out instead, since they are tested
    first: `groups > 0` must get its say before `channels // groups` is computed.
    """

    def __init__(self, values: Mapping[str, Any], outer: Scope | None = None) -> None:
        self.values = values
        self._named: dict[str, Tree] = dict(outer._named) if outer else {}
        self._written_out: dict[str, Tree] = dict(outer._written_out) if outer else {}

    def bind(self, names: Collection[str]) -> None:
        for name in names:
            self._named[name] = self._written_out[name] = str(name)
        self.note_lengths(names)

    def note_lengths(self, names: Iterable[str]) -> None:
        """Note the length of each list of which these names, in order, are the items."""
        for name in names:
            if name.endswith("]"):
                whole, index = name[:-1].split("[")
                self.define(f"{whole}[]", int(index) + 1, int(index) + 1)

    def bind_attributes(self, types: Mapping[str, AttributeType]) -> None:
        """Bind the attributes that are integers. Only a formula can use the others."""
        self.bind([name for name, kind in types.items() if kind != "f32"])
        self.note_lengths(types)

    def define(self, name: str, named: Tree, written_out: Tree) -> None:
        """Let a name stand for a tree: one that may use `let` names, and the same with none."""
        self._named[name], self._written_out[name] = named, written_out

    def let(self, sources: Mapping[Text, Text]) -> dict[str, Tree]:
        """Add `let` values, and return those that are worth a name in the manifest."""
        kept: dict[str, Tree] = {}
        for name, source in sources.items():
            expression = Expression(source)
            tree = lower(expression, self.values, self._named)
            self._written_out[name] = lower(expression, self.values, self._written_out)
            if isinstance(tree, list) and kind_of(tree) == "int":
                kept[str(name)] = tree
            self._named[name] = str(name) if name in kept else tree
        return kept

    def meaning(self, name: str) -> Tree:
        """What a run-time name stands for, with every `let` written out."""
        return self._written_out[name]

    def value(self, source: Text) -> Any:
        return Expression(source).value(self.values)

    def number(self, source: Text) -> bool | int | float:
        value = self.value(source)
        if not isinstance(value, int | float) or abs(value) > 1e300 or math.isnan(value):
            raise ShadergenError(f"`{source}` is `{value}`, not a finite number", source.where)
        return value

    def holds(self, source: Text | None) -> bool:
        return source is None or bool(self.value(source))

    def integer(self, source: Text) -> Tree:
        return lower(Expression(source), self.values, self._named, "int")

    def written_out(self, source: Text) -> Tree:
        """An integer expression that uses no `let`, and so can go into a condition."""
        return lower(Expression(source), self.values, self._written_out, "int")

    def formula(self, source: Text, floats: Collection[str]) -> Formula:
        return lower_formula(Expression(source), self.values, self._named, floats)

    def condition(self, source: Text) -> Tree:
        return lower(Expression(source), self.values, self._written_out, "bool")

    def preference(self, source: Text, lets: Mapping[str, Tree], kept: Collection[str]) -> Tree:
        """A `when`. It names the `lets` that a plan has `kept`, and has the others written out."""

        def written(tree: Tree) -> Tree:
            if isinstance(tree, list):
                return [tree[0], *map(written, tree[1:])]
            is_extra = isinstance(tree, str) and tree in lets and tree not in kept
            return written(lets[str(tree)]) if is_extra else tree

        expression = Expression(source)
        tree = lower(expression, self.values, self._named, "bool")
        if names_in(tree) & lets.keys() <= set(kept):
            return tree
        # This refuses a condition that would be too long if it were written out.
        self.condition(source)
        return written(tree)

    def dtype(self, name: Text, encodings: Iterable[str] | None = None) -> DType:
        """The type that a name stands for. A tensor gives the `encodings` that it could also be."""
        value = self.values.get(name, name)
        if not isinstance(value, str) or value not in DTYPES:
            known = ", ".join([*DTYPES, *(encodings or ())])
            message = f"`{name}` is `{value}`, which is not one of {known}"
            raise ShadergenError(message, name.where, [] if encodings is None else [OTHER_TYPES])
        return str(value)

    def scalar_type(self, name: Text) -> ScalarType:
        kind = self.dtype(name)
        if kind not in SCALAR_TYPES:
            raise ShadergenError(
                f"an attribute or param cannot be {kind}; use {'f32' if kind == 'f16' else 'u32'}",
                name.where,
            )
        return kind

    def attribute_type(self, name: Text) -> AttributeType:
        return "bool" if name == "bool" else self.scalar_type(name)
