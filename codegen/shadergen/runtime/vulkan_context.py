"""A Vulkan instance and device: what they offer, their buffers, and submitting work."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import vulkan as vk

from shadergen.languages import Language
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.runtime.device import DeviceError, choose

_KINDS = {
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: "discrete",
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: "integrated",
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: "cpu",
}
_SUBGROUP_OPERATIONS = vk.VK_SUBGROUP_FEATURE_BASIC_BIT | vk.VK_SUBGROUP_FEATURE_ARITHMETIC_BIT
_VERSION_1_1, _VERSION_1_2 = (vk.VK_MAKE_VERSION(1, minor, 0) for minor in (1, 2))


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (vk.VkError, vk.VkException) as error:
        raise DeviceError(f"Vulkan failed: {type(error).__name__}") from None


@dataclass(frozen=True)
class Allocation:
    buffer: Any
    memory: Any
    mapped: Any


class Context:
    def __init__(self, wanted: str | None) -> None:
        with contextlib.ExitStack() as stack:
            self._open(stack, wanted)
            self.cleanup = stack.pop_all()

    def _open(self, stack: contextlib.ExitStack, wanted: str | None) -> None:
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        try:
            instance = vk.vkCreateInstance(
                vk.VkInstanceCreateInfo(pApplicationInfo=application), None
            )
            stack.callback(vk.vkDestroyInstance, instance, None)
            candidates = list(vk.vkEnumeratePhysicalDevices(instance))
        except (vk.VkErrorIncompatibleDriver, vk.VkErrorInitializationFailed):
            candidates = []
        described = [(each, vk.vkGetPhysicalDeviceProperties(each)) for each in candidates]
        described = [pair for pair in described if pair[1].apiVersion >= _VERSION_1_1]
        found = [(each.deviceName, _KINDS.get(each.deviceType, "")) for _, each in described]
        physical, properties = described[choose(found, wanted, "Vulkan 1.1")]
        self.name: str = properties.deviceName
        self.is_cpu = _KINDS.get(properties.deviceType) == "cpu"
        self.timestamp_period: float = properties.limits.timestampPeriod
        self._memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)

        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
        family = next(i for i, f in enumerate(families) if f.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        self.timestamp_mask = (1 << families[family].timestampValidBits) - 1
        modern = properties.apiVersion >= _VERSION_1_2
        chain, features = _features(physical, modern)
        self.driver, self.subgroup_size, subgroups = _traits(physical, modern)
        features |= {"subgroups": subgroups, "timestamps": self.timestamp_mask}
        limits = properties.limits
        self.target = Target(
            Language.SPIRV,
            frozenset(name for name, present in features.items() if present),
            Limits(
                limits.maxComputeWorkGroupInvocations,
                limits.maxComputeSharedMemorySize,
                limits.maxPerStageDescriptorStorageBuffers,
                limits.maxPushConstantsSize,
            ),
            limits.maxStorageBufferRange,
            min(limits.maxComputeWorkGroupCount),
        )

        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(pNext=chain[0], pQueueCreateInfos=[queue])
        self.device = vk.vkCreateDevice(physical, info, None)
        stack.callback(vk.vkDestroyDevice, self.device, None)
        self._queue = vk.vkGetDeviceQueue(self.device, family, 0)
        pool_info = vk.VkCommandPoolCreateInfo(queueFamilyIndex=family)
        self._pool = vk.vkCreateCommandPool(self.device, pool_info, None)
        stack.callback(vk.vkDestroyCommandPool, self.device, self._pool, None)
        request = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        self._commands = vk.vkAllocateCommandBuffers(self.device, request)[0]
        self._begin = vk.VkCommandBufferBeginInfo()
        self._submit = vk.VkSubmitInfo(pCommandBuffers=[self._commands])

    @contextlib.contextmanager
    def recording(self) -> Iterator[Any]:
        """A command buffer, which is submitted and waited for when the block ends."""
        vk.vkResetCommandPool(self.device, self._pool, 0)
        vk.vkBeginCommandBuffer(self._commands, self._begin)
        yield self._commands
        vk.vkEndCommandBuffer(self._commands)
        vk.vkQueueSubmit(self._queue, 1, self._submit, None)
        vk.vkQueueWaitIdle(self._queue)

    def allocate(self, size: int, usage: int, *, host: bool = False) -> Allocation:
        """A buffer in device-local memory or, with `host`, in memory that stays mapped."""
        buffer = vk.vkCreateBuffer(self.device, vk.VkBufferCreateInfo(size=size, usage=usage), None)
        needs = vk.vkGetBufferMemoryRequirements(self.device, buffer)
        visible = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        choices = [visible | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, visible]
        kind = next(
            index
            for flags in (choices if host else [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
            for index in range(self._memory.memoryTypeCount)
            if needs.memoryTypeBits >> index & 1
            and self._memory.memoryTypes[index].propertyFlags & flags == flags
        )
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
        try:
            memory = vk.vkAllocateMemory(self.device, info, None)
        except vk.VkError:
            vk.vkDestroyBuffer(self.device, buffer, None)
            raise
        vk.vkBindBufferMemory(self.device, buffer, memory, 0)
        mapped = vk.vkMapMemory(self.device, memory, 0, size, 0) if host else None
        return Allocation(buffer, memory, mapped)

    def free(self, allocation: Allocation) -> None:
        vk.vkDestroyBuffer(self.device, allocation.buffer, None)
        vk.vkFreeMemory(self.device, allocation.memory, None)


def _features(physical: Any, modern: bool) -> tuple[list[Any], dict[str, int]]:
    """The chain that turns on what the device has, and the same by the manifest's names."""
    layout = vk.VkPhysicalDeviceScalarBlockLayoutFeatures()
    storage8 = vk.VkPhysicalDevice8BitStorageFeatures(pNext=layout)
    narrow = vk.VkPhysicalDeviceShaderFloat16Int8Features(pNext=storage8)
    storage16 = vk.VkPhysicalDevice16BitStorageFeatures(pNext=narrow if modern else None)
    head = vk.VkPhysicalDeviceFeatures2(pNext=storage16)
    vk.vkGetPhysicalDeviceFeatures2(physical, head)
    core = head.features
    # Engines leave this off for its cost, so a kernel must be right, and be timed, without it.
    core.robustBufferAccess = False
    return [head, storage16, narrow, storage8, layout], {
        "f16": storage16.storageBuffer16BitAccess,
        "f16Arithmetic": narrow.shaderFloat16,
        "f64": core.shaderFloat64,
        "i64": core.shaderInt64,
        "i16": core.shaderInt16,
        "i8": narrow.shaderInt8,
        "i8Storage": storage8.storageBuffer8BitAccess,
    }


def _traits(physical: Any, modern: bool) -> tuple[str, int, bool]:
    """The driver's name, the subgroup size, and whether subgroup arithmetic is offered."""
    driver = vk.VkPhysicalDeviceDriverProperties()
    subgroups = vk.VkPhysicalDeviceSubgroupProperties(pNext=driver if modern else None)
    vk.vkGetPhysicalDeviceProperties2(physical, vk.VkPhysicalDeviceProperties2(pNext=subgroups))
    name = b" ".join(map(vk.ffi.string, (driver.driverName, driver.driverInfo)))
    usable = (
        subgroups.supportedStages & vk.VK_SHADER_STAGE_COMPUTE_BIT
        and subgroups.supportedOperations & _SUBGROUP_OPERATIONS == _SUBGROUP_OPERATIONS
    )
    return name.decode(errors="replace").strip(), subgroups.subgroupSize, bool(usable)
