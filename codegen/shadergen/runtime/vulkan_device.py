"""A pack's SPIR-V, on Vulkan itself."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import vulkan as vk

from shadergen.pack.manifest import Pass
from shadergen.pack.plan import Launch
from shadergen.pack.reader import Pack
from shadergen.runtime.device import Bytes, Memory
from shadergen.runtime.vulkan_context import Context, translated
from shadergen.runtime.vulkan_pipeline import Pipeline, slots_of

_STAGING_BYTES = 32 << 20
_TRANSFER = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_SHADER = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
_DEVICE = _SHADER | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_ALL_WRITES = vk.VkMemoryBarrier(
    srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
    dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
)
# Between passes, only this: the wider barrier costs microseconds on a GPU.
_SHADER_WRITES = vk.VkMemoryBarrier(
    srcAccessMask=vk.VK_ACCESS_SHADER_WRITE_BIT,
    dstAccessMask=vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_SHADER_WRITE_BIT,
)


def _barrier(commands: Any, before: int, after: int) -> None:
    writes = _SHADER_WRITES if after == _SHADER else _ALL_WRITES
    vk.vkCmdPipelineBarrier(commands, before, after, 0, 1, writes, 0, None, 0, None)


class VulkanDevice:
    @translated()
    def __init__(self, wanted: str | None) -> None:
        context = self.context = Context(wanted)
        self.name, self.driver, self.target = context.name, context.driver, context.target
        self.is_cpu = context.is_cpu
        self._pipelines: dict[str, Pipeline] = {}
        self._staging = context.allocate(_STAGING_BYTES, _TRANSFER, host=True)
        context.cleanup.callback(context.free, self._staging)
        info = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)
        self._queries = vk.vkCreateQueryPool(context.device, info, None)
        context.cleanup.callback(vk.vkDestroyQueryPool, context.device, self._queries, None)

    @translated()
    def allocate(self, size: int) -> Memory:
        usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | _TRANSFER
        return Memory(self.context.allocate(size, usage), size)

    def free(self, memory: Memory) -> None:
        self.context.free(memory.handle)

    @translated()
    def write(self, memory: Memory, data: Bytes) -> None:
        window = np.frombuffer(self._staging.mapped, np.uint8)
        for start in range(0, memory.size, _STAGING_BYTES):
            part = data[start : start + _STAGING_BYTES]
            window[: len(part)] = part
            self._copy(self._staging.buffer, 0, memory.handle.buffer, start, len(part))

    @translated()
    def read(self, memory: Memory) -> Bytes:
        window = np.frombuffer(self._staging.mapped, np.uint8)
        data = np.empty(memory.size, np.uint8)
        for start in range(0, memory.size, _STAGING_BYTES):
            part = data[start : start + _STAGING_BYTES]
            self._copy(memory.handle.buffer, start, self._staging.buffer, 0, len(part))
            part[:] = window[: len(part)]
        return data

    def _copy(self, source: Any, start: int, target: Any, offset: int, size: int) -> None:
        with self.context.recording() as commands:
            vk.vkCmdCopyBuffer(commands, source, target, 1, vk.VkBufferCopy(start, offset, size))
            _barrier(commands, _DEVICE, _DEVICE | vk.VK_PIPELINE_STAGE_HOST_BIT)

    @translated()
    def run(
        self,
        pack: Pack,
        launches: Sequence[Launch],
        memories: Mapping[str, Memory],
        repeats: int | None = None,
    ) -> float:
        pipelines = [self._pipeline(pack, launch.step) for launch in launches]
        with contextlib.ExitStack() as cleanup:
            prepared = [
                (pipeline, launch, pipeline.describe(launch, memories, cleanup))
                for pipeline, launch in zip(pipelines, launches, strict=True)
            ]
            with self.context.recording() as commands:
                if repeats:
                    vk.vkCmdResetQueryPool(commands, self._queries, 0, 2)
                    vk.vkCmdWriteTimestamp(commands, _SHADER, self._queries, 0)
                for pipeline, launch, sets in prepared * (repeats or 1):
                    pipeline.record(commands, launch, sets)
                    _barrier(commands, _SHADER, _SHADER)
                if repeats:
                    vk.vkCmdWriteTimestamp(commands, _SHADER, self._queries, 1)
                _barrier(commands, _SHADER, _DEVICE)
        return self._elapsed() / repeats if repeats else 0.0

    def _elapsed(self) -> float:
        context, ticks = self.context, vk.ffi.new("uint64_t[2]")
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(context.device, self._queries, 0, 2, 16, ticks, 8, flags)
        return float(
            (ticks[1] - ticks[0] & context.timestamp_mask) * context.timestamp_period * 1e-9
        )

    def _pipeline(self, pack: Pack, step: Pass) -> Pipeline:
        file = step.files.spirv
        assert file is not None
        key = repr((file.sha256, slots_of(step), step.params and step.params.size, step.constants))
        if key not in self._pipelines:
            self._pipelines[key] = Pipeline(self.context, step, pack.read(file))
        return self._pipelines[key]

    def close(self) -> None:
        self.context.cleanup.close()
