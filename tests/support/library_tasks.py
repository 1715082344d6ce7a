"""Choosing a few of the tasks that `shadergen test` plans for an op, and running them."""

import dataclasses
import os
from dataclasses import replace
from unittest import mock

from shadergen.harness.calls.boundaries import BoundarySearch
from shadergen.harness.testing import sampling
from shadergen.harness.testing.runner import Setup, run_tasks
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.validate.profiles import PROFILES

CHROME = Target(
    Language.WGSL, frozenset(), PROFILES["webgpu"].limits, 128 << 20, dialect=Dialect.TINT
)

# lavapipe compiles a third faster for 4 lanes than for 8. Only a kernel that works across the lanes
# of a subgroup can tell the difference.
FOUR_LANES = {"LP_NATIVE_VECTOR_WIDTH": "128"}


def works_across_lanes(variant):
    return not {"subgroups", "cooperativeMatrix"}.isdisjoint(variant.features_for(Language.SPIRV))


def without_wrapped_grids(tested, task):
    """The calls that only wrap a grid take seconds each on a CPU. The heavy test has them."""
    variant = next(each for each in tested.entry.variants if each.id == task.variant)

    def wraps(call):
        launches = BoundarySearch(variant, []).plan(call.scalars).launches
        return any(each.grid[1] > 1 and len(each.step.workgroups) == 1 for each in launches)

    return replace(task, calls=[c for c in task.calls if c.case is not None or not wraps(c)])


def covering(tested, tasks):
    """Few tasks that still bring each hard input, type and layout to each kernel."""
    variants = {variant.id: variant for variant in tested.entry.variants}

    def traits(task):
        variant = variants[task.variant]
        values = variant.axes | variant.tunables
        found = {(name, values.get(name)) for name in ("dtype", "vector", "layout")}
        found |= {("case", call.case) for call in task.calls}
        own = {(variant.kernel, task.backend, trait) for trait in found}
        return own | {(task.backend, axis) for axis in variant.axes.items()}

    return sampling.covering(tasks, traits)


def assert_pass(pack, tasks, device=None):
    """Run tasks from a `Pack`."""
    ops, reports = pack.manifest.ops.values(), []
    across = {variant.id for op in ops for variant in op.variants if works_across_lanes(variant)}
    for wide, environment in [(True, {}), (False, FOUR_LANES)]:
        chosen = [task for task in tasks if (task.variant in across) == wide]
        with mock.patch.dict(os.environ, environment):
            reports += run_tasks(chosen, Setup(pack.folder, (), device, 0), 1, 300)
    assert len(reports) == len(tasks) > 0
    failures = [(t.variant, t.backend, r.message) for t, r in reports if r.status != "passed"]
    assert not failures, failures


def with_tensor_cores(target):
    """The same device on Vulkan, with NVIDIA's limits and matrices."""
    matrices = {"cooperativeMatrix", "matrix16x16x16_f16_f32", "subgroupSize32"}
    features = frozenset({"f16", "f16Arithmetic", "subgroups", "vulkanMemoryModel", *matrices})
    return dataclasses.replace(
        target,
        language=Language.SPIRV,
        features=features,
        limits=Limits(1024, 49152, 16, 256),
        dialect=None,
        maker="nvidia",
    )
