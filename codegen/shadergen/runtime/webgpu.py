"""A pack's WGSL, through wgpu."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native import lib
from wgpu.backends.wgpu_native.extras import set_instance_extras

from shadergen.features import FEATURES
from shadergen.languages import Dialect, Language
from shadergen.pack.manifest import Limits, Pass
from shadergen.pack.plan import Launch, Target
from shadergen.pack.reader import Pack
from shadergen.runtime.device import Bytes, DeviceError, Memory, choose

_FEATURES = {row.wgpu: name for name, row in FEATURES.items() if row.wgpu}
_FEATURES["timestamp-query"] = "timestamps"
_KINDS = {"DiscreteGPU": "discrete", "IntegratedGPU": "integrated", "CPU": "cpu"}
_USAGE = wgpu.BufferUsage


@functools.cache
def _adapters() -> list[Any]:
    # Left to itself, wgpu also offers each device through OpenGL. It refuses once the caller's
    # own code has started it.
    with contextlib.suppress(RuntimeError):
        set_instance_extras(backends=["Vulkan" if sys.platform == "linux" else "Primary"])
    return list(wgpu.gpu.enumerate_adapters_sync())


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except wgpu.GPUError as error:
        raise DeviceError("wgpu failed", notes=str(error.message).strip().splitlines()) from None


class WebGPUDevice:
    def __init__(self, wanted: str | None) -> None:
        found = [(a.info["device"], _KINDS.get(a.info["adapter_type"], "")) for a in _adapters()]
        adapter = _adapters()[choose(found, wanted, "WebGPU")]
        features = [feature for feature in _FEATURES if feature in adapter.features]
        self._device = adapter.request_device_sync(required_features=features)
        self._pipelines: dict[str, tuple[Any, list[Any]]] = {}
        limits = self._device.limits
        self.is_cpu: bool = adapter.info["adapter_type"] == "CPU"
        self.name: str = adapter.info["device"]
        self.driver = f"{adapter.info['description']}, wgpu {wgpu.__version__}"
        self.target = Target(
            Language.WGSL,
            frozenset(_FEATURES[feature] for feature in features),
            Limits(
                limits["max-compute-invocations-per-workgroup"],
                limits["max-compute-workgroup-storage-size"],
                limits["max-storage-buffers-per-shader-stage"],
                0,
            ),
            min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"]),
            limits["max-compute-workgroups-per-dimension"],
            Dialect.NAGA,
        )

    @_translated()
    def allocate(self, size: int) -> Memory:
        usage = _USAGE.STORAGE | _USAGE.COPY_SRC | _USAGE.COPY_DST
        return Memory(self._device.create_buffer(size=size, usage=usage), size)

    def free(self, memory: Memory) -> None:
        memory.handle.destroy()

    @_translated()
    def write(self, memory: Memory, data: Bytes) -> None:
        self._device.queue.write_buffer(memory.handle, 0, data)

    @_translated()
    def read(self, memory: Memory) -> Bytes:
        return np.frombuffer(self._device.queue.read_buffer(memory.handle), np.uint8)

    @_translated()
    def run(
        self,
        pack: Pack,
        launches: Sequence[Launch],
        memories: Mapping[str, Memory],
        repeats: int | None = None,
    ) -> float:
        device = self._device
        prepared = [(self._bind(pack, launch, memories), launch.grid) for launch in launches]
        encoder = device.create_command_encoder()
        stamps = None
        if repeats:
            queries = device.create_query_set(type="timestamp", count=2)
            stamps = {
                "query_set": queries,
                "beginning_of_pass_write_index": 0,
                "end_of_pass_write_index": 1,
            }
        compute = encoder.begin_compute_pass(timestamp_writes=stamps)
        for (pipeline, groups), grid in prepared * (repeats or 1):
            compute.set_pipeline(pipeline)
            for index, group in enumerate(groups):
                compute.set_bind_group(index, group)
            compute.dispatch_workgroups(*grid)
        compute.end()
        if not repeats:
            device.queue.submit([encoder.finish()])
            return 0.0
        ticks = device.create_buffer(size=16, usage=_USAGE.QUERY_RESOLVE | _USAGE.COPY_SRC)
        encoder.resolve_query_set(queries, 0, 2, ticks, 0)
        device.queue.submit([encoder.finish()])
        start, end = device.queue.read_buffer(ticks).cast("Q")
        period = lib.wgpuQueueGetTimestampPeriod(device.queue._internal)
        return float((end - start) * period * 1e-9 / repeats)

    def close(self) -> None:
        self._pipelines.clear()
        self._device.destroy()

    def _bind(
        self, pack: Pack, launch: Launch, memories: Mapping[str, Memory]
    ) -> tuple[Any, list[Any]]:
        step = launch.step
        pipeline, layouts = self._pipeline(pack, step)
        buffers = [(b.set, b.binding, memories[b.name].handle) for b in step.bindings]
        if step.params:
            uniform = self._device.create_buffer(
                size=-(-step.params.size // 16) * 16, usage=_USAGE.UNIFORM | _USAGE.COPY_DST
            )
            self._device.queue.write_buffer(uniform, 0, launch.params)
            buffers.append((step.params.set, step.params.binding, uniform))
        groups = [
            self._device.create_bind_group(
                layout=layout,
                entries=[
                    {"binding": number, "resource": {"buffer": buffer}}
                    for group, number, buffer in buffers
                    if group == index
                ],
            )
            for index, layout in enumerate(layouts)
        ]
        return pipeline, groups

    def _pipeline(self, pack: Pack, step: Pass) -> tuple[Any, list[Any]]:
        file = step.files.get(Language.WGSL, Dialect.NAGA)
        assert file is not None
        slots = [
            (b.set, b.binding, "read-only-storage" if b.access == "read" else "storage")
            for b in step.bindings
        ]
        slots += [(step.params.set, step.params.binding, "uniform")] if step.params else []
        key = repr((file.sha256, slots, step.overrides))
        if key not in self._pipelines:
            device = self._device
            # An automatic layout would drop the bindings that the shader does not use.
            layouts = [
                device.create_bind_group_layout(
                    entries=[
                        {"binding": number, "visibility": "COMPUTE", "buffer": {"type": kind}}
                        for group, number, kind in slots
                        if group == index
                    ]
                )
                for index in range(max((group for group, _, _ in slots), default=-1) + 1)
            ]
            module = device.create_shader_module(code=pack.read(file).decode())
            pipeline = device.create_compute_pipeline(
                layout=device.create_pipeline_layout(bind_group_layouts=layouts),
                compute={"module": module, "constants": step.overrides},
            )
            self._pipelines[key] = pipeline, layouts
        return self._pipelines[key]
