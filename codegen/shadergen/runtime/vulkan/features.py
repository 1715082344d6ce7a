"""What a Vulkan device offers, by the names in the table of features, and how to turn it on."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator
from typing import Any

import vulkan as vk

from shadergen.features import (
    FEATURES,
    SUBGROUP_SIZE_CONTROL,
    VulkanSupport,
    matrix_feature,
    subgroup_size_feature,
)
from shadergen.runtime.vulkan.instance import NEWEST, Instance

# The values of VkComponentTypeKHR and VkScopeKHR, under the names that features give them.
_COMPONENT_TYPES = dict(
    enumerate(("f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"))
) | {1000141000: "bf16"}
_SCOPES = {1: "Device", 2: "Workgroup", 3: "Subgroup", 5: "QueueFamily"}
# The feature structures that are newer than the `vulkan` package: each one's sType and members.
_NEWER_STRUCTURES = {
    "ShaderSubgroupRotateFeatures": (1000416000, "SubgroupRotate SubgroupRotateClustered"),
    "ShaderMaximalReconvergenceFeaturesKHR": (1000434000, "MaximalReconvergence"),
    "ShaderFloatControls2Features": (1000528000, "FloatControls2"),
    "ShaderExpectAssumeFeatures": (1000544000, "ExpectAssume"),
    "ShaderBfloat16FeaturesKHR": (
        1000141000,
        "BFloat16Type BFloat16DotProduct BFloat16CooperativeMatrix",
    ),
}
_PORTABILITY_SUBSET = "VK_KHR_portability_subset"
_MATRICES = "VK_KHR_cooperative_matrix"


def version_of(properties: Any) -> tuple[int, int]:
    """The version of Vulkan at which the runtime uses a device."""
    packed = properties.apiVersion
    return min((packed >> 22 & 0x7F, packed >> 12 & 0x3FF), NEWEST)


def _new_structure(name: str) -> tuple[Any, Any]:
    """A feature structure with every member off, and its address."""
    if name not in _NEWER_STRUCTURES:
        known = getattr(vk, f"VkPhysicalDevice{name}")()
        return known, vk.ffi.addressof(known)
    number, members = _NEWER_STRUCTURES[name]
    fields: list[tuple[str, Any]] = [("sType", ctypes.c_int32), ("pNext", ctypes.c_void_p)]
    fields += [(f"shader{member}", ctypes.c_uint32) for member in members.split()]
    declared = type(name, (ctypes.Structure,), {"_fields_": fields})(number)
    return declared, ctypes.addressof(declared)


class FeatureChain:
    """Feature structures that are linked for a query, or for the creation of a device."""

    def __init__(self, supports: Iterable[VulkanSupport]) -> None:
        self.head = vk.VkPhysicalDeviceFeatures2()
        self._structures = {"Features": self.head.features}
        for name in (support.structure for support in supports):
            if name and name not in self._structures:
                self._structures[name], pointer = _new_structure(name)
                link = vk.ffi.cast("VkBaseOutStructure*", pointer)
                link.pNext, self.head.pNext = self.head.pNext, link

    def has(self, support: VulkanSupport) -> bool:
        structure = self._structures.get(support.structure or "")
        return all(getattr(structure, member) for member in support.members)

    def turn_on(self, support: VulkanSupport) -> None:
        for member in support.members:
            setattr(self._structures[support.structure or ""], member, True)


class Offer:
    """What a device has of the table, and of `also`. `chain` and `extensions` turn on just that.

    So robust buffer access stays off. Engines leave it off for its cost, and a kernel must be
    right, and be timed, without it.
    """

    def __init__(
        self,
        instance: Instance,
        physical: Any,
        version: tuple[int, int],
        also: Iterable[VulkanSupport] = (),
    ) -> None:
        self._physical, self._version = physical, version
        listed = vk.vkEnumerateDeviceExtensionProperties(physical, None)
        self._extensions = {each.extensionName for each in listed}
        self.subgroups = self.properties("Subgroup")
        supports = self._supported(also)
        self.chain = FeatureChain(supports)
        for support in supports:
            self.chain.turn_on(support)
        wanted = {each.extension for each in supports if not self._is_core(each)}
        self.extensions = sorted(self._extensions & {*wanted, _PORTABILITY_SUBSET})
        self.size_control = None
        if SUBGROUP_SIZE_CONTROL in supports:
            self.size_control = self.properties("SubgroupSizeControl")
        self.features = {name for name, row in FEATURES.items() if row.vulkan in supports}
        self.features.update(map(subgroup_size_feature, self._subgroup_sizes()))
        if _MATRICES in self.extensions:
            self.features.update(_matrix_features(instance, physical))

    @property
    def takes_subgroup_size(self) -> bool:
        """Whether a compute pipeline can require the size of its subgroups."""
        stages = self.size_control.requiredSubgroupSizeStages if self.size_control else 0
        return bool(stages & vk.VK_SHADER_STAGE_COMPUTE_BIT)

    def properties(self, name: str) -> Any:
        """The device's `VkPhysicalDevice{name}Properties`."""
        found = getattr(vk, f"VkPhysicalDevice{name}Properties")()
        head = vk.VkPhysicalDeviceProperties2(pNext=found)
        vk.vkGetPhysicalDeviceProperties2(self._physical, head)
        return found

    def _is_core(self, support: VulkanSupport) -> bool:
        return support.core is not None and support.core <= self._version

    def _supported(self, also: Iterable[VulkanSupport]) -> list[VulkanSupport]:
        rows = [SUBGROUP_SIZE_CONTROL, *(row.vulkan for row in FEATURES.values() if row.vulkan)]
        # A device may be asked only for the structures of its version and its extensions.
        known = [
            each
            for each in (*rows, *also)
            if self._is_core(each)
            or each.extension in self._extensions
            or not (each.core or each.extension)
        ]
        answer = FeatureChain(known)
        vk.vkGetPhysicalDeviceFeatures2(self._physical, answer.head)
        checks = answer.has, self._has_operations, self._has_float_controls
        return [each for each in known if all(check(each) for check in checks)]

    def _has_float_controls(self, support: VulkanSupport) -> bool:
        widths = support.float_controls
        return not widths or any(getattr(self.properties("FloatControls"), w) for w in widths)

    def _has_operations(self, support: VulkanSupport) -> bool:
        in_compute = self.subgroups.supportedStages & vk.VK_SHADER_STAGE_COMPUTE_BIT
        offered = self.subgroups.supportedOperations if in_compute else 0
        bits = (getattr(vk, f"VK_SUBGROUP_FEATURE_{n}_BIT") for n in support.subgroup_operations)
        return all(offered & bit for bit in bits)

    def _subgroup_sizes(self) -> list[int]:
        """The sizes that a pipeline can count on: those that it can require, or the only one."""
        if self.size_control is None:
            return [self.subgroups.subgroupSize]
        least, most = self.size_control.minSubgroupSize, self.size_control.maxSubgroupSize
        sizes = [1 << power for power in range(8) if least <= 1 << power <= most]
        return sizes if self.takes_subgroup_size or least == most else []


def _matrix_features(instance: Instance, physical: Any) -> Iterator[str]:
    # The package's wrapper of this function leaves `sType` out, which drivers may refuse.
    query = instance.function("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR")
    count = vk.ffi.new("uint32_t*")
    query(physical, count, vk.ffi.NULL)
    empty = [vk.VkCooperativeMatrixPropertiesKHR()] * count[0]
    shapes = vk.ffi.new("VkCooperativeMatrixPropertiesKHR[]", empty)
    query(physical, count, shapes)
    for each in shapes:
        types = (each.AType, each.BType, each.CType, each.ResultType)
        if all(number in _COMPONENT_TYPES for number in types) and each.scope in _SCOPES:
            a, b, c, result = (_COMPONENT_TYPES[number] for number in types)
            kind = bool(each.saturatingAccumulation), _SCOPES[each.scope]
            yield matrix_feature(each.MSize, each.NSize, each.KSize, a, b, c, result, *kind)
