"""A pass as a Vulkan compute pipeline, and the descriptor sets of one launch."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

import vulkan as vk

from shadergen.dtypes import pack_scalar
from shadergen.pack.manifest import Pass
from shadergen.pack.plan import Launch
from shadergen.runtime.device import Memory
from shadergen.runtime.vulkan_context import Context

_COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_STORAGE, _UNIFORM = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER


def slots_of(step: Pass) -> list[tuple[int, int, int]]:
    """The set, binding and descriptor type of each buffer, then of the params if they take one."""
    slots = [(binding.set, binding.binding, _STORAGE) for binding in step.bindings]
    if step.params and not step.params.push_constants:
        slots.append((step.params.set, step.params.binding, _UNIFORM))
    return slots


class Pipeline:
    """Lives as long as its context."""

    def __init__(self, context: Context, step: Pass, code: bytes) -> None:
        self._context = context
        self._slots = slots_of(step)
        self._pushed = step.params.size if step.params and step.params.push_constants else 0
        count = max((group for group, _, _ in self._slots), default=-1) + 1
        self._sets = [self._set_layout(group) for group in range(count)]
        ranges = [vk.VkPushConstantRange(_COMPUTE, 0, self._pushed)] if self._pushed else None
        info = vk.VkPipelineLayoutCreateInfo(
            pSetLayouts=self._sets or None, pPushConstantRanges=ranges
        )
        self._layout = vk.vkCreatePipelineLayout(context.device, info, None)
        context.cleanup.callback(vk.vkDestroyPipelineLayout, context.device, self._layout, None)
        self._pipeline = self._compile(step, code)
        context.cleanup.callback(vk.vkDestroyPipeline, context.device, self._pipeline, None)

    def _set_layout(self, group: int) -> Any:
        device = self._context.device
        bindings = [
            vk.VkDescriptorSetLayoutBinding(number, kind, 1, _COMPUTE)
            for own, number, kind in self._slots
            if own == group
        ]
        info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=bindings or None)
        layout = vk.vkCreateDescriptorSetLayout(device, info, None)
        self._context.cleanup.callback(vk.vkDestroyDescriptorSetLayout, device, layout, None)
        return layout

    def _compile(self, step: Pass, code: bytes) -> Any:
        device = self._context.device
        values = b"".join(pack_scalar(each.value, each.type) for each in step.constants)
        data = vk.ffi.from_buffer(values)
        entries = [
            vk.VkSpecializationMapEntry(each.id, 4 * index, 4)
            for index, each in enumerate(step.constants)
        ]
        constants = None
        if entries:
            constants = vk.VkSpecializationInfo(
                pMapEntries=entries, dataSize=len(values), pData=data
            )
        info = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
        module = vk.vkCreateShaderModule(device, info, None)
        try:
            stage = vk.VkPipelineShaderStageCreateInfo(
                stage=_COMPUTE, module=module, pName="main", pSpecializationInfo=constants
            )
            wanted = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
            return vk.vkCreateComputePipelines(device, None, 1, wanted, None)[0]
        finally:
            vk.vkDestroyShaderModule(device, module, None)

    def describe(
        self, launch: Launch, memories: Mapping[str, Memory], cleanup: contextlib.ExitStack
    ) -> Any:
        """A launch's descriptor sets, which last until `cleanup` closes."""
        if not self._sets:
            return None
        context = self._context
        buffers = [memories[binding.name].handle.buffer for binding in launch.step.bindings]
        if len(buffers) < len(self._slots):
            usage = vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
            uniform = context.allocate(-(-len(launch.params) // 16) * 16, usage, host=True)
            cleanup.callback(context.free, uniform)
            uniform.mapped[: len(launch.params)] = launch.params
            buffers.append(uniform.buffer)
        sizes = [vk.VkDescriptorPoolSize(kind, len(buffers)) for kind in (_STORAGE, _UNIFORM)]
        info = vk.VkDescriptorPoolCreateInfo(maxSets=len(self._sets), pPoolSizes=sizes)
        pool = vk.vkCreateDescriptorPool(context.device, info, None)
        cleanup.callback(vk.vkDestroyDescriptorPool, context.device, pool, None)
        request = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=self._sets)
        sets = vk.vkAllocateDescriptorSets(context.device, request)
        writes = [
            vk.VkWriteDescriptorSet(
                dstSet=sets[group],
                dstBinding=number,
                descriptorCount=1,
                descriptorType=kind,
                pBufferInfo=[vk.VkDescriptorBufferInfo(buffer, 0, vk.VK_WHOLE_SIZE % 2**64)],
            )
            for (group, number, kind), buffer in zip(self._slots, buffers, strict=True)
        ]
        vk.vkUpdateDescriptorSets(context.device, len(writes), writes, 0, None)
        return sets

    def record(self, commands: Any, launch: Launch, sets: Any) -> None:
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        vk.vkCmdBindPipeline(commands, point, self._pipeline)
        if self._sets:
            vk.vkCmdBindDescriptorSets(
                commands, point, self._layout, 0, len(self._sets), sets, 0, None
            )
        if self._pushed:
            data = vk.ffi.from_buffer(launch.params)
            vk.vkCmdPushConstants(commands, self._layout, _COMPUTE, 0, self._pushed, data)
        vk.vkCmdDispatch(commands, *launch.grid)
