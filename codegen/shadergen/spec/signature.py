"""How an op is called: its axes, dimensions and attributes, as the manifest gives them."""

from __future__ import annotations

import os
from typing import Any

from shadergen.diagnostics import ShadergenError, Text
from shadergen.dtypes import fits
from shadergen.expressions.expression import Expression
from shadergen.expressions.tree import item_names
from shadergen.pack import manifest
from shadergen.spec import schema
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import sources_of
from shadergen.spec.resolve import ResolvedVariant


def op_record(
    op: OpSpec,
    resolved: list[ResolvedVariant],
    variants: list[manifest.Variant],
    prefer: list[manifest.Preference],
    licence: manifest.File | None,
) -> manifest.Op:
    """An op's manifest entry. `resolved` and `variants` are the same variants, at two stages."""
    spec = op.spec
    inputs = spec.inputs.values()
    deciding = _sources(
        spec, [*(each.dtype for each in inputs), *(each.condition for each in inputs)]
    )
    views = {
        str(name): _sources(spec, [view.condition if isinstance(view, schema.View) else view])
        for name, tensor in (spec.inputs | spec.outputs).items()
        if tensor.takes_rows and (view := tensor.view) is not None
    }
    attributes = {
        str(name): _attribute(
            name,
            attribute,
            {each.attributes[item_names(name, attribute.count)[0]] for each in resolved},
        )
        for name, attribute in spec.attributes.items()
    }
    used = {name for variant in variants for name in variant.view_attributes()}
    for tensor_name in spec.inputs | spec.outputs:
        for each in filter(used.__contains__, manifest.view_attributes(tensor_name)):
            attributes[each] = manifest.Attribute("u32", 0, view_of=str(tensor_name))
    return manifest.Op(
        summary=str(spec.summary or ""),
        spec=os.fsencode(op.path.stem).decode(errors="replace") + ".yaml",
        axes={
            str(name): manifest.Axis(
                _plain(values[0]),
                name in deciding,
                [each for each in views if name in views[each]],
            )
            for name, values in spec.axes.items()
        },
        dimensions=op.dimensions,
        attributes=attributes,
        variants=variants,
        prefer=prefer,
        license=licence,
    )


def _sources(spec: schema.Spec, expressions: list[Text | None]) -> set[str]:
    """The names that some expressions use, directly or through `derive`."""
    names = {name for each in expressions if each for name in Expression(each).names}
    return sources_of(names, spec.derive)


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, str) else value


def _attribute(
    name: Text, attribute: schema.Attribute, kinds: set[manifest.AttributeType]
) -> manifest.Attribute:
    if "f32" in kinds and len(kinds) > 1:
        raise ShadergenError(f"`{name}` must be a float in all variants or in none", name.where)
    widest = next(iter(kinds)) if len(kinds) == 1 else "i64"
    given, count = attribute.default, attribute.count
    if given is None:
        return manifest.Attribute(widest, count=count)
    if (len(given) if isinstance(given, list) else None) != count:
        wanted = f"a list of {count}" if count else "one value, unless it has a `count`"
        raise ShadergenError(f"the default of `{name}` must be {wanted}", name.where)
    if isinstance(given, list):
        return manifest.Attribute(
            widest, tuple(_default(name, n, kinds) for n in given), count=count
        )
    return manifest.Attribute(widest, _default(name, given, kinds))


def _default(name: Text, value: float, kinds: set[manifest.AttributeType]) -> float:
    for kind in sorted(kinds):
        if value - value != 0 or not fits(value, kind):
            raise ShadergenError(f"the default of `{name}` does not fit {kind}", name.where)
    if "bool" in kinds:
        return bool(value)
    if isinstance(value, bool):
        raise ShadergenError(f"the default of `{name}` must be a number", name.where)
    return float(value) if "f32" in kinds else value
