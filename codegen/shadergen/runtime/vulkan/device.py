"""A pack's SPIR-V, on Vulkan itself."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence

from shadergen.pack.manifest import Pass
from shadergen.pack.reader import ShaderSource
from shadergen.runtime.shared.device import (
    TRANSFER_BYTES,
    Bytes,
    Device,
    Dispatch,
    Memory,
    Recording,
    require_timestamps,
)
from shadergen.runtime.vulkan.context import Checked, Context
from shadergen.runtime.vulkan.memory import Allocator
from shadergen.runtime.vulkan.pipeline import Pipeline, slots_of
from shadergen.runtime.vulkan.queue import Queue
from shadergen.runtime.vulkan.recording import VulkanRecording


class VulkanDevice(Device):
    """The `vulkan` back end's device."""

    def __init__(self, wanted: str | None, validate: bool = False) -> None:
        with contextlib.ExitStack() as undo, Checked():
            context = self.context = Context(
                undo.enter_context(contextlib.ExitStack()), wanted, validate
            )
            self.allocator = Allocator(context)
            self._queue = Queue(context, self.allocator)
            context.instance.check()
            undo.pop_all()
        self.name, self.driver, self.target = context.name, context.driver(), context.target()
        self.is_cpu, self.is_discrete = context.is_cpu, context.is_discrete
        self.unvalidated = context.instance.unvalidated
        # Vector and cooperative-matrix loads want 16 bytes, even where the device allows less.
        self.alignment = max(16, context.limits.minStorageBufferOffsetAlignment)
        self._checked = context.checked
        self._pipelines: dict[str, Pipeline] = {}
        self._closed = False

    def allocate(self, size: int, *, zeroed: bool = False) -> Memory:
        with self._checked:
            # What was freed while work was queued becomes free only at a wait.
            if self._queue.retired:
                self._queue.wait()
            allocation = self.allocator.allocate(size)
            if zeroed:
                self._queue.clear(allocation.buffer, size)
        return Memory(allocation, size)

    def free(self, memory: Memory) -> None:
        self._queue.retire(functools.partial(self.allocator.free, memory.handle))

    def write(self, memory: Memory, data: Bytes, offset: int = 0) -> None:
        with self._checked:
            self._queue.write(memory.handle.buffer, offset, data)

    def read(self, memory: Memory, offset: int = 0, size: int | None = None) -> Bytes:
        with self._checked:
            size = memory.size - offset if size is None else size
            return self._queue.read(memory.handle.buffer, offset, size)

    def start_read(self, memory: Memory, offset: int, size: int) -> Callable[[], Bytes]:
        if not 0 < size <= TRANSFER_BYTES:
            return super().start_read(memory, offset, size)
        with self._checked:
            result = self._queue.start_read(memory.handle.buffer, offset, size)

        def checked_result() -> Bytes:
            with self._checked:
                return result()

        return checked_result

    def copy(self, source: Memory, target: Memory) -> None:
        with self._checked:
            self._queue.copy(source.handle.buffer, target.handle.buffer, source.size)

    def record(
        self, pack: ShaderSource, sections: Sequence[Sequence[Dispatch]], *, timed: bool = False
    ) -> Recording:
        if timed:
            require_timestamps(self)
        pipeline_of = functools.partial(self._pipeline, pack)
        with self._checked:
            return VulkanRecording(
                self.context, self.allocator, self._queue, pipeline_of, sections, timed
            )

    def wait(self) -> None:
        with self._checked:
            self._queue.wait()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            # The layer reports here whatever was never freed.
            with self._checked, self.context.cleanup:
                self._queue.close()

    def _pipeline(self, pack: ShaderSource, step: Pass) -> Pipeline:
        file = step.files.spirv
        assert file is not None
        layout = slots_of(step), step.params and step.params.size
        key = repr((file.sha256, layout, step.constants, step.subgroup_size))
        if key not in self._pipelines:
            self._pipelines[key] = Pipeline(self.context, step, pack.read(file))
        return self._pipelines[key]
