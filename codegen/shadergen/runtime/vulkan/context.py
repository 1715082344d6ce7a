"""A Vulkan device as it is opened: which one it is, what it offers, and its limits."""

from __future__ import annotations

import contextlib

import vulkan as vk

from shadergen.features import VulkanSupport
from shadergen.languages import Language
from shadergen.makers import maker_of
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.runtime.shared.device import DeviceError, OutOfMemoryError, choose
from shadergen.runtime.vulkan.features import Offer, version_of
from shadergen.runtime.vulkan.instance import Instance

_KINDS = {
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: "discrete",
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: "integrated",
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: "cpu",
}
_STATISTICS = VulkanSupport(
    "PipelineExecutablePropertiesFeaturesKHR",
    ("pipelineExecutableInfo",),
    extension="VK_KHR_pipeline_executable_properties",
)
OUT_OF_MEMORY = (vk.VkErrorOutOfDeviceMemory, vk.VkErrorOutOfHostMemory, vk.VkErrorTooManyObjects)


class Checked:
    """A guard around Vulkan calls.

    Raises a failed call, or what the instance's validation layer reports, as `DeviceError`.
    """

    def __init__(self, instance: Instance | None = None) -> None:
        self._instance = instance

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error and not isinstance(error, vk.VkError | vk.VkException):
            return
        if self._instance:
            self._instance.check()
        if error and isinstance(error, OUT_OF_MEMORY):
            raise OutOfMemoryError(f"out of device memory: {type(error).__name__}") from None
        if error:
            raise DeviceError(f"Vulkan failed: {type(error).__name__}") from None


def require_success(result: int) -> None:
    """Raise as the package does, for a function that was called in `vk.lib` for speed."""
    if result:
        raise vk.exception_codes[result]


class Context:
    """A logical device with one compute queue. It lasts until `cleanup` closes.

    With `statistics`, the driver keeps its figures for each pipeline.
    """

    def __init__(
        self,
        cleanup: contextlib.ExitStack,
        wanted: str | None,
        validate: bool,
        statistics: bool = False,
    ) -> None:
        self.cleanup, self.statistics = cleanup, statistics
        self.instance = Instance(cleanup, validate)
        self.checked = Checked(self.instance)
        described = [
            (each, vk.vkGetPhysicalDeviceProperties(each))
            for each in self.instance.physical_devices
        ]
        described = [pair for pair in described if version_of(pair[1]) >= (1, 1)]
        found = [(each.deviceName, _KINDS.get(each.deviceType, "")) for _, each in described]
        self.physical, self._properties = described[choose(found, wanted, "Vulkan 1.1")]
        self.name: str = self._properties.deviceName
        self.is_cpu = _KINDS.get(self._properties.deviceType) == "cpu"
        self.is_discrete = _KINDS.get(self._properties.deviceType) == "discrete"
        self.limits = self._properties.limits
        also = [_STATISTICS] if statistics else []
        self.offer = Offer(self.instance, self.physical, version_of(self._properties), also)
        if statistics and _STATISTICS.extension not in self.offer.extensions:
            raise DeviceError(f"{self.name} has no {_STATISTICS.extension}")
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
            name=self.name,
            maker=maker_of(self._properties.vendorID, self.name),
        )
