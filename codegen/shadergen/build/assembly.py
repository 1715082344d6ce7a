"""The last stage of a build: an op's share of the pack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec

from shadergen.build.licenses import LICENSE, find_license
from shadergen.build.needs import needs_of
from shadergen.build.options import BuiltOp, CachedWarning
from shadergen.build.records import FileStore, variant_record
from shadergen.build.resolution import ResolvedOp
from shadergen.build.validation import ValidatedVariant
from shadergen.diagnostics import SUSPECT_VALUE, Diagnostic, ShadergenError, counted
from shadergen.files import sha256
from shadergen.pack import manifest
from shadergen.pack.plan import exceeded_limit
from shadergen.pack.stored import encode_op
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import variant_names
from shadergen.spec.signature import op_record
from shadergen.spec.suspect_values import suspect_values
from shadergen.validate.profiles import Profile
from shadergen.validate.tools import Toolset
from shadergen.validate.warnings import OUTDATED

IDLE_AXIS = "idle-axis"
LEFT_OUT = "left-out"


def assemble(
    resolved: ResolvedOp,
    variants: Sequence[ValidatedVariant],
    warnings: Mapping[str, list[Diagnostic]],
    tools: Toolset,
) -> tuple[BuiltOp, dict[str, bytes]]:
    """What the cache remembers of an op, and the contents of its files."""
    op, profile = resolved.op, tools.checks.profile
    store, records, left_out = FileStore(op.name), [], {}
    for variant in variants:
        needs = needs_of(variant)
        reason = exceeded_limit(needs.limits, profile.limits)
        if reason and not variant.resolved.optional:
            left_out[variant.resolved.config.id] = reason
        else:
            records.append(variant_record(variant, needs, store))
    if left_out and not records:
        name, reason = next(iter(left_out.items()))
        message = f"no variant of {op.name} fits the profile `{profile}`: {name} {reason}"
        raise ShadergenError(message, op.name.where)
    if not resolved.narrowed:
        _check_fallbacks(op, records, profile)
    contents, entry, files = store.contents(), b"", {}
    source, passed_over = find_license(op)
    if records:
        licence = None
        if source:
            path = f"licenses/{op.name}/{source.name}"
            contents[path] = op.inputs.read(source).encode()
            licence = manifest.File(path, sha256(contents[path]))
        kept = [each for each in resolved.variants if each.config.id not in left_out]
        prefer = [each for each in resolved.prefer if each.variant not in left_out]
        record = op_record(op, kept, records, prefer, licence)
        entry = encode_op(op.name, record)
        files = {file.path: file.sha256 for file in record.files()}
    own = {
        LICENSE: passed_over,
        LEFT_OUT: _left_out(op, left_out, profile),
        SUSPECT_VALUE: suspect_values(op, resolved.renderer.comparisons()),
        OUTDATED: [replace(w, message=f"{w.message} ({OUTDATED})") for w in resolved.outdated],
    }
    named = [(name, each) for name, found in {**warnings, **own}.items() for each in found]
    validators = sorted(resolved.validators)
    built = BuiltOp(
        name=str(op.name),
        line=op.name.where.line,
        entry=entry,
        files=files,
        inputs=op.inputs.seen,
        validators=validators,
        tools=tools.identities(validators),
        variant_names=variant_names(op),
        variants=len(records),
        left_out=left_out,
        warnings=[CachedWarning.of(*each) for each in (*named, *_idle_axes(op, records))],
    )
    return built, contents


def _check_fallbacks(op: OpSpec, variants: list[manifest.Variant], profile: Profile) -> None:
    """Check that no choice of axes has only optional variants that are past the profile."""
    reasons = {each.id: exceeded_limit(each.limits, profile.limits) for each in variants}
    served = {repr(each.axes) for each in variants if not reasons[each.id]}
    for each in variants:
        if repr(each.axes) not in served:
            message = (
                f"{each.id} is optional and {reasons[each.id]} by the profile `{profile}`, "
                "and no variant with its axes fits that profile"
            )
            raise ShadergenError(message, op.name.where)


def _left_out(op: OpSpec, reasons: Mapping[str, str], profile: Profile) -> list[Diagnostic]:
    if not reasons:
        return []
    name, reason = next(iter(reasons.items()))
    count = counted(len(reasons), "variant")
    message = f"the profile `{profile}` leaves out {count} of {op.name} ({LEFT_OUT})"
    return [Diagnostic(message, op.name.where, (f"{name} {reason}",))]


def _idle_axes(op: OpSpec, variants: list[manifest.Variant]) -> Iterator[tuple[str, Diagnostic]]:
    """A warning for each axis whose every value gives the same shaders, run in the same way."""
    effects = [
        sha256(msgspec.json.encode((v.passes, v.inputs, v.outputs, v.scratch, v.let, v.requires)))
        for v in variants
    ]
    for axis in op.spec.axes:
        siblings = defaultdict(list)
        for variant, effect in zip(variants, effects, strict=True):
            rest = [value for name, value in variant.axes.items() if name != axis]
            siblings[repr((rest, variant.kernel, variant.tunables))].append(effect)
        compared = [group for group in siblings.values() if len(group) > 1]
        if compared and all(len(set(group)) == 1 for group in compared):
            message = f"the axis `{axis}` changes no shader ({IDLE_AXIS})"
            yield IDLE_AXIS, Diagnostic(message, axis.where)
