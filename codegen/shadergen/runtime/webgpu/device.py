"""A pack's WGSL, through wgpu."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from shadergen.features import FEATURES, subgroup_size_feature
from shadergen.languages import Dialect, Language
from shadergen.makers import maker_of
from shadergen.pack.manifest import Limits, Pass
from shadergen.pack.plan import Target
from shadergen.pack.reader import ShaderSource
from shadergen.runtime.shared.device import (
    TRANSFER_BYTES,
    Bytes,
    Device,
    Dispatch,
    Memory,
    Recording,
    check_workgroup_size,
    choose,
    out_of_memory,
    require_timestamps,
)
from shadergen.runtime.webgpu import native
from shadergen.runtime.webgpu.recording import (
    WebGPUPipeline,
    WebGPURecording,
    slots_of,
    wgpu_errors,
)

_TIMESTAMPS = "timestamp-query"
_KINDS = {"DiscreteGPU": "discrete", "IntegratedGPU": "integrated", "CPU": "cpu"}
_ANY_USE = "STORAGE|INDIRECT|COPY_SRC|COPY_DST"


@functools.cache
def _adapters() -> list[Any]:
    native.parse_types_quickly()
    # Left to itself, wgpu also offers each device through OpenGL. It refuses once the caller's
    # own code has started it.
    with contextlib.suppress(RuntimeError):
        set_instance_extras(backends=["Vulkan" if sys.platform == "linux" else "Primary"])
    return list(wgpu.gpu.enumerate_adapters_sync())


def _features(adapter: Any) -> set[str]:
    """What an adapter offers, by the names in the manifest."""
    found = {name for name, row in FEATURES.items() if row.wgpu in adapter.features or row.in_naga}
    # WebGPU cannot ask for a subgroup size, so a kernel can count only on a device's one size.
    least, most = native.subgroup_sizes(adapter)
    if 0 < least == most:
        found.add(subgroup_size_feature(least))
    return found | ({"timestamps"} if _TIMESTAMPS in adapter.features else set())


class WebGPUDevice(Device):
    """The `webgpu` back end's device."""

    def __init__(self, wanted: str | None) -> None:
        found = [(a.info["device"], _KINDS.get(a.info["adapter_type"], "")) for a in _adapters()]
        adapter = _adapters()[choose(found, wanted, "WebGPU")]
        features = {_TIMESTAMPS, *(row.wgpu for row in FEATURES.values())} & adapter.features
        self._device = adapter.request_device_sync(required_features=sorted(features))
        self._pipelines: dict[str, WebGPUPipeline] = {}
        self._staged = 0
        self._readable: Any = None
        limits = self._limits = self._device.limits
        self._workgroup_size = [limits[f"max-compute-workgroup-size-{side}"] for side in "xyz"]
        self.is_cpu = adapter.info["adapter_type"] == "CPU"
        self.is_discrete = adapter.info["adapter_type"] == "DiscreteGPU"
        self.name = adapter.info["device"]
        self.driver = f"{adapter.info['description']}, wgpu {wgpu.__version__}"
        self.alignment = limits["min-storage-buffer-offset-alignment"]
        self.target = Target(
            Language.WGSL,
            frozenset(_features(adapter)),
            Limits(
                # Most workgroups lie along X alone, where a device may allow less than in all.
                min(limits["max-compute-invocations-per-workgroup"], self._workgroup_size[0]),
                limits["max-compute-workgroup-storage-size"],
                limits["max-storage-buffers-per-shader-stage"],
                0,
            ),
            min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"]),
            limits["max-compute-workgroups-per-dimension"],
            Dialect.NAGA,
            self.name,
            maker_of(int(adapter.info["vendor_id"]), self.name),
        )

    def allocate(self, size: int, *, zeroed: bool = False) -> Memory:
        """WebGPU zeroes every buffer."""
        if size > (largest := self._limits["max-buffer-size"]):
            raise out_of_memory(size, f"the device's largest buffer is {largest:,} bytes")
        with contextlib.suppress(wgpu.GPUError):
            return Memory(self._device.create_buffer(size=size, usage=_ANY_USE), size)
        # What was freed while work was queued becomes free only at a wait.
        self.wait()
        try:
            return Memory(self._device.create_buffer(size=size, usage=_ANY_USE), size)
        except wgpu.GPUError as error:
            cause = str(error.message).strip().splitlines()[-1].strip()
            raise out_of_memory(size, f"wgpu says: {cause}") from None

    def free(self, memory: Memory) -> None:
        # wgpu refuses the next submission if a write to a destroyed buffer still waits for it.
        self._flush()
        memory.handle.destroy()

    @wgpu_errors()
    def write(self, memory: Memory, data: Bytes, offset: int = 0) -> None:
        for start in range(0, len(data), TRANSFER_BYTES):
            part = data[start : start + TRANSFER_BYTES]
            # wgpu keeps its own copy of each write until that has been submitted and has ended.
            if self._staged + len(part) > TRANSFER_BYTES:
                self.wait()
            self._device.queue.write_buffer(memory.handle, offset + start, part)
            self._staged += len(part)

    @wgpu_errors()
    def read(self, memory: Memory, offset: int = 0, size: int | None = None) -> Bytes:
        data = np.empty(memory.size - offset if size is None else size, np.uint8)
        for start in range(0, len(data), TRANSFER_BYTES):
            part = data[start : start + TRANSFER_BYTES]
            # Making a buffer that the host can read costs more than a small model's whole run.
            if self._readable is None or self._readable.size < len(part):
                size = 1 << (len(part) - 1).bit_length()
                self._readable = self._device.create_buffer(size=size, usage="COPY_DST|MAP_READ")
            encoder = self._device.create_command_encoder()
            encoder.copy_buffer_to_buffer(
                memory.handle, offset + start, self._readable, 0, len(part)
            )
            self._device.queue.submit([encoder.finish()])
            native.copy_out(self._device, self._readable, part)
            self._staged = 0
        return data

    @wgpu_errors()
    def copy(self, source: Memory, target: Memory) -> None:
        encoder = self._device.create_command_encoder()
        encoder.copy_buffer_to_buffer(source.handle, 0, target.handle, 0, source.size)
        self._device.queue.submit([encoder.finish()])

    @wgpu_errors()
    def record(
        self, pack: ShaderSource, sections: Sequence[Sequence[Dispatch]], *, timed: bool = False
    ) -> Recording:
        if timed:
            require_timestamps(self)
        pipeline_of = functools.partial(self._pipeline, pack)
        return WebGPURecording(self._device, pipeline_of, sections, timed)

    @wgpu_errors()
    def wait(self) -> None:
        self._flush()
        self._device.queue.on_submitted_work_done_sync()
        self._staged = 0

    def close(self) -> None:
        self._pipelines.clear()
        self._readable = None
        self._device.destroy()

    def _flush(self) -> None:
        if self._staged:
            self._device.queue.submit([])

    def _pipeline(self, pack: ShaderSource, step: Pass) -> WebGPUPipeline:
        file = step.files.get(Language.WGSL, Dialect.NAGA)
        assert file is not None
        key = repr((file.sha256, slots_of(step), step.overrides, step.zero_workgroup_memory))
        if key not in self._pipelines:
            check_workgroup_size(step, self._workgroup_size)
            self._pipelines[key] = WebGPUPipeline(self._device, step, pack.read(file).decode())
        return self._pipelines[key]
