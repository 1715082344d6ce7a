"""The shipped ops in the sanitizer: they are clean, and no barrier can go missing unnoticed."""

import array
import math
from dataclasses import replace

import pytest

from shadergen.diagnostics import Location
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.harness.sanitizing import variant as sanitizing
from shadergen.harness.sanitizing.lines import origin_of
from shadergen.harness.testing.runner import plan_tasks
from shadergen.languages import Language
from shadergen.pack.reader import Pack
from shadergen.sanitizer.session import Kernel
from shadergen.spec.load import load
from shadergen.spirv.enums import Op
from shadergen.spirv.lints.run import lint
from shadergen.spirv.module import Module
from support import SPECS, shadergen
from support.glsl_tools import compile_glsl

OPS = sorted(path.stem for path in SPECS.glob("*.yaml"))

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice|Degrees of freedom")


def sanitized(tested, variant, task, *, brief):
    return sanitizing.sanitize(tested, variant, replace(task, brief=brief), 0, lambda step: None)


def one_for_each(variants, key):
    """The last variant for each key, which has the most options on."""
    return list({key(variant): variant for variant in variants}.values())


def assert_clean(tested, variants, backends=("sanitizer",)):
    by_id = {variant.id: variant for variant in variants}
    for task in plan_tasks(tested, variants, backends):
        found = sanitized(tested, by_id[task.variant], task, brief=True)
        if "only for tint" not in found.message:
            assert (task.variant, found.status, found.message) == (task.variant, "passed", "")


@pytest.mark.parametrize("op", OPS)
def test_each_kernel_is_clean(library, op):
    """In GLSL, which defines less than WGSL does. The heavy `shadergen test` has both."""
    tested = OpUnderTest(load(SPECS / f"{op}.yaml"), library)
    variants = one_for_each(tested.entry.variants, lambda variant: variant.kernel)
    assert_clean(tested, variants, ["vulkan"])


def test_layer_norm_in_place_is_clean(tmp_path):
    narrowed = ["--set", "inPlace=true", "--set", "dtype=f32", "--where", "hasGamma and hasBeta"]
    shadergen("build", SPECS / "layer_norm.yaml", "-o", tmp_path, *narrowed)
    tested = OpUnderTest(load(SPECS / "layer_norm.yaml"), Pack(tmp_path))
    variants = one_for_each(tested.entry.variants, lambda variant: variant.kernel)
    assert all(variant.outputs["y"].alias == "x" for variant in variants)
    assert_clean(tested, variants)


def test_no_lint_fires_on_a_kernel_of_the_library(library):
    for op in library.manifest.ops.values():
        for variant in one_for_each(op.variants, lambda each: repr((each.kernel, each.tunables))):
            for step in (each for each in variant.passes if each.files.spirv):
                constants = {str(each.id): each.value for each in step.constants}
                assert lint(Module(library.read(step.files.spirv)), constants) == []


def without_each_barrier(spirv):
    """The line of each barrier of a module that has lines, and the module without that barrier."""
    words, position, line = array.array("I", spirv), 5, 0
    while position < len(words):
        opcode, following = words[position] & 0xFFFF, position + (words[position] >> 16)
        if opcode == Op.Line:
            line = words[position + 2]
        elif opcode == Op.ControlBarrier:
            yield line, (words[:position] + words[following:]).tobytes()
        position = following


def mutate(tested, variants, monkeypatch):
    """For each barrier of each variant, its place and whether deleting it is caught.

    A mutant that passes the brief run gets every call. If it passes again, the barrier is needless.
    """
    pack, kernels, outcomes = tested.pack, {}, []
    monkeypatch.setattr(sanitizing, "kernel_of", lambda pack, step, _: kernels[step.name])
    monkeypatch.setattr(sanitizing, "with_lines", lambda pack, step, kernel: kernel)
    monkeypatch.setattr(sanitizing, "origin_of", lambda *_: lambda line: Location(pack.folder))
    by_id = {variant.id: variant for variant in variants}
    tasks = plan_tasks(tested, variants, ["vulkan"])
    files = {s.files.glsl.path: s.files.glsl for v in variants for s in v.passes}
    texts = {path.replace(".", " "): pack.read(file).decode() for path, file in files.items()}
    modules = dict(zip(files, compile_glsl(texts, "-g").values(), strict=True))

    def kernel(step, spirv):
        return Kernel(step.name, spirv, {str(each.id): each.value for each in step.constants})

    for task in tasks:
        variant = by_id[task.variant]
        sound = {step.name: kernel(step, modules[step.files.glsl.path]) for step in variant.passes}
        for step in variant.passes:
            origin = origin_of(tested, variant, step, Language.GLSL)
            for line, mutant in without_each_barrier(modules[step.files.glsl.path]):
                kernels.update(sound | {step.name: kernel(step, mutant)})
                found = sanitized(tested, variant, task, brief=True)
                if found.status == "passed":
                    found = sanitized(tested, variant, task, brief=False)
                assert found.status == "passed" or found.finding in ("race", "uninitialized"), found
                outcomes.append((variant, origin(line), found.status == "failed"))
    return outcomes


def with_barriers(tested):
    return [
        variant
        for variant in tested.entry.variants
        if all(step.files.glsl for step in variant.passes)
        and any(b"barrier()" in tested.pack.read(step.files.glsl) for step in variant.passes)
    ]


def tile_area(variant):
    tile = variant.tunables.get("matrixTile") or variant.tunables.get("tile") or 1
    return math.prod(map(int, str(tile).split("x")))


def assert_caught_or_needless(outcomes):
    """A barrier may be needless in some variants, but its template line must be needed in one."""
    caught = {place for _, place, was_caught in outcomes if was_caught}
    assert {place for _, place, _ in outcomes} == caught
    assert all(place.path.suffix == ".jinja" for place in caught)


@pytest.mark.parametrize("op", ["layer_norm", "ngram_hash", "reduce"])
def test_a_deleted_barrier_is_caught(library, monkeypatch, op):
    tested = OpUnderTest(load(SPECS / f"{op}.yaml"), library)
    variants = one_for_each(with_barriers(tested), lambda variant: variant.kernel)
    outcomes = mutate(tested, variants, monkeypatch)
    assert len(outcomes) >= len(variants) > 0
    assert_caught_or_needless(outcomes)


@pytest.mark.heavy
def test_every_barrier_of_every_kernel_is_caught_or_needless(library, monkeypatch):
    outcomes = []
    for op in OPS:
        tested = OpUnderTest(load(SPECS / f"{op}.yaml"), library)

        def shape(variant, pack=tested.pack):
            texts = [pack.read(step.files.glsl) for step in variant.passes]
            return variant.kernel, *(text.count(b"barrier()") for text in texts)

        # A small tile has the same barriers as a large one, and is much quicker to interpret.
        largest_first = sorted(with_barriers(tested), key=lambda variant: -tile_area(variant))
        if variants := one_for_each(largest_first, shape):
            outcomes += mutate(tested, variants, monkeypatch)
    needless = [(variant.id, str(place)) for variant, place, caught in outcomes if not caught]
    print(
        f"{len(outcomes) - len(needless)} of {len(outcomes)} caught; needless:", *needless, sep="\n"
    )
    assert_caught_or_needless(outcomes)
