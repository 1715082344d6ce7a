"""A Vulkan instance, its physical devices, and Khronos's validation layer."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from typing import Any

import vulkan as vk

from shadergen.runtime.shared.device import DeviceError
from shadergen.toolchain.pins import DRIVER

# The newest version of Vulkan that the runtime uses.
NEWEST = (1, 4)

_LAYER = "VK_LAYER_KHRONOS_validation"
_LAYER_LIBRARIES = {
    "linux": "lib/libVkLayer_khronos_validation.so",
    "darwin": "lib/libVkLayer_khronos_validation.dylib",
    "win32": "bin/VkLayer_khronos_validation.dll",
}
_LAYER_SETTINGS = {
    "validate_sync": True,
    # Without this, the layer does not count what a shader reads and writes.
    "syncval_shader_accesses_heuristic": True,
    # Either of these would hide an error from the second variant that has it.
    "enable_message_limit": False,
    "check_shaders_caching": False,
}
_TOO_OLD = (
    "Vulkan's loader or validation layer is older than VK_EXT_layer_settings; "
    "`shadergen toolchain install` gets new ones"
)
_PORTABILITY = "VK_KHR_portability_enumeration"
_MOST_MESSAGES = 4


class Instance:
    """An instance, which lasts until `cleanup` closes. `unvalidated` is as for a `Device`."""

    def __init__(self, cleanup: contextlib.ExitStack, validate: bool) -> None:
        self._errors: list[str] = []
        self.unvalidated = _load_layer() if validate else None
        self.physical_devices: list[Any] = []
        with contextlib.suppress(vk.VkErrorIncompatibleDriver, vk.VkErrorInitializationFailed):
            try:
                self.handle = _create(validate and not self.unvalidated)
            except vk.VkErrorExtensionNotPresent:
                # A loader refuses an extension that is newer than itself, and gives no way to ask.
                self.unvalidated = _TOO_OLD
                self.handle = _create(validated=False)
            cleanup.callback(vk.vkDestroyInstance, self.handle, None)
            if validate and not self.unvalidated:
                self._listen(cleanup)
            self.physical_devices = list(vk.vkEnumeratePhysicalDevices(self.handle))

    def function(self, name: str) -> Any:
        """A function of an extension, as C declares it."""
        return vk.ffi.cast(f"PFN_{name}", vk.lib.vkGetInstanceProcAddr(self.handle, name.encode()))

    def check(self) -> None:
        """Raise the errors that the layer has reported since the last check."""
        if self._errors:
            errors = list(dict.fromkeys(self._errors))[:_MOST_MESSAGES]
            self._errors.clear()
            first, *rest = filter(None, "\n".join(errors).splitlines())
            raise DeviceError(f"Vulkan's validation layer reports {first}", notes=rest)

    def _listen(self, cleanup: contextlib.ExitStack) -> None:
        def collect(_severity: int, _kind: int, report: Any, _user: Any) -> bool:
            parts = [each for each in (report.pMessageIdName, report.pMessage) if each]
            self._errors.append(b": ".join(map(vk.ffi.string, parts)).decode(errors="replace"))
            return False

        info = vk.VkDebugUtilsMessengerCreateInfoEXT(
            messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        )
        # The package's own way to give a callback keeps only one for the whole process.
        self._callback = vk.ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", collect)
        info.pfnUserCallback = self._callback
        create = vk.vkGetInstanceProcAddr(self.handle, "vkCreateDebugUtilsMessengerEXT")
        destroy = vk.vkGetInstanceProcAddr(self.handle, "vkDestroyDebugUtilsMessengerEXT")
        cleanup.callback(destroy, self.handle, create(self.handle, info, None), None)


def _load_layer() -> str | None:
    """Make the validation layer ready for the loader, or say why that cannot be done."""
    if _LAYER not in {each.layerName for each in vk.vkEnumerateInstanceLayerProperties()}:
        return "Khronos's validation layer is not installed; `shadergen toolchain install` gets it"
    # The layer's manifest gives only the library's bare name, which finds a copy that is loaded.
    library = DRIVER.prefix / _LAYER_LIBRARIES.get(sys.platform, "")
    try:
        if library.is_file():
            ctypes.CDLL(str(library))
    except OSError as error:
        advice = "; import shadergen.runtime before NumPy" if "libstdc++" in str(error) else ""
        return f"Khronos's validation layer does not load ({error}){advice}"
    return None


def _create(validated: bool) -> Any:
    offered = {each.extensionName for each in vk.vkEnumerateInstanceExtensionProperties(None)}
    # The loader hides a driver such as MoltenVK from a program that does not ask for it.
    portable = _PORTABILITY in offered
    extensions = [_PORTABILITY] * portable
    extensions += ["VK_EXT_debug_utils", "VK_EXT_layer_settings"] * validated
    # `VkLayerSettingsCreateInfoEXT` copies these, and does not keep alive what they point to.
    settings = [
        vk.VkLayerSettingEXT(
            _LAYER, name, vk.VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, vk.ffi.new("VkBool32*", value)
        )
        for name, value in _LAYER_SETTINGS.items()
    ]
    info = vk.VkInstanceCreateInfo(
        pNext=vk.VkLayerSettingsCreateInfoEXT(pSettings=settings) if validated else None,
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR * portable,
        pApplicationInfo=vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(*NEWEST, 0)),
        ppEnabledLayerNames=[_LAYER] * validated,
        ppEnabledExtensionNames=extensions,
    )
    return vk.vkCreateInstance(info, None)
