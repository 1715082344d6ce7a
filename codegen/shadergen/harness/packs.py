"""The pack that `test`, `bench` or `tune` works on: given, or built for the purpose."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from shadergen.build.options import Options
from shadergen.build.pipeline import Build
from shadergen.cache import Cache, key_of
from shadergen.diagnostics import ShadergenError
from shadergen.expressions.expression import Expression
from shadergen.harness.data import check_tensor_names
from shadergen.harness.subject import Subject
from shadergen.harness.workloads import Workload
from shadergen.pack.manifest import Variant
from shadergen.pack.reader import Pack
from shadergen.spec.load import Op
from shadergen.spec.matrix import Point, expand, is_among, matches
from shadergen.spec.request import Request
from shadergen.validate.runner import Progress


class Choice:
    """A rule for the points to build, under a name by which the cache tells rules apart."""

    def __init__(self, name: str, rule: Callable[[Op, Request], list[Point]]) -> None:
        self.__name__ = name
        self.rule = rule

    def __call__(self, op: Op, request: Request) -> list[Point]:
        return self.rule(op, request)


def subjects_of(
    ops: Sequence[Op],
    given: Path | None,
    options: Options,
    choice: Choice | None,
    jobs: int | None,
    progress: Progress,
) -> list[Subject]:
    folder = given
    if folder is None:
        paths = [op.path for op in ops]
        folder = Cache().folder / "packs" / key_of(paths, options, choice and choice.__name__)[:16]
        Build(paths, folder, options, jobs, progress, choice).run()
    pack = Pack(folder.absolute())
    subjects = [Subject(op, pack) for op in ops if op.name in pack.manifest.ops]
    if not subjects:
        raise ShadergenError("the pack has none of these ops")
    for subject in subjects:
        check_tensor_names(subject)
    return subjects


def requested(subject: Subject, request: Request) -> list[Variant]:
    """The pack's variants that `--set` and `--where` leave."""
    where = Expression(request.where) if request.where else None
    return [
        variant
        for variant in subject.entry.variants
        if all(
            name not in (chosen := variant.axes | variant.tunables) or is_among(chosen[name], words)
            for name, words in request.settings
        )
        and (where is None or matches(where, variant.kernel, subject.values(variant)))
    ]


def for_workloads(workloads: Sequence[Workload]) -> Choice:
    """Only the axes that will be timed."""
    wanted = sorted({repr((workload.op, workload.axes)) for workload in workloads})
    return Choice(
        key_of(wanted),
        lambda op, request: [
            p for p in expand(op, request) if repr((str(op.name), p.axes)) in wanted
        ],
    )


def with_pairs(op: Op, request: Request) -> list[Point]:
    """The usual points, and enough on-request ones that each kernel meets every pair of values."""
    points = expand(op, replace(request, everything=True))
    chosen = [point for point in points if request.everything or not point.on_request]
    covered = {pair for point in chosen for pair in _pairs(point)}
    rest = [(point, _pairs(point) - covered) for point in points if point.on_request]
    while rest := [(point, pairs) for point, pairs in rest if pairs]:
        best, gained = max(rest, key=lambda each: len(each[1]))
        chosen.append(best)
        rest = [(point, pairs - gained) for point, pairs in rest]
    return chosen


def _pairs(point: Point) -> set[tuple[object, ...]]:
    values = [("kernel", str(point.kernel.name)), *(point.axes | point.tunables).items()]
    return {(values[0], *pair) for pair in itertools.combinations(values, 2)}
