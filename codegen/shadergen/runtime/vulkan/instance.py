"""The Vulkan instance, its validation layer, and the choice among its devices."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

from shadergen.diagnostics import DeviceError, NoVulkan
from shadergen.registry.device import VENDORS, api_version, spell_version
from shadergen.runtime.vulkan import api
from shadergen.runtime.vulkan.api import NULL, Handle, ffi, vk
from shadergen.runtime.vulkan.printing import LAYER, LAYER_HINT, Printer

_PORTABILITY = "VK_KHR_portability_enumeration"  # without it the loader hides MoltenVK
_INFO = vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT
# Warnings that the layer has changed its own settings, or enabled a feature for its own use.
_ABOUT_THE_LAYER = ("VALIDATION-SETTINGS", "WARNING-Setting-Limit-Adjusted")
_OLDEST = api_version(1, 1)
_TYPES = ("other", "integrated", "discrete", "virtual", "cpu")
_PREFERENCE = ("discrete", "integrated", "virtual", "other", "cpu")


@cache
def _newest() -> int:
    """The version to ask for. The layers that come with an older loader object to 1.4."""
    has_versions = hasattr(vk, "vkEnumerateInstanceVersion")  # a loader of Vulkan 1.0 has not
    loader = api.fetch("uint32_t", vk.vkEnumerateInstanceVersion) if has_versions else 0
    return api_version(1, 4 if loader >= api_version(1, 4) else 3)


class PhysicalDevice(NamedTuple):
    handle: Handle
    properties: Any
    name: str
    vendor: str
    type: str

    @property
    def version(self) -> int:
        """The version whose functions the runtime may call."""
        return min(int(self.properties.apiVersion), _newest())

    def describe(self) -> dict[str, Any]:
        version = self.properties.apiVersion
        spelled = f"{spell_version(version)}.{version & 4095}"
        return {"name": self.name, "vendor": self.vendor, "type": self.type, "api_version": spelled}


def open_devices(
    cleanup: ExitStack, messages: list[str] | None = None, printer: Printer | None = None
) -> list[PhysicalDevice]:
    """The devices of a new instance.

    Given `messages`, it validates and reports into that list. Given `printer`, shaders can print.
    """
    offered = api.extension_names(vk.vkEnumerateInstanceExtensionProperties, NULL)
    extensions = [_PORTABILITY] if _PORTABILITY in offered else []
    flags = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if _PORTABILITY in offered else 0
    layers = []
    if messages is not None or printer:
        found = api.fetch_all("VkLayerProperties", vk.vkEnumerateInstanceLayerProperties)
        if LAYER in [api.text(layer.layerName) for layer in found]:
            layers.append(LAYER)
            extensions += ["VK_EXT_debug_utils", "VK_EXT_validation_features"]
        elif messages is not None:
            raise DeviceError(f"validation needs the layer {LAYER}: {LAYER_HINT}")
    if printer:
        printer.lacks_layer = not layers
    # With no listener from its very start, a layer writes to stdout.
    listener = _listener(messages, printer, cleanup) if layers else NULL
    try:
        instance = api.create(
            "Instance",
            None,
            pNext=_printing(messages is not None, listener) if printer and layers else listener,
            flags=flags,
            pApplicationInfo=[{"pEngineName": "shadergen", "apiVersion": _newest()}],
            enabledLayerCount=len(layers),
            ppEnabledLayerNames=layers,
            enabledExtensionCount=len(extensions),
            ppEnabledExtensionNames=extensions,
        )
        cleanup.callback(vk.vkDestroyInstance, instance, NULL)
        if layers:
            _listen(instance, listener, cleanup)
        handles = api.fetch_all("VkPhysicalDevice", vk.vkEnumeratePhysicalDevices, instance)
    except DeviceError as error:
        raise NoVulkan(f"found no Vulkan device ({error}): {api.INSTALL_HINT}") from None
    if not len(handles):
        raise NoVulkan(f"found no Vulkan device: {api.INSTALL_HINT}")
    return [_physical(handle) for handle in handles]


def _printing(validate: bool, rest_of_chain: Any) -> Any:
    """The layer's settings that turn on debugPrintfEXT."""
    checks = ("SHADERS", "THREAD_SAFETY", "API_PARAMETERS", "OBJECT_LIFETIMES", "CORE_CHECKS")
    off = (
        [] if validate else [getattr(vk, f"VK_VALIDATION_FEATURE_DISABLE_{c}_EXT") for c in checks]
    )
    return api.new(
        "ValidationFeaturesEXT",
        pNext=rest_of_chain,
        enabledValidationFeatureCount=1,
        pEnabledValidationFeatures=[vk.VK_VALIDATION_FEATURE_ENABLE_DEBUG_PRINTF_EXT],
        disabledValidationFeatureCount=len(off),
        pDisabledValidationFeatures=off,
    )


def _physical(handle: Handle) -> PhysicalDevice:
    properties = api.fetch("VkPhysicalDeviceProperties", vk.vkGetPhysicalDeviceProperties, handle)
    kind = _TYPES[properties.deviceType]
    vendor = "cpu" if kind == "cpu" else VENDORS.get(properties.vendorID, "")
    return PhysicalDevice(handle, properties, api.text(properties.deviceName), vendor, kind)


def _listener(messages: list[str] | None, printer: Printer | None, cleanup: ExitStack) -> Any:
    """The VkDebugUtilsMessengerCreateInfoEXT that takes all that the layer says."""

    def receive(severity: int, kind: int, data: Any, user: Any) -> int:
        text = api.text(data.pMessage)
        kind_name = api.text(data.pMessageIdName) if data.pMessageIdName else ""
        if printer and "DEBUG-PRINTF" in kind_name:
            printer.show(text)
        elif messages is not None and severity != _INFO and kind_name not in _ABOUT_THE_LAYER:
            messages.append(text)
            print(f"shadergen: {text}", file=sys.stderr)
        return 0

    callback = ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", receive)
    cleanup.callback(lambda kept_alive: None, callback)  # until the instance is destroyed
    return api.new(
        "DebugUtilsMessengerCreateInfoEXT",
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
        | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT
        | (_INFO if printer else 0),
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        pfnUserCallback=callback,
    )


def _listen(instance: Handle, listener: Any, cleanup: ExitStack) -> None:
    def function(name: str) -> Any:
        return ffi.cast(f"PFN_{name}", vk.vkGetInstanceProcAddr(instance, name.encode()))

    create = function("vkCreateDebugUtilsMessengerEXT")
    messenger = api.fetch("VkDebugUtilsMessengerEXT", create, instance, listener, NULL)
    cleanup.callback(function("vkDestroyDebugUtilsMessengerEXT"), instance, messenger, NULL)


def choose(devices: list[PhysicalDevice], wanted: str | int | None) -> PhysicalDevice:
    """By index or part of the name. Among several, a real GPU comes first."""
    matches = devices
    if isinstance(wanted, int) or (wanted and wanted.isdecimal() and int(wanted) < len(devices)):
        matches = [device for index, device in enumerate(devices) if index == int(wanted)]
    elif wanted:
        matches = [device for device in devices if wanted.lower() in device.name.lower()]
    if not matches:
        known = "; ".join(f"{index}: {device.name}" for index, device in enumerate(devices))
        raise DeviceError(f"no Vulkan device matches {wanted!r}. The devices are {known}")
    best = min(matches, key=lambda d: (d.version < _OLDEST, _PREFERENCE.index(d.type)))
    if best.version < _OLDEST:
        raise DeviceError(f"{best.name} has only Vulkan 1.0, and running shaders needs 1.1")
    return best
