"""The keys that adopt a plain shader: `source`, `prelude`, `defines` and named `variants`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from shadergen import limits
from shadergen.diagnostics import LimitError, ShadergenError, Text
from shadergen.expressions.expression import Expression
from shadergen.expressions.sandbox import printed
from shadergen.pack.manifest import Value
from shadergen.spec import schema

VARIANT_AXIS = "variant"

_PLACEHOLDER = re.compile(r"\{\{(.*?)\}\}")
_MACRO_NAME = re.compile(r"[A-Za-z_]\w*(\(([\w, ]*)(\.\.\.)?\))?", re.ASCII)


def macro_mistake(name: str, value: str) -> str | None:
    """Why `#define name value` would not be one line that defines one macro."""
    if not _MACRO_NAME.fullmatch(name):
        return f"`{name[:100]}` cannot be a macro's name; write it as NAME or NAME(a, b)"
    if not value.isprintable() or value.endswith("\\") or "/*" in value:
        return f"the value of {name} must be one line"
    return None


def plain_macros(macros: Mapping[Text, Text | None]) -> dict[Text, str]:
    """Macros whose values are plain text. One with no value is 1, as with `-D`."""
    values = {name: "1" if value is None else str(value) for name, value in macros.items()}
    for name, value in values.items():
        if mistake := macro_mistake(name, value):
            raise ShadergenError(mistake, name.where)
    return values


def placeholders(name: Text) -> list[Text]:
    """The expressions between `{{` and `}}` in a computed name."""
    if len(name) > limits.EXPRESSION_LENGTH:
        limit = f"the limit of {limits.EXPRESSION_LENGTH:,} characters"
        raise LimitError(f"this name is over {limit}", name.where)
    return [Text(source.strip(), name.where) for source in _PLACEHOLDER.findall(name)]


def computed(name: Text, values: Mapping[str, Any]) -> Text:
    """A name with each `{{ expression }}` replaced by its value."""

    def value(placeholder: re.Match[str]) -> str:
        expression = Expression(placeholder[1].strip(), name.where)
        try:
            return printed(expression.value(values))
        except TypeError as error:
            raise expression.failure(error) from None

    return Text(_PLACEHOLDER.sub(value, name), name.where) if "{{" in name else name


def with_variant_axis(spec: schema.Spec) -> schema.Spec:
    """The spec with its named variants as its first axis, and each with the same `values`."""
    if not spec.variants:
        return spec
    first, where = spec.variants[0], spec.variants[0].name.where
    for each in spec.variants:
        plain_macros(each.defines)
        if each.source and (spec.kernels or spec.passes or spec.template):
            message = "a variant can give `source` only where the op has one pass, with no template"
            raise ShadergenError(message, each.source.where)
        if first.source and not (each.source or spec.source):
            message = f"`{each.name}` needs a `source`, since the op has none"
            raise ShadergenError(message, each.name.where)
    if taken := next((name for name in spec.axes if name == VARIANT_AXIS), None):
        raise ShadergenError(f"`variants` already makes the axis `{VARIANT_AXIS}`", taken.where)
    absent = dict.fromkeys((name for each in spec.variants for name in each.values), False)
    names: list[Value] = [each.name for each in spec.variants]
    return replace(
        spec,
        axes={Text(VARIANT_AXIS, where): names, **spec.axes},
        variants=[replace(each, values={**absent, **each.values}) for each in spec.variants],
        source=spec.source or first.source,
    )


def prelude_of(step: schema.Pass) -> list[Text]:
    """The names under `prelude`, which may be one name or a list."""
    return step.prelude if isinstance(step.prelude, list) else [step.prelude]


def adopted_pass(
    step: schema.Pass, named: schema.NamedVariant | None, values: Mapping[str, Any]
) -> schema.Pass:
    """The pass as this variant has it, with the names of its files computed."""
    if named:
        target_env = named.target_env or step.target_env
        step = replace(step, constants=step.constants | named.constants, target_env=target_env)
    if step.source is None:
        return step
    source = computed(named.source if named and named.source else step.source, values)
    if source.lower().endswith(".wesl"):
        message = "a spec cannot adopt WESL; `shadergen check` validates it as it is"
        raise ShadergenError(message, source.where)
    names = [computed(name, values) for name in prelude_of(step)]
    return replace(step, source=source, prelude=[name for name in names if name])


def macros_of(
    step: schema.Pass, named: schema.NamedVariant | None, values: Mapping[str, Any]
) -> dict[Text, str]:
    """The pass's macros and then the named variant's. One that is false is left undefined."""
    defines = {}
    for key, source in step.defines.items():
        value = Expression(source).value(values)
        if value is False:
            continue
        name, text = computed(key, values), "1" if value is True else str(value)
        if mistake := macro_mistake(name, ""):
            raise ShadergenError(mistake, name.where)
        if not isinstance(value, int | float | str) or macro_mistake(name, text):
            raise ShadergenError(f"`{name}` must be a number, a boolean or one line", source.where)
        defines[name] = text
    return defines | (plain_macros(named.defines) if named and step.source else {})
