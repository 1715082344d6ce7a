"""Building the ops that the cache could not supply. `compile_ops` reads as the pipeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from shadergen import limits
from shadergen.build.assembly import assemble
from shadergen.build.grouping import VariantDiagnostic, group_diagnostics
from shadergen.build.options import BuildOptions, BuiltOp
from shadergen.build.rendering import RenderedVariant, render_variant
from shadergen.build.reporting import report_variant
from shadergen.build.resolution import Expander, ResolvedOp, resolve_op
from shadergen.build.validation import validate_variants
from shadergen.diagnostics import Diagnostic, LimitError, ManyErrors, ShadergenError
from shadergen.files import Inputs
from shadergen.spec.load import load
from shadergen.spec.matrix import expand, variant_names
from shadergen.spec.request import VariantNames
from shadergen.spec.tuning import read_tuning
from shadergen.validate.runner import Progress, Runner


def compile_ops(
    specs: Sequence[Path],
    options: BuildOptions,
    runner: Runner,
    others: Sequence[VariantNames] = (),
    expander: Expander | None = None,
) -> dict[Path, tuple[BuiltOp, dict[str, bytes]]]:
    """Resolve, render, validate and assemble the given specs, and return each op with its files.

    `others` lists the names that the pack's cached ops define, which `--set` may also use.
    """
    ops, found = _resolve(specs, options, expander or expand)
    if len(ops) == len(specs):
        options.request.check([*others, *(variant_names(each.op) for each in ops)])
    runner.tools.require(role for op in ops for role in op.validators)
    rendered = _render(ops, options.checks.target_env, runner.progress)
    validated = validate_variants(rendered, runner)

    found += [error for variant in rendered for error in variant.errors]
    found += [
        each for variant in validated for each in report_variant(variant, options.checks.profile)
    ]
    if errors := [each for each in found if not each.warning]:
        configs = [config for op in ops for config in op.configs]
        raise ManyErrors(group_diagnostics(errors, configs, options))

    built, failures = {}, []
    for op in ops:
        own = [variant for variant in validated if variant.resolved.config.op is op.op]
        try:
            built[op.op.path] = assemble(op, own, _warnings(op, found, options), runner.tools)
        except ShadergenError as error:
            failures += error.diagnostics
    if failures:
        raise ManyErrors(failures)
    return built


def _resolve(
    specs: Sequence[Path], options: BuildOptions, expander: Expander
) -> tuple[list[ResolvedOp], list[VariantDiagnostic]]:
    """The ops whose specs could be read, and every mistake so far."""
    shared = Inputs()
    tunings = [read_tuning(path, shared) for path in options.tuning_files]
    ops: list[ResolvedOp] = []
    errors: list[VariantDiagnostic] = []
    for path in specs:
        try:
            op = load(path, options.include)
            op.inputs.seen.update(shared.seen)
            ops.append(resolve_op(op, options, tunings, expander))
            errors += ops[-1].errors
        except LimitError:
            raise
        except ShadergenError as error:
            errors.append(VariantDiagnostic(error.diagnostics[0]))
    return ops, errors


def _render(ops: list[ResolvedOp], target_env: str, progress: Progress) -> list[RenderedVariant]:
    total, size = sum(len(op.variants) for op in ops), 0
    rendered: list[RenderedVariant] = []
    for op in ops:
        for variant in op.variants:
            rendered.append(render_variant(op.renderer, variant, target_env))
            size += sum(len(shader.text) for shader in rendered[-1].shaders())
            if size > limits.RENDERED_BYTES:
                most = f"{limits.RENDERED_BYTES >> 20} MiB"
                raise LimitError(
                    f"this build is past the limit of {most} of text", op.op.name.where
                )
            progress("rendering", len(rendered), total)
    return rendered


def _warnings(
    op: ResolvedOp, found: list[VariantDiagnostic], options: BuildOptions
) -> dict[str, list[Diagnostic]]:
    """An op's warnings by name, each once."""
    by_name = defaultdict(list)
    for each in found:
        if each.warning and each.config and each.config.op is op.op:
            by_name[each.warning].append(each)
    configs = [variant.config for variant in op.variants]
    return {name: group_diagnostics(own, configs, options) for name, own in by_name.items()}
