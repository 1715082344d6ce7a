"""The last step of building an op: naming its files, and writing its manifest entry."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from shadergen.build.failures import Failures
from shadergen.build.judging import Verdicts
from shadergen.build.options import Built, Notice
from shadergen.build.rendering import Work
from shadergen.diagnostics import ShadergenError
from shadergen.files import OutsideError, sha256
from shadergen.pack import manifest
from shadergen.pack.plan import excess
from shadergen.spec.matrix import vocabulary
from shadergen.spec.resolve import Resolved, describe_op
from shadergen.validate.profiles import PROFILES
from shadergen.validate.tools import Toolset

IDLE_AXIS = "idle-axis"

_PATHS = {
    "wgsl": "wgsl/{op}/{stem}.wgsl",
    "wgsl_naga": "wgsl/{op}/{stem}.naga.wgsl",
    "glsl": "glsl/{op}/{stem}.comp",
    "spirv": "spirv/{op}/{stem}.spv",
}
_LICENSES = [
    f"{stem}{end}" for stem in ("LICENSE", "LICENCE", "COPYING") for end in ("", ".txt", ".md")
]


def assemble(
    work: Work, verdicts: Verdicts, warnings: dict[str, Failures], tools: Toolset
) -> tuple[Built, dict[str, bytes]]:
    op, profile = work.op, tools.checks.profile
    reasons = {r.variant.id: excess(r.variant.limits, PROFILES[profile]) for r in work.variants}
    left_out = {name: reason for name, reason in reasons.items() if reason}
    kept = [resolved for resolved in work.variants if resolved.variant.id not in left_out]
    if left_out and not kept:
        name, reason = next(iter(left_out.items()))
        message = f"no variant of {op.name} fits the profile `{profile}`: {name} {reason}"
        raise ShadergenError(message, op.name.where)
    contents = _name_files(work, kept, verdicts)
    entry = b""
    if kept:
        record = describe_op(op, kept)
        record.variants = [resolved.variant for resolved in kept]
        record.prefer = [
            manifest.Preference(*each) for each in work.prefer if each[1] not in left_out
        ]
        if source := _license(work):
            path = f"licenses/{op.name}/{source.name}"
            contents[path] = op.inputs.read(source).encode()
            record.license = manifest.File(path, sha256(contents[path]))
        entry = _encode(record)
    points = [resolved.point for resolved in work.variants]
    notices = [
        Notice(name, each.message, str(each.where.path), each.where.line, each.notes)
        for name, found in warnings.items()
        for each in found.diagnostics(points)
        if each.where
    ]
    built = Built(
        name=str(op.name),
        line=op.name.where.line,
        entry=entry,
        files={file.path: file.sha256 for file in record.files()} if kept else {},
        inputs=op.inputs.seen,
        languages=sorted(work.languages),
        tools=tools.identities(work.languages),
        vocabulary=vocabulary(op),
        variants=len(kept),
        left_out=left_out,
        notices=[*notices, *_idle_axes(work, kept)],
    )
    return built, contents


def _name_files(work: Work, kept: list[Resolved], verdicts: Verdicts) -> dict[str, bytes]:
    """Each distinct shader is stored once, under the name of the first pass that uses it."""
    stored: dict[tuple[str, bytes], manifest.File] = {}
    for resolved in kept:
        for rendered in work.passes[resolved.variant.id]:
            record = rendered.draft.record
            several = len(resolved.point.kernel.passes) > 1
            stem = resolved.variant.id + (f".{record.name}" if several else "")
            forms = {form: shader.text.encode() for form, shader in rendered.shaders.items()}
            if "glsl" in forms:
                forms["spirv"] = verdicts[rendered.shaders["glsl"]].spirv
            for form, data in forms.items():
                if (form, data) not in stored:
                    path = _PATHS[form].format(op=work.op.name, stem=stem)
                    stored[form, data] = manifest.File(path, sha256(data))
                setattr(record.files, form, stored[form, data])
    return {file.path: data for (_, data), file in stored.items()}


def _license(work: Work) -> Path | None:
    for folder in work.op.path.parents[:2]:
        for name in _LICENSES:
            try:
                if found := work.op.inputs.find(name, [folder]):
                    return found
            except OutsideError:
                continue
    return None


def _encode(record: manifest.Op) -> bytes:
    """JSON with a line for each variant, so that a change to a pack makes a readable diff."""
    lines = b",".join(b"\n" + msgspec.json.encode(variant) for variant in record.variants)
    fields = msgspec.to_builtins(msgspec.structs.replace(record, variants=[]))
    return msgspec.json.encode(fields | {"variants": msgspec.Raw(b"[" + lines + b"\n]")})


def _idle_axes(work: Work, kept: list[Resolved]) -> Iterator[Notice]:
    """Axes whose every value gives the same shaders, run in the same way."""
    effects = [
        sha256(msgspec.json.encode((v.passes, v.inputs, v.outputs, v.scratch, v.let, v.requires)))
        for v in (resolved.variant for resolved in kept)
    ]
    for axis in work.op.spec.axes:
        siblings = defaultdict(list)
        for resolved, effect in zip(kept, effects, strict=True):
            variant = resolved.variant
            rest = [value for name, value in variant.axes.items() if name != axis]
            siblings[repr((rest, variant.kernel, variant.tunables))].append(effect)
        compared = [group for group in siblings.values() if len(group) > 1]
        if compared and all(len(set(group)) == 1 for group in compared):
            message = f"the axis `{axis}` changes no shader ({IDLE_AXIS})"
            yield Notice(IDLE_AXIS, message, str(axis.where.path), axis.where.line)
