"""Dispatches in Vulkan command buffers of their own, with their descriptor sets and params."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import vulkan as vk
from vulkan import ffi, lib

from shadergen.pack.manifest import Pass
from shadergen.runtime.shared.device import Dispatch, pack_params
from shadergen.runtime.vulkan.context import Context
from shadergen.runtime.vulkan.memory import Allocator
from shadergen.runtime.vulkan.pipeline import COMPUTE, STORAGE, UNIFORM, Pipeline
from shadergen.runtime.vulkan.queue import Queue, barrier, full_barrier

_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_SHADER, _GRID = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT
_WRITE = vk.VK_ACCESS_SHADER_WRITE_BIT
_USE = vk.VK_ACCESS_SHADER_READ_BIT | _WRITE
_FOR_SHADERS = vk.VkMemoryBarrier(srcAccessMask=_WRITE, dstAccessMask=_USE)
_FOR_GRIDS = vk.VkMemoryBarrier(
    srcAccessMask=_WRITE, dstAccessMask=_USE | vk.VK_ACCESS_INDIRECT_COMMAND_READ_BIT
)


def dispatch_barrier(commands: Any, indirect: bool) -> None:
    """The narrowest barrier between dispatches. A full one costs microseconds on a GPU."""
    stages = _SHADER | _GRID if indirect else _SHADER
    barrier(commands, stages, stages, _FOR_GRIDS if indirect else _FOR_SHADERS)


class VulkanRecording:
    """Dispatches in command buffers, one for each submission, which can be submitted many times."""

    def __init__(
        self,
        context: Context,
        allocator: Allocator,
        queue: Queue,
        pipeline_of: Callable[[Pass], Pipeline],
        sections: Sequence[Sequence[Dispatch]],
        timed: bool,
    ) -> None:
        self._context, self._queue, self._device = context, queue, context.device
        self._stamps = len(sections) + 1 if timed else 0
        distinct = dict.fromkeys(itertools.chain.from_iterable(sections))
        pipelines = {each: pipeline_of(each.launch.step) for each in distinct}
        self._cleanup = contextlib.ExitStack()
        try:
            sets = self._describe(pipelines, self._upload_params(pipelines, allocator))
            info = vk.VkCommandPoolCreateInfo(queueFamilyIndex=context.family)
            self._pool = vk.vkCreateCommandPool(self._device, info, None)
            self._cleanup.callback(vk.vkDestroyCommandPool, self._device, self._pool, None)
            self.submissions: list[Any] = []
            self._record(sections, pipelines, sets)
            context.instance.check()
        except BaseException:
            self.close()
            raise

    def submit(self) -> None:
        with self._context.checked:
            for commands in self.submissions:
                self._queue.submit(commands)

    def times(self) -> list[float]:
        context, count = self._context, self._stamps
        ticks = ffi.new("uint64_t[]", count)
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        with context.checked:
            self._queue.wait()
            vk.vkGetQueryPoolResults(
                self._device, self._queries, 0, count, 8 * count, ticks, 8, flags
            )
        period = context.limits.timestampPeriod * 1e-9
        return [(b - a & context.timestamp_mask) * period for a, b in itertools.pairwise(ticks)]

    def close(self) -> None:
        self._queue.retire(self._cleanup.close)

    def _upload_params(
        self, pipelines: Mapping[Dispatch, Pipeline], allocator: Allocator
    ) -> dict[bytes, tuple[Any, int, int]]:
        """The buffer, offset and size of the params that are not push constants."""
        bound = [each for each, pipeline in pipelines.items() if not pipeline.pushed]
        data, places = pack_params(bound, self._context.limits.minUniformBufferOffsetAlignment)
        if not places:
            return {}
        uniform = allocator.allocate(len(data))
        self._cleanup.callback(allocator.free, uniform)
        self._queue.write(uniform.buffer, 0, data)
        return {params: (uniform.buffer, *place) for params, place in places.items()}

    def _describe(
        self, pipelines: Mapping[Dispatch, Pipeline], params: Mapping[bytes, tuple[Any, int, int]]
    ) -> dict[Dispatch, list[Any]]:
        """Each dispatch's descriptor sets."""
        unused = iter(self._allocate_sets(list(pipelines.values())))
        sets = {each: [next(unused) for _ in own.set_layouts] for each, own in pipelines.items()}
        slots, ranges = [], []
        for dispatch, pipeline in pipelines.items():
            slots += [(sets[dispatch][group], *slot) for group, *slot in pipeline.slots]
            regions = [dispatch.regions[each.name] for each in dispatch.launch.step.bindings]
            ranges += [(each.memory.handle.buffer, each.offset, each.size) for each in regions]
            if len(regions) < len(pipeline.slots):
                ranges.append(params[dispatch.launch.params])
        buffers = ffi.new("VkDescriptorBufferInfo[]", ranges)
        writes = ffi.new("VkWriteDescriptorSet[]", len(slots))
        for index, (write, slot) in enumerate(zip(writes, slots, strict=True)):
            write.sType = vk.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET
            write.dstSet, write.dstBinding, write.descriptorType = slot
            write.descriptorCount, write.pBufferInfo = 1, buffers + index
        lib.vkUpdateDescriptorSets(self._device, len(slots), writes, 0, ffi.NULL)
        return sets

    def _allocate_sets(self, pipelines: Sequence[Pipeline]) -> list[Any]:
        layouts = [layout for pipeline in pipelines for layout in pipeline.set_layouts]
        if not layouts:
            return []
        count = sum(len(pipeline.slots) for pipeline in pipelines)
        sizes = [vk.VkDescriptorPoolSize(kind, count) for kind in (STORAGE, UNIFORM)]
        info = vk.VkDescriptorPoolCreateInfo(maxSets=len(layouts), pPoolSizes=sizes)
        pool = vk.vkCreateDescriptorPool(self._device, info, None)
        self._cleanup.callback(vk.vkDestroyDescriptorPool, self._device, pool, None)
        request = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        return list(vk.vkAllocateDescriptorSets(self._device, request))

    def _begin(self) -> Any:
        device = self._device
        request = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(device, request)[0]
        # A program may be submitted again while it still runs. A timed recording never is.
        flags = 0 if self._stamps else vk.VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo(flags=flags))
        self.submissions.append(commands)
        if self._stamps and len(self.submissions) == 1:
            info = vk.VkQueryPoolCreateInfo(
                queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=self._stamps
            )
            self._queries = vk.vkCreateQueryPool(device, info, None)
            self._cleanup.callback(vk.vkDestroyQueryPool, device, self._queries, None)
            lib.vkCmdResetQueryPool(commands, self._queries, 0, self._stamps)
            lib.vkCmdWriteTimestamp(commands, _SHADER, self._queries, 0)
        return commands

    def _record(
        self,
        sections: Sequence[Sequence[Dispatch]],
        pipelines: Mapping[Dispatch, Pipeline],
        sets: Mapping[Dispatch, list[Any]],
    ) -> None:
        commands, bound, running = self._begin(), None, False
        indirect = any(each.launch.step.indirect for each in pipelines)
        for number, section in enumerate(sections, 1):
            for dispatch in section:
                if dispatch.cut:
                    vk.vkEndCommandBuffer(commands)
                    commands, bound = self._begin(), None
                if dispatch.barrier and running:
                    dispatch_barrier(commands, indirect)
                if pipelines[dispatch] is not bound:
                    bound = pipelines[dispatch]
                    lib.vkCmdBindPipeline(commands, _POINT, bound.handle)
                _dispatch(commands, dispatch, pipelines[dispatch], sets[dispatch])
                running = True
            if self._stamps:
                dispatch_barrier(commands, indirect)
                lib.vkCmdWriteTimestamp(commands, _SHADER, self._queries, number)
                running = False
        full_barrier(commands)
        vk.vkEndCommandBuffer(commands)


def _dispatch(commands: Any, dispatch: Dispatch, pipeline: Pipeline, sets: list[Any]) -> None:
    launch, layout = dispatch.launch, pipeline.layout
    if sets:
        lib.vkCmdBindDescriptorSets(commands, _POINT, layout, 0, len(sets), sets, 0, ffi.NULL)
    if pipeline.pushed:
        data = ffi.from_buffer(launch.params)
        lib.vkCmdPushConstants(commands, layout, COMPUTE, 0, pipeline.pushed, data)
    if launch.step.indirect:
        grid = dispatch.regions[launch.step.indirect]
        lib.vkCmdDispatchIndirect(commands, grid.memory.handle.buffer, grid.offset)
    else:
        lib.vkCmdDispatch(commands, *launch.grid)
