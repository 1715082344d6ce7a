"""A pass as a Vulkan compute pipeline."""

from __future__ import annotations

import math
from typing import Any

import vulkan as vk

from shadergen.dtypes import pack_scalar
from shadergen.features import FEATURES
from shadergen.pack.manifest import Pass
from shadergen.runtime.shared.device import DeviceError, check_workgroup_size
from shadergen.runtime.vulkan.context import Context
from shadergen.spirv.enums import Capability
from shadergen.spirv.module import Module

COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
STORAGE, UNIFORM = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER

_NEED_FULL_SUBGROUPS = {
    Capability[name]
    for row in FEATURES.values()
    if row.vulkan and row.vulkan.full_subgroups
    for name in row.spirv
    if name in Capability.__members__
}


def slots_of(step: Pass) -> list[tuple[int, int, int]]:
    """The set, binding and descriptor type of each buffer, then of the params if they take one."""
    slots = [(b.set, b.binding, UNIFORM if b.kind == "uniform" else STORAGE) for b in step.bindings]
    if step.params and not step.params.push_constants:
        slots.append((step.params.set, step.params.binding, UNIFORM))
    return slots


class Pipeline:
    """A pipeline with its layouts, which lives as long as its context."""

    def __init__(
        self, context: Context, step: Pass, code: bytes, entry_point: str = "main"
    ) -> None:
        check_workgroup_size(step, context.limits.maxComputeWorkGroupSize)
        self._context = context
        self.slots = slots_of(step)
        self.pushed = step.params.size if step.params and step.params.push_constants else 0
        count = max((group for group, _, _ in self.slots), default=-1) + 1
        self.set_layouts = [self._set_layout(group) for group in range(count)]
        ranges = [vk.VkPushConstantRange(COMPUTE, 0, self.pushed)] if self.pushed else None
        info = vk.VkPipelineLayoutCreateInfo(
            pSetLayouts=self.set_layouts or None, pPushConstantRanges=ranges
        )
        self.layout = vk.vkCreatePipelineLayout(context.device, info, None)
        context.cleanup.callback(vk.vkDestroyPipelineLayout, context.device, self.layout, None)
        self.handle = self._compile(step, code, entry_point)
        context.cleanup.callback(vk.vkDestroyPipeline, context.device, self.handle, None)
        context.instance.check()

    def _set_layout(self, group: int) -> Any:
        device = self._context.device
        bindings = [
            vk.VkDescriptorSetLayoutBinding(number, kind, 1, COMPUTE)
            for own, number, kind in self.slots
            if own == group
        ]
        info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=bindings or None)
        layout = vk.vkCreateDescriptorSetLayout(device, info, None)
        self._context.cleanup.callback(vk.vkDestroyDescriptorSetLayout, device, layout, None)
        return layout

    def _compile(self, step: Pass, code: bytes, entry_point: str) -> Any:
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
            # A driver may crash on a shader that the layer has objected to.
            self._context.instance.check()
            stage = vk.VkPipelineShaderStageCreateInfo(
                pNext=self._required_size(step),
                flags=self._subgroup_flags(step, code),
                stage=COMPUTE,
                module=module,
                pName=entry_point,
                pSpecializationInfo=constants,
            )
            flags = vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR * self._context.statistics
            wanted = vk.VkComputePipelineCreateInfo(flags=flags, stage=stage, layout=self.layout)
            return vk.vkCreateComputePipelines(device, None, 1, wanted, None)[0]
        finally:
            vk.vkDestroyShaderModule(device, module, None)

    def _required_size(self, step: Pass) -> Any:
        """The request for the pass's subgroup size. A device with only that size needs none."""
        offer, size = self._context.offer, step.subgroup_size
        if not (size and offer.size_control and offer.takes_subgroup_size):
            return None
        needed = math.ceil(math.prod(step.workgroup_size or ()) / size)
        if needed > (allowed := offer.size_control.maxComputeWorkgroupSubgroups):
            raise DeviceError(
                f"the pass `{step.name}` has {needed} subgroups a workgroup, of {allowed} allowed"
            )
        return vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=size)

    def _subgroup_flags(self, step: Pass, code: bytes) -> int:
        """Ask for full subgroups where the pass counts on them, and its width allows it."""
        size = step.subgroup_size or self._context.subgroup_size
        if not (self._context.offer.size_control and step.workgroup_size):
            return 0
        wanted = step.subgroup_size or _NEED_FULL_SUBGROUPS & Module(code).capabilities
        full: int = vk.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT
        return full if wanted and step.workgroup_size[0] % size == 0 else 0
