"""What a manifest may hold that the first readers of format 1 cannot plan.

Those readers refuse a whole pack for one thing that they do not understand. So a variant that
uses an extension names it, and is written only under `extendedOps`, a key that they ignore.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from shadergen.pack.manifest import Op, Pass, Tensor

_FIRST_DTYPES = ("f32", "f16", "i32", "u32", "i64")

_OF_TENSORS: dict[str, Callable[[Tensor], object]] = {
    "dtypes": lambda tensor: tensor.dtype not in _FIRST_DTYPES,
    "encodings": lambda tensor: tensor.encoding,
    "views": lambda tensor: tensor.view,
}
_OF_PASSES: dict[str, Callable[[Pass], object]] = {
    "formulas": lambda step: step.params and any(each.formula for each in step.params.fields),
    "indirect": lambda step: step.indirect,
    "wgslTint": lambda step: step.files.wgsl_tint,
}
EXTENSIONS = frozenset([*_OF_TENSORS, *_OF_PASSES])


def extensions_of(tensors: Iterable[Tensor], passes: Iterable[Pass]) -> list[str]:
    """The extensions that a variant with these tensors and passes uses."""
    found = {name for each in tensors for name, uses in _OF_TENSORS.items() if uses(each)}
    found |= {name for each in passes for name, uses in _OF_PASSES.items() if uses(each)}
    return sorted(found)


def without_extensions(op: Op) -> Op | None:
    """The part of an op that every reader can plan, or None if that is nothing."""
    variants = [variant for variant in op.variants if not variant.extensions]
    ids = {variant.id for variant in variants}
    return (
        replace(
            op,
            attributes={name: each for name, each in op.attributes.items() if not each.view_of},
            variants=variants,
            prefer=[each for each in op.prefer if each.variant in ids],
        )
        if variants
        else None
    )
