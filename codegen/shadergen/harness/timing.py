"""Timing a plan with the device's own clock, and the baselines to hold it against."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shadergen.diagnostics import ShadergenError
from shadergen.harness.compare import Tolerance
from shadergen.harness.guarded_run import GuardedRun, ReferenceData, guarded_run
from shadergen.pack.plan import plan_variant
from shadergen.pack.reader import Pack
from shadergen.runtime.device import Device

_MOST_REPEATS = 256


@dataclass(frozen=True)
class Sampling:
    """A sample is as many rounds, back to back, as fill `sample_seconds`."""

    warm_up_seconds: float
    sample_seconds: float
    samples: int
    copy_bytes: int


THOROUGH = Sampling(warm_up_seconds=0.02, sample_seconds=0.004, samples=7, copy_bytes=1 << 28)
QUICK = Sampling(warm_up_seconds=0, sample_seconds=0, samples=3, copy_bytes=1 << 20)


@dataclass(frozen=True)
class Baseline:
    copy_bytes_per_second: float
    empty_seconds: float


def seconds_of(run: GuardedRun, pack: Pack, sampling: Sampling) -> float:
    """The median time of a whole plan. The buffers end as after one run on fresh inputs."""
    device, plan = run.device, run.plan
    if "timestamps" not in device.target.features:
        raise ShadergenError(f"{device.name} has no timestamp queries, so it cannot be timed")

    def sample(repeats: int) -> float:
        return max(device.run(pack, plan.launches, run.memories, repeats), 1e-9)

    sample(1)
    once = sample(1)
    repeats = max(1, min(_MOST_REPEATS, int(sampling.sample_seconds / once)))
    for _ in range(min(8, int(sampling.warm_up_seconds / (once * repeats)))):
        sample(repeats)
    seconds = statistics.median(sample(repeats) for _ in range(sampling.samples))
    if any(output.alias for output in plan.variant.outputs.values()):
        run.reset()
        device.run(pack, plan.launches, run.memories)
    return seconds


def measure_baseline(device: Device, sampling: Sampling) -> Baseline:
    """The best rate of a copy, bytes read plus bytes written, and the time of an empty dispatch."""
    pack = Pack(Path(__file__).parent / "baseline" / "pack")
    count = min(sampling.copy_bytes, device.target.binding_bytes // 2) // 16
    data = np.random.default_rng(0).integers(0, 2**32, (count, 4), np.uint32)
    rates, empty = [], 0.0
    for variant in pack.op("copy").variants:
        x = data if variant.tunables["depth"] else data[:1]
        plan = plan_variant(variant, {"n": len(x)}, device.target)
        with guarded_run(device, plan, ReferenceData({"x": x}, {"y": x}, Tolerance())) as run:
            seconds = seconds_of(run, pack, sampling)
            if not variant.tunables["depth"]:
                empty = seconds
            elif fault := run.fault():
                raise ShadergenError(f"{device.name} cannot even copy a buffer: {fault}")
            else:
                rates.append(2 * data.nbytes / seconds)
    return Baseline(max(rates), empty)
