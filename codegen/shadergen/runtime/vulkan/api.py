"""Vulkan's C functions, and the means to fill their structures.

The `vulkan` package's own wrappers cost several times a dispatch, so only its cffi layer is used.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any

from shadergen.diagnostics import DeviceError, NoVulkan, needing_the_run_extra
from shadergen.runtime.vulkan.loader import import_vulkan

INSTALL_HINT = (
    "install your GPU's Vulkan driver, or one that runs on the CPU: "
    "`apt install libvulkan1 mesa-vulkan-drivers`, "
    "or on macOS `brew install vulkan-loader molten-vk`"
)

try:
    with needing_the_run_extra():
        vulkan = import_vulkan()
except OSError:
    raise NoVulkan(f"found no Vulkan loader: {INSTALL_HINT}") from None

vk: Any = vulkan.lib
ffi: Any = vulkan.ffi
NULL: Any = ffi.NULL
Handle = Any


def failure(result: int, what: str) -> DeviceError:
    return DeviceError(f"{what} failed: {ffi.string(ffi.cast('VkResult', result))}")


def check(result: int, what: str) -> None:
    if result < 0:
        raise failure(result, what)


def text(characters: Any) -> str:
    return str(ffi.string(characters).decode("utf-8", "replace"))


def new(kind: str, /, **fields: Any) -> Any:
    """A pointer to a Vk<kind> with its sType set, which keeps all that it points to alive.

    Lists become arrays, texts and bytes become C strings, and mappings become structures.
    """
    kept: list[Any] = []
    pointer = ffi.new(f"Vk{kind}*", _convert(ffi.typeof(f"Vk{kind}"), fields, kept))
    return ffi.gc(pointer, lambda _: kept.clear())


@cache
def _members(struct: Any) -> dict[str, Any]:
    return {name: field.type for name, field in struct.fields}


@cache
def type_of(struct: Any) -> int:
    words = re.findall(r"[A-Z][a-z]+|[A-Z]+$|[0-9]+", struct.cname.partition("Vk")[2])
    return int(getattr(vk, f"VK_STRUCTURE_TYPE_{'_'.join(words).upper()}"))


def _convert(kind: Any, value: Any, kept: list[Any]) -> Any:
    if isinstance(value, dict):
        members = _members(kind)
        fields = {name: _convert(members[name], item, kept) for name, item in value.items()}
        if "sType" in members and "sType" not in fields:
            fields["sType"] = type_of(kind)
        return fields
    if kind.kind != "pointer":
        return value
    if isinstance(value, list):
        items = [_convert(kind.item, item, kept) for item in value]
        value = ffi.new(ffi.getctype(kind.item, "[]"), items) if items else NULL
    elif isinstance(value, str | bytes):
        value = ffi.new("char[]", value.encode() if isinstance(value, str) else value)
    kept.append(value)
    return value


def create(kind: str, parent: Handle, /, **fields: Any) -> Handle:
    """Call vkCreate<kind>, given the fields of its Vk<kind>CreateInfo."""
    handle, info = ffi.new(f"Vk{kind}*"), new(f"{kind}CreateInfo", **fields)
    parents = [] if parent is None else [parent]
    check(getattr(vk, f"vkCreate{kind}")(*parents, info, NULL, handle), f"vkCreate{kind}")
    return handle[0]


def own(cleanup: ExitStack, kind: str, device: Handle, /, **fields: Any) -> Handle:
    """Create an object that `cleanup` destroys."""
    handle = create(kind, device, **fields)
    cleanup.callback(getattr(vk, f"vkDestroy{kind}"), device, handle, NULL)
    return handle


def fetch(kind: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """The one value that a function writes through its last argument."""
    pointer = ffi.new(f"{kind}*")
    check(function(*arguments, pointer) or 0, f"getting a {kind}")
    return pointer[0]


def fetch_all(kind: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """The array of a function that is asked first for a count. Keep it while using its items."""
    count = ffi.new("uint32_t*")
    check(function(*arguments, count, NULL) or 0, f"listing each {kind}")
    items = ffi.new(f"{kind}[]", count[0])
    check(function(*arguments, count, items) or 0, f"listing each {kind}")
    return items


def extension_names(function: Callable[..., Any], *arguments: Any) -> set[str]:
    extensions = fetch_all("VkExtensionProperties", function, *arguments)
    return {text(extension.extensionName) for extension in extensions}
