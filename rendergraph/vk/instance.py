"""The Vulkan instance, with the validation layer and what it reports."""

import os
from typing import Any

from rendergraph.core.errors import DeviceError
from rendergraph.vk.api import Raw, check, listed, struct, text, vk
from rendergraph.vk.loader import GET_LOADER
from rendergraph.vk.runtime_folder import runtime_folder

VULKAN_1_3 = 1 << 22 | 3 << 12
LAYER = "VK_LAYER_KHRONOS_validation"
NO_DRIVER = (
    "No Vulkan driver was found. Install your GPU's driver, or the software one: `apt install mesa-vulkan-drivers` "
    "on Debian and Ubuntu, `brew install molten-vk` on macOS."
)
NO_LAYER = (
    "Validation was asked for, but the Khronos validation layer cannot be loaded. Install it (`apt install "
    "vulkan-validationlayers`, conda-forge's vulkan-validation-layers, or the Vulkan SDK), and point VK_LAYER_PATH at "
    "its .json file if it is in an unusual place."
)
_PORTABILITY, _DEBUG, _SETTINGS = "VK_KHR_portability_enumeration", "VK_EXT_debug_utils", "VK_EXT_layer_settings"
_SURFACES = ["VK_KHR_surface", "VK_EXT_metal_surface"] + [
    f"VK_KHR_{system}_surface" for system in ("xlib", "xcb", "wayland", "win32")
]
_HARMLESS = (
    "Undefined-Value-ShaderOutputNotConsumed",  # a depth-only pass may reuse a colour shader
    "WARNING-vkGetDeviceProcAddr-device",  # an older loader's own call, about a function that it does not know
)


def _extensions(layer: Raw) -> set[str]:
    found = listed(vk.vkEnumerateInstanceExtensionProperties, "VkExtensionProperties", layer)
    return {text(each.extensionName) for each in found}


def layer_version() -> int | None:
    layers = listed(vk.vkEnumerateInstanceLayerProperties, "VkLayerProperties")
    return next((each.specVersion for each in layers if text(each.layerName) == LAYER), None)


def loader_version() -> int:
    """Raises if it is too old. An older loader lacks the functions of Vulkan 1.3, whatever the driver has."""
    version = vk.ffi.new("uint32_t*", 1 << 22)
    if vk.vkGetInstanceProcAddr(vk.NULL, b"vkEnumerateInstanceVersion"):  # which 1.0 lacks
        check(vk.vkEnumerateInstanceVersion(version), "give its version")
    if version[0] < VULKAN_1_3:
        found = f"{version[0] >> 22}.{version[0] >> 12 & 0x3FF}"
        raise DeviceError(f"The Vulkan loader has version {found}, and 1.3 is needed. Update it: {GET_LOADER}.")
    return int(version[0])


class Instance:
    @runtime_folder()
    def __init__(self, validation: bool) -> None:
        self.messages: list[str] = []
        self._messenger: Raw = None
        loader_version()
        if validation and layer_version() is None:
            raise DeviceError(NO_LAYER)
        offered = _extensions(vk.NULL) | (_extensions(LAYER.encode()) if validation else set())
        if not os.environ.keys() & {"XDG_RUNTIME_DIR", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"}:
            offered.discard("VK_KHR_wayland_surface")  # Mesa would look for a compositor, and print errors
        # The layer reads its settings without their extension, which older loaders (Debian 12's) refuse as unknown.
        self.extensions = [name for name in (_PORTABILITY, _DEBUG, *_SURFACES) if name in offered]
        info = struct(
            "InstanceCreateInfo",
            pNext=_synchronisation_checks(_SETTINGS in offered) if validation else vk.NULL,
            flags=_PORTABILITY in offered,
            pApplicationInfo=struct("ApplicationInfo", pEngineName="rendergraph", apiVersion=VULKAN_1_3),
            enabledLayerCount=validation,
            ppEnabledLayerNames=[LAYER],
            enabledExtensionCount=len(self.extensions),
            ppEnabledExtensionNames=self.extensions,
        )
        out = vk.ffi.new("VkInstance*")
        result = vk.vkCreateInstance(info, vk.NULL, out)
        if result in (vk.ERROR_INCOMPATIBLE_DRIVER, vk.ERROR_LAYER_NOT_PRESENT):
            raise DeviceError(NO_DRIVER if result == vk.ERROR_INCOMPATIBLE_DRIVER else NO_LAYER)
        check(result, "create an instance")
        self.raw = out[0]
        self.can_name = _DEBUG in offered
        try:
            if validation:
                self._listen()
        except BaseException:
            self.destroy()
            raise

    def function(self, name: str) -> Any:
        """A function of an extension, which the loader does not export."""
        return vk.ffi.cast(f"PFN_{name}", vk.vkGetInstanceProcAddr(self.raw, name.encode()))

    def _listen(self) -> None:
        messages = self.messages

        def report(severity: int, kind: int, data: Raw, user: Raw) -> int:
            name = text(data.pMessageIdName) if data.pMessageIdName else ""
            if not name.startswith(_HARMLESS):
                messages.append(f"{name}: {text(data.pMessage)}")
            return 0

        self._callback = vk.ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", report)
        info = struct(
            "DebugUtilsMessengerCreateInfoEXT",
            messageSeverity=vk.DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
            | vk.DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            messageType=vk.DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
            pfnUserCallback=self._callback,
        )
        out = vk.ffi.new("VkDebugUtilsMessengerEXT*")
        check(self.function("vkCreateDebugUtilsMessengerEXT")(self.raw, info, vk.NULL, out), "listen to validation")
        self._messenger = out[0]

    def raise_reports(self) -> None:
        if self.messages:
            reports = list(dict.fromkeys(self.messages))
            self.messages.clear()
            raise DeviceError("The validation layer reports:\n" + "\n".join(reports[:5]))

    def destroy(self) -> None:
        if self._messenger:
            self.function("vkDestroyDebugUtilsMessengerEXT")(self.raw, self._messenger, vk.NULL)
        vk.vkDestroyInstance(self.raw, vk.NULL)


def _synchronisation_checks(has_settings: bool) -> Raw:
    if not has_settings:
        wanted = [vk.VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT]
        return struct("ValidationFeaturesEXT", enabledValidationFeatureCount=1, pEnabledValidationFeatures=wanted)
    values = {"validate_sync": 1, "syncval_shader_accesses_heuristic": 1, "enable_message_limit": 0}
    settings = [
        struct(
            "LayerSettingEXT", pLayerName=LAYER, pSettingName=name, valueCount=1, pValues=vk.ffi.new("VkBool32*", on)
        )
        for name, on in values.items()
    ]
    return struct("LayerSettingsCreateInfoEXT", settingCount=len(settings), pSettings=settings)
