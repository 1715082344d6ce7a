"""What a row of the table of features holds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class VulkanSupport:
    """How a Vulkan device offers a feature. The device must have all that is given.

    `members` are of the feature structure `VkPhysicalDevice{structure}`. That is part of Vulkan
    from the version `core`, and of `extension` before it. `subgroup_operations` are the ends of
    `VK_SUBGROUP_FEATURE_*_BIT` names. With `full_subgroups`, a pipeline that uses the feature
    must ask for full subgroups. Of `float_controls`, which are members of
    `VkPhysicalDeviceFloatControlsProperties`, one is enough.
    """

    structure: str | None = None
    members: tuple[str, ...] = ()
    core: tuple[int, int] | None = None
    extension: str | None = None
    subgroup_operations: tuple[str, ...] = ()
    full_subgroups: bool = False
    float_controls: tuple[str, ...] = ()


@dataclass(frozen=True)
class Feature:
    """A feature under its name in the manifest.

    `spirv` lists the capabilities and extensions that it allows. `glsl` lists the extensions, and
    `wgsl` is the directive, that a template gets when its kernel declares the feature. `webgpu` is
    its name among a GPUDevice's features, and `wgpu` among wgpu's. `in_naga` marks a WGSL language
    extension that naga always has.
    """

    name: str
    vulkan: VulkanSupport | None = None
    spirv: tuple[str, ...] = ()
    glsl: tuple[str, ...] = ()
    wgsl: tuple[str, str] | None = None
    webgpu: str | None = None
    wgpu: str | None = None
    in_naga: bool = False
