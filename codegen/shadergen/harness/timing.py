"""Timing a plan with the device's own clock, and the yardsticks to hold it against."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shadergen.diagnostics import ShadergenError
from shadergen.harness.compare import Tolerance
from shadergen.harness.trial import Problem, Trial, trial
from shadergen.pack.plan import plan_variant
from shadergen.pack.reader import Pack
from shadergen.runtime.device import Device

_MOST_REPEATS = 256


@dataclass(frozen=True)
class Effort:
    """A sample is as many rounds, back to back, as fill `sample_seconds`."""

    warm_up_seconds: float
    sample_seconds: float
    samples: int
    copy_bytes: int


THOROUGH = Effort(warm_up_seconds=0.02, sample_seconds=0.004, samples=7, copy_bytes=1 << 28)
QUICK = Effort(warm_up_seconds=0, sample_seconds=0, samples=3, copy_bytes=1 << 20)


@dataclass(frozen=True)
class Yardstick:
    copy_bytes_per_second: float
    empty_seconds: float


def seconds_of(ready: Trial, pack: Pack, effort: Effort) -> float:
    """The median time of a whole plan. The buffers end as after one run on fresh inputs."""
    device, plan = ready.device, ready.plan
    if "timestamps" not in device.target.features:
        raise ShadergenError(f"{device.name} has no timestamp queries, so it cannot be timed")

    def sample(repeats: int) -> float:
        return max(device.run(pack, plan.launches, ready.memories, repeats), 1e-9)

    sample(1)
    once = sample(1)
    repeats = max(1, min(_MOST_REPEATS, int(effort.sample_seconds / once)))
    for _ in range(min(8, int(effort.warm_up_seconds / (once * repeats)))):
        sample(repeats)
    seconds = statistics.median(sample(repeats) for _ in range(effort.samples))
    if any(output.alias for output in plan.variant.outputs.values()):
        ready.reset()
        device.run(pack, plan.launches, ready.memories)
    return seconds


def yardstick(device: Device, effort: Effort) -> Yardstick:
    """The best rate of a copy, bytes read plus bytes written, and the time of an empty dispatch."""
    pack = Pack(Path(__file__).parent / "baseline" / "pack")
    count = min(effort.copy_bytes, device.target.binding_bytes // 2) // 16
    data = np.random.default_rng(0).integers(0, 2**32, (count, 4), np.uint32)
    rates, empty = [], 0.0
    for variant in pack.op("copy").variants:
        x = data if variant.tunables["depth"] else data[:1]
        plan = plan_variant(variant, {"n": len(x)}, device.target)
        with trial(device, plan, Problem({"x": x}, {"y": x}, Tolerance())) as ready:
            seconds = seconds_of(ready, pack, effort)
            if not variant.tunables["depth"]:
                empty = seconds
            elif fault := ready.fault():
                raise ShadergenError(f"{device.name} cannot even copy a buffer: {fault}")
            else:
                rates.append(2 * data.nbytes / seconds)
    return Yardstick(max(rates), empty)
