"""Taking only some of an op's variants: a pairwise sample of them, or one shard's share."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from shadergen.harness.calls.planning import VariantCalls, shape_of
from shadergen.harness.op_under_test import OpUnderTest
from shadergen.pack.manifest import Value, Variant
from shadergen.spec.load import OpSpec
from shadergen.spec.matrix import VariantConfig, expand
from shadergen.spec.request import VariantRequest

T = TypeVar("T")


def covering(candidates: Iterable[T], traits: Callable[[T], set[Hashable]]) -> list[T]:
    """Few candidates that have all the traits between them. Of equally good ones, the first."""
    chosen, rest = [], [(each, traits(each)) for each in candidates]
    while rest := [(each, left) for each, left in rest if left]:
        best, gained = max(rest, key=lambda pair: len(pair[1]))
        chosen.append(best)
        rest = [(each, left - gained) for each, left in rest]
    return chosen


def _pairs(kernel: str, values: Mapping[str, Value]) -> set[Hashable]:
    """A variant's kernel, each of its values with that kernel, and each pair of them."""
    pairs = itertools.combinations(values.items(), 2)
    return {kernel, *((kernel, each) for each in itertools.chain(values.items(), pairs))}


def with_pairs(op: OpSpec, request: VariantRequest) -> list[VariantConfig]:
    """The usual variants, and enough on request that each kernel meets every pair of values."""

    def pairs(config: VariantConfig) -> set[Hashable]:
        return _pairs(str(config.kernel.name), config.axes | config.tunables)

    configs = expand(op, replace(request, everything=True))
    usual = [config for config in configs if request.everything or not config.on_request]
    covered = set[Hashable]().union(*map(pairs, usual))
    on_request = [config for config in configs if config.on_request]
    return usual + covering(on_request, lambda config: pairs(config) - covered)


def pairwise(tested: OpUnderTest, variants: Sequence[Variant], seed: int) -> list[Variant]:
    """Few of these variants, which bring every pair of values, and every case, to each kernel.

    Variants of a kernel that need different matrices or subgroups are sampled apart, since a
    device may run only some of them.
    """
    groups: dict[Hashable, list[Variant]] = {}
    chance = random.Random(f"{tested.op.name} {seed}")
    for variant in chance.sample(variants, len(variants)):
        groups.setdefault((variant.kernel, *variant.spirv_features), []).append(variant)
    chosen: set[str] = set()
    for group in groups.values():
        sample = covering(group, lambda each: _pairs(each.kernel, each.axes | each.tunables))
        chosen.update(each.id for each in sample)
        candidates = [VariantCalls(tested, each) for each in group]
        for index in range(len(tested.tests.cases)):
            candidates.sort(key=lambda each: each.variant.id not in chosen)
            takers = (each.variant.id for each in candidates if each.takes_case(index))
            chosen.update(itertools.islice(takers, 1))
    return [variant for variant in variants if variant.id in chosen]


def shard_of(variants: Sequence[Sequence[Variant]], share: int, shares: int) -> set[str]:
    """The ids in one share, counted from 1, of several ops' variants.

    Each kernel is divided evenly, with variants that share a search for sizes kept together.
    """
    turns, own = itertools.count(), set[str]()
    for of_op in variants:
        for _, run in itertools.groupby(sorted(of_op, key=shape_of), lambda each: each.kernel):
            ids = [variant.id for variant in run]
            places = sorted(next(turns) % shares + 1 for _ in ids)
            own.update(name for name, place in zip(ids, places, strict=True) if place == share)
    return own
