"""The one layer between the library and Vulkan: raw functions, constants and structs from the `vulkan` package."""

import itertools
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from rendergraph.core.errors import DeviceError
from rendergraph.vk.loader import bindings

Raw = Any  # a cffi handle, pointer or struct

_INCOMPLETE = 5
DEVICE_LOST, OUT_OF_HOST_MEMORY, OUT_OF_DEVICE_MEMORY = -4, -1, -2


class VulkanApi:
    """`vk.vkCreateImage` is the loader's function, and `vk.FORMAT_R8_UNORM` a constant. Each is looked up once."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        vulkan = bindings()
        if name in ("ffi", "NULL"):
            value = vulkan.ffi if name == "ffi" else vulkan.ffi.NULL
        elif name.startswith("vk"):
            value = getattr(vulkan.lib, name)
        elif (value := getattr(vulkan, "VK_" + name, None)) is None:  # the package leaves out aliases and 64-bit flags
            value = getattr(vulkan.lib, "VK_" + name)
        setattr(self, name, value)
        return value


vk = VulkanApi()


class DeviceFunctions:
    """The functions of a device's extensions, which the loader does not export. Each is looked up once."""

    def __init__(self, device: Raw) -> None:
        self._device = device

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("vk"):
            raise AttributeError(name)
        if not (pointer := vk.vkGetDeviceProcAddr(self._device, name.encode())):
            raise DeviceError(f"The device lacks the function {name}, or its extension is not switched on.")
        setattr(self, name, function := vk.ffi.cast(f"PFN_{name}", pointer))
        return function


class VulkanError(DeviceError):
    """A call failed with `result`."""

    def __init__(self, message: str, result: int = 0) -> None:
        super().__init__(message)
        self.result = result


def check(result: int, doing: str) -> int:
    if result >= 0:
        return result
    name = vk.ffi.string(vk.ffi.cast("VkResult", result))
    fix = ""
    if result in (OUT_OF_HOST_MEMORY, OUT_OF_DEVICE_MEMORY):
        fix = " It is out of memory: use smaller or fewer images and buffers, or close other renderers."
    elif result == DEVICE_LOST:
        fix = " The device was lost, perhaps to a shader that never ends. Make a new Device and Renderer."
    raise VulkanError(f"Vulkan failed to {doing} ({name}).{fix}", result)


@cache
def _tags() -> dict[str, int]:
    """Each sType by its struct's name in capitals, since where its words divide follows no rule."""
    tags = vk.ffi.typeof("VkStructureType").relements
    return {name.removeprefix("VK_STRUCTURE_TYPE").replace("_", ""): tag for name, tag in tags.items()}


@cache
def _describe(kind: str) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """A struct's pointer type, its sType, and the array type behind each pointer field."""
    pointer = vk.ffi.typeof(f"Vk{kind}*")
    fields = dict(pointer.item.fields)
    arrays = {
        name: vk.ffi.typeof(vk.ffi.getctype(field.type.item, "[]"))
        for name, field in fields.items()
        if re.match("pp?[A-Z]", name) and field.type.kind == "pointer" and field.type.item.kind != "void"
    }
    return pointer, {"sType": _tags()[kind.upper()]} if "sType" in fields else {}, arrays


def struct(kind: str, /, **fields: Any) -> Raw:
    """A `Vk<kind>*` with its sType set. Lists and strings become C arrays; what it points to lives as long as it."""
    pointer, tag, arrays = _describe(kind)
    kept: list[object] = []
    for name, array in arrays.items():
        if isinstance(value := fields.get(name), (list, str)):  # a union would be made anew each time
            kept.append(value)
            fields[name] = _array(array, value, kept)
    return vk.ffi.gc(vk.ffi.new(pointer, tag | fields), (fields, kept).count)  # C, so it swallows no Ctrl-C


def plain_struct(kind: str, /, *fields: Any) -> Raw:
    """As `struct`, from the fields after pNext. It is quicker, but the caller must hold what they point to."""
    pointer, tag, _ = _describe(kind)
    return vk.ffi.new(pointer, (tag["sType"], vk.NULL, *fields))


def characters(words: str) -> Raw:
    return vk.ffi.new("char[]", words.encode(errors="replace"))


def _array(kind: Any, items: list[Any] | str, kept: list[object]) -> Raw:
    if isinstance(items, str):
        return characters(items)
    if not items:
        return vk.NULL
    if kind.item.kind == "struct":
        items = [item if isinstance(item, (tuple, dict)) else item[0] for item in items]
    elif isinstance(items[0], str):
        items = list(map(characters, items))
        kept.append(items)
    return vk.ffi.new(kind, items)


def listed(function: Callable[..., int | None], kind: str, *arguments: Any) -> Raw:
    """The result of one of Vulkan's count-then-fill calls. The list may grow or shrink between the two."""
    count = vk.ffi.new("uint32_t*")
    while True:
        check(function(*arguments, count, vk.NULL) or 0, f"list each {kind}")
        items = vk.ffi.new(f"{kind}[]", count[0])
        if not count[0]:
            return items
        if check(function(*arguments, count, items) or 0, f"list each {kind}") != _INCOMPLETE:
            return items if count[0] == len(items) else vk.ffi.new(f"{kind}[]", list(items[0 : count[0]]))


def text(array: Raw) -> str:
    return str(vk.ffi.string(array).decode(errors="replace"))


def address(handle: Raw) -> int:
    return int(vk.ffi.cast("uintptr_t", handle))


def call_noting(outcome: list[int], function: Callable[..., int], *arguments: object) -> None:
    """Append the function's result to `outcome`. No Python runs between the two, so Ctrl-C cannot part them."""
    outcome.extend(itertools.starmap(function, (arguments,)))
