"""How the optional C header finds each of a folder's features on a Vulkan device."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from shadergen.export.device_features import matrix_of, subgroup_size_of
from shadergen.features import FEATURES, SUBGROUP_SIZE_CONTROL, VulkanSupport

# A feature that must be enabled with another, where the device has it. Once the memory model is
# on, every shader with an ordinary atomic on a buffer needs its device scope.
_COMPANIONS = {
    "vulkanMemoryModel": "vulkanMemoryModelDeviceScope",
    "vulkanMemoryModelDeviceScope": "vulkanMemoryModel",
    "cooperativeMatrix": "vulkanMemoryModel",
}
_PREREQUISITES = {"VK_EXT_shader_atomic_float2": "VK_EXT_shader_atomic_float"}
_COMPONENTS = {
    **{f"f{bits}": f"FLOAT{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"SINT{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"UINT{bits}" for bits in (8, 16, 32, 64)},
    "bf16": "BFLOAT16",
}
_STRUCTURE_WORD = re.compile(
    r"\d+Bit|(?:Int|Float|Bfloat)(?:8|16|32|64)|[A-Z][a-z]+|[A-Z]+(?![a-z])|\d+"
)


@dataclass(frozen=True)
class Structure:
    """A feature structure of Vulkan, which the header keeps under the name `member`.

    `switches` are those of its own members that may be enabled.
    """

    type: str
    tag: str
    member: str
    core: tuple[int, int] | None
    extensions: list[str]
    switches: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Probe:
    """The test for one feature. `members` and `companions` are paths in the header's structures.

    The device must have `support`. Its `companions` are enabled with it, where the device has them.
    """

    feature: str
    support: VulkanSupport
    members: list[str]
    companions: list[str]


class Probes:
    """The tests for all of a folder's features.

    `unknown` lists the features that have none, and `size_control` those whose pipelines ask for a
    subgroup size or for full subgroups.
    """

    def __init__(self, features: list[str]) -> None:
        self.structures: dict[str, Structure] = {}
        self.plain: list[Probe] = []
        self.subgroup_sizes: dict[str, int] = {}
        self.matrices: dict[str, tuple[list[int], list[str], bool]] = {}
        self.unknown: list[str] = []
        for name in features:
            support, matrix = _support(name), matrix_of(name)
            if support:
                self.plain.append(self._probe(name, support))
            elif size := subgroup_size_of(name):
                self.subgroup_sizes[name] = size
            elif matrix and _COMPONENTS.keys() >= {*matrix[1]}:
                shape, types, saturating = matrix
                self.matrices[name] = shape, [_COMPONENTS[each] for each in types], saturating
            else:
                self.unknown.append(name)
        self.size_control = [*self.subgroup_sizes, *filter(needs_full_subgroups, features)]
        if self.size_control:
            self._members(SUBGROUP_SIZE_CONTROL)

    @property
    def most_extensions(self) -> int:
        """How many extensions a device may need, the portability subset included."""
        listed = [name for each in self.structures.values() for name in each.extensions]
        return 1 + len({*listed, *(probe.support.extension for probe in self.plain)} - {None})

    def _probe(self, name: str, support: VulkanSupport) -> Probe:
        chain = [name]
        while (following := _COMPANIONS.get(chain[-1])) and following not in chain:
            chain.append(following)
        members = self._members(support)
        companions = filter(None, map(_support, chain[1:]))
        return Probe(
            name, support, members, [m for each in companions for m in self._members(each)]
        )

    def _members(self, support: VulkanSupport) -> list[str]:
        """The paths of a feature's members. Their structure becomes one of the header's."""
        if support.structure in (None, "Features"):
            return [f"core.features.{member}" for member in support.members]
        assert support.structure is not None
        structure = self.structures.setdefault(
            support.structure, _structure(support.structure, support)
        )
        structure.switches.extend(m for m in support.members if m not in structure.switches)
        return [f"{structure.member}.{member}" for member in support.members]


def needs_full_subgroups(feature: str) -> bool:
    support = _support(feature)
    return bool(support and support.full_subgroups)


def _support(feature: str) -> VulkanSupport | None:
    return FEATURES[feature].vulkan if feature in FEATURES else None


def _structure(name: str, support: VulkanSupport) -> Structure:
    words = _STRUCTURE_WORD.findall(name)
    extensions = [_PREREQUISITES.get(support.extension or ""), support.extension]
    return Structure(
        f"VkPhysicalDevice{name}",
        f"VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_{'_'.join(words).upper()}",
        f"features_{'_'.join(words[: words.index('Features')]).lower()}",
        support.core,
        [each for each in extensions if each],
    )
