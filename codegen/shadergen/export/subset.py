"""The options of `vendor`, and the part of a pack that they select."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

import msgspec

from shadergen.diagnostics import Diagnostic, ShadergenError, counted, suggest
from shadergen.expressions.comparisons import compared, never_equal
from shadergen.expressions.expression import Expression
from shadergen.languages import Dialect, Language
from shadergen.migration import upgrade_notes
from shadergen.pack.manifest import File, Name, Op, Pass, Variant, spell_values
from shadergen.pack.reader import Pack
from shadergen.spec.matrix import matches
from shadergen.spec.request import Choice

HostLanguage = Literal["c", "ts", "rust"]
Form = Literal["spirv", "wgsl", "wgsl-naga"]

# The shader forms that each language can embed. The first is its default.
FORMS: dict[HostLanguage, tuple[Form, ...]] = {
    "c": ("spirv", "wgsl", "wgsl-naga"),
    "ts": ("wgsl", "wgsl-naga"),
    "rust": ("wgsl-naga", "wgsl", "spirv"),
}
SHADER_LANGUAGES: dict[Form, tuple[Language, Dialect | None]] = {
    "spirv": (Language.SPIRV, None),
    "wgsl": (Language.WGSL, Dialect.TINT),
    "wgsl-naga": (Language.WGSL, Dialect.NAGA),
}
DEFAULT_PREFIX = "shadergen"
BUILD_THEM = "`shadergen build --calls` builds all that a calls file names"


class VendorOptions(msgspec.Struct, frozen=True):
    """The options of `vendor`. No `ops` means all of them, and so do no `variants` or `calls`.

    `calls` has the op and the axes of each call in the file that `--calls` named.
    """

    language: HostLanguage
    shaders: Form
    ops: tuple[Name, ...] = ()
    where: str | None = None
    prefix: Name = DEFAULT_PREFIX
    compress: bool = False
    variants: tuple[str, ...] = ()
    calls: tuple[Choice, ...] = ()

    @property
    def can_compress(self) -> bool:
        return (self.language, self.shaders) == ("c", "spirv")


@dataclass(frozen=True)
class Subset:
    """Each op with the variants to export, and a warning for each op that lost some."""

    ops: dict[str, list[Variant]]
    warnings: list[Diagnostic]


def embedded(step: Pass, form: Form) -> File | None:
    """The file of a pass that goes into the program."""
    return step.files.get(*SHADER_LANGUAGES[form])


def readable(step: Pass, form: Form) -> File | None:
    """The file of a pass that is copied for people to read."""
    return step.files.glsl if form == "spirv" else embedded(step, form)


def narrow(pack: Pack, options: VendorOptions) -> Subset:
    """The variants that the options select. What was asked for by name must be among them."""
    named = options.ops or {name for name, _ in options.calls} or pack.manifest.ops
    ops = {name: pack.op(name) for name in sorted(named)}
    where = _condition(options.where, list(ops.values())) if options.where else None
    ids = _listed_ids(pack, options, ops, where)
    chosen, warnings = {}, _suspect(options.where, ops) if options.where else []
    for name, op in ops.items():
        called = _called(name, op, options.calls) if options.calls else op.variants
        wanted = [variant for variant in called if _is_wanted(variant, where, ids)]
        usable = [variant for variant in wanted if _has(variant, options.shaders)]
        if lacking := [variant for variant in wanted if not _has(variant, options.shaders)]:
            warnings.append(_lacking(name, lacking, options))
        if usable:
            chosen[name] = usable
        elif options.ops or options.calls:
            raise _nothing(f"no variant of {name}", options, warnings[-1:] if wanted else [])
    if not chosen:
        raise _nothing("no variant", options, warnings)
    return Subset(chosen, warnings)


def _called(name: str, op: Op, calls: tuple[Choice, ...]) -> list[Variant]:
    """The variants for these calls. An axis that is newer than a lock file has its default."""
    defaults = {axis: each.default for axis, each in op.axes.items()}
    wanted = [defaults | dict(axes) for own, axes in calls if own == name]
    for axes in wanted:
        if all(variant.axes != axes for variant in op.variants):
            raise ShadergenError(
                f"the pack has no {name} with {spell_values(axes)}", notes=[BUILD_THEM]
            )
    return [variant for variant in op.variants if variant.axes in wanted]


def _listed_ids(
    pack: Pack, options: VendorOptions, ops: dict[str, Op], where: Expression | None
) -> set[str]:
    """The ids of `--variant`. Each must be in the pack, and pass the other options."""
    if not options.variants:
        return set()
    known = {v.id: (name, v) for name, op in pack.manifest.ops.items() for v in op.variants}
    for id in options.variants:
        if id not in known:
            message = f"the pack has no variant `{id}`{suggest(id, known)}"
            raise ShadergenError(message, notes=upgrade_notes(id))
        name, variant = known[id]
        if name not in ops or not _is_wanted(variant, where, set()):
            raise ShadergenError(f"--variant names `{id}`, which --op or --where leaves out")
    return set(options.variants)


def _is_wanted(variant: Variant, where: Expression | None, ids: set[str]) -> bool:
    if ids and variant.id not in ids:
        return False
    return where is None or matches(where, variant.kernel, variant.axes | variant.tunables)


def _has(variant: Variant, form: Form) -> bool:
    return all(embedded(step, form) for step in variant.passes)


def _condition(source: str, ops: list[Op]) -> Expression:
    if re.search("[\ud800-\udfff]", source):
        raise ShadergenError("--where is not valid Unicode, so no lock file can hold it")
    names = {name for op in ops for v in op.variants for name in (*v.axes, *v.tunables)}
    where = Expression(source)
    where.check_names({"kernel", *names}, " in --where; put a string in quotes")
    return where


def _suspect(where: str, ops: dict[str, Op]) -> list[Diagnostic]:
    """Warnings for strings that are a value but for their case. A pack may lack any other."""
    values: dict[str, set[str]] = {}
    for variant in (each for op in ops.values() for each in op.variants):
        for name, value in (variant.axes | variant.tunables | {"kernel": variant.kernel}).items():
            values.setdefault(name, set()).add(str(value))
    return [
        never_equal(name, word, values[name], None)
        for name, word, _ in compared(Expression(where).root.node)
        if word not in values.get(name, [word]) and word.lower() in map(str.lower, values[name])
    ]


def _lacking(op: str, variants: list[Variant], options: VendorOptions) -> Diagnostic:
    """The warning for variants that lack the chosen form, with a form that they all have."""
    others = [form for form in FORMS[options.language] if all(_has(v, form) for v in variants)]
    language, dialect = SHADER_LANGUAGES[options.shaders]
    missing = language.label
    if dialect and any(_has(v, form) for v in variants for form in ("wgsl", "wgsl-naga")):
        missing += f" for {dialect}"
    advice = f"; `--shaders {others[0]}` embeds the other" if others else ""
    message = f"left out {counted(len(variants), 'variant')} of {op} with no {missing}{advice}"
    return Diagnostic(message, severity="warning")


def _nothing(subject: str, options: VendorOptions, warnings: list[Diagnostic]) -> ShadergenError:
    if options.variants and not warnings:
        return ShadergenError(f"{subject} is named by --variant")
    if warnings or not options.where:
        return ShadergenError(f"{subject} can be vendored", notes=[w.message for w in warnings])
    return ShadergenError(f"{subject} in the pack matches `{options.where}`")
