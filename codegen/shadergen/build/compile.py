"""Building the ops that the cache could not supply. `compile_ops` reads as the pipeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from shadergen import limits
from shadergen.build.assembly import assemble
from shadergen.build.failures import Failures
from shadergen.build.judging import Judge, needs_reflection
from shadergen.build.options import Built, Options
from shadergen.build.rendering import Chooser, Work, prepare, render_variant
from shadergen.diagnostics import LimitError, ManyErrors, ShadergenError, shown
from shadergen.files import Inputs
from shadergen.spec.load import load
from shadergen.spec.matrix import Point, expand, vocabulary
from shadergen.spec.request import Vocabulary
from shadergen.spec.tuning import Tuning, read_tuning
from shadergen.validate.runner import Progress, Runner


def compile_ops(
    specs: Sequence[Path],
    options: Options,
    runner: Runner,
    others: Sequence[Vocabulary] = (),
    choose: Chooser | None = None,
) -> dict[Path, tuple[Built, dict[str, bytes]]]:
    """Each spec's share of the pack, with its files. `others` speaks for the pack's other ops."""
    hints = [word for folder in options.include for word in ("-I", shown(folder))]
    failures = Failures(hints)
    works, points = _prepare(specs, options, failures, choose or expand)
    if len(works) == len(specs):
        options.request.check([*others, *(vocabulary(work.op) for work in works)])
    runner.tools.require([language for work in works for language in work.languages])
    _render(works, failures, runner.progress)

    verdicts = runner.validate(shader for work in works for shader in work.shaders())
    passes = [each for work in works for passes in work.passes.values() for each in passes]
    reflections = runner.reflect_wgsl(filter(None, (needs_reflection(p, verdicts) for p in passes)))
    judge = Judge(verdicts, reflections, failures)
    warnings: list[dict[str, Failures]] = [defaultdict(lambda: Failures(hints)) for _ in works]
    for work, own in zip(works, warnings, strict=True):
        for resolved in work.variants:
            judge.judge(resolved, work.passes[resolved.variant.id], own)

    results = {}
    for work, own in zip(works, warnings, strict=True) if not failures else ():
        try:
            results[work.op.path] = assemble(work, verdicts, own, runner.tools)
        except ShadergenError as error:
            failures.add(error.diagnostics[0])
    if failures:
        raise ManyErrors(failures.diagnostics(points))
    return results


def _prepare(
    specs: Sequence[Path], options: Options, failures: Failures, choose: Chooser
) -> tuple[list[Work], list[Point]]:
    shared = Inputs()
    tuning = read_tuning(options.tuning, shared) if options.tuning else Tuning()
    works: list[Work] = []
    points: list[Point] = []
    for path in specs:
        try:
            op = load(path, options.include)
            op.inputs.seen.update(shared.seen)
            work, own = prepare(op, options, tuning, failures, choose)
        except LimitError:
            raise
        except ShadergenError as error:
            failures.add(error.diagnostics[0])
        else:
            works.append(work)
            points += own
    return works, points


def _render(works: list[Work], failures: Failures, progress: Progress) -> None:
    total, done, size = sum(len(work.variants) for work in works), 0, 0
    for work in works:
        for resolved in work.variants:
            passes = work.passes[resolved.variant.id] = render_variant(work, resolved, failures)
            size += sum(len(source.text) for each in passes for source in each.sources.values())
            if size > limits.RENDERED_BYTES:
                message = (
                    f"this build is past the limit of {limits.RENDERED_BYTES >> 20} MiB of text"
                )
                raise LimitError(message, work.op.name.where)
            done += 1
            progress("rendering", done, total)
