"""A Vulkan device as it is opened: which one it is, what it offers, and its limits."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import vulkan as vk

from shadergen.languages import Language
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.runtime.device import DeviceError, choose
from shadergen.runtime.vulkan_features import Offer, version_of
from shadergen.runtime.vulkan_instance import Instance

_KINDS = {
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: "discrete",
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: "integrated",
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: "cpu",
}
OUT_OF_MEMORY = (vk.VkErrorOutOfDeviceMemory, vk.VkErrorOutOfHostMemory, vk.VkErrorTooManyObjects)


@contextlib.contextmanager
def translated(instance: Instance | None = None) -> Iterator[None]:
    """Raise a failed call, or what the instance's validation layer reports, as `DeviceError`."""
    try:
        yield
    except (vk.VkError, vk.VkException) as error:
        if instance:
            instance.check()
        what = "out of device memory" if isinstance(error, OUT_OF_MEMORY) else "Vulkan failed"
        raise DeviceError(f"{what}: {type(error).__name__}") from None
    if instance:
        instance.check()


def require_success(result: int) -> None:
    """Raise as the package does, for a function that was called in `vk.lib` for speed."""
    if result:
        raise vk.exception_codes[result]


class Context:
    """A logical device with one compute queue. It lasts until `cleanup` closes."""

    def __init__(self, cleanup: contextlib.ExitStack, wanted: str | None, validate: bool) -> None:
        self.cleanup = cleanup
        self.instance = Instance(cleanup, validate)
        described = [
            (each, vk.vkGetPhysicalDeviceProperties(each))
            for each in self.instance.physical_devices
        ]
        described = [pair for pair in described if version_of(pair[1]) >= (1, 1)]
        found = [(each.deviceName, _KINDS.get(each.deviceType, "")) for _, each in described]
        self.physical, self._properties = described[choose(found, wanted, "Vulkan 1.1")]
        self.name: str = self._properties.deviceName
        self.is_cpu = _KINDS.get(self._properties.deviceType) == "cpu"
        self.limits = self._properties.limits
        self.offer = Offer(self.instance, self.physical, version_of(self._properties))
        self.subgroup_size: int = self.offer.subgroups.subgroupSize

        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.physical)
        computes = (i for i, f in enumerate(families) if f.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        self.family = next(computes)
        self.timestamp_mask: int = (1 << families[self.family].timestampValidBits) - 1
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(
            pNext=self.offer.chain.head,
            pQueueCreateInfos=[queue],
            ppEnabledExtensionNames=self.offer.extensions,
        )
        self.device = vk.vkCreateDevice(self.physical, info, None)
        cleanup.callback(vk.vkDestroyDevice, self.device, None)

    def driver(self) -> str:
        """The driver's name and version, which Vulkan gives from 1.2 on."""
        if version_of(self._properties) < (1, 2):
            return ""
        driver = self.offer.properties("Driver")
        name = b" ".join(map(vk.ffi.string, (driver.driverName, driver.driverInfo)))
        return name.decode(errors="replace").strip()

    def target(self) -> Target:
        limits = self.limits
        return Target(
            Language.SPIRV,
            frozenset(self.offer.features | ({"timestamps"} if self.timestamp_mask else set())),
            Limits(
                # Most workgroups lie along X alone, where a device may allow less than in all.
                min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]),
                limits.maxComputeSharedMemorySize,
                limits.maxPerStageDescriptorStorageBuffers,
                limits.maxPushConstantsSize,
            ),
            limits.maxStorageBufferRange,
            min(limits.maxComputeWorkGroupCount),
        )
