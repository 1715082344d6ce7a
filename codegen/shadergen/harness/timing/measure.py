"""Timing a plan with the device's own clock, and the baselines to hold it against."""

from __future__ import annotations

import contextlib
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shadergen.diagnostics import ShadergenError
from shadergen.harness.reference.compare import Tolerance
from shadergen.harness.reference.contents import ReferenceData
from shadergen.harness.reference.guarded_run import GuardedRun, guarded_run
from shadergen.pack.plan import Plan, plan_variant
from shadergen.pack.reader import Pack
from shadergen.runtime.shared.device import Device, Dispatch, in_turn

_MOST_REPEATS = 256
_MOST_COPIES, _MOST_COPIED_BYTES = 4096, 2 << 30


@dataclass(frozen=True)
class Sampling:
    """A sample is as many rounds, back to back, as fill `sample_seconds`.

    Rounds read `uncached_bytes` of an op's uncached inputs before they read any byte again.
    """

    warm_up_seconds: float
    sample_seconds: float
    samples: int
    copy_bytes: int
    uncached_bytes: int


THOROUGH = Sampling(0.02, 0.004, samples=7, copy_bytes=1 << 28, uncached_bytes=400 << 20)
QUICK = Sampling(0, 0, samples=3, copy_bytes=1 << 20, uncached_bytes=0)


@dataclass(frozen=True)
class DeviceBaseline:
    """A device's copy rate, and the time of an empty dispatch."""

    copy_bytes_per_second: float
    empty_seconds: float


@dataclass(frozen=True)
class Walk:
    """The inputs of which rounds take `copies` in turn. `shortfall` says why that is too few."""

    inputs: Sequence[str] = ()
    copies: int = 1
    shortfall: str | None = None


def plan_walk(plan: Plan, uncached: Sequence[str], traffic: float, sampling: Sampling) -> Walk:
    """Enough copies that each has left the cache before its next turn.

    `traffic` bounds what a round reads, which may be a small part of a large input.
    """
    inputs = [str(name) for name in dict.fromkeys(uncached) if name in plan.variant.inputs]
    read = min(traffic, sum(plan.buffers[name].dense_bytes for name in inputs))
    if read <= 0:
        return Walk()
    size = sum(plan.buffers[name].size for name in inputs)
    # A quick check takes two copies, which is enough to go through the motions.
    wanted = math.ceil(sampling.uncached_bytes / read) or 2
    copies = max(1, min(wanted, _MOST_COPIES, _MOST_COPIED_BYTES // size))
    if 2 * copies * read >= sampling.uncached_bytes:
        return Walk(inputs, copies)
    names = " and ".join(f"`{name}`" for name in inputs)
    shortfall = f"{copies:,} copies of {names} give only {copies * read / 1e6:,.1f} MB to read"
    return Walk(inputs, copies, f"{shortfall}, so some may come from the cache")


def seconds_of(run: GuardedRun, pack: Pack, sampling: Sampling, walk: Walk | None = None) -> float:
    """The median time of a whole plan. The buffers end as after one run on fresh inputs."""
    device, plan, walk = run.device, run.plan, walk or Walk()
    with contextlib.ExitStack() as cleanup:
        lap = in_turn(plan.launches, run.memories)
        for _ in range(walk.copies - 1):
            lap += _on_copies(run, walk.inputs, cleanup)
        lap_seconds = _samples(device, pack, lap, 2)[-1]
        laps = int(min(_MOST_REPEATS / walk.copies, sampling.sample_seconds / lap_seconds)) or 1
        warm_ups = min(8, int(sampling.warm_up_seconds / (lap_seconds * laps)))
        samples = _samples(device, pack, lap * laps, warm_ups + sampling.samples)[warm_ups:]
    if any(output.alias for output in plan.variant.outputs.values()):
        run.reset()
        device.run(pack, plan.launches, run.memories)
    return statistics.median(samples) / (laps * walk.copies)


def _on_copies(
    run: GuardedRun, inputs: Sequence[str], cleanup: contextlib.ExitStack
) -> list[Dispatch]:
    """One round of the plan, on new copies of these inputs."""
    device, memories = run.device, dict(run.memories)
    for name in inputs:
        memories[name] = device.allocate(run.memories[name].size)
        cleanup.callback(device.free, memories[name])
        device.copy(run.memories[name], memories[name])
    return in_turn(run.plan.launches, {n: memories[run.plan.storage_of(n)] for n in memories})


def _samples(device: Device, pack: Pack, dispatches: Sequence[Dispatch], count: int) -> list[float]:
    """The seconds of each of `count` runs of these dispatches."""
    samples = []
    with contextlib.closing(device.record(pack, [dispatches], timed=True)) as recording:
        for _ in range(count):
            recording.submit()
            samples.append(max(recording.times()[0], 1e-9))
    return samples


def teraflops(flops: float | None, seconds: float) -> float | None:
    """A rate in TFLOP/s to four digits, where the operations are counted."""
    return None if flops is None else float(f"{flops / seconds / 1e12:.4g}")


def measure_baseline(device: Device, sampling: Sampling) -> DeviceBaseline:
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
    return DeviceBaseline(max(rates), empty)
