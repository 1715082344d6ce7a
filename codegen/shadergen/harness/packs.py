"""The pack that `test`, `bench` or `tune` works on: given, or built for the purpose."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from shadergen.build.assembly import IDLE_AXIS, LEFT_OUT
from shadergen.build.options import BuildOptions
from shadergen.build.pipeline import Build
from shadergen.cache import Cache, key_of
from shadergen.diagnostics import SUSPECT_VALUE, ShadergenError
from shadergen.expressions.expression import Expression
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.reference.inputs import check_tensor_names
from shadergen.harness.timing.workloads import Workload
from shadergen.pack.manifest import Variant
from shadergen.pack.reader import Pack
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import VariantConfig, expand, is_among, matches, variant_names
from shadergen.spec.request import VariantRequest
from shadergen.validate.runner import Progress

# The cache keeps this many packs, and any other that a run may still be using.
_KEPT_PACKS, _IN_USE_SECONDS = 8, 24 * 3600


class VariantFilter:
    """A rule for the variants to build, under a name by which the cache tells rules apart."""

    def __init__(
        self, name: str, rule: Callable[[OpSpec, VariantRequest], list[VariantConfig]]
    ) -> None:
        self.__name__ = name
        self.rule = rule

    def __call__(self, op: OpSpec, request: VariantRequest) -> list[VariantConfig]:
        return self.rule(op, request)


def ops_under_test(
    ops: Sequence[OpSpec],
    given: Path | None,
    options: BuildOptions,
    choice: VariantFilter | None,
    jobs: int | None,
    progress: Progress,
) -> list[OpUnderTest]:
    """The ops that the pack has. The first carries the warnings about what it leaves out."""
    warnings = options.request.check([variant_names(op) for op in ops])
    folder = given
    if folder is None:
        paths = [op.path for op in ops]
        folder = Cache().folder / "packs" / key_of(paths, options, choice and choice.__name__)[:16]
        built = Build(paths, folder, options, jobs, progress, choice, force=True).run().ops.values()
        shown = (LEFT_OUT, IDLE_AXIS, SUSPECT_VALUE)
        warnings += [w.diagnostic() for op in built for w in op.warnings if w.name in shown]
        _prune_packs(folder)
    pack = Pack(folder.absolute())
    tested_ops = [OpUnderTest(op, pack) for op in ops if op.name in pack.manifest.ops]
    if not tested_ops:
        raise ShadergenError("the pack has none of these ops")
    tested_ops[0].warnings.extend(warnings)
    for op in ops if given else ():
        if op.name not in pack.manifest.ops:
            tested_ops[0].warn(
                f"{op.name} is passed over, since the pack does not have it", op.name
            )
    for tested in tested_ops:
        check_tensor_names(tested)
    return tested_ops


def _prune_packs(used: Path) -> None:
    """Mark one of the cache's packs as used now, and remove those that were used longest ago."""
    with contextlib.suppress(OSError):
        used.touch()
        packs = sorted(
            (each.stat().st_mtime, each) for each in used.parent.iterdir() if each.is_dir()
        )
        for last_used, folder in packs[:-_KEPT_PACKS]:
            if time.time() - last_used > _IN_USE_SECONDS:
                shutil.rmtree(folder)


def requested(tested: OpUnderTest, request: VariantRequest) -> list[Variant]:
    """The pack's variants that `--set` and `--where` leave."""
    where = Expression(request.where) if request.where else None
    return [
        variant
        for variant in tested.entry.variants
        if all(
            name not in (chosen := variant.axes | variant.tunables) or is_among(chosen[name], words)
            for name, words in request.settings
        )
        and request.has_choice(tested.op.name, variant.axes)
        and (where is None or matches(where, variant.kernel, tested.values(variant)))
    ]


def for_workloads(workloads: Sequence[Workload]) -> VariantFilter:
    """The filter that keeps only the axes that will be timed."""
    wanted = sorted({repr((workload.op, workload.axes)) for workload in workloads})
    return VariantFilter(
        key_of(wanted),
        lambda op, request: [
            each for each in expand(op, request) if repr((str(op.name), each.axes)) in wanted
        ],
    )
