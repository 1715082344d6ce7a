"""What a driver says of the code that it compiled for a pipeline."""

from __future__ import annotations

import vulkan as vk

from shadergen.runtime.vulkan.context import Context, require_success
from shadergen.runtime.vulkan.pipeline import Pipeline

# The members of VkPipelineExecutableStatisticValueKHR, in the order of its formats.
_VALUES = ("b32", "i64", "u64", "f64")


def statistics(context: Context, pipeline: Pipeline) -> dict[str, int | float]:
    """The figures under the driver's own names. The context must have asked for `statistics`."""
    query = context.instance.function("vkGetPipelineExecutableStatisticsKHR")
    # A compute pipeline has one executable.
    executable = vk.VkPipelineExecutableInfoKHR(pipeline=pipeline.handle, executableIndex=0)
    count = vk.ffi.new("uint32_t*")
    arguments = context.device, vk.ffi.addressof(executable), count
    require_success(query(*arguments, vk.ffi.NULL))
    found = vk.ffi.new("VkPipelineExecutableStatisticKHR[]", count[0])
    for each in found:
        each.sType = vk.VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR
    require_success(query(*arguments, found))
    return {
        vk.ffi.string(each.name).decode(): getattr(each.value, _VALUES[each.format])
        for each in found
    }
